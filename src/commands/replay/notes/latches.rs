//! Latches that one condition never let go of.

use crate::base::labels::ALERT_NAME;
use crate::base::time::Timestamp;
use crate::commands::replay::prepared::Prepared;
use crate::commands::replay::windows::{Recordings, reaches};
use crate::model::analysis::conditions;
use crate::run::alert::State;
use crate::run::engine::{History, InstanceHistory};

/// A latch is stuck once it has outlasted every window of a condition that has not been false since.
pub fn stuck_latch(replay: &Prepared<'_>, history: &History) -> Option<String> {
    let source = &replay.running.rules.rule(history.rule).expr;
    let expr = source.as_written(replay.engine.counting);
    let conditions = conditions(&expr);
    for instance in history.instances.iter().filter(|instance| is_held_by_some(instance, conditions.len())) {
        let Some(since) = held_since(instance) else { continue };
        for condition in instance.never_false.iter().map(|place| conditions[*place]) {
            let windows = reaches(&replay.running, replay.engine.counting, condition, Recordings::All);
            if windows.iter().all(|reach| replay.to - since > reach.total()) {
                return Some(format!(
                    "{}{} has been held since {}, because `{}` was never false again. \
                     Give the latch a `clear:` expression or a `max_hold`.",
                    history.name,
                    instance.labels.without(ALERT_NAME),
                    replay.zone.exact(since),
                    source.quote(condition)
                ));
            }
        }
    }
    None
}

/// Whether particular conditions hold the latch. If there is data and all of several conditions have stayed, none of
/// them is to blame.
fn is_held_by_some(instance: &InstanceHistory, conditions: usize) -> bool {
    instance.never_false.len() < conditions.max(2)
        || instance.stretches.last().is_some_and(|last| last.verdict.gap().is_some())
}

fn held_since(instance: &InstanceHistory) -> Option<Timestamp> {
    let held = instance.stretches.iter().rev().take_while(|stretch| stretch.state == State::Held);
    held.last().map(|first| first.start)
}
