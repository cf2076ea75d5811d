use std::path::PathBuf;

use crate::base::progress::Progress;
use crate::base::time::Duration;
use crate::commands::check::BaselineUse;
use crate::commands::replay::Detail;
use crate::commands::test::DEFAULT_INTERVAL;
use crate::input::source::SeriesSource;
use crate::run::fault::FaultKind;
use crate::run::notify::Alertmanager;
use crate::search::faults::DrillOutcome;

/// Which alerts to drill, under which faults.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DrillOptions {
    /// The alerts to drill, each with its timelines. If there are none, every alert is drilled.
    pub alerts: Vec<String>,
    /// If there are none, every fault is tried.
    pub faults: Vec<FaultKind>,
    /// How often groups without an interval of their own run. By default it is the server's interval, or a minute.
    pub interval: Option<Duration>,
    /// By default it is that of the real series, or else 30 seconds, or less where a window is too short for that.
    pub scrape_interval: Option<Duration>,
    /// Real series, whose label sets and scrape intervals are used.
    pub series: Option<SeriesSource>,
    /// Count the extra pages and the false all-clears that this would send.
    pub alertmanager: Option<Alertmanager>,
    /// The outcomes that fail the drill.
    pub fail_on: Vec<DrillOutcome>,
    /// Findings that are known, and fail nothing.
    pub baseline: Option<BaselineUse>,
    /// With `Details`, every finding is listed and gets a mend if there is one.
    pub detail: Detail,
    /// Also make a test file of the findings, which will be written at this path.
    pub test_path: Option<PathBuf>,
    pub(crate) progress: Progress,
}

impl Default for DrillOptions {
    fn default() -> Self {
        Self {
            alerts: Vec::new(),
            faults: Vec::new(),
            interval: None,
            scrape_interval: None,
            series: None,
            alertmanager: None,
            fail_on: Vec::new(),
            baseline: None,
            detail: Detail::Summary,
            test_path: None,
            progress: Progress::default(),
        }
    }
}

impl DrillOptions {
    pub(super) fn chosen_faults(&self) -> Vec<FaultKind> {
        FaultKind::ALL.into_iter().filter(|kind| self.faults.is_empty() || self.faults.contains(kind)).collect()
    }

    /// `of_server` is the interval of the server that the series came from.
    pub(super) fn usual_interval(&self, of_server: Option<Duration>) -> Duration {
        self.interval.or(of_server).unwrap_or(DEFAULT_INTERVAL)
    }
}
