//! The few forms from which compiled expressions are put together.

use crate::base::diagnostic::Span;
use crate::base::labels::{METRIC_NAME, Matcher};
use crate::syntax::promql::{AggregateOp, Build, Expr, Grouping, Selector, SetOp};

pub const BUILD: Build = Build(Span { start: 0, end: 0 });

pub fn named(metric: &str, matchers: impl IntoIterator<Item = Matcher>) -> Selector {
    Selector([Matcher::equal(METRIC_NAME, metric)].into_iter().chain(matchers).collect())
}

pub fn metric(name: &str) -> Expr {
    BUILD.instant(named(name, []))
}

/// Aggregates with `group`, which unlike `max` also accepts native histograms.
pub fn group(grouping: &Grouping, expr: Expr) -> Expr {
    BUILD.aggregate(AggregateOp::Group, grouping.clone(), expr.unparenthesized().clone())
}

/// Reduces the elements of `expr` to the labels that `matching` compares.
pub fn keys(matching: &Grouping, expr: Expr) -> Expr {
    if *matching == Grouping::default() { expr } else { group(matching, expr) }
}

pub fn and(lhs: Expr, rhs: Expr) -> Expr {
    BUILD.set(lhs, SetOp::And, Grouping::default(), rhs)
}

pub fn or(lhs: Expr, rhs: Expr) -> Expr {
    BUILD.set(lhs, SetOp::Or, Grouping::default(), rhs)
}

pub fn unless(lhs: Expr, rhs: Expr) -> Expr {
    BUILD.set(lhs, SetOp::Unless, Grouping::default(), rhs)
}

/// Joins the sets with `or`. `None` stands for the empty set.
pub fn union(sets: impl IntoIterator<Item = Option<Expr>>) -> Option<Expr> {
    sets.into_iter().flatten().reduce(or)
}

/// `expr or more`, or just `expr` if `more` is the empty set.
pub fn or_also(expr: Expr, more: Option<Expr>) -> Expr {
    match more {
        Some(more) => or(expr, more),
        None => expr,
    }
}

pub fn ignoring<'n>(names: impl IntoIterator<Item = &'n str>) -> Grouping {
    Grouping::Without(names.into_iter().map(str::to_owned).collect())
}
