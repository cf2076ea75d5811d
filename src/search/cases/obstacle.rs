//! Why no series were found that make a rule fire.

use super::lab::Lab;
use super::setting::Setting;
use super::sketch::{Conflict, ConflictKind, Goal, Site};
use super::solve::Stuck;
use super::trial::Trial;
use crate::model::analysis::{Presence, TemplateUses, Threshold, ValueRange};
use crate::model::rules::RuleId;
use crate::syntax::promql::{Binary, BinaryOp, SetOp};

/// In backticks, with the name of its rule if that is not `id`.
pub fn quoted(lab: &Lab<'_>, id: RuleId, site: &Site) -> String {
    let rule = lab.rules.rule(site.rule);
    let text = rule.expr.brief(&site.node);
    if site.rule == id { format!("`{text}`") } else { format!("`{text}` in the rule `{}`", rule.name()) }
}

pub fn of_conflict(trial: &Trial<'_>, Conflict { site, kind }: &Conflict) -> String {
    let quoted = quoted(trial.lab, trial.id, site);
    let is_recorded = |selector| !trial.lab.rules.facts(site.rule).sole_writers(selector).is_empty();
    match kind {
        ConflictKind::Matchers(label) if site.node.as_selector().is_some_and(is_recorded) => {
            format!("{quoted} asks for a `{label}` that its recording rule never gives")
        }
        ConflictKind::Matchers(label) => format!("no value of `{label}` passes all the matchers of {quoted}"),
        ConflictKind::Sides(label) => {
            format!("the two sides of {quoted} never have the same `{label}`, so nothing matches")
        }
        ConflictKind::TooLarge => "it reads too many selectors to search".to_owned(),
    }
}

/// A join that works only because the series were made without a label that one side groups by.
pub fn lacking_label(trial: &Trial<'_>) -> Option<String> {
    for site in &trial.layout.sketch.needed {
        let Some(Binary { op, lhs, rhs, matching, .. }) = site.node.as_binary() else { continue };
        if matches!(op, BinaryOp::Set(SetOp::Or | SetOp::Unless)) || lhs.is_scalar() || rhs.is_scalar() {
            continue;
        }
        let facts = trial.lab.rules.facts(site.rule);
        if let Some(label) = facts.labels(lhs).conflict(&facts.labels(rhs), &matching.labels, &Presence::Expected) {
            let quoted = quoted(trial.lab, trial.id, site);
            return Some(format!("only one side of {quoted} has `{label}`, so series with that label match nothing"));
        }
    }
    None
}

pub fn of_stuck(trial: &Trial<'_>, stuck: &Stuck) -> String {
    let goal = trial.goal(stuck.goal);
    let wanted = |goal: &Goal| {
        format!("{} {}", quoted(trial.lab, trial.id, &goal.site), if goal.must_hold { "true" } else { "false" })
    };
    if goal.leaves.is_empty() {
        let of_clock: Vec<_> = trial.layout.sketch.goals.iter().filter(|it| it.leaves.is_empty()).map(wanted).collect();
        return format!("no time in a test's first week, from 1 January 1970, makes {}", of_clock.join(" and "));
    }
    if let Some(rival) = stuck.rival {
        return format!("no values were found that make {} and {} at once", wanted(trial.goal(rival)), wanted(goal));
    }
    if let Some(empty) =
        first_without_element(trial, &stuck.setting).filter(|site| site.node.span != goal.site.node.span)
    {
        return of_empty(trial, empty);
    }
    let mut reason = format!("no values were found that make {}", wanted(goal));
    if let Some(Threshold { subject, limit, .. }) = Threshold::of(&goal.site.node) {
        let (range, limit) = (ValueRange::of(subject), limit.constant());
        let is_share = trial.lab.rules.facts(goal.site.rule).ratio(subject).is_some_and(|ratio| ratio.is_share());
        if limit.is_some_and(|limit| limit <= range.least) {
            reason += &format!(": what it compares is never below {}", range.least);
        } else if limit.is_some_and(|limit| limit >= range.most) {
            reason += &format!(": what it compares is never above {}", range.most);
        } else if is_share {
            reason += ": it divides a part by its whole";
        }
    }
    reason
}

/// Every goal is met, and still nothing fires.
pub fn of_silence(trial: &Trial<'_>, setting: &Setting) -> String {
    if let Some(failure) = trial.lab.failure_on(&trial.scenario(setting)) {
        return format!("on series that meet its conditions, {failure}");
    }
    if let Some(empty) = first_without_element(trial, setting) {
        return of_empty(trial, empty);
    }
    let rule = trial.lab.rules.rule(trial.id);
    match rule.labels.iter().find(|label| TemplateUses::of(label).changes_between_steps().is_yes()) {
        Some(label) => format!("its label `{}` changes from step to step, which starts `for` afresh", &*label.name),
        None if rule.alert.is_some() => {
            "its conditions were met, but not without a break for as long as its `for`".to_owned()
        }
        None => "all that it recorded is NaN, infinite or a histogram".to_owned(),
    }
}

fn of_empty(trial: &Trial<'_>, site: &Site) -> String {
    format!("no series were found for which {} has a result", quoted(trial.lab, trial.id, site))
}

fn first_without_element<'t>(trial: &'t Trial<'_>, setting: &Setting) -> Option<&'t Site> {
    let sample = trial.sample(setting);
    trial.layout.sketch.needed.iter().find(|site| trial.values(&sample, &site.node).iter().any(Vec::is_empty))
}
