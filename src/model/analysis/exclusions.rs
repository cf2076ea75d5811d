//! Finds conditions on one value that cannot hold together, as in `x > 5 and x < 3`.

use super::conditions::Threshold;
use super::facts::Facts;
use super::value_range::ValueRange;
use crate::syntax::promql::{Binary, BinaryOp, Comparison, Expr, Grouping, SetOp, recurse};

/// In a longer chain, a condition is compared only with so many before it.
const MOST_COMPARED: usize = 32;

/// An `and` or an `unless` that has no result, whatever the series are.
pub struct Exclusion<'a> {
    pub operation: &'a Expr,
    pub op: SetOp,
    pub left: &'a Expr,
    pub right: &'a Expr,
}

/// What a condition asks of its subject.
struct Demand<'a> {
    threshold: Threshold<'a>,
    limit: f64,
    /// The matchings by which its elements are tied to those of the whole chain.
    matchings: Vec<&'a Grouping>,
}

impl Demand<'_> {
    fn narrow(&self, range: ValueRange, comparison: Comparison) -> ValueRange {
        range.passing(comparison, ValueRange::just(self.limit))
    }
}

impl Facts<'_> {
    pub fn exclusions<'e>(&self, root: &'e Expr) -> Vec<Exclusion<'e>> {
        let mut found = Vec::new();
        self.demands(root, &mut found);
        found
    }

    /// The conditions that each element of `expr` has met.
    fn demands<'e>(&self, expr: &'e Expr, found: &mut Vec<Exclusion<'e>>) -> Vec<Demand<'e>> {
        let expr = expr.unparenthesized();
        let Some(Binary { op: BinaryOp::Set(op @ (SetOp::And | SetOp::Unless)), lhs, rhs, matching, .. }) =
            expr.as_binary()
        else {
            for child in expr.kind().children() {
                recurse(|| self.demands(child, found));
            }
            return Vec::from_iter(self.demand(expr));
        };
        let mut left = recurse(|| self.demands(lhs, found));
        let mut right = recurse(|| self.demands(rhs, found));
        if *op == SetOp::Unless {
            // A guard of several conditions may fail by any of them.
            right = Vec::from_iter(self.demand(rhs.unparenthesized()));
        }
        for demand in &mut right {
            demand.matchings.push(&matching.labels);
        }
        for other in &right {
            let comparison =
                if *op == SetOp::And { other.threshold.comparison } else { other.threshold.comparison.negated() };
            let excludes = |own: &&Demand<'_>| {
                let passing = own.narrow(ValueRange::ANY, own.threshold.comparison);
                let is_denial = own.limit == other.limit && own.threshold.comparison == comparison.negated();
                (is_denial || other.narrow(passing, comparison).is_empty()) && self.are_of_one_value(own, other)
            };
            if let Some(own) = left.iter().find(excludes) {
                found.push(Exclusion {
                    operation: expr,
                    op: *op,
                    left: own.threshold.expr,
                    right: other.threshold.expr,
                });
                return Vec::new();
            }
        }
        if *op == SetOp::And {
            left.append(&mut right);
        }
        left.drain(..left.len().saturating_sub(MOST_COMPARED));
        left
    }

    fn demand<'e>(&self, condition: &'e Expr) -> Option<Demand<'e>> {
        condition.as_binary()?;
        let threshold = Threshold::of(condition)?;
        Some(Demand { threshold, limit: threshold.limit.constant()?, matchings: Vec::new() })
    }

    /// Under `on (job)`, one instance may meet the first condition and another the second.
    fn are_of_one_value(&self, one: &Demand<'_>, other: &Demand<'_>) -> bool {
        let subject = one.threshold.subject;
        if subject.to_string() != other.threshold.subject.to_string() {
            return false;
        }
        let labels = self.labels(subject);
        let mut matchings = one.matchings.iter().chain(&other.matchings);
        !labels.may_differ_by_name() && matchings.all(|matching| labels.are_kept_apart_by(matching).is_yes())
    }
}
