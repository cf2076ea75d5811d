//! What a replay found, as data. It serialises to the JSON report.

use serde::Serialize;

use super::receivers::{Mishap, ReceiverSummary, RoutedFiring};
use crate::base::diagnostic::Diagnostic;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::number;
use crate::base::period::Period;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::base::verdict::Gap;
use crate::base::zone::Zone;
use crate::model::rules::{Policy, RuleId};
use crate::render::times::TimeFormat;
use crate::run::alert::State;
use crate::run::engine::{Firing, ResetRecord, Stretch, Transition};
use crate::run::notify::{Notification, Sender};
use crate::run::score::Score;

/// The result of a replay.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub(crate) version: u32,
    /// The start of the reported span.
    pub from: Timestamp,
    /// The end of the reported span.
    pub to: Timestamp,
    /// Every change of state, ordered by time, then rule, then labels.
    pub transitions: Vec<Transition>,
    /// Where data stopped arriving, ordered by time, then rule, then labels.
    pub gaps: Vec<DataGap>,
    /// What became of each reset.
    pub resets: Vec<ResetRecord>,
    /// The error budget that each SLO spent.
    pub budgets: Vec<Budget>,
    /// Totals for each alert, in file order.
    pub alerts: Vec<AlertSummary>,
    /// What makes the result doubtful.
    pub notes: Vec<Note>,
    /// How well the firings answer to the incidents, if the replay was given any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<Score>,
    /// How the firings compare with the `ALERTS` among the series, if some alert can be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agreement: Option<Agreement>,
    /// When the server was down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) outages: Vec<Period>,
    /// What Alertmanager sent, in order of time, if the replay was given its configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notifications: Option<Vec<Notification>>,
    /// The receivers that some route names, in file order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) receivers: Vec<ReceiverSummary>,
    /// What went wrong between the alerts and the receivers, in order of time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) mishaps: Vec<Mishap>,
    /// Set if the rules would have other firings once they are compiled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when_compiled: Option<CompiledDifference>,
    #[serde(skip)]
    pub(crate) sender: Sender,
    #[serde(skip)]
    pub(crate) zone: Zone,
    /// The shortest interval of any group.
    #[serde(skip)]
    pub(crate) step: Duration,
    /// When the rules began to run, which may be before `from`.
    #[serde(skip)]
    pub(crate) start: Timestamp,
    /// Whether the series were fetched from a server, whose clock and settings then apply.
    #[serde(skip)]
    pub(crate) is_of_server: bool,
    /// Set if the replay was given incidents, and can judge none.
    #[serde(skip)]
    pub(crate) why_none_is_judged: Option<String>,
}

impl Report {
    pub(crate) fn time_format(&self) -> TimeFormat {
        let transitions = self.transitions.iter().map(|transition| transition.time);
        let resets = self.resets.iter().map(|reset| reset.time);
        TimeFormat::new(Period { from: self.from, to: self.to }, self.zone, transitions.chain(resets))
    }

    /// An error for each rule that failed at some step. The command fails if there is one.
    pub fn errors(&self) -> Vec<Diagnostic> {
        evaluation_errors(&self.notes)
    }

    /// How many times an instance began to alert.
    pub(crate) fn firings(&self) -> usize {
        self.alerts.iter().map(|alert| alert.pages).sum()
    }

    /// How many instances were alerting already when the reported span began.
    pub(crate) fn earlier_firings(&self) -> usize {
        self.alerts.iter().flat_map(|alert| &alert.instances).filter(|instance| instance.began_earlier()).count()
    }

    /// An instance's labels as Alertmanager gets them.
    pub(crate) fn as_sent(&self, alert: &AlertSummary, instance: &InstanceSummary) -> Labels {
        self.sender.labels(&instance.labels.with([(ALERT_NAME, &alert.alert)]))
    }

    /// Each firing that was routed to a receiver, with the receiver's name, one receiver after another.
    pub(crate) fn routed_firings(&self) -> impl Iterator<Item = (&str, &RoutedFiring)> {
        self.receivers.iter().flat_map(|it| it.firings.iter().map(|routed| (it.receiver.as_str(), routed)))
    }

    /// The note on a NaN that blinds the alert even while there is traffic.
    pub(crate) fn kept_nan(&self, alert: &AlertSummary) -> Option<&Note> {
        self.notes.iter().find(|note| note.kind == NoteKind::KeptNan && note.alerts.contains(&alert.alert))
    }
}

/// The firings that `increase()`, with which compiled rules count, gains and loses beside exact counting.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct CompiledDifference {
    pub gained: usize,
    pub lost: usize,
    pub alerts: Vec<String>,
}

/// The replay's firings against those that the server stored, for the alerts that it runs as they are given.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Agreement {
    /// The sum of the three counts that follow.
    pub firings: usize,
    /// The firings that both have, at the same times give or take a scrape or two.
    pub same: usize,
    /// The server's firings that the replay lacks, or has at other times.
    pub only_server: usize,
    /// The replay's firings that the server lacks, or has at other times.
    pub only_replay: usize,
    /// How many alerts were left out, because the server is not known to run them as they are given.
    pub(crate) alerts_not_compared: usize,
    /// In order of time.
    pub(crate) differences: Vec<Difference>,
}

/// A firing that only one side has, or that the two have at different times.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Difference {
    pub alert: String,
    pub labels: Labels,
    pub server: Option<Period>,
    pub replay: Option<Period>,
    /// The likely one.
    pub cause: String,
}

/// A stretch in which data that an instance had been reading stopped arriving, whatever its verdict was meanwhile.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DataGap {
    /// The alert's name.
    pub alert: String,
    /// The instance's labels, without `alertname`.
    pub labels: Labels,
    /// When the first missing sample was due.
    pub from: Timestamp,
    /// The time of the next sample, or the end of the report.
    pub to: Timestamp,
    /// What selects the series that stopped. It may stand in a recording rule that the alert reads.
    pub selector: String,
    pub(crate) kind: GapKind,
    /// Whether the gap reaches beyond the reported span.
    #[serde(skip)]
    pub(crate) is_cut: bool,
    /// The place of its alert among the report's.
    #[serde(skip)]
    pub(crate) alert_index: usize,
}

impl DataGap {
    pub(crate) fn period(&self) -> Period {
        Period { from: self.from, to: self.to }
    }
}

/// How the series that a selector brings to an instance stopped arriving.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GapKind {
    /// All stopped, and some came back.
    Interrupted,
    /// All stopped for good.
    Ended,
    /// Some stopped and came back, while others went on.
    Partial,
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
    pub(crate) distinction: Distinction,
    #[serde(skip)]
    pub(crate) rule: RuleId,
    /// Whether the alert's rule, or a rule that it reads, failed at some step.
    #[serde(skip)]
    pub(crate) has_failed: bool,
    /// The times at which the alert's rule is evaluated.
    #[serde(skip)]
    pub(crate) steps: Grid,
    #[serde(skip)]
    pub(crate) policy: Policy,
    #[serde(skip)]
    pub(crate) is_missing_telemetry: bool,
}

/// What tells a rule from others of its name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Distinction {
    /// The labels in which the alerts of one name differ.
    pub labels: Labels,
    /// Where the rule is written, if another alert has the same name and the same labels.
    pub place: Option<String>,
}

impl AlertSummary {
    /// A name that no other alert of the report has.
    pub(crate) fn title(&self) -> String {
        let Distinction { labels, place } = &self.distinction;
        let labels = if labels.is_empty() { String::new() } else { labels.to_string() };
        let place = place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        format!("{}{labels}{place}", self.alert)
    }
}

/// One label set of an alert, over the reported span.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InstanceSummary {
    /// The instance's labels, without `alertname`.
    pub labels: Labels,
    /// How many times it began to alert.
    pub pages: usize,
    /// Whether its state at the start, or the times of its notifications, depend on more history than was fetched.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub doubtful: bool,
    pub(crate) seconds: Tally,
    #[serde(skip)]
    pub(crate) stretches: Vec<Stretch>,
}

impl InstanceSummary {
    /// How long the instance was in `state`.
    pub fn time_in(&self, state: State) -> Duration {
        match state {
            State::Inactive => self.seconds.inactive,
            State::Unknown => self.seconds.unknown,
            State::Pending => self.seconds.pending,
            State::Firing => self.seconds.firing,
            State::Held => self.seconds.held,
        }
    }

    pub(crate) fn firings(&self) -> Vec<Firing> {
        Firing::all(&self.stretches)
    }

    /// Whether the instance's first firing began before the report did, and so is not among `pages`.
    pub(crate) fn began_earlier(&self) -> bool {
        self.firings().len() > self.pages
    }
}

/// Time in each state. `blind` and `no_error_series` add up to `unknown`, and `no_traffic` and `wrong_type` are
/// parts of `blind`.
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
    pub wrong_type: Duration,
}

impl Tally {
    pub fn alerting(&self) -> Duration {
        self.firing + self.held
    }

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
            Some(Gap::WrongType) => {
                self.blind += length;
                self.wrong_type += length;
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
    /// The names of the alerts that it is about, where another part of the report refers to it.
    #[serde(skip)]
    pub(crate) alerts: Vec<String>,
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
    /// Stored series stood in for a recording rule.
    RecordingGiven,
    /// A reset comes after the last evaluation.
    UnusedReset,
    /// A long window holds a NaN, and is NaN itself for as long.
    KeptNan,
    /// Prometheus would warn of a rule's result, or say that it left samples out.
    EvaluationWarning,
    /// A latency SLO's bound lies inside a bucket, so its bad events are an estimate.
    BoundBetweenEdges,
    /// A latency SLO's histogram changes its kind or its buckets, so windows across that time are unknown.
    HistogramChanged,
    /// The server was down, and evaluated nothing.
    ServerDown,
    /// Some of the server's settings could not be learned, and defaults took their place.
    Assumed,
    /// An alert's past reaches further back than was fetched.
    EarlierState,
}

impl Note {
    pub(crate) fn new(kind: NoteKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), alerts: Vec::new() }
    }
}

/// An error for each rule that failed at some step.
pub(crate) fn evaluation_errors(notes: &[Note]) -> Vec<Diagnostic> {
    let errors = notes.iter().filter(|note| note.kind == NoteKind::EvaluationError);
    errors.map(|note| Diagnostic::error(&note.message)).collect()
}
