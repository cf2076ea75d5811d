use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Presence;
use crate::syntax::promql::{Binary, BinaryOp, ExprKind, SetOp};

pub const LINT: Lint = Lint {
    name: "labels-never-match",
    level: Level::Warning,
    summary: "the labels of an operator's two sides cannot match",
    why: "elements pair up only where their labels are equal, so an alert that needs the pair never fires",
    fix: "aggregate both sides by the same labels, or match with `on` or `ignoring`",
    bad: "
- alert: ErrorsHigh
  expr: sum by (region) (rate(errors_total[5m])) / sum(rate(requests_total[5m])) > 0.05",
    good: "
- alert: ErrorsHigh
  expr: sum by (region) (rate(errors_total[5m])) / sum by (region) (rate(requests_total[5m])) > 0.05",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        let ExprKind::Binary(Binary { op, lhs, rhs, matching, .. }) = node.kind() else { continue };
        if *op == BinaryOp::Set(SetOp::Or) || lhs.is_scalar() || rhs.is_scalar() {
            continue;
        }
        let left = subject.facts.labels(lhs);
        let right = subject.facts.labels(rhs);
        let Some(name) = left.conflict(&right, &matching.labels, &Presence::Expected) else { continue };
        let difference = match (left.get(name), right.get(name)) {
            (Presence::Is(one), Presence::Is(other)) => {
                format!("`{name}` is {one:?} on the left and {other:?} on the right")
            }
            (Presence::Absent, _) => format!("only the right has `{name}`"),
            _ => format!("only the left has `{name}`"),
        };
        found.push(subject.finding(node, format!("the sides of `{}` do not match: {difference}", op.symbol())));
    }
}
