//! What changes an alert's instances besides their verdicts, and when.

use super::instance::InstanceId;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::run::engine::history::{AlertKind, History};
use crate::run::engine::world::World;

pub struct Interruptions {
    /// The outages still to come, the next one last.
    pub outages: Vec<Period>,
    /// Set from an outage until the server has restored `for`.
    pub restoring: Option<Restoring>,
    /// When to take every instance to be firing, if that is wanted and still to come.
    pub assumption: Option<Timestamp>,
}

pub struct Restoring {
    /// The evaluation after which the server restores. It is the second since the restart.
    pub due: Timestamp,
    pub remembered: Vec<Remembered>,
}

/// What an instance's last sample of `ALERTS_FOR_STATE` says.
pub struct Remembered {
    pub instance: InstanceId,
    pub active_since: Timestamp,
    pub last_seen: Timestamp,
}

impl Interruptions {
    pub fn new(history: &History, world: &World<'_>) -> Self {
        let assumption = if history.kind == AlertKind::Own { world.wanted.assumed_firing_before } else { None };
        let assumption = assumption.map(|time| time - history.policy.memory() - history.steps.step.times(2));
        Self {
            outages: world.options.outages.iter().rev().copied().collect(),
            restoring: None,
            // Before the rules began to run there is no history to doubt.
            assumption: assumption.filter(|time| *time >= history.steps.start),
        }
    }

    pub fn are_due_by(&self, time: Timestamp) -> bool {
        self.restoring.is_some()
            || self.outages.last().is_some_and(|outage| outage.from <= time)
            || self.assumption.is_some_and(|assumed| assumed <= time)
    }
}
