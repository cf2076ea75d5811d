//! The few shapes from which compiled expressions are put together.

use crate::diagnostic::Span;
use crate::labels::{METRIC_NAME, Matcher};
use crate::promql::*;
use crate::time::Duration;

pub const BUILD: Build = Build(Span { start: 0, end: 0 });

pub fn named(metric: &str, matchers: impl IntoIterator<Item = Matcher>) -> Selector {
    Selector([Matcher::equal(METRIC_NAME, metric)].into_iter().chain(matchers).collect())
}

pub fn instant(selector: Selector) -> Expr {
    BUILD.node(ExprKind::Instant(selector, Timing::default()))
}

pub fn metric(name: &str) -> Expr {
    instant(named(name, []))
}

pub fn over_time(function: &'static str, selector: Selector, window: Duration) -> Expr {
    let range = RangeSelector { selector, range: window.into(), edges: Edges::Plain, timing: Timing::default() };
    BUILD.call(function, [BUILD.node(ExprKind::Range(range))])
}

pub fn label_replace(expr: Expr, arguments: [&str; 4]) -> Expr {
    let strings = arguments.map(|text| BUILD.node(ExprKind::String(text.to_owned())));
    BUILD.call("label_replace", [&[expr][..], &strings].concat())
}

pub fn max(grouping: &Grouping, expr: Expr) -> Expr {
    BUILD.aggregate(AggregateOp::Max, grouping.clone(), expr.unparenthesized().clone())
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

/// The union of sets, of which `None` is an empty one.
pub fn union(sets: impl IntoIterator<Item = Option<Expr>>) -> Option<Expr> {
    sets.into_iter().flatten().reduce(or)
}

/// Matching on the labels that both `outer` and `inner` compare.
pub fn narrowed(outer: &Grouping, inner: &Grouping) -> Grouping {
    match (outer, inner) {
        (Grouping::By(names), other) | (other, Grouping::By(names)) => {
            Grouping::By(names.iter().filter(|name| other.keeps(name)).cloned().collect())
        }
        (Grouping::Without(some), Grouping::Without(more)) => {
            Grouping::Without(some.iter().chain(more.iter().filter(|name| !some.contains(name))).cloned().collect())
        }
    }
}

/// A question about each element of a vector.
pub enum Test {
    /// The expression has an element that matches it.
    Matches(Expr, Grouping),
    Lacks(Expr, Grouping),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Test {
    pub const NEVER: Self = Self::Any(Vec::new());

    /// The elements that pass, or `None` if none can.
    fn passing(&self, elements: Expr) -> Option<Expr> {
        match self {
            Self::Matches(expr, matching) => Some(BUILD.set(elements, SetOp::And, matching.clone(), expr.clone())),
            Self::Lacks(expr, matching) => Some(BUILD.set(elements, SetOp::Unless, matching.clone(), expr.clone())),
            Self::All(tests) => tests.iter().try_fold(elements.clone(), |rest, test| match test {
                // A union repeats its input, which must therefore not grow from test to test.
                Self::Any(_) => Some(and(rest, recurse(|| test.passing(elements.clone()))?)),
                _ => recurse(|| test.passing(rest)),
            }),
            Self::Any(tests) => union(tests.iter().map(|test| recurse(|| test.passing(elements.clone())))),
        }
    }

    /// The label sets that pass, where that does not depend on the elements asked about.
    fn as_set(&self) -> Option<Expr> {
        let sets = |tests: &[Self]| tests.iter().map(|test| recurse(|| test.as_set())).collect::<Option<Vec<_>>>();
        match self {
            Self::Matches(expr, matching) if *matching == Grouping::default() => Some(expr.clone()),
            Self::Matches(..) | Self::Lacks(..) => None,
            Self::All(tests) => sets(tests)?.into_iter().reduce(and),
            Self::Any(tests) => sets(tests)?.into_iter().reduce(or),
        }
    }

    /// The elements of `some` that fail. `all` is a short expression for those elements, or for more.
    pub fn failing(&self, some: Expr, all: &Expr) -> Expr {
        match self {
            Self::Matches(expr, matching) => BUILD.set(some, SetOp::Unless, matching.clone(), expr.clone()),
            Self::Any(tests) => tests.iter().fold(some, |rest, test| recurse(|| test.failing(rest, all))),
            Self::All(tests) if tests.len() == 1 => tests[0].failing(some, all),
            _ => self.as_set().or_else(|| self.passing(all.clone())).into_iter().fold(some, unless),
        }
    }
}
