use crate::base::diagnostic::Level;
use crate::base::time::Duration;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Facts;
use crate::syntax::promql::{Arithmetic, BinaryOp, Expr, ExprKind, FunctionKind, RangeFn, SetOp, recurse};

pub const LINT: Lint = Lint {
    name: "nan-in-window",
    level: Level::Warning,
    summary: "a ratio that can be NaN is added up over a long window",
    why: "with no traffic the ratio is 0/0, and one NaN makes the sum NaN for as long as the window holds it",
    fix: "end the ratio with `>= 0`, which leaves NaN out",
    bad: "
- record: job:errors:ratio5m
  expr: sum(rate(errors_total[5m])) / sum(rate(requests_total[5m]))
- alert: Errors
  expr: avg_over_time(job:errors:ratio5m[30d]) > 0.001",
    good: "
- alert: Errors
  expr: sum(increase(errors_total[30d])) / sum(increase(requests_total[30d])) > 0.001",
    check: Check::Rule(check),
};

/// A shorter window has forgotten a NaN before it matters much.
const LONG: Duration = Duration::hours(1);

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let facts = &subject.facts;
    for &node in &subject.nodes {
        let ExprKind::Call(function, arguments) = node.kind() else { continue };
        let (FunctionKind::Range(RangeFn::Sum | RangeFn::Avg), [matrix]) = (function.kind, &arguments[..]) else {
            continue;
        };
        let matrix = matrix.unparenthesized();
        let Some(window) = matrix.window().filter(|window| *window >= LONG) else { continue };
        let (ratio, place) = match matrix.kind() {
            ExprKind::Subquery(subquery) if can_be_nan(&subquery.expr, facts) => {
                (&subquery.expr, "in the subquery, write".to_owned())
            }
            ExprKind::Range(range) => {
                match facts.sole_writers(&range.selector).iter().find(|it| can_be_nan(&it.rule().expr.written, it)) {
                    Some(writer) => (&writer.rule().expr.written, format!("record `{}` as", &*writer.rule().name)),
                    None => continue,
                }
            }
            _ => continue,
        };
        let finding = subject.finding(node, format!("one moment without traffic makes this NaN for {window}"));
        // Generators record such a sum for dashboards alone.
        let finding = finding.proved_if(facts.analysis.bears_on_an_alert(facts.id));
        found.push(finding.with_help(Some(format!("{place} ({}) >= 0", ratio.unparenthesized()))));
    }
}

/// Whether the expression divides by a rate that may be 0, and nothing drops the result.
fn can_be_nan(expr: &Expr, facts: &Facts<'_>) -> bool {
    let Some(binary) = expr.as_binary() else { return false };
    let is_guarded = |side: &Expr| {
        side.descendants().any(|node| match node.kind() {
            ExprKind::Binary(it) => {
                matches!(it.op, BinaryOp::Filter(_))
                    || (it.op == BinaryOp::Arithmetic(Arithmetic::Add) && it.beside_scalar().is_some())
            }
            ExprKind::Call(function, _) => function.name.starts_with("clamp"),
            _ => false,
        })
    };
    recurse(|| match (binary.op, binary.beside_scalar()) {
        (BinaryOp::Arithmetic(_), Some(vector)) => can_be_nan(vector, facts),
        (BinaryOp::Arithmetic(Arithmetic::Div), None) => {
            !is_guarded(&binary.rhs)
                && !is_guarded(&binary.lhs)
                && facts.ratio(expr).is_some_and(|ratio| ratio.divides_rates())
        }
        // A NaN is an element, so `or` does not replace it.
        (BinaryOp::Set(SetOp::Or), _) => can_be_nan(&binary.lhs, facts),
        _ => false,
    })
}
