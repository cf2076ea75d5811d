//! PromQL: text to a spanned, type-checked tree, and back.

mod ast;
mod build;
mod check;
mod duration;
mod features;
mod functions;
mod operators;
mod parser;
mod print;

pub use ast::*;
pub use build::Build;
pub use duration::{DurationExpr, QuerySpan};
pub use features::{Feature, Features};
pub use functions::{DateFn, Function, FunctionKind, MathFn, RangeFn, SortOrder};
pub use operators::{AggregateOp, Arithmetic, BinaryOp, Comparison, SetOp};
pub use parser::{parse_labels, parse_labels_prefix, unquote};

use crate::diagnostic::TextError;

/// Parses and type-checks an expression.
pub fn parse(text: &str) -> Result<Expr, TextError> {
    let expr = parser::parse(text)?;
    check::check(&expr)?;
    Ok(expr)
}

/// Runs one level of a recursion over a tree, on a new stack segment if the current one is nearly full.
pub fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

#[cfg(test)]
mod tests;
