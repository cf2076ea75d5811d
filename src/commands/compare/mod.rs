//! Runs two versions of some rules over the same series, and says what differs.

// Each module imports only those above it.
mod notifications;
mod records;

mod doubts;

mod firings;
mod output_notifications;

pub(crate) mod output;

use std::borrow::Cow;

use self::doubts::{Side, cannot_tell};
pub(crate) use self::firings::{ChangeKind, FiringChange};
pub use self::firings::{Comparison, FiringTotals};
pub(crate) use self::records::Altered;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::commands::replay::{Detail, Prepared, ReplayOptions, evaluation_errors, reports, with_incidents};
use crate::input::series::SeriesSet;
use crate::model::rules::RuleSet;
use crate::render::style::plain;
use crate::run::notify::Alertmanager;

/// How to compare.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// For both versions.
    pub replay: ReplayOptions,
    /// Notifies of the old rules' alerts, in place of the configuration that `replay` has.
    pub old_alertmanager: Option<Alertmanager>,
}

/// The series and the options with which two versions are replayed side by side.
pub(crate) struct Setup<'a> {
    altered: Altered<'a>,
    pub series: Cow<'a, SeriesSet>,
    pub old_options: ReplayOptions,
    pub new_options: ReplayOptions,
}

impl<'a> Setup<'a> {
    pub fn new(
        old: &'a RuleSet,
        new: &'a RuleSet,
        series: &'a SeriesSet,
        options: &CompareOptions,
    ) -> Result<Self, InputError> {
        let altered = Altered::between(old, new);
        let mut new_options = with_incidents(&options.replay, new, series)?.into_owned();
        // Where the server has done the arithmetic, the fetch has left out all stored records for this.
        new_options.recompute |= series.server_results.is_some() && altered.has_records();
        let alertmanager = options.old_alertmanager.clone().or_else(|| new_options.alertmanager.clone());
        let old_options = ReplayOptions { alertmanager, ..new_options.clone() };
        Ok(Self { series: altered.without_stored(series), altered, old_options, new_options })
    }
}

/// Replays `old` and `new` in one pass, and reports the firings, notifications and incidents in which they differ.
///
/// A record that the versions define differently is computed by each, whatever is stored of it.
pub fn compare(
    old: &RuleSet,
    new: &RuleSet,
    series: &SeriesSet,
    options: &CompareOptions,
) -> Result<Comparison, InputError> {
    let setup = Setup::new(old, new, series, options)?;
    let new_replay = Prepared::new(new, &setup.series, &setup.new_options)?;
    // The old rules may have none of the alerts that were asked for.
    Prepared::check_alert_filter(std::slice::from_ref(&new_replay), &setup.new_options)?;
    let old_replay = Prepared::new(old, &setup.series, &setup.old_options)?;
    let replays = [new_replay, old_replay];
    let [new_report, old_report] =
        reports(&replays, options.replay.progress)?.try_into().expect("each replay has a report");
    let sides = [
        Side { rules: old, replay: &replays[1], report: &old_report },
        Side { rules: new, replay: &replays[0], report: &new_report },
    ];
    let doubts = if series.server_results.is_none() { cannot_tell(&setup.altered, sides, series) } else { Vec::new() };
    Ok(Comparison::new(old_report, new_report, doubts))
}

impl Comparison {
    /// An error for each rule, of either version, that failed at some step.
    pub fn errors(&self) -> Vec<Diagnostic> {
        evaluation_errors(&self.notes)
    }

    /// The text that the command prints.
    pub fn to_text(&self, detail: Detail) -> String {
        plain(&output::text(self, detail.length()))
    }

    /// The same for a pull request.
    pub fn to_markdown(&self, detail: Detail) -> String {
        output::markdown(self, detail.length())
    }
}
