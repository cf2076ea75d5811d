//! PromQL: text to a spanned, type-checked tree, and back.

mod ast;
mod build;
mod check;
mod duration;
mod features;
mod functions;
mod implied;
mod operators;
mod parser;
mod print;
mod recursion;
mod spelling;
mod value_type;

pub use ast::{
    Aggregate, At, Binary, Cardinality, Edges, Expr, ExprKind, Grouping, Matching, RangeSelector, Sampling, Selector,
    Subquery, Timing,
};
pub use build::Build;
pub use duration::{DEFAULT_LOOKBACK, DurationExpr, QuerySpan};
pub use features::{Feature, Features};
pub use functions::{DateFn, Function, FunctionKind, HistogramFn, MathFn, QueryFn, RangeFn, SloFn, SortOrder};
pub use implied::TARGET_LABELS;
pub use operators::{AggregateOp, Arithmetic, BinaryOp, Comparison, SetOp};
#[cfg(test)]
pub use parser::parse_labels_prefix;
pub use parser::{parse_labels, unquote};
pub use recursion::recurse;
pub use spelling::Spelling;
pub use value_type::ValueType;

use crate::base::diagnostic::TextError;

/// Parses and type-checks an expression.
pub fn parse(text: &str) -> Result<Expr, TextError> {
    let expr = parser::parse(text)?;
    check::check(&expr)?;
    Ok(expr)
}

#[cfg(test)]
mod tests;
