//! Syntax that Prometheus keeps behind `--enable-feature`.

use super::ast::{Aggregate, Edges, Expr, ExprKind, RangeSelector};
use super::functions::FunctionKind;
use super::operators::AggregateOp;
use crate::diagnostic::TextError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    ExperimentalFunctions,
    ExtendedRangeSelectors,
}

impl Feature {
    pub fn name(self) -> &'static str {
        match self {
            Self::ExperimentalFunctions => "promql-experimental-functions",
            Self::ExtendedRangeSelectors => "promql-extended-range-selectors",
        }
    }
}

/// Which experimental syntax to let through.
#[derive(Clone, Debug, Default)]
pub enum Features {
    /// What the evaluator can run: stable PromQL and `anchored`.
    #[default]
    Evaluable,
    /// What a Prometheus started with these features would load.
    Enabled(Vec<Feature>),
}

impl Features {
    pub fn check(&self, expr: &Expr) -> Result<(), TextError> {
        for node in expr.descendants() {
            let Some((name, feature)) = experimental_syntax(node) else { continue };
            let help = match self {
                Self::Evaluable if matches!(node.kind(), ExprKind::Range(range) if range.edges == Edges::Anchored) => {
                    continue;
                }
                Self::Evaluable => "burnlatch does not evaluate it".to_owned(),
                Self::Enabled(enabled) if enabled.contains(&feature) => continue,
                Self::Enabled(_) => format!("if the server enables it, pass --enable-feature={}", feature.name()),
            };
            return Err(TextError::new(node.span, format!("`{name}` is experimental in Prometheus")).with_help(help));
        }
        Ok(())
    }
}

fn experimental_syntax(expr: &Expr) -> Option<(&'static str, Feature)> {
    match expr.kind() {
        ExprKind::Call(function, _) if function.kind == FunctionKind::Experimental => {
            Some((function.name, Feature::ExperimentalFunctions))
        }
        ExprKind::Aggregate(Aggregate { op: op @ (AggregateOp::Limitk | AggregateOp::LimitRatio), .. }) => {
            Some((op.name(), Feature::ExperimentalFunctions))
        }
        ExprKind::Range(RangeSelector { edges, .. }) => Some((edges.keyword()?, Feature::ExtendedRangeSelectors)),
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
