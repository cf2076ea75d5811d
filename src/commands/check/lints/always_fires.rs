use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::conditions;
use crate::syntax::promql::{Binary, BinaryOp, Expr, ExprKind, Function, FunctionKind, SetOp};

pub const LINT: Lint = Lint {
    name: "always-fires",
    level: Level::Warning,
    summary: "the alert fires whatever the values are",
    why: "an alert fires for every element that its expression returns, even one whose value is 0",
    fix: "end with a comparison that filters: drop `bool`, or compare after `or vector(0)`",
    bad: "
- alert: TargetDown
  expr: up == bool 0",
    good: "
- alert: TargetDown
  expr: up == 0",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    if subject.policy().is_none() {
        return;
    }
    for condition in conditions(subject.expr()) {
        let operators = || condition.descendants().filter_map(|node| Some((node, node.as_binary()?.op)));
        let filters = operators().any(|(_, op)| matches!(op, BinaryOp::Filter(_) | BinaryOp::Set(_)));
        if !filters && let Some((node, _)) = operators().find(|(_, op)| matches!(op, BinaryOp::Bool(_))) {
            found.push(subject.finding(node, "with `bool`, this comparison returns an element even when it fails"));
        }
    }
    let mut rest = subject.expr();
    while let Some(Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) = rest.as_binary() {
        if is_constant_vector(rhs) {
            found.push(subject.finding(rhs, "this fallback is never compared, so the alert always has an element"));
        }
        rest = lhs;
    }
}

fn is_constant_vector(expr: &Expr) -> bool {
    matches!(expr.unparenthesized().kind(), ExprKind::Call(Function { kind: FunctionKind::Vector, .. }, _))
}
