//! `for` and the holds longer and shorter, and a latch removed.

use super::mutant::{MutantBuilder, Target};
use crate::base::diagnostic::{Edit, Span};
use crate::base::time::Duration;
use crate::model::analysis::Conditions;
use crate::model::rules::{Latch, OnUnknown, Policy, Rule};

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

/// By about a quarter, and by whole evaluations, since a wait ends only at one.
fn vary(builder: &mut MutantBuilder<'_>, target: Target, key: &str, own: Duration, with: impl Fn(Duration) -> Policy) {
    let step = builder.pace.evaluations;
    let steps = own.steps_of(step);
    let distance = (steps / 4).max(1);
    for (direction, other) in [("longer", Some(steps + distance)), ("shorter", steps.checked_sub(distance))] {
        let Some(other) = other.map(|steps| step.times(steps)) else { continue };
        let Some(edit) = setting(builder.rule(), key, other) else { continue };
        builder.change_policy(target.clone(), format!("`{key}` {direction}, from {own} to {other}"), with(other), edit);
    }
}

fn setting(rule: &Rule, key: &str, value: Duration) -> Option<Edit> {
    if let Some(written) = rule.node.get(key) {
        return Some(Edit { span: written.site, text: value.to_string() });
    }
    let at = rule.node.key("expr")?.span.start;
    let source = &rule.name.location.source;
    let before = &source.text[source.line_at(at).span.start..at];
    let separator =
        if before.contains(['{', ',']) { ", ".to_owned() } else { format!("\n{}", " ".repeat(before.len())) };
    Some(Edit { span: Span::new(at, at), text: format!("{key}: {value}{separator}") })
}

fn remove(builder: &mut MutantBuilder<'_>, key: &str, policy: Policy) {
    let rule = builder.rule();
    let (Some(name), Some(value)) = (rule.node.key(key), rule.node.get(key)) else { return };
    let file = &rule.name.location.source.text;
    let end = file[..value.site.end.max(name.span.end)].trim_end().len();
    let end = if file[end..].starts_with(',') { end + 1 } else { end };
    let edit = Edit { span: Span::new(name.span.start, end), text: String::new() };
    builder.change_policy(Target::Hold, format!("`{key}` removed"), policy, edit);
}
