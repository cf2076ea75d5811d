//! Why no series were found that make a rule fire.

use super::environment::TestEnvironment;
use super::parameters::Assignment;
use super::requirements::{Conflict, ConflictKind, Goal, Subexpression};
use super::simulator::Simulator;
use super::solve::Stuck;
use crate::model::analysis::{Presence, TemplateUses, Threshold};
use crate::model::rules::RuleId;
use crate::syntax::promql::{Binary, BinaryOp, SetOp};

/// Quotes a subexpression in backticks, and names its rule unless that rule is `id`.
pub fn quoted(env: &TestEnvironment<'_>, id: RuleId, subexpr: &Subexpression) -> String {
    let rule = env.rules.rule(subexpr.rule);
    let text = rule.expr.brief(&subexpr.node);
    if subexpr.rule == id { format!("`{text}`") } else { format!("`{text}` in the rule `{}`", rule.name()) }
}

pub fn explain_conflict(simulator: &Simulator<'_>, Conflict { subexpr, kind }: &Conflict) -> String {
    let quoted = quoted(simulator.env, simulator.id, subexpr);
    let is_recorded = |selector| !simulator.env.rules.facts(subexpr.rule).sole_writers(selector).is_empty();
    match kind {
        ConflictKind::Matchers(label) if subexpr.node.as_selector().is_some_and(is_recorded) => {
            format!("{quoted} asks for a `{label}` that its recording rule never gives")
        }
        ConflictKind::Matchers(label) => format!("no value of `{label}` passes all the matchers of {quoted}"),
        ConflictKind::Sides(label) => {
            format!("the two sides of {quoted} never have the same `{label}`, so nothing matches")
        }
        ConflictKind::TooLarge => "it reads too many selectors to search".to_owned(),
    }
}

/// Describes a join that works only because the test's series lack a label that real series are expected to have.
pub fn lacking_label(simulator: &Simulator<'_>) -> Option<String> {
    for subexpr in &simulator.layout.requirements.needed {
        let Some(Binary { op, lhs, rhs, matching, .. }) = subexpr.node.as_binary() else { continue };
        if matches!(op, BinaryOp::Set(SetOp::Or | SetOp::Unless)) || lhs.is_scalar() || rhs.is_scalar() {
            continue;
        }
        let facts = simulator.env.rules.facts(subexpr.rule);
        if let Some(label) = facts.labels(lhs).conflict(&facts.labels(rhs), &matching.labels, &Presence::Expected) {
            let quoted = quoted(simulator.env, simulator.id, subexpr);
            return Some(format!("only one side of {quoted} has `{label}`, so series with that label match nothing"));
        }
    }
    None
}

pub fn explain_stuck(simulator: &Simulator<'_>, stuck: &Stuck) -> String {
    let goal = simulator.goal(stuck.goal);
    let wanted = |goal: &Goal| {
        format!(
            "{} {}",
            quoted(simulator.env, simulator.id, &goal.subexpr),
            if goal.must_hold { "true" } else { "false" }
        )
    };
    if goal.leaves.is_empty() {
        let of_clock: Vec<_> =
            simulator.layout.requirements.goals.iter().filter(|it| it.leaves.is_empty()).map(wanted).collect();
        return format!("no time in a test's first week, from 1 January 1970, makes {}", of_clock.join(" and "));
    }
    if let Some(conflicting_goal) = stuck.conflicting_goal {
        return format!(
            "no values were found that make {} and {} at once",
            wanted(simulator.goal(conflicting_goal)),
            wanted(goal)
        );
    }
    if let Some(empty) = first_without_element(simulator, &stuck.assignment)
        .filter(|subexpr| subexpr.node.span != goal.subexpr.node.span)
    {
        return explain_empty(simulator, empty);
    }
    let mut reason = format!("no values were found that make {}", wanted(goal));
    if let Some(Threshold { subject, comparison, limit, .. }) = Threshold::of(&goal.subexpr.node) {
        let facts = simulator.env.rules.facts(goal.subexpr.rule);
        let range = facts.value_range(subject);
        let needed = if goal.must_hold { comparison } else { comparison.negated() };
        if range.never_passes(needed, facts.value_range(limit)) {
            reason += &format!(": what it compares is {}", range.in_words());
        } else if facts.ratio(subject).is_some_and(|ratio| ratio.is_share()) {
            reason += ": it divides a part by its whole";
        }
    }
    reason
}

/// Explains why nothing fires although every goal is met.
pub fn explain_silence(simulator: &Simulator<'_>, assignment: &Assignment) -> String {
    if let Some(failure) = simulator.env.failure_on(&simulator.scenario(assignment)) {
        return format!("on series that meet its conditions, {failure}");
    }
    if let Some(empty) = first_without_element(simulator, assignment) {
        return explain_empty(simulator, empty);
    }
    let rule = simulator.env.rules.rule(simulator.id);
    match rule.labels.iter().find(|label| TemplateUses::of(label).changes_between_steps().is_yes()) {
        Some(label) => format!("its label `{}` changes from step to step, which starts `for` afresh", &*label.name),
        None if rule.alert.is_some() => {
            "its conditions were met, but not without a break for as long as its `for`".to_owned()
        }
        None => "all that it recorded is NaN, infinite or a histogram".to_owned(),
    }
}

fn explain_empty(simulator: &Simulator<'_>, subexpr: &Subexpression) -> String {
    format!("no series were found for which {} has a result", quoted(simulator.env, simulator.id, subexpr))
}

fn first_without_element<'t>(simulator: &'t Simulator<'_>, assignment: &Assignment) -> Option<&'t Subexpression> {
    let simulation = simulator.simulate(assignment);
    simulator
        .layout
        .requirements
        .needed
        .iter()
        .find(|subexpr| simulator.values(&simulation, &subexpr.node).iter().any(Vec::is_empty))
}
