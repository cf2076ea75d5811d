//! Gets the series that some rules need, from files or from a server.

#[cfg(feature = "http")]
mod earlier;
#[cfg(feature = "http")]
mod from_server;

#[cfg(feature = "http")]
pub(crate) use self::from_server::fetch_for_query;
#[cfg(feature = "http")]
pub use self::from_server::server_rules;
use crate::base::diagnostic::InputError;
use crate::commands::replay::{ReplayOptions, incident_rules};
use crate::input::series::SeriesSet;
use crate::input::source::{Opened, SeriesSource};
use crate::model::rules::RuleSet;

/// The series for a replay of any of `versions` with `options`. Files are read whole. A server is asked for what the
/// rules read from `options.from` on, with the history that their windows and their states need, and for its settings.
pub fn fetch(versions: &[RuleSet], source: &SeriesSource, options: &ReplayOptions) -> Result<SeriesSet, InputError> {
    let mut readers = versions.to_vec();
    if let Some(first) = versions.first() {
        readers.extend(incident_rules(first, options, None)?);
    }
    let opened = source.open(&mut readers.iter().flat_map(RuleSet::queries), options.progress)?;
    match opened {
        Opened::Files(series) => Ok(series),
        #[cfg(feature = "http")]
        Opened::Server { client, pushes_down } => {
            let series = from_server::fetch(&client, pushes_down, &readers, &source.reading, options)?;
            Ok(SeriesSet { origins: vec![format!("the server at {}", client.name())], ..series })
        }
    }
}
