//! The parts of an alert's expression that a latch and a report look at.

use crate::promql::{AggregateOp, Binary, BinaryOp, Comparison, Expr, ExprKind, SetOp};

/// The operands of the top-level tree of `and` and `or`, and the right sides of its `unless`, in written order.
#[derive(Debug, Default)]
pub struct Conditions<'a> {
    pub conditions: Vec<&'a Expr>,
    pub guards: Vec<&'a Expr>,
}

impl<'a> Conditions<'a> {
    pub fn of(root: &'a Expr) -> Self {
        let (mut found, mut stack) = (Self::default(), vec![root]);
        while let Some(expr) = stack.pop() {
            match expr.as_binary() {
                Some(Binary { op: BinaryOp::Set(SetOp::Unless), lhs, rhs, .. }) => {
                    found.guards.push(rhs.unparenthesized());
                    stack.push(lhs);
                }
                Some(Binary { op: BinaryOp::Set(_), lhs, rhs, .. }) => stack.extend([rhs, lhs]),
                _ => found.conditions.push(expr.unparenthesized()),
            }
        }
        found.guards.sort_by_key(|guard| guard.span);
        found
    }
}

/// A condition read as `subject comparison limit`, with a scalar limit always on the right.
#[derive(Clone, Copy, Debug)]
pub struct Threshold<'a> {
    pub subject: &'a Expr,
    pub comparison: Comparison,
    pub limit: &'a Expr,
    /// The comparison itself, which may sit inside `max` or `min` as Sloth writes it.
    pub expr: &'a Expr,
}

impl<'a> Threshold<'a> {
    pub fn of(condition: &'a Expr) -> Option<Self> {
        let mut expr = condition.unparenthesized();
        loop {
            match expr.kind() {
                ExprKind::Aggregate(aggregate) if matches!(aggregate.op, AggregateOp::Max | AggregateOp::Min) => {
                    expr = aggregate.expr.unparenthesized();
                }
                ExprKind::Binary(Binary { op: BinaryOp::Filter(comparison), lhs, rhs, .. }) => {
                    let (subject, comparison, limit) =
                        if lhs.is_scalar() { (rhs, comparison.mirrored(), lhs) } else { (lhs, *comparison, rhs) };
                    return Some(Self { subject: subject.unparenthesized(), comparison, limit, expr });
                }
                _ => return None,
            }
        }
    }
}
