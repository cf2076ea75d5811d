//! What running one alert leaves behind.

use serde::Serialize;

use super::curve::Curve;
use super::readings::{ConditionReading, Readings};
use super::reset::ResetRecord;
use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::base::verdict::Verdict;
use crate::model::rules::{Field, Policy, RuleId};
use crate::model::series::Feeds;
use crate::run::alert::{Reason, State};

pub(crate) struct History {
    pub rule: RuleId,
    pub kind: AlertKind,
    pub name: String,
    pub policy: Policy,
    /// As the rule writes them.
    pub annotations: Vec<Field>,
    /// The times of the rule's evaluations.
    pub steps: Grid,
    /// When the rule failed or the server was down, in order. Nothing was written or sent then.
    pub silent: Vec<Period>,
    /// When the server forgot all instances, resolved ones too: it stopped, or the rule exceeded its limit.
    pub forgotten_at: Vec<Timestamp>,
    /// The alert's instances, sorted by labels.
    pub instances: Vec<InstanceHistory>,
    pub transitions: Vec<Transition>,
    /// The resets that matched an instance, each with its index in the list of resets.
    pub resets: Vec<(usize, ResetRecord)>,
    pub snapshots: Vec<Snapshot>,
    pub had_data: bool,
    /// Whether a label uses the value or the time, so that an instance does not exist until it is raised.
    pub has_volatile_labels: bool,
    /// With volatile labels: the labels and feeds of the elements that no instance last followed.
    pub unraised: Vec<(Labels, Feeds)>,
}

/// Which of a rule's alerts this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AlertKind {
    Own,
    MissingTelemetry,
}

pub(crate) struct InstanceHistory {
    /// The instance's labels, including `alertname`.
    pub labels: Labels,
    pub stretches: Vec<Stretch>,
    /// If a latch holds the instance at the end, the indices of the conditions that have not been false since the latch
    /// took hold.
    pub never_false: Vec<usize>,
    pub traces: Vec<Trace>,
    pub feeds: Feeds,
}

impl History {
    /// The labels of the instances that are firing or held at `time`.
    pub fn alerting_at(&self, time: Timestamp) -> impl Iterator<Item = &Labels> {
        self.instances.iter().filter(move |it| it.state_at(time).is_alerting()).map(|it| &it.labels)
    }
}

impl InstanceHistory {
    pub fn state_at(&self, time: Timestamp) -> State {
        let before = &self.stretches[..self.stretches.partition_point(|stretch| stretch.start <= time)];
        before.last().map_or(State::Unknown, |stretch| stretch.state)
    }
}

/// A time from which an instance has one state and one verdict, until the next stretch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub start: Timestamp,
    pub state: State,
    pub verdict: Verdict,
}

/// An unbroken time in which an instance is firing or held.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Firing {
    pub began: Timestamp,
    /// `None` if it lasts to the end.
    pub ended: Option<Timestamp>,
}

impl Firing {
    pub fn all(stretches: &[Stretch]) -> Vec<Self> {
        let mut firings = Vec::new();
        let mut since = None;
        for stretch in stretches {
            if stretch.state.is_alerting() {
                since.get_or_insert(stretch.start);
            } else if let Some(began) = since.take() {
                firings.push(Self { began, ended: Some(stretch.start) });
            }
        }
        firings.extend(since.map(|began| Self { began, ended: None }));
        firings
    }

    pub fn period(self, end: Timestamp) -> Period {
        Period { from: self.began, to: self.ended.unwrap_or(end) }
    }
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) doubtful: Option<Doubt>,
    /// The place of its alert among the report's.
    #[serde(skip)]
    pub(crate) alert_index: usize,
}

impl Transition {
    pub(crate) fn begins_firing(&self) -> bool {
        self.to.is_alerting() && !self.from.is_alerting()
    }
}

/// A firing began when the longest window of its true conditions had data for only so long.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Doubt {
    #[serde(rename = "window_seconds")]
    pub window: Duration,
    #[serde(rename = "filled_seconds")]
    pub filled: Duration,
}

/// A condition at every step.
pub(crate) struct Trace {
    /// The reading at the first traced step. It supplies the condition's text and index.
    pub condition: ConditionReading,
    pub values: Curve,
    /// What the values are compared with, unless that is a constant.
    pub limits: Option<Curve>,
}

/// Every instance just after one evaluation.
pub(crate) struct Snapshot {
    pub time: Timestamp,
    pub instances: Vec<InstanceSnapshot>,
    /// What the conditions say when the expression has no element at all.
    pub without_instances: Vec<ConditionReading>,
}

pub(crate) struct InstanceSnapshot {
    pub labels: Labels,
    pub state: State,
    pub verdict: Verdict,
    pub active_since: Timestamp,
    pub last_true: Option<TrueElement>,
    pub readings: Readings,
}

/// What an instance's labels and annotations are expanded from.
#[derive(Clone)]
pub(crate) struct TrueElement {
    pub time: Timestamp,
    pub labels: Labels,
    pub value: SampleValue,
}
