//! Which rules some metrics can stir. The others have no result, and do not fail.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Reads;
use super::writers::{Writers, written_metrics};
use crate::model::rules::{Counting, Rule, RuleId};
use crate::syntax::promql::{DurationExpr, Edges, Expr, ExprKind, FunctionKind, RangeFn, Sampling, Timing};

/// Rules by the metric that they read.
#[derive(Default)]
pub struct Readers {
    by_metric: FxHashMap<String, Vec<RuleId>>,
    of_any_metric: Vec<RuleId>,
    /// These may have a result, or fail, without any series.
    self_starting: Vec<RuleId>,
}

impl Readers {
    pub fn new(writers: &Writers<'_>) -> Self {
        let mut readers = Self::default();
        for (id, rule) in writers.rules().iter_enumerated() {
            for selector in Reads::of_rule(rule).selectors {
                match selector.metric_name() {
                    Some(name) => readers.by_metric.entry(name.to_owned()).or_default().push(id),
                    None => readers.of_any_metric.push(id),
                }
            }
            if !needs_series(rule) {
                readers.self_starting.push(id);
            }
        }
        readers
    }

    pub fn self_starting(&self) -> &[RuleId] {
        &self.self_starting
    }

    /// `first`, and the rules that may read their output or `metrics`, at any remove, in order.
    pub fn downstream<'m>(
        &self,
        first: &[RuleId],
        metrics: impl Iterator<Item = &'m str>,
        writers: &Writers<'_>,
    ) -> Vec<RuleId> {
        let of_metric = |name: &str| self.by_metric.get(name).into_iter().flatten().copied();
        let mut waiting = [first, &self.of_any_metric].concat();
        waiting.extend(metrics.flat_map(of_metric));
        let mut found = Vec::new();
        let mut written = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            found.push(id);
            for metric in written_metrics(writers.rules()[id]) {
                if written.insert(metric) {
                    waiting.extend(of_metric(metric));
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Whether it is sure to have no result, and not to fail, while its selectors find nothing.
fn needs_series(rule: &Rule) -> bool {
    if rule.missing_telemetry().is_some() {
        return false;
    }
    for expression in rule.expressions() {
        let expr = expression.lowered(Counting::Extrapolated);
        if expr.is_scalar() || !expr.descendants().all(keeps_empty) {
            return false;
        }
    }
    true
}

/// Whether this one node adds no element and no failure to operands that are empty.
/// Strings and parameters are not trusted: one that is not valid fails a rule even without series.
fn keeps_empty(node: &Expr) -> bool {
    match node.kind() {
        ExprKind::Number(_) | ExprKind::Paren(_) | ExprKind::Negate(_) | ExprKind::Binary(_) => true,
        ExprKind::String(_) | ExprKind::Subquery(_) => false,
        ExprKind::Instant(_, timing) => is_plain(timing),
        ExprKind::Range(range) => range.edges == Edges::Plain && is_literal(&range.range) && is_plain(&range.timing),
        ExprKind::Aggregate(aggregate) => aggregate.parameter.is_none(),
        ExprKind::Call(function, arguments) => match function.kind {
            FunctionKind::Range(function) => function != RangeFn::DoubleExponentialSmoothing,
            FunctionKind::Date(_) => !arguments.is_empty(),
            FunctionKind::Math(_)
            | FunctionKind::Sort(_)
            | FunctionKind::HistogramFraction
            | FunctionKind::HistogramQuantile
            | FunctionKind::NativeHistogram(_)
            | FunctionKind::Pi
            | FunctionKind::Scalar
            | FunctionKind::Time
            | FunctionKind::Timestamp => true,
            FunctionKind::Absent
            | FunctionKind::AbsentOverTime
            | FunctionKind::HistogramQuantiles
            | FunctionKind::Info
            | FunctionKind::LabelJoin
            | FunctionKind::LabelReplace
            | FunctionKind::FirstOf(_)
            | FunctionKind::Query(_)
            | FunctionKind::SortByLabel(_)
            | FunctionKind::StartTimestamp
            | FunctionKind::Vector
            | FunctionKind::Slo(_) => false,
        },
    }
}

fn is_plain(timing: &Timing) -> bool {
    timing.sampling == Sampling::Latest && timing.offset.as_ref().is_none_or(is_literal)
}

fn is_literal(duration: &DurationExpr) -> bool {
    matches!(duration, DurationExpr::Seconds(_))
}
