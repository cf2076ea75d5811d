//! Questions about one instance of an alert: is its verdict false, and is all clear?

use super::compose::*;
use super::refusal::Refusal;
use super::verdict::{Asked, Verdicts};
use crate::promql::*;

/// A part of an alert's expression, and the labels by which an instance finds its element there.
pub type Part<'a> = (&'a Expr, Grouping);

#[derive(Default)]
pub struct Parts<'a> {
    pub conditions: Vec<Part<'a>>,
    pub guards: Vec<Part<'a>>,
}

/// Whether the expression is false wherever it is not true, as a missing `ALERTS` series is.
pub fn is_never_unknown(expr: &Expr) -> bool {
    recurse(|| match expr.unparenthesized().kind() {
        ExprKind::Instant(selector, _) => selector.metric_name() == Some("ALERTS"),
        ExprKind::Call(function, _) => matches!(function.kind, FunctionKind::Absent | FunctionKind::AbsentOverTime),
        ExprKind::Aggregate(aggregate) => is_never_unknown(&aggregate.expr),
        ExprKind::Binary(Binary { lhs, rhs, .. }) => rhs.constant().is_some() && is_never_unknown(lhs),
        _ => false,
    })
}

impl Verdicts<'_> {
    pub fn parts<'e>(&self, root: &'e Expr) -> Result<Parts<'e>, Refusal> {
        let (mut parts, mut stack) = (Parts::default(), vec![(root, Grouping::default())]);
        while let Some((expr, matching)) = stack.pop() {
            let Some(binary @ Binary { op: BinaryOp::Set(op), lhs, rhs, .. }) = expr.as_binary() else {
                parts.conditions.push((expr.unparenthesized(), matching));
                continue;
            };
            let right = (rhs, narrowed(&matching, &binary.matching.labels));
            match op {
                SetOp::Unless => parts.guards.insert(0, right),
                SetOp::And => stack.push(right),
                SetOp::Or => self.check_arms(binary).map(|()| stack.push(right))?,
            }
            stack.push((lhs, matching));
        }
        Ok(parts)
    }

    /// Every condition is false, or a guard is true.
    pub fn all_clear(&self, root: &Expr) -> Result<Test, Refusal> {
        let Parts { conditions, guards } = self.parts(root)?;
        let falses = conditions.iter().map(|(condition, matching)| self.is_false(condition, matching));
        let guards = guards.into_iter().map(|(guard, matching)| Test::Matches(guard.clone(), matching));
        Ok(Test::Any([Test::All(falses.collect::<Result<_, _>>()?)].into_iter().chain(guards).collect()))
    }

    /// Whether `expr` is false for an instance that finds its elements there by `matching`.
    pub fn is_false(&self, expr: &Expr, matching: &Grouping) -> Result<Test, Refusal> {
        let is_not_true = Test::Lacks(expr.clone(), matching.clone());
        if is_never_unknown(expr) {
            return Ok(is_not_true);
        }
        if !self.shape(expr).is_kept_apart_by(matching) {
            let falses = self.falses(expr, Asked::Members)?;
            return Ok(
                falses.map_or(Test::NEVER, |it| Test::All(vec![Test::Matches(it, matching.clone()), is_not_true]))
            );
        }
        let by_its_falses =
            || Ok(self.falses(expr, Asked::Instance)?.map_or(Test::NEVER, |it| Test::Matches(it, matching.clone())));
        let Some(binary @ Binary { op, lhs, rhs, .. }) = expr.as_binary() else { return by_its_falses() };
        let across = narrowed(matching, &binary.matching.labels);
        recurse(|| match (op, &binary.matching.cardinality) {
            (BinaryOp::Set(SetOp::And), _) => {
                Ok(Test::Any(vec![self.is_false(lhs, matching)?, self.is_false(rhs, &across)?]))
            }
            (BinaryOp::Set(SetOp::Unless), _) => {
                Ok(Test::Any(vec![self.is_false(lhs, matching)?, Test::Matches(rhs.clone(), across)]))
            }
            (BinaryOp::Set(SetOp::Or), _) => {
                self.check_arms(binary)?;
                Ok(Test::All(vec![self.is_false(lhs, matching)?, self.is_false(rhs, matching)?]))
            }
            // A join that only copies labels, as with an `_info` metric.
            (BinaryOp::Arithmetic(_), Cardinality::ManyToOne(extra)) if *matching == Grouping::default() => {
                Ok(Test::Any(vec![
                    self.is_false(lhs, &Grouping::Without(extra.clone()))?,
                    self.is_false(rhs, &across)?,
                ]))
            }
            _ => by_its_falses(),
        })
    }
}
