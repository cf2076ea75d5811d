//! Gets the series that some rules need, from files or from a server.

use super::exit::Stop;
use super::progress::Progress;
use super::series_flags::SeriesFlags;
use super::server_flags::ServerFlags;
use crate::base::time::Timestamp;
use crate::commands::replay::ReplayOptions;
use crate::commands::replay::scoring::INCIDENT_ALERT;
use crate::input::series::ReadOptions;
use crate::input::server::{Request, fetch, push_down};
use crate::model::rules::RuleSet;
use crate::model::series::SeriesSet;

pub struct Source<'a> {
    pub files: &'a SeriesFlags,
    pub server: &'a ServerFlags,
    pub reading: &'a ReadOptions,
    pub pushes_down: bool,
}

impl Source<'_> {
    /// Where windows are pushed down, the rules are rewritten to read what the server computed.
    pub fn series(&self, versions: &mut [RuleSet], options: &ReplayOptions) -> Result<SeriesSet, Stop> {
        let Some((server, from)) = self.server.connection.server()?.zip(options.from) else {
            return self.files.read(self.reading, versions.iter().flat_map(RuleSet::queries));
        };
        let now = Timestamp::from_millis(chrono::Utc::now().timestamp_millis());
        let to = options.to.unwrap_or(now).min(now);
        if from > to {
            return Err(Stop::Usage("--from must come before --to, and not be in the future".to_owned()));
        }
        let mut running = options.clone();
        running.alert = options.alert.as_ref().map(|asked_for| format!("{asked_for}|{INCIDENT_ALERT}"));
        let progress = Progress::new("fetching");
        let request = Request {
            server: &server,
            from,
            to,
            options: options.for_engine(from, to),
            scope: options.scope().and_then(|_| running.running_scope())?,
            zone: options.zone,
            progress: &|share| progress.set(share),
        };
        if self.pushes_down {
            return Ok(push_down(&request, versions, self.reading)?);
        }
        Ok(fetch(&request, versions, self.reading)?)
    }
}
