//! Runs two versions of some rules over the same series, and says what differs.

// Each module imports only those above it.
mod notifications;

mod firings;
mod output_notifications;

pub(crate) mod output;

pub use self::firings::{Comparison, FiringTotals};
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

/// Replays `old` and `new` in one pass, and reports the firings, notifications and incidents in which they differ.
pub fn compare(
    old: &RuleSet,
    new: &RuleSet,
    series: &SeriesSet,
    options: &CompareOptions,
) -> Result<Comparison, InputError> {
    let new_options = &*with_incidents(&options.replay, new, series)?;
    let alertmanager = options.old_alertmanager.clone().or_else(|| new_options.alertmanager.clone());
    let old_options = ReplayOptions { alertmanager, ..new_options.clone() };
    let new_replay = Prepared::new(new, series, new_options)?;
    // The old rules may have none of the alerts that were asked for.
    Prepared::check_alert_filter(std::slice::from_ref(&new_replay), new_options)?;
    let old_replay = Prepared::new(old, series, &old_options)?;
    let [new_report, old_report] =
        reports(&[new_replay, old_replay], new_options.progress)?.try_into().expect("each replay has a report");
    Ok(Comparison::new(old_report, new_report))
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
