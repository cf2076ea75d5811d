//! Numbers that are known without data.

use super::facts::Facts;
use crate::base::diagnostic::Span;
use crate::syntax::promql::{Arithmetic, Binary, BinaryOp, Expr, ExprKind, FunctionKind, Selector, recurse};

/// A number as it is written in an expression.
pub struct NumberSite {
    pub span: Span,
    pub value: f64,
}

/// The number that sets the size of a limit: the 14.4 of `1 - 14.4 * 0.001`, or the 2 of `2 * other`.
pub fn leading_number(limit: &Expr) -> Option<NumberSite> {
    let limit = limit.unparenthesized();
    recurse(|| match limit.kind() {
        ExprKind::Number(value) if value.is_finite() => Some(NumberSite { span: limit.span, value: *value }),
        ExprKind::Negate(inner) => leading_number(inner),
        ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(op), lhs, rhs, .. }) => {
            match (lhs.constant(), op, rhs.constant()) {
                (Some(budget), Arithmetic::Mul, Some(factor)) if budget < 1.0 && factor >= 1.0 => leading_number(rhs),
                (Some(1.0 | 100.0), Arithmetic::Sub, _) => leading_number(rhs),
                (Some(_), Arithmetic::Mul | Arithmetic::Div, _) => leading_number(lhs),
                (None, Arithmetic::Mul | Arithmetic::Add | Arithmetic::Sub, Some(_)) => leading_number(rhs),
                _ => None,
            }
        }
        _ => None,
    })
}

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
