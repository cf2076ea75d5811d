//! `for` and the holds longer and shorter, and a latch removed.

use super::mutant::{MutantBuilder, Target};
use crate::base::time::Duration;
use crate::model::analysis::Conditions;
use crate::model::rules::{Latch, OnUnknown, Policy};

pub fn mutate(builder: &mut MutantBuilder<'_>) {
    let Some(policy) = builder.rule().policy() else { return };
    vary(builder, Target::PendingFor, "for", policy.pending_for, |pending_for| Policy {
        pending_for,
        ..policy.clone()
    });
    if policy.keep_firing_for.is_positive() {
        let with = |keep_firing_for| Policy { keep_firing_for, ..policy.clone() };
        vary(builder, Target::Hold, "keep_firing_for", policy.keep_firing_for, with);
    }
    if let Some(max_hold) = policy.max_hold
        && policy.holds()
    {
        vary(builder, Target::Hold, "max_hold", max_hold, |hold| Policy { max_hold: Some(hold), ..policy.clone() });
    }
    match (policy.latch, policy.on_unknown) {
        // With one condition a latch holds only while that is unknown, as `on_unknown` does.
        (Some(Latch::AllClear), OnUnknown::Hold) if Conditions::of(builder.root()).conditions.len() == 1 => {}
        (Some(_), _) => remove(builder, "latch", Policy { latch: None, owner: None, ..policy.clone() }),
        (None, OnUnknown::Hold) => {
            remove(builder, "on_unknown", Policy { on_unknown: OnUnknown::Resolve, ..policy.clone() })
        }
        (None, OnUnknown::Resolve) => {}
    }
}

/// Varies a wait by about a quarter. The change is in whole evaluations, since a wait ends only at an evaluation.
fn vary(builder: &mut MutantBuilder<'_>, target: Target, key: &str, own: Duration, with: impl Fn(Duration) -> Policy) {
    let step = builder.pace.evaluations;
    let steps = own.steps_of(step);
    let distance = (steps / 4).max(1);
    for (direction, other) in [("longer", Some(steps + distance)), ("shorter", steps.checked_sub(distance))] {
        let Some(other) = other.map(|steps| step.times(steps)) else { continue };
        builder.change_policy(target.clone(), format!("`{key}` {direction}, from {own} to {other}"), with(other));
    }
}

fn remove(builder: &mut MutantBuilder<'_>, key: &str, policy: Policy) {
    builder.change_policy(Target::Hold, format!("`{key}` removed"), policy);
}
