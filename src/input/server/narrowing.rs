//! Where a matcher on an alert's instances can be added to its selectors without a change to those instances.

use crate::base::labels::BUCKET_BOUND;
use crate::model::analysis::{Analysis, TemplateUses};
use crate::model::rules::{Counting, Rule, RuleId};
use crate::syntax::promql::{AggregateOp, BinaryOp, Expr, ExprKind, FunctionKind, Matching, Selector};

/// Those of `needed` that must see the series of every value of `label`, in order. `whole_reads` are read whole by
/// something other than a rule.
pub fn reading_every_value(
    rules: &Analysis<'_>,
    needed: &[RuleId],
    label: &str,
    whole_reads: &[Selector],
) -> Vec<RuleId> {
    let mixes = |id: &RuleId| rules.group(*id).limit.is_some() || !keeps_values_apart(rules.rule(*id), label);
    let writers = whole_reads.iter().flat_map(|selector| rules.writers().of(selector));
    rules.dependencies().closure(needed.iter().copied().filter(mixes).chain(writers))
}

/// Whether what the rule gives for one value of `label` depends only on the series with that value. A rule fails as a
/// whole, so one that could fail on the others does not count.
fn keeps_values_apart(rule: &Rule, label: &str) -> bool {
    let has_query = |field| TemplateUses::of(field).queries().is_none_or(|queries| !queries.is_empty());
    rule.label(label).is_none()
        && rule.clear().is_none()
        && rule.missing_telemetry().is_none()
        && !rule.all_labels().any(has_query)
        && rule.expr.as_written(Counting::default()).descendants().all(|node| is_apart(node, label))
}

fn is_apart(node: &Expr, label: &str) -> bool {
    match node.kind() {
        ExprKind::Number(_)
        | ExprKind::String(_)
        | ExprKind::Subquery(_)
        | ExprKind::Paren(_)
        | ExprKind::Negate(_) => true,
        // Series of several metrics may clash once their names are dropped.
        ExprKind::Instant(..) | ExprKind::Range(_) => node.as_selector().and_then(Selector::metric_name).is_some(),
        ExprKind::Aggregate(aggregate) => aggregate.op != AggregateOp::CountValues && aggregate.grouping.keeps(label),
        ExprKind::Binary(binary) if matches!(binary.op, BinaryOp::Set(_)) => binary.matching.labels.keeps(label),
        ExprKind::Binary(binary) => binary.matching == Matching::default(),
        ExprKind::Call(function, _) => match function.kind {
            FunctionKind::Math(_)
            | FunctionKind::Date(_)
            | FunctionKind::Range(_)
            | FunctionKind::Sort(_)
            | FunctionKind::NativeHistogram(_)
            | FunctionKind::Pi
            | FunctionKind::Time
            | FunctionKind::Timestamp
            | FunctionKind::Vector => true,
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => label != BUCKET_BOUND,
            _ => false,
        },
    }
}
