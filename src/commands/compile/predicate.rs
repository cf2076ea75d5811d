//! A predicate on each element of a vector, and the PromQL that filters a vector by that predicate.

use super::compose::{BUILD, and, or, union, unless};
use crate::syntax::promql::{Expr, Grouping, SetOp, recurse};

pub enum Predicate {
    /// The expression has an element that matches the tested element on these labels.
    Matches(Expr, Grouping),
    /// The expression has no such element.
    Lacks(Expr, Grouping),
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
}

impl Predicate {
    /// Tests whether an element matches a member of `set`. `None` stands for the empty set.
    pub fn is_in(set: Option<Expr>, matching: &Grouping) -> Self {
        match set {
            Some(set) => Self::Matches(set, matching.clone()),
            None => Self::Any(Vec::new()),
        }
    }

    /// The elements that pass, or `None` if none can.
    fn passing(&self, elements: Expr) -> Option<Expr> {
        match self {
            Self::Matches(expr, matching) => Some(BUILD.set(elements, SetOp::And, matching.clone(), expr.clone())),
            Self::Lacks(expr, matching) => Some(BUILD.set(elements, SetOp::Unless, matching.clone(), expr.clone())),
            Self::Any(parts) => union(parts.iter().map(|part| recurse(|| part.passing(elements.clone())))),
            Self::All(parts) => {
                let mut rest = elements.clone();
                for part in parts {
                    rest = match part {
                        // A union repeats its input once for each part. Give it the original elements, so that the
                        // expression does not grow exponentially.
                        Self::Any(_) => and(rest, recurse(|| part.passing(elements.clone()))?),
                        Self::Matches(..) | Self::Lacks(..) | Self::All(_) => recurse(|| part.passing(rest))?,
                    };
                }
                Some(rest)
            }
        }
    }

    /// The label sets that pass, if they can be written without reference to the tested elements.
    fn as_set(&self) -> Option<Expr> {
        let sets = |parts: &[Self]| parts.iter().map(|part| recurse(|| part.as_set())).collect::<Option<Vec<_>>>();
        match self {
            Self::Matches(expr, matching) if *matching == Grouping::default() => Some(expr.clone()),
            Self::Matches(..) | Self::Lacks(..) => None,
            Self::All(parts) => sets(parts)?.into_iter().reduce(and),
            Self::Any(parts) => sets(parts)?.into_iter().reduce(or),
        }
    }

    /// The elements of `some` that fail. `all` is a shorter expression that has at least those elements.
    pub fn failing(&self, some: Expr, all: &Expr) -> Expr {
        match self {
            Self::Matches(expr, matching) => BUILD.set(some, SetOp::Unless, matching.clone(), expr.clone()),
            Self::Lacks(expr, matching) => BUILD.set(some, SetOp::And, matching.clone(), expr.clone()),
            Self::Any(parts) => parts.iter().fold(some, |rest, part| recurse(|| part.failing(rest, all))),
            Self::All(parts) if parts.len() == 1 => parts[0].failing(some, all),
            Self::All(_) => match self.as_set().or_else(|| self.passing(all.clone())) {
                Some(passing) => unless(some, passing),
                None => some,
            },
        }
    }
}
