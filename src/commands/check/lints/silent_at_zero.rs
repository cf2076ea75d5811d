use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Threshold;
use crate::syntax::promql::{
    Aggregate, AggregateOp, Arithmetic, Binary, BinaryOp, Expr, ExprKind, FunctionKind, SetOp,
};

pub const LINT: Lint = Lint {
    name: "silent-at-zero",
    level: Level::Warning,
    summary: "an alert on too few healthy series falls silent when there are none",
    why: "a count of nothing is no result, not 0, so the alert resolves just as the last one fails",
    fix: "add up what passes with `bool`, as in `sum(up == bool 1)`, or add `or vector(0)` before you compare",
    bad: r#"
- alert: FewWorkers
  expr: count(up{job="worker"} == 1) < 2"#,
    good: r#"
- alert: FewWorkers
  expr: sum(up{job="worker"} == bool 1) < 2"#,
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let facts = &subject.facts;
    for Threshold { subject: value, comparison, limit, .. } in subject.thresholds() {
        let Some(members) = counted(value) else { continue };
        let Some(limit_value) = facts.constant(limit).or(limit.selectors().next().map(|_| f64::INFINITY)) else {
            continue;
        };
        let is_about_too_few =
            comparison.holds(0.0, limit_value) && !comparison.holds(f64::INFINITY, limit_value.min(f64::MAX));
        // `impossible-comparison` reports one that is silent at any count.
        let can_fire = !facts.value_range(value).never_passes(comparison, facts.value_range(limit));
        if is_about_too_few && can_fire && !has_arm_for_none(subject) {
            let message = format!("this has no result, and so does not fire, when {} has none", subject.quote(members));
            found.push(subject.finding(value, message));
        }
    }
}

/// The filter whose results `value` counts or adds up, alone or as the numerator of a share.
fn counted(mut value: &Expr) -> Option<&Expr> {
    loop {
        value = match value.unparenthesized().kind() {
            ExprKind::Aggregate(Aggregate { op: AggregateOp::Count | AggregateOp::Sum, expr, .. }) => {
                return matches!(expr.as_binary()?.op, BinaryOp::Filter(_)).then(|| expr.unparenthesized());
            }
            ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), lhs, rhs, .. }) if lhs.is_scalar() => {
                rhs
            }
            ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul | Arithmetic::Div), lhs, .. }) => lhs,
            _ => return None,
        };
    }
}

fn has_arm_for_none(subject: &Subject<'_>) -> bool {
    let is_absence = |node: &&Expr| matches!(node.kind(), ExprKind::Call(it, _) if matches!(it.kind, FunctionKind::Absent | FunctionKind::AbsentOverTime));
    subject.nodes.iter().any(is_absence)
        || subject.expr().as_binary().is_some_and(|it| it.op == BinaryOp::Set(SetOp::Or))
}
