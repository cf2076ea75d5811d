use crate::base::diagnostic::Level;
use crate::base::labels::METRIC_NAME;
use crate::commands::check::joins::{Join, Outline, any_one, count_by, joins};
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::selects_bad_events;
use crate::syntax::promql::{AggregateOp, BinaryOp, Build, Expr, ExprKind, Grouping, RangeSelector, SetOp};

pub const LINT: Lint = Lint {
    name: "empty-join",
    level: Level::Warning,
    summary: "both sides of an operator have series, and none of them match",
    why: "the result is empty whatever the values are",
    fix: "name the labels that the sides share with `on`, or aggregate the others away",
    bad: "
- alert: QueueFull
  expr: queue_depth / queue_limit > 0.9",
    good: "
- alert: QueueFull
  expr: queue_depth / on (queue) group_left queue_limit > 0.9",
    check: Check::Data(check),
};

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    found.extend(joins(subject).iter().filter_map(|join| mismatch(join, subject, evidence)));
}

fn mismatch(Join { node, binary }: &Join<'_>, subject: &Subject<'_>, evidence: &Evidence<'_>) -> Option<Finding> {
    let matching = &binary.matching.labels;
    let [left, right] = [&binary.lhs, &binary.rhs].map(|side| Outline::of(side, Some(evidence.reach), subject));
    let [left, right] = [left?, right?].map(|side| with_stand_ins(count_by(matching, side.expr), evidence));
    let matched = Build::default().set(left.clone(), SetOp::And, matching.clone(), right.clone());
    if evidence.total(AggregateOp::Count, matched)? > 0.0 {
        return None;
    }
    let example = |side| Some(evidence.query(&any_one(side))?.first()?.0.clone());
    let (left, right) = (example(left)?, example(right)?);
    let operator = binary.op.symbol();
    let message = format!(
        "the sides of `{operator}` never match in {}: the left has {left}, and the right {right}",
        evidence.source()
    );
    // Such a series as `maintenance` comes and goes, and may simply be about something else today.
    let may_match_later = binary.op == BinaryOp::Set(SetOp::And)
        && left.iter().map(|(name, _)| name).eq(right.iter().map(|(name, _)| name))
        && binary.rhs.unparenthesized().as_selector().is_some();
    let finding = subject.finding(node, message).about(operator).proved_if(!may_match_later);
    let has_on = matches!(matching, Grouping::By(_));
    Some(finding.with_help(has_on.then(|| "compare the labels that `on` names, and their values".to_owned())))
}

/// Error series that have not appeared yet will have the labels of their metric's other series.
fn with_stand_ins(side: Expr, evidence: &Evidence<'_>) -> Expr {
    side.rewritten(&mut |node| {
        let ExprKind::Range(range) = node.kind() else { return None };
        let mut selector = range.selector.clone();
        selector.0.retain(|matcher| matcher.name == METRIC_NAME || selects_bad_events(matcher) != Some(true));
        let has_not_appeared =
            selector != range.selector && evidence.has_samples(&range.selector, evidence.reach) == Some(false);
        has_not_appeared.then(|| Build::default().node(ExprKind::Range(RangeSelector { selector, ..range.clone() })))
    })
}
