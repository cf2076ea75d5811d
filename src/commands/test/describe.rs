//! An instance's state, and each condition's value, in words.

use crate::base::time::Timestamp;
use crate::render::{style, words};
use crate::run::alert::State;
use crate::run::engine::{InstanceSnapshot, Snapshot};

/// Times are given from `start`.
pub fn state(instance: &InstanceSnapshot, start: Timestamp) -> String {
    let since = instance.active_since - start;
    match instance.state {
        State::Pending => format!("it is pending, since {since}"),
        State::Firing => format!("it has been active since {since}"),
        State::Held => format!("it is held, while the expression is {}", instance.verdict.word()),
        State::Inactive | State::Unknown => format!("the expression is {}", instance.verdict.word()),
    }
}

pub fn conditions(instance: &InstanceSnapshot) -> String {
    style::plain(&words::conditions(&instance.readings.conditions, &instance.readings.guards, "  "))
}

pub fn instance(instance: &InstanceSnapshot, start: Timestamp) -> String {
    format!("{}\n{}", state(instance, start), conditions(instance))
}

pub fn without_instances(snapshot: &Snapshot) -> String {
    style::plain(&words::conditions(&snapshot.without_instances, &[], "  "))
}
