//! Syntax that Prometheus keeps behind `--enable-feature`.

use super::ast::{Aggregate, Edges, Expr, ExprKind, RangeSelector};
use super::functions::Stability;
use super::operators::AggregateOp;
use crate::base::diagnostic::TextError;
use crate::base::option_name::OptionName;

/// Experimental PromQL, which is refused unless it is enabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// `promql-experimental-functions`: `info`, `limitk`, `mad_over_time` and others.
    ExperimentalFunctions,
    /// `promql-extended-range-selectors`: `smoothed`. For evaluation, `anchored` needs no feature.
    ExtendedRangeSelectors,
    /// `promql-binop-fill-modifiers`: `fill`, `fill_left` and `fill_right`.
    FillModifiers,
}

impl Feature {
    pub(crate) const ALL: [Self; 3] = [Self::ExperimentalFunctions, Self::ExtendedRangeSelectors, Self::FillModifiers];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ExperimentalFunctions => "promql-experimental-functions",
            Self::ExtendedRangeSelectors => "promql-extended-range-selectors",
            Self::FillModifiers => "promql-binop-fill-modifiers",
        }
    }
}

/// Which experimental syntax to let through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// In the order of `Feature::ALL`.
    are_enabled: [bool; Feature::ALL.len()],
    purpose: Purpose,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Purpose {
    /// `anchored` is always allowed, since `burn()` is made of it.
    #[default]
    Evaluating,
    Serving,
}

impl Features {
    /// What burnlatch evaluates when it is given these features.
    pub fn evaluated_with(enabled: &[Feature]) -> Self {
        Self { are_enabled: Feature::ALL.map(|feature| enabled.contains(&feature)), purpose: Purpose::Evaluating }
    }

    /// What a Prometheus that is started with these features loads.
    pub fn served_with(enabled: &[Feature]) -> Self {
        Self { purpose: Purpose::Serving, ..Self::evaluated_with(enabled) }
    }

    pub fn check(self, expr: &Expr) -> Result<(), TextError> {
        for node in expr.descendants() {
            let Some((name, feature)) = experimental_syntax(node) else { continue };
            let is_anchored = matches!(node.kind(), ExprKind::Range(range) if range.edges == Edges::Anchored);
            if self.are_enabled[feature as usize] || (is_anchored && self.purpose == Purpose::Evaluating) {
                continue;
            }
            let help = format!("if the server enables it, pass {}", OptionName::Feature(feature.name()));
            return Err(TextError::new(node.span, format!("`{name}` is experimental in Prometheus")).with_help(help));
        }
        Ok(())
    }
}

impl Expr {
    /// Whether this node itself needs a feature.
    #[cfg(feature = "http")]
    pub fn is_experimental(&self) -> bool {
        experimental_syntax(self).is_some()
    }
}

fn experimental_syntax(expr: &Expr) -> Option<(&'static str, Feature)> {
    match expr.kind() {
        ExprKind::Call(function, _) if function.stability == Stability::Experimental => {
            Some((function.name, Feature::ExperimentalFunctions))
        }
        ExprKind::Aggregate(Aggregate { op: op @ (AggregateOp::Limitk | AggregateOp::LimitRatio), .. }) => {
            Some((op.name(), Feature::ExperimentalFunctions))
        }
        ExprKind::Range(RangeSelector { edges, .. }) => Some((edges.keyword()?, Feature::ExtendedRangeSelectors)),
        ExprKind::Instant(..) if expr.is_smoothed() => Some(("smoothed", Feature::ExtendedRangeSelectors)),
        ExprKind::Binary(binary) if binary.fill.is_given() => Some(("fill", Feature::FillModifiers)),
        ExprKind::Number(_)
        | ExprKind::String(_)
        | ExprKind::Instant(..)
        | ExprKind::Subquery(_)
        | ExprKind::Paren(_)
        | ExprKind::Negate(_)
        | ExprKind::Binary(_)
        | ExprKind::Aggregate(_)
        | ExprKind::Call(..) => None,
    }
}
