//! What a review found, as data. It serialises to the command's JSON.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::options::Harm;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::labels::Labels;
use crate::base::time::Duration;
use crate::commands::check::DiagnosticJson;
use crate::commands::compare::{CompareOptions, Comparison};
use crate::input::series::SeriesSet;
use crate::model::changes::ChangeKind;
use crate::model::rules::RuleSet;
use crate::run::fault::FaultKind;
use crate::search::faults::DrillOutcome;

/// What a change of some rule files does to the alerts.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Review {
    pub(super) version: u32,
    /// The old version, in words.
    pub base: String,
    /// Whether nothing was found for which the review fails.
    pub passed: bool,
    /// What fails the review, the gravest first.
    pub(super) breaks: Vec<Break>,
    /// The rules that differ in meaning or in place.
    pub changes: Vec<ReviewedChange>,
    /// The findings of `check` that only the new version has.
    #[serde(serialize_with = "as_in_check")]
    pub findings: Vec<Diagnostic>,
    /// The alerts that reach other receivers than before.
    pub(super) rerouted: Vec<Rerouting>,
    /// The changed alerts that give way to a fault worse than before.
    pub(super) fragile: Vec<Fragility>,
    pub(super) tests: TestSummary,
    /// The two versions on real series, if some were given and the change reaches an alert.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip)]
    pub(super) replayed: Option<Replayed>,
    /// What the review left out, or had to assume.
    pub notes: Vec<String>,
    /// Whether Alertmanager's configuration differs in its text.
    #[serde(skip)]
    pub(super) has_other_configuration: bool,
    /// The current directory, from the top of the repository.
    #[serde(skip)]
    pub(super) working_directory: PathBuf,
}

/// What was compared, which a page replays once more for its charts.
pub struct Replayed {
    pub old: RuleSet,
    pub new: RuleSet,
    pub series: SeriesSet,
    pub options: CompareOptions,
}

fn as_in_check<S: Serializer>(findings: &[Diagnostic], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.iter().map(|it| DiagnosticJson::new(it.file().unwrap_or_default(), it)))
}

#[derive(Serialize)]
pub struct Break {
    pub kind: Harm,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    #[serde(skip)]
    pub location: Option<Location>,
}

impl Break {
    pub fn new(kind: Harm, location: Option<&Location>, message: String) -> Self {
        let (file, line) = location.map(|it| (it.source.name.clone(), it.position().0)).unzip();
        Self { kind, message, file, line, location: location.cloned() }
    }
}

/// One rule that was added, removed, renamed, moved or changed.
#[derive(Serialize)]
#[non_exhaustive]
pub struct ReviewedChange {
    /// The rule's name, which is the new one if it was renamed.
    pub rule: String,
    pub(super) kind: ChangeKind,
    /// The file that has the rule, or that had it if it was removed.
    pub file: String,
    /// The rule's line in that file.
    pub line: usize,
    /// The names of the alerts that the change reaches.
    pub affects: Vec<String>,
    pub(super) example: Option<Example>,
    /// What has changed, in words.
    pub details: Vec<String>,
    pub(super) is_alert: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) old_name: Option<String>,
    /// For a burn alert whose times have changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) detection: Vec<Detection>,
    /// `None` if the change is not of a kind that a test could notice, or was not tried.
    pub(super) noticed_by_tests: Option<bool>,
    /// Whether an example was looked for.
    #[serde(skip)]
    pub(super) was_searched: bool,
    #[serde(skip)]
    pub(super) location: Location,
}

/// Series on which the two versions differ.
#[derive(Clone, Serialize)]
pub struct Example {
    pub sentence: String,
    /// The alert, or the record, that differs on them.
    pub rule: String,
    /// These three are as in a test file.
    pub interval: String,
    pub input_series: Vec<InputSeries>,
    pub until: String,
}

#[derive(Clone, Serialize)]
pub struct InputSeries {
    pub series: String,
    pub values: String,
}

/// How long a burn alert takes to fire. `None` is never.
#[derive(Serialize)]
pub struct Detection {
    pub alert: String,
    pub error_ratio: f64,
    pub old_seconds: Option<Duration>,
    pub new_seconds: Option<Duration>,
}

#[derive(Serialize)]
pub struct Rerouting {
    pub alert: String,
    /// The labels that its rule sets.
    pub labels: Labels,
    /// `None` for an alert that is new.
    pub old: Option<Vec<String>>,
    pub new: Vec<String>,
    /// The time intervals and inhibitions that can hold it back now, and could not before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds_gained: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds_lost: Vec<String>,
}

#[derive(Serialize)]
pub struct Fragility {
    pub alert: String,
    pub fault: FaultKind,
    pub old: DrillOutcome,
    pub new: DrillOutcome,
    #[serde(skip)]
    pub location: Location,
}

#[derive(Default, Serialize)]
pub struct TestSummary {
    /// The test files that load a rule which the change reaches.
    pub files: Vec<String>,
    pub passed: usize,
    pub failed: usize,
    /// Those that fail with the old rules too, and are not counted as failed.
    pub failed_before: usize,
}
