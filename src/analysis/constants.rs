//! Numbers that are known without data.

use super::facts::Facts;
use crate::promql::{Arithmetic, Binary, BinaryOp, Expr, ExprKind, FunctionKind, Selector, recurse};

impl Facts<'_> {
    /// The value of arithmetic on literals and recorded constants, such as an objective.
    pub fn constant(&self, expr: &Expr) -> Option<f64> {
        recurse(|| match expr.unparenthesized().kind() {
            ExprKind::Call(function, arguments)
                if matches!(function.kind, FunctionKind::Vector | FunctionKind::Scalar) =>
            {
                self.constant(arguments.first()?)
            }
            ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(op), lhs, rhs, .. }) => {
                let rhs = self.constant(rhs)?;
                Some(op.apply(self.constant(lhs)?, rhs))
            }
            ExprKind::Instant(selector, _) => self.recorded_constant(selector),
            _ => expr.constant(),
        })
    }

    pub(super) fn recorded_constant(&self, selector: &Selector) -> Option<f64> {
        let writers = self.sole_writers(selector);
        let mut values = writers.iter().map(|writer| *writer.once(|it| &it.constant, Self::constant));
        let first = values.next()??;
        values.all(|value| value == Some(first)).then_some(first)
    }

    /// The product of the constants by which a count is multiplied: the 100 of `sum(rate(x[5m]) * 100)`.
    pub(super) fn constant_factor(&self, expr: &Expr) -> f64 {
        if expr.is_scalar() {
            return expr.constant().unwrap_or(1.0);
        }
        recurse(|| match expr.unparenthesized().kind() {
            ExprKind::Binary(Binary { op, lhs, rhs, .. }) => match op {
                BinaryOp::Arithmetic(op @ (Arithmetic::Mul | Arithmetic::Div)) => {
                    op.apply(self.constant_factor(lhs), self.constant_factor(rhs))
                }
                BinaryOp::Set(_) | BinaryOp::Filter(_) if !lhs.is_scalar() => self.constant_factor(lhs),
                _ => 1.0,
            },
            ExprKind::Aggregate(aggregate) => self.constant_factor(&aggregate.expr),
            ExprKind::Instant(selector, _) => match self.sole_writers(selector).last() {
                Some(writer) => *writer.once(|it| &it.constant_factor, Self::constant_factor),
                None => 1.0,
            },
            _ => 1.0,
        })
    }
}
