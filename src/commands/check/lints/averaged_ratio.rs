use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Threshold;
use crate::syntax::promql::{Aggregate, AggregateOp, Cardinality, Expr, ExprKind, Function, FunctionKind, RangeFn};

pub const LINT: Lint = Lint {
    name: "averaged-ratio",
    level: Level::Warning,
    summary: "ratios are averaged or summed, instead of the counts",
    why: "a quiet minute or an idle instance then weighs as much as a busy one, so the result is not the share \
          of events that failed",
    fix: "sum the numerators and the denominators, then divide",
    bad: "
- record: job:errors:ratio_rate5m
  expr: avg(sum by (pod) (rate(errors_total[5m])) / sum by (pod) (rate(requests_total[5m])))",
    good: "
- record: job:errors:ratio_rate5m
  expr: sum(rate(errors_total[5m])) / sum(rate(requests_total[5m]))",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let is_ratio = |expr: &Expr| subject.facts.ratio(expr).is_some_and(|ratio| ratio.divides_rates());
    // A mean of means, as of latencies, is often meant.
    let is_of_outcomes = |expr: &Expr| subject.facts.ratio(expr).is_some_and(|ratio| ratio.is_of_outcomes());
    for &node in &subject.nodes {
        match node.kind() {
            ExprKind::Aggregate(Aggregate {
                op: op @ (AggregateOp::Sum | AggregateOp::Avg), grouping, expr, ..
            }) if is_ratio(expr) && !shares_denominator(expr) && !is_filtered(expr) => {
                let labels = subject.facts.labels(expr);
                let merged = labels.named().find(|(name, presence)| !presence.is_fixed() && !grouping.keeps(name));
                let across = merged.map_or("series".to_owned(), |(name, _)| format!("`{name}`"));
                if merged.is_some() || labels.is_open() {
                    let finding = subject.finding(node, format!("`{}` combines ratios across {across}", op.name()));
                    // To add up ratios that are recorded apart, such as those of reads and writes, is meant.
                    let is_recorded = expr.unparenthesized().as_selector().is_some();
                    let is_unmeant = *op == AggregateOp::Avg || (merged.is_some() && !is_recorded);
                    found.push(finding.proved_if(is_unmeant && is_of_outcomes(expr)));
                }
            }
            ExprKind::Call(
                Function { kind: FunctionKind::Range(RangeFn::Avg | RangeFn::Sum), name, .. },
                arguments,
            ) if arguments.iter().filter_map(sampled).any(|expr| is_ratio(&expr)) => {
                // Generators do so with a recorded ratio, as a long window over the counters costs too much.
                let is_recorded = arguments.iter().any(|matrix| matrix.unparenthesized().as_selector().is_some());
                let is_proved = !is_recorded && arguments.iter().filter_map(sampled).any(|expr| is_of_outcomes(&expr));
                found.push(subject.finding(node, format!("`{name}` combines ratios over time")).proved_if(is_proved));
            }
            _ => {}
        }
    }
}

/// Each ratio has been judged by itself, and the aggregation only gathers those that failed.
fn is_filtered(expr: &Expr) -> bool {
    Threshold::of(expr).is_some_and(|threshold| threshold.limit.constant() != Some(0.0))
}

/// Shares of one total add up.
fn shares_denominator(expr: &Expr) -> bool {
    let mut divisions = expr.descendants().filter_map(Expr::as_binary);
    divisions.any(|it| {
        it.matching.cardinality != Cardinality::OneToOne || (it.rhs.is_scalar() && it.rhs.constant().is_none())
    })
}

/// The instant vector of which a range is a history.
fn sampled(matrix: &Expr) -> Option<Expr> {
    match matrix.unparenthesized().kind() {
        ExprKind::Subquery(subquery) => Some(subquery.expr.clone()),
        ExprKind::Range(range) => {
            Some(Expr::new(ExprKind::Instant(range.selector.clone(), range.timing.clone()), matrix.span))
        }
        _ => None,
    }
}
