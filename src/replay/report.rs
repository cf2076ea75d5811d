//! What a replay found, as data. It serialises to the JSON report.

use serde::Serialize;

use crate::alert::State;
use crate::engine::{ResetRecord, Stretch, Transition};
use crate::labels::Labels;
use crate::number;
use crate::rules::Policy;
use crate::time::{Duration, Timestamp};
use crate::verdict::Gap;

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
    /// Each instance that had data or a state other than unknown, ordered by labels.
    pub instances: Vec<InstanceSummary>,
    #[serde(skip)]
    pub(crate) policy: Policy,
    #[serde(skip)]
    pub(crate) is_missing_telemetry: bool,
}

/// One label set of an alert, over the reported span.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InstanceSummary {
    /// Its labels, without `alertname`.
    pub labels: Labels,
    /// How many times it began to alert.
    pub pages: usize,
    pub(crate) seconds: Tally,
    #[serde(skip)]
    pub(crate) stretches: Vec<Stretch>,
}

impl InstanceSummary {
    /// How long it was in `state`.
    pub fn time_in(&self, state: State) -> Duration {
        match state {
            State::Inactive => self.seconds.inactive,
            State::Unknown => self.seconds.unknown,
            State::Pending => self.seconds.pending,
            State::Firing => self.seconds.firing,
            State::Held => self.seconds.held,
        }
    }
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
            match state {
                State::Inactive => self.inactive += length,
                State::Pending => self.pending += length,
                State::Firing => self.firing += length,
                State::Held => self.held += length,
                State::Unknown => self.count_unknown(verdict.gap(), length),
            }
        }
    }

    fn count_unknown(&mut self, gap: Option<Gap>, length: Duration) {
        self.unknown += length;
        match gap {
            Some(Gap::NoErrorSeries) => self.no_error_series += length,
            Some(Gap::Nan) => {
                self.blind += length;
                self.no_traffic += length;
            }
            Some(Gap::NoData | Gap::TooFewSamples) | None => self.blind += length,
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
