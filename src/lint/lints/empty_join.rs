use crate::diagnostic::Level;
use crate::lint::joins::{Join, Outline, any_one, count_by, joins};
use crate::lint::{Check, Evidence, Finding, Lint, Subject};
use crate::promql::{AggregateOp, Build, SetOp};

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
    let [left, right] = [left?, right?].map(|side| count_by(matching, side.expr));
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
    Some(subject.finding(node, message).about(operator))
}
