use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::syntax::promql::{Aggregate, AggregateOp, Expr, ExprKind, FunctionKind, RangeFn};

pub const LINT: Lint = Lint {
    name: "rate-of-sum",
    level: Level::Warning,
    summary: "a rate is taken over a sum of counters",
    why: "when one counter resets or goes away the sum falls, which reads as a reset of the whole sum and \
          makes a spike",
    fix: "take the rate first, then sum",
    bad: "
- record: job:requests:rate5m
  expr: rate(sum(requests_total)[5m:])",
    good: "
- record: job:requests:rate5m
  expr: sum(rate(requests_total[5m]))",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        let ExprKind::Call(function, arguments) = node.kind() else { continue };
        if !matches!(function.kind, FunctionKind::Range(RangeFn::Rate | RangeFn::Irate | RangeFn::Increase)) {
            continue;
        }
        let reads_sum = |matrix: &Expr| match matrix.unparenthesized().kind() {
            ExprKind::Subquery(subquery) => is_sum(&subquery.expr),
            ExprKind::Range(range) => {
                subject.facts.sole_writers(&range.selector).iter().any(|writer| is_sum(&writer.rule().expr.written))
            }
            _ => false,
        };
        if arguments.iter().any(reads_sum) {
            found.push(subject.finding(node, format!("`{}` is taken over a sum", function.name)));
        }
    }
}

fn is_sum(expr: &Expr) -> bool {
    matches!(expr.unparenthesized().kind(),
        ExprKind::Aggregate(Aggregate { op: AggregateOp::Sum, expr, .. }) if expr.unparenthesized().as_selector().is_some())
}
