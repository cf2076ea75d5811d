//! A question about each element of a vector, and the PromQL that sorts the elements by their answer.

use super::compose::{BUILD, and, or, union, unless};
use crate::syntax::promql::{Expr, Grouping, SetOp, recurse};

pub enum Question {
    /// The expression has an element that matches it.
    Matches(Expr, Grouping),
    Lacks(Expr, Grouping),
    All(Vec<Question>),
    Any(Vec<Question>),
}

impl Question {
    /// Whether an element matches one of a set, of which `None` is an empty one.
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
                        // A union repeats its input, which must therefore not grow from part to part.
                        Self::Any(_) => and(rest, recurse(|| part.passing(elements.clone()))?),
                        Self::Matches(..) | Self::Lacks(..) | Self::All(_) => recurse(|| part.passing(rest))?,
                    };
                }
                Some(rest)
            }
        }
    }

    /// The label sets that pass, where that does not depend on the elements asked about.
    fn as_set(&self) -> Option<Expr> {
        let sets = |parts: &[Self]| parts.iter().map(|part| recurse(|| part.as_set())).collect::<Option<Vec<_>>>();
        match self {
            Self::Matches(expr, matching) if *matching == Grouping::default() => Some(expr.clone()),
            Self::Matches(..) | Self::Lacks(..) => None,
            Self::All(parts) => sets(parts)?.into_iter().reduce(and),
            Self::Any(parts) => sets(parts)?.into_iter().reduce(or),
        }
    }

    /// The elements of `some` that fail. `all` is a short expression for those elements, or for more.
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
