//! A running Alertmanager's configuration and silences.

use super::options::Server;
use crate::base::diagnostic::{InputError, Source};
use crate::input::alertmanager::SilenceEntry;
use crate::input::series::ReadOptions;
use crate::run::notify::Alertmanager;

impl Alertmanager {
    /// Asks a running Alertmanager for its configuration and its silences, with two GET requests.
    pub fn fetch(server: &Server) -> Result<Self, InputError> {
        let client = server.client()?;
        let get = |endpoint: &str| {
            client.alertmanager_document(endpoint).map_err(|refusal| {
                InputError::new(format!("cannot ask {} for its {endpoint}: {}", client.name_and_route(), refusal.why()))
            })
        };
        let status = get("status")?;
        let Some(text) = status.pointer("/config/original").and_then(|text| text.as_str()) else {
            return Err(InputError::new(format!("{} is no Alertmanager: it shows no configuration", client.name())));
        };
        let mut alertmanager = Self::from_shown(Source::new(format!("{}/#/status", client.name()), text))?;
        let silences = Source::new(format!("{}/#/silences", client.name()), format!("{:#}", get("silences")?));
        for entry in SilenceEntry::parse(silences, &ReadOptions::default())? {
            alertmanager.silences.push(entry.resolved(None)?);
        }
        Ok(alertmanager)
    }
}
