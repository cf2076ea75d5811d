use crate::base::diagnostic::Level;
use crate::base::labels::is_named_as_counter;
use crate::base::number::grouped;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::syntax::promql::{AggregateOp, Build, Expr, ExprKind, FunctionKind, RangeFn};

pub const LINT: Lint = Lint {
    name: "rate-of-gauge",
    level: Level::Warning,
    summary: "a rate is taken of a metric that goes down as well as up",
    why: "`rate` takes each fall for a restart from zero, and gives large values that mean nothing",
    fix: "use `deriv` or `delta` on a gauge",
    bad: "
- alert: QueueGrows
  expr: rate(queue_depth[5m]) > 10",
    good: "
- alert: QueueGrows
  expr: deriv(queue_depth[5m]) > 10",
    check: Check::Data(check),
};

/// Some series must fall this often to suggest a gauge. Fewer falls may be restarts.
const FEWEST_FALLS: f64 = 3.0;

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    found.extend(subject.nodes.iter().filter_map(|node| falling(node, subject, evidence)));
}

/// Whether too many of a metric's changes are falls for them to be restarts.
pub fn falls_as_a_gauge(falls: f64, changes: f64) -> bool {
    falls >= FEWEST_FALLS && 4.0 * falls >= changes
}

fn falling(node: &Expr, subject: &Subject<'_>, evidence: &Evidence<'_>) -> Option<Finding> {
    let ExprKind::Call(function, arguments) = node.kind() else { return None };
    let FunctionKind::Range(RangeFn::Rate | RangeFn::Irate | RangeFn::Increase) = function.kind else { return None };
    let selector = arguments.first()?.unparenthesized().as_selector().filter(|it| subject.is_scraped(it))?;
    let name = selector.metric_name().filter(|name| evidence.metric_names().is_some_and(|all| all.contains(*name)))?;
    let total =
        |op, function| evidence.total(op, Build::default().over_time(function, selector.clone(), evidence.reach));
    if total(AggregateOp::Max, "resets")? < FEWEST_FALLS {
        return None;
    }
    let falls = total(AggregateOp::Sum, "resets")?;
    let changes = total(AggregateOp::Sum, "changes")?;
    // A counter that seldom counts and often restarts also falls in many of its changes.
    let is_named_counter = is_named_as_counter(name);
    if !falls_as_a_gauge(falls, changes)
        || (is_named_counter && 8.0 * falls < total(AggregateOp::Sum, "count_over_time")?)
    {
        return None;
    }
    let message = format!(
        "`{name}` behaves as a gauge: {} of its {} changes in {} are falls",
        grouped(falls),
        grouped(changes),
        evidence.source()
    );
    Some(subject.finding(node, message).about(name))
}
