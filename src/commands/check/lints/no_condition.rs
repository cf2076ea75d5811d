use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::syntax::promql::{BinaryOp, ExprKind};

pub const LINT: Lint = Lint {
    name: "no-condition",
    level: Level::Note,
    summary: "an alert compares nothing",
    why: "it fires for every series that exists, whatever its value",
    fix: "add a comparison, unless the series exists only while something is wrong",
    bad: "
- alert: Errors
  expr: rate(errors_total[5m])",
    good: "
- alert: Errors
  expr: rate(errors_total[5m]) > 0",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let decides = |kind: &ExprKind| matches!(kind, ExprKind::Binary(it) if !matches!(it.op, BinaryOp::Arithmetic(_)));
    if subject.policy().is_none() || subject.nodes.iter().any(|node| decides(node.kind())) {
        return;
    }
    // A heartbeat reads no series.
    if subject.expr().selectors().next().is_some() && subject.facts.can_be_false(subject.expr()).is_no() {
        found.push(subject.finding(subject.expr(), "this fires whenever it has a series"));
    }
}
