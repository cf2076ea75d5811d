//! How to reach a server.

use std::fmt;
use std::path::PathBuf;

use super::client::{Client, Credentials};
use super::tls::Identity;
use crate::base::diagnostic::InputError;
use crate::base::time::Duration;
use crate::input::text;

/// A server with Prometheus's HTTP API. Proxies are chosen by the environment, as in Prometheus's own tools.
#[derive(Clone)]
#[non_exhaustive]
pub struct Server {
    /// It may have a path prefix.
    pub url: String,
    /// A token to send, without the word `Bearer`.
    pub bearer_token: Option<String>,
    /// `user:password`
    pub basic_auth: Option<String>,
    /// Headers to send, each as `Name: value`.
    pub headers: Vec<String>,
    /// PEM certificates to trust instead of the usual authorities.
    pub ca_file: Option<PathBuf>,
    /// A client certificate as PEM.
    pub cert_file: Option<PathBuf>,
    /// The client certificate's key as PEM, unless that is in the certificate's file.
    pub key_file: Option<PathBuf>,
    /// How long one request may take.
    pub timeout: Duration,
    /// Let the server compute each condition's windows for a replay, instead of sending raw samples.
    pub pushdown: bool,
}

/// Every field but these may hold a secret.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("timeout", &self.timeout)
            .field("pushdown", &self.pushdown)
            .finish_non_exhaustive()
    }
}

impl Server {
    /// A server that needs no credentials.
    pub fn new(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            bearer_token: None,
            basic_auth: None,
            headers: Vec::new(),
            ca_file: None,
            cert_file: None,
            key_file: None,
            timeout: Duration::minutes(2),
            pushdown: false,
        }
    }

    /// Nothing is sent yet.
    pub(crate) fn client(&self) -> Result<Client, InputError> {
        let credentials = Credentials {
            bearer_token: self.bearer_token.clone(),
            basic: self.basic_auth.clone(),
            headers: self.headers.clone(),
            authorities: self.ca_file.as_deref().map(text::read).transpose()?,
            identity: self.identity()?,
        };
        let timeout = std::time::Duration::from_millis(self.timeout.millis().unsigned_abs());
        Client::new(&self.url, credentials, timeout).map_err(InputError::of_options)
    }

    fn identity(&self) -> Result<Option<Identity>, InputError> {
        let Some(certificate) = &self.cert_file else { return Ok(None) };
        let key = self.key_file.as_ref().unwrap_or(certificate);
        Ok(Some(Identity { certificate: text::read(certificate)?, key: text::read(key)? }))
    }
}
