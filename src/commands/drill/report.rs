//! What a drill found, as data. It serialises to the command's JSON.

use serde::Serialize;

use super::cause::Cause;
use crate::base::diagnostic::Location;
use crate::base::period::Period;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::run::alert::State;
use crate::run::fault::FaultKind;
use crate::search::faults::DrillOutcome;

/// What the faults of the telemetry do to some alerts.
#[derive(Serialize)]
#[non_exhaustive]
pub struct DrillReport {
    pub(super) version: u32,
    /// Whether no drill has an outcome that fails, beside those that a baseline knows.
    pub passed: bool,
    /// One for each alert and fault, in the order of the rules.
    pub drills: Vec<Drill>,
    /// One for each alert and cause, the gravest first. Those that a baseline knows are left out.
    pub(super) findings: Vec<Finding>,
    /// What the drill had to assume.
    pub notes: Vec<String>,
    /// The text of a baseline with every finding, if one was asked for.
    #[serde(skip)]
    pub new_baseline: Option<String>,
    /// The text of a test file with the findings, if one was asked for.
    #[serde(skip)]
    pub test_file: Option<String>,
    #[serde(skip)]
    pub(super) fail_on: Vec<DrillOutcome>,
    /// How many faults each alert was tried under.
    #[serde(skip)]
    pub(super) fault_count: usize,
    /// Whether some alerts were asked for by name.
    #[serde(skip)]
    pub(super) is_close_up: bool,
}

/// What one fault does to one alert.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Drill {
    /// The alert's name.
    pub alert: String,
    /// The file that has its rule.
    pub file: String,
    /// The rule's line in that file.
    pub line: usize,
    /// The fault that was tried.
    pub fault: FaultKind,
    /// The gravest outcome, of any target at any moment.
    pub outcome: DrillOutcome,
    /// Whether it fires falsely as well, at another moment.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) also_fires_falsely: bool,
    /// Why the alert could not be drilled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
    /// The alerts that fire in its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) covered_by: Vec<String>,
    #[serde(flatten)]
    pub(super) paging: Option<Paging>,
    /// Whether a baseline has it.
    #[serde(rename = "known", skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_known: bool,
}

impl Drill {
    pub(super) fn fails_for(&self, outcomes: &[DrillOutcome]) -> bool {
        let fires_falsely = self.also_fires_falsely && outcomes.contains(&DrillOutcome::FiresFalsely);
        !self.is_known && (outcomes.contains(&self.outcome) || fires_falsely)
    }
}

/// What Alertmanager sends under a fault, beyond what it sends without.
#[derive(Clone, Copy, Serialize)]
pub struct Paging {
    pub extra_pages: usize,
    pub false_all_clears: usize,
}

impl std::ops::Add for Paging {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            extra_pages: self.extra_pages + other.extra_pages,
            false_all_clears: self.false_all_clears + other.false_all_clears,
        }
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub cause: Cause,
    pub alert: String,
    pub file: String,
    pub line: usize,
    pub severity: Option<String>,
    pub fault: FaultKind,
    pub outcome: DrillOutcome,
    /// What happens, in a sentence.
    pub story: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covered_by: Vec<String>,
    #[serde(flatten)]
    pub paging: Option<Paging>,
    /// `None` if none was found, or none was looked for.
    pub mend: Option<ProvedMend>,
    #[serde(skip)]
    pub timelines: Option<Timelines>,
    #[serde(skip)]
    pub location: Location,
}

#[derive(Serialize)]
pub struct ProvedMend {
    /// What it changes, in words.
    pub change: String,
    /// A unified diff of the rule files.
    pub diff: String,
    #[serde(rename = "delay_seconds")]
    pub delay: Duration,
    /// How much later the alert resolves.
    #[serde(rename = "lingering_seconds")]
    pub lingering: Duration,
    pub needs_compiling: bool,
}

/// The undisturbed run above the disturbed one.
pub struct Timelines {
    pub cells: Grid,
    /// When the trouble, the fault and the rule's failure last.
    pub spans: Vec<(&'static str, Vec<Period>)>,
    pub instances: Vec<(&'static str, Vec<(Timestamp, State)>)>,
}
