//! The flags that say what really happened.

use std::path::PathBuf;

use crate::base::diagnostic::InputError;
use crate::base::time::Duration;
use crate::commands::replay::ReplayOptions;
use crate::commands::replay::scoring::{INCIDENT_ALERT, incidents_in};
use crate::input::series::ReadOptions;
use crate::model::rules::RuleSet;
use crate::model::series::SeriesSet;
use crate::run::score::Incident;

#[derive(clap::Args)]
#[command(next_help_heading = "Incidents")]
pub struct IncidentFlags {
    /// Score the firings against a YAML list of {name, start, end, labels}, or a CSV file with those columns
    #[arg(long, value_name = "FILE", group = "known_incidents")]
    pub incidents: Option<PathBuf>,
    /// Take as an incident each stretch in which this expression returns a series, such as 'outage == 1'
    #[arg(long, value_name = "EXPR", group = "known_incidents")]
    incidents_when: Option<String>,
    /// A firing belongs to an incident if it begins no longer than this before its start or after its end [default: 15m]
    #[arg(long, value_name = "DURATION", requires = "known_incidents")]
    grace: Option<Duration>,
}

impl IncidentFlags {
    /// Sets what can be known before the series are read.
    pub fn apply(&self, reading: &ReadOptions, options: &mut ReplayOptions) -> Result<(), InputError> {
        options.incidents = self.incidents.as_ref().map(|path| Incident::load(path, reading)).transpose()?;
        options.grace = self.grace.unwrap_or(options.grace);
        Ok(())
    }

    /// The rules with an alert that fires during incidents, if those are to be taken from the series.
    pub fn probe(&self, rules: &RuleSet) -> Result<Option<RuleSet>, InputError> {
        self.incidents_when.as_ref().map(|expr| rules.with_probe(INCIDENT_ALERT, expr)).transpose()
    }
}

/// `probe` is the one that `IncidentFlags::probe` gave.
pub fn take_from_series(
    probe: Option<&RuleSet>,
    series: &SeriesSet,
    options: &mut ReplayOptions,
) -> Result<(), InputError> {
    if let Some(probe) = probe {
        options.incidents = Some(incidents_in(probe, series, options)?);
    }
    Ok(())
}
