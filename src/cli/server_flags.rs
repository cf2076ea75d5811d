//! The flags for fetching series from a server.

use std::path::PathBuf;

use super::exit::Stop;
use super::flags::positive_duration;
use super::output::Output;
use crate::diagnostic::{InputError, Source};
use crate::remote::{Credentials, Server};
use crate::series::SeriesSet;
use crate::time::Duration;

const TOKEN_VARIABLE: &str = "BURNLATCH_BEARER_TOKEN";
const PASSWORD_VARIABLE: &str = "BURNLATCH_PASSWORD";

#[derive(clap::Args)]
#[command(next_help_heading = "Series from a server")]
pub struct ServerFlags {
    /// Fetch raw samples through Prometheus's HTTP API; the URL may have a path prefix
    #[arg(long, value_name = "URL", conflicts_with = "series", requires = "from")]
    prometheus: Option<String>,
    /// Let the server compute each condition's windows, for histories too large to fetch
    #[arg(long, requires = "prometheus")]
    pub pushdown: bool,
    /// Write what was fetched as OpenMetrics, compressed if the name ends in .gz
    #[arg(long, value_name = "FILE", requires = "prometheus", conflicts_with_all = ["pushdown", "per_interval"])]
    pub save: Option<PathBuf>,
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
    /// How long one request may take
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = positive_duration)]
    timeout: Duration,
}

impl ServerFlags {
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.bearer_token_file.iter().chain(&self.ca_file)
    }

    pub fn server(&self) -> Result<Option<Server>, Stop> {
        let Some(url) = &self.prometheus else { return Ok(None) };
        let credentials = Credentials {
            bearer_token: self.bearer_token()?,
            basic: self.basic_auth.as_deref().map(with_password),
            headers: self.header.clone(),
            authorities: self.authorities()?,
        };
        let timeout = std::time::Duration::from_millis(self.timeout.millis().unsigned_abs());
        let server = Server::new(url, credentials, timeout).map_err(|error| Stop::Usage(error.to_string()))?;
        Ok(Some(server))
    }

    fn bearer_token(&self) -> Result<Option<String>, InputError> {
        let text = match &self.bearer_token_file {
            Some(path) => Source::read(path)?.text,
            None => std::env::var(TOKEN_VARIABLE).unwrap_or_default(),
        };
        let token = text.trim();
        if token.is_empty() { Ok(None) } else { Ok(Some(token.to_owned())) }
    }

    fn authorities(&self) -> Result<Option<Vec<u8>>, InputError> {
        let Some(path) = &self.ca_file else { return Ok(None) };
        Ok(Some(Source::read(path)?.text.into_bytes()))
    }
}

fn with_password(user: &str) -> String {
    if user.contains(':') {
        return user.to_owned();
    }
    format!("{user}:{}", std::env::var(PASSWORD_VARIABLE).unwrap_or_default())
}

pub fn save(series: &SeriesSet, output: &Output) -> Result<(), InputError> {
    output.write(|out| {
        if output.extension() != Some("gz") {
            return series.write_open_metrics(out);
        }
        let mut compressed =
            std::io::BufWriter::new(flate2::write::GzEncoder::new(out, flate2::Compression::default()));
        series.write_open_metrics(&mut compressed)?;
        compressed.into_inner().map_err(std::io::IntoInnerError::into_error)?.finish()?;
        Ok(())
    })
}
