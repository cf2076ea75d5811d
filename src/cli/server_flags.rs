//! The flags for fetching series from a server.

use std::path::{Path, PathBuf};

use super::flags::positive_duration;
use super::output::Output;
use super::terminal;
use crate::base::diagnostic::InputError;
use crate::base::time::Duration;
use crate::input::series::SeriesSet;
use crate::input::server::Server;
use crate::input::text;
use crate::run::notify::Alertmanager;

const TOKEN_VARIABLE: &str = "BURNLATCH_BEARER_TOKEN";
const PASSWORD_VARIABLE: &str = "BURNLATCH_PASSWORD";
const ALERTMANAGER_TOKEN_VARIABLE: &str = "BURNLATCH_ALERTMANAGER_TOKEN";
const HEADING: &str = "Series from a server";

/// For a command that fetches a span of time.
#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct ServerFlags {
    #[command(flatten)]
    pub connection: ConnectionFlags,
    /// Let the server compute each condition's windows, for histories too large to fetch
    #[arg(long, requires = "prometheus")]
    pub pushdown: bool,
    /// Write what was fetched as OpenMetrics, compressed if the name ends in .gz
    #[arg(long, value_name = "FILE", requires = "prometheus", conflicts_with_all = ["pushdown", "per_interval"])]
    pub save: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct ConnectionFlags {
    /// Ask a server with Prometheus's HTTP API for samples and settings; the URL may have a path prefix
    #[arg(long, value_name = "URL", conflicts_with = "series")]
    prometheus: Option<String>,
    /// A file with a bearer token [default: the variable BURNLATCH_BEARER_TOKEN]
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    bearer_token_file: Option<PathBuf>,
    /// Use basic auth. Without a password here, it comes from the variable BURNLATCH_PASSWORD
    #[arg(long, value_name = "USER[:PASSWORD]", requires = "prometheus", conflicts_with = "bearer_token_file")]
    basic_auth: Option<String>,
    /// A header to send, such as 'X-Scope-OrgID: team'. May repeat
    #[arg(long, value_name = "NAME: VALUE", requires = "prometheus")]
    header: Vec<String>,
    /// Trust the PEM certificates in this file instead of the usual authorities
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    ca_file: Option<PathBuf>,
    /// A client certificate as PEM, for a server that asks for one
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    cert_file: Option<PathBuf>,
    /// The client certificate's key as PEM [default: in the certificate's file]
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,
    /// How long one request may take
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = positive_duration)]
    timeout: Duration,
}

impl ConnectionFlags {
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.bearer_token_file.iter().chain(&self.ca_file).chain(&self.cert_file).chain(&self.key_file)
    }

    pub fn is_given(&self) -> bool {
        self.prometheus.is_some()
    }

    pub fn server(&self) -> Result<Option<Server>, InputError> {
        let Some(url) = &self.prometheus else { return Ok(None) };
        Ok(Some(Server {
            bearer_token: self.bearer_token()?,
            basic_auth: self.basic_auth.as_deref().map(with_password),
            headers: self.header.clone(),
            ca_file: self.ca_file.clone(),
            cert_file: self.cert_file.clone(),
            key_file: self.key_file.clone(),
            timeout: self.timeout,
            ..Server::new(url)
        }))
    }

    /// The running Alertmanager, if `place` is a URL. It gets none of the credentials for Prometheus.
    pub fn alertmanager(&self, place: &Path) -> Option<Server> {
        // A login without a scheme is refused as a URL, since an error about a file would print the password.
        let has_login =
            |text: &str| text.split_once('@').is_some_and(|(login, _)| login.contains(':')) && !place.exists();
        let url = place.to_str().filter(|text| text.contains("://") || has_login(text))?;
        let token = std::env::var(ALERTMANAGER_TOKEN_VARIABLE).unwrap_or_default();
        Some(Server {
            bearer_token: Some(token.trim().to_owned()).filter(|token| !token.is_empty()),
            ca_file: self.ca_file.clone(),
            timeout: self.timeout,
            ..Server::new(url)
        })
    }

    /// The configuration at `place`, which is a file, a directory or a URL.
    pub fn load_alertmanager(&self, place: &Path) -> Result<Alertmanager, InputError> {
        match self.alertmanager(place) {
            Some(server) => Alertmanager::fetch(&server),
            None => Alertmanager::load(place),
        }
    }

    fn bearer_token(&self) -> Result<Option<String>, InputError> {
        let text = match &self.bearer_token_file {
            Some(path) => text::read(path)?.text,
            None => std::env::var(TOKEN_VARIABLE).unwrap_or_default(),
        };
        let token = text.trim();
        if token.is_empty() { Ok(None) } else { Ok(Some(token.to_owned())) }
    }
}

fn with_password(user: &str) -> String {
    if user.contains(':') {
        return user.to_owned();
    }
    format!("{user}:{}", std::env::var(PASSWORD_VARIABLE).unwrap_or_default())
}

pub fn save(series: &SeriesSet, output: &Output) -> Result<(), InputError> {
    // An earlier save may be the only copy of an incident.
    if let Some(file) = output.file().filter(|file| series.store.len() == 0 && file.exists()) {
        terminal::warn(&[format!("there are no samples to save, so {} is left as it was", file.display())]);
        return Ok(());
    }
    output.write(|out| match output.extension() {
        Some("gz") => series.write_open_metrics_gzip(out),
        _ => series.write_open_metrics(out),
    })
}
