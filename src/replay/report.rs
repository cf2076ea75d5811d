//! What a replay found, as data. It serialises to the JSON report.

use serde::Serialize;

use crate::alert::{Reason, ResetOutcome, State};
use crate::labels::Labels;
use crate::number;
use crate::promql::Comparison;
use crate::rules::Policy;
use crate::time::{Duration, Timestamp};
use crate::verdict::{Gap, Verdict};

/// The result of a replay.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub(crate) version: u32,
    /// The start of the reported span.
    pub from: Timestamp,
    /// Its end.
    pub to: Timestamp,
    /// Every change of state, ordered by time, then rule, then labels.
    pub transitions: Vec<Transition>,
    /// What became of each reset.
    pub resets: Vec<ResetRecord>,
    /// The error budget that each SLO spent.
    pub budgets: Vec<Budget>,
    /// Totals for each alert, in file order.
    pub alerts: Vec<AlertSummary>,
    /// What makes the result doubtful.
    pub notes: Vec<Note>,
}

/// One instance's change of state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Transition {
    /// The time of the evaluation.
    pub time: Timestamp,
    /// The alert's name.
    pub alert: String,
    /// The instance's labels, without `alertname`.
    pub labels: Labels,
    /// The state before.
    pub from: State,
    /// The state after.
    pub to: State,
    /// Why.
    pub reason: Reason,
    /// The rule's verdict for the instance.
    pub verdict: Verdict,
    /// Each condition that takes part in the verdict.
    pub conditions: Vec<ConditionReading>,
    /// The right sides of `unless` that were true.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) guards: Vec<String>,
    /// The place of its alert among the report's.
    #[serde(skip)]
    pub(crate) alert_index: usize,
}

/// One condition of a rule, for one instance at one step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ConditionReading {
    /// The condition as written.
    pub expr: String,
    /// Its verdict.
    pub verdict: Verdict,
    /// The value that was tested, if there was one and it is a number.
    #[serde(serialize_with = "number::serialize_optional")]
    pub value: Option<f64>,
    /// Why the verdict is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Gap>,
    /// The selector at fault, if the verdict is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    #[serde(skip)]
    pub(crate) limit: Option<Limit>,
}

/// What a condition compares, and with what.
#[derive(Clone, Debug)]
pub(crate) struct Limit {
    pub subject: String,
    pub comparison: Comparison,
    pub value: Option<f64>,
    /// Whether the subject divides, so that NaN means no traffic.
    pub is_ratio: bool,
}

/// What a reset did to one instance.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ResetRecord {
    /// The evaluation at which it applied.
    pub time: Timestamp,
    /// The alert's name.
    pub alert: String,
    /// The instance's labels, or the reset's own if it matched none.
    pub labels: Labels,
    /// Who asked.
    pub by: String,
    /// What came of it.
    pub outcome: ResetOutcome,
}

/// Exact counts over the reported span, against that span's own allowance.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Budget {
    /// The SLO's name.
    pub slo: String,
    /// The `by` group.
    pub labels: Labels,
    /// The number of eligible events.
    #[serde(serialize_with = "number::serialize")]
    pub eligible: f64,
    /// The number of bad events, if it is known.
    #[serde(serialize_with = "number::serialize_optional")]
    pub bad: Option<f64>,
    /// The share of good events.
    #[serde(serialize_with = "number::serialize_optional")]
    pub sli: Option<f64>,
    /// How many bad events the objective allows.
    #[serde(serialize_with = "number::serialize")]
    pub allowed_bad: f64,
    /// Bad events over allowed ones.
    #[serde(serialize_with = "number::serialize_optional")]
    pub budgets_consumed: Option<f64>,
    pub(crate) objective: f64,
}

/// One alert over the reported span.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AlertSummary {
    /// The alert's name.
    pub alert: String,
    /// How many times an instance began to alert.
    pub pages: usize,
    /// Whether any instance ever had data.
    pub had_data: bool,
    pub(crate) seconds: Tally,
    pub(crate) instances: Vec<InstanceSummary>,
    #[serde(skip)]
    pub(crate) policy: Policy,
    #[serde(skip)]
    pub(crate) is_missing_telemetry: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct InstanceSummary {
    pub labels: Labels,
    pub pages: usize,
    pub seconds: Tally,
    #[serde(skip)]
    pub stretches: Vec<Stretch>,
}

/// A time from which an instance has one state and one verdict, until the next stretch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub start: Timestamp,
    pub state: State,
    pub verdict: Verdict,
}

/// Time in each state. `blind` and `no_error_series` add up to `unknown`, and `no_traffic` is part of `blind`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Tally {
    pub inactive: Duration,
    pub unknown: Duration,
    pub pending: Duration,
    pub firing: Duration,
    pub held: Duration,
    pub blind: Duration,
    pub no_error_series: Duration,
    pub no_traffic: Duration,
}

impl Tally {
    pub fn count(&mut self, stretches: &[Stretch], end: Timestamp) {
        for (index, Stretch { start, state, verdict }) in stretches.iter().enumerate() {
            let length = stretches.get(index + 1).map_or(end, |next| next.start) - *start;
            let totals = match (state, verdict.gap()) {
                (State::Inactive, _) => vec![&mut self.inactive],
                (State::Pending, _) => vec![&mut self.pending],
                (State::Firing, _) => vec![&mut self.firing],
                (State::Held, _) => vec![&mut self.held],
                (State::Unknown, Some(Gap::NoErrorSeries)) => vec![&mut self.unknown, &mut self.no_error_series],
                (State::Unknown, Some(Gap::Nan)) => vec![&mut self.unknown, &mut self.blind, &mut self.no_traffic],
                (State::Unknown, _) => vec![&mut self.unknown, &mut self.blind],
            };
            totals.into_iter().for_each(|total| *total += length);
        }
    }
}

/// Something that makes the result doubtful.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// What sort of doubt it is.
    pub kind: NoteKind,
    /// The particulars, in a sentence or two.
    pub message: String,
}

/// The sorts of note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// A rule failed at some steps.
    EvaluationError,
    /// Part of the input was skipped, or came with a warning.
    Input,
    /// A selector matched no series.
    NoMatch,
    /// A window is longer than the history.
    ShortHistory,
    /// A counter falls so often that it probably holds events per row.
    ProbablyPerInterval,
    /// More events were good than eligible.
    GoodAboveEligible,
    /// A counter first appears mid-run, above zero.
    LateCounter,
    /// One condition never let go of a latch.
    StuckLatch,
    /// A recording rule was not run, because its output was given.
    RecordingGiven,
    /// A reset comes after the last evaluation.
    UnusedReset,
}

impl Note {
    pub(crate) fn new(kind: NoteKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

impl Report {
    /// Shows the queries that a server ran in place of the names under which their results were stored.
    pub(crate) fn restore_names(&mut self, names: &[(String, String)]) {
        let selectors = self.transitions.iter_mut().flat_map(|it| &mut it.conditions).flat_map(|it| {
            it.selector.iter_mut().chain([&mut it.expr]).chain(it.limit.iter_mut().map(|limit| &mut limit.subject))
        });
        for text in selectors.chain(self.notes.iter_mut().map(|note| &mut note.message)) {
            // Backwards, since the first name is a prefix of the tenth.
            names.iter().rev().for_each(|(name, query)| *text = text.replace(name, query));
        }
    }
}

impl Transition {
    pub(crate) fn is_page(&self) -> bool {
        self.to.is_alerting() && !self.from.is_alerting()
    }
}
