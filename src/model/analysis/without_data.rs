//! What a rule does while none of its selectors finds a series.

use crate::model::rules::{Counting, Rule};
use crate::syntax::promql::{DurationExpr, Edges, Expr, ExprKind, FunctionKind, RangeFn, Sampling, Timing};

/// Each includes those above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WithoutData {
    /// The expression has no result, and does not fail.
    Empty,
    /// The expression has no result, but an invalid string or parameter may still fail it.
    MayFail,
    /// The expression may have a result, as `absent(x)` and `vector(1)` do.
    MayHaveResult,
}

impl WithoutData {
    pub fn of_rule(rule: &Rule) -> Self {
        if rule.missing_telemetry().is_some() {
            return Self::MayHaveResult;
        }
        let of_each = rule.expressions().map(|expression| Self::of(&expression.lowered(Counting::Extrapolated)));
        of_each.max().unwrap_or(Self::Empty)
    }

    fn of(expr: &Expr) -> Self {
        if expr.is_scalar() {
            return Self::MayHaveResult;
        }
        expr.descendants().map(Self::of_node).max().unwrap_or(Self::Empty)
    }

    /// What this one node adds to operands that are empty.
    fn of_node(node: &Expr) -> Self {
        let empty_if = |is_plain: bool| if is_plain { Self::Empty } else { Self::MayFail };
        match node.kind() {
            ExprKind::Number(_) | ExprKind::Paren(_) | ExprKind::Negate(_) | ExprKind::Binary(_) => Self::Empty,
            ExprKind::String(_) | ExprKind::Subquery(_) => Self::MayFail,
            ExprKind::Instant(_, timing) => empty_if(is_plain(timing)),
            ExprKind::Range(range) => {
                empty_if(range.edges == Edges::Plain && is_literal(&range.range) && is_plain(&range.timing))
            }
            ExprKind::Aggregate(aggregate) => empty_if(aggregate.parameter.is_none()),
            ExprKind::Call(function, arguments) => match function.kind {
                FunctionKind::Absent | FunctionKind::AbsentOverTime | FunctionKind::Vector => Self::MayHaveResult,
                FunctionKind::Date(_) if arguments.is_empty() => Self::MayHaveResult,
                FunctionKind::Range(function) => empty_if(function != RangeFn::DoubleExponentialSmoothing),
                FunctionKind::Date(_)
                | FunctionKind::Math(_)
                | FunctionKind::Sort(_)
                | FunctionKind::HistogramFraction
                | FunctionKind::HistogramQuantile
                | FunctionKind::NativeHistogram(_)
                | FunctionKind::Pi
                | FunctionKind::Scalar
                | FunctionKind::Time
                | FunctionKind::Timestamp => Self::Empty,
                FunctionKind::HistogramQuantiles
                | FunctionKind::Info
                | FunctionKind::LabelJoin
                | FunctionKind::LabelReplace
                | FunctionKind::FirstOf(_)
                | FunctionKind::Query(_)
                | FunctionKind::SortByLabel(_)
                | FunctionKind::StartTimestamp
                | FunctionKind::Slo(_) => Self::MayFail,
            },
        }
    }
}

fn is_plain(timing: &Timing) -> bool {
    timing.sampling == Sampling::Latest && timing.offset.as_ref().is_none_or(is_literal)
}

fn is_literal(duration: &DurationExpr) -> bool {
    matches!(duration, DurationExpr::Seconds(_))
}
