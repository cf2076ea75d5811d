//! What running one alert leaves behind.

use crate::alert::State;
use crate::eval::Failure;
use crate::labels::Labels;
use crate::replay::{ConditionReading, ResetRecord, Stretch, Transition};
use crate::rules::{Field, Policy};
use crate::time::Timestamp;
use crate::verdict::Verdict;

pub struct History {
    pub job: usize,
    pub name: String,
    pub policy: Policy,
    pub annotations: Vec<Field>,
    pub instances: Vec<InstanceHistory>,
    pub transitions: Vec<Transition>,
    /// Each with its place in the list of resets.
    pub resets: Vec<(usize, ResetRecord)>,
    pub snapshots: Vec<Snapshot>,
    pub had_data: bool,
}

pub struct InstanceHistory {
    /// With `alertname`.
    pub labels: Labels,
    pub stretches: Vec<Stretch>,
    /// If a latch holds it at the end: the conditions that have never been false since it took hold.
    pub holdouts: Vec<usize>,
    pub traces: Vec<super::Trace>,
}

impl InstanceHistory {
    pub fn state_at(&self, time: Timestamp) -> State {
        let before = &self.stretches[..self.stretches.partition_point(|stretch| stretch.start <= time)];
        before.last().map_or(State::Unknown, |stretch| stretch.state)
    }
}

/// Every instance just after one evaluation.
pub struct Snapshot {
    pub time: Timestamp,
    pub instances: Vec<InstanceSnapshot>,
    /// What the conditions say when the expression has no element at all.
    pub without_instances: Vec<ConditionReading>,
}

pub struct InstanceSnapshot {
    pub labels: Labels,
    pub state: State,
    pub verdict: Verdict,
    pub active_since: Timestamp,
    pub last_true: Option<LastTrue>,
    pub conditions: Vec<ConditionReading>,
    pub guards: Vec<String>,
}

/// What an instance's annotations are expanded from.
#[derive(Clone)]
pub struct LastTrue {
    pub time: Timestamp,
    pub element: Labels,
    pub value: f64,
}

/// The steps at which one rule failed.
#[derive(Clone)]
pub struct Failures {
    pub first: Timestamp,
    pub message: Failure,
    pub count: usize,
}
