//! The parts of an alert's expression that a latch and a report look at.

use crate::syntax::promql::{AggregateOp, Binary, BinaryOp, Comparison, Expr, ExprKind, SetOp, recurse};

const MAX_ARMS: usize = 64;

/// A condition or a guard, with what was carried down to it from the root.
#[derive(Debug)]
pub struct Part<'a, T> {
    pub expr: &'a Expr,
    pub carried: T,
}

/// The operands of the top-level tree of `and` and `or`, and the right sides of its `unless`, in written order.
#[derive(Debug)]
pub struct Conditions<'a, T = ()> {
    pub conditions: Vec<Part<'a, T>>,
    pub guards: Vec<Part<'a, T>>,
}

enum Role {
    Conditions,
    Guard,
}

fn as_set_operation(expr: &Expr) -> Option<(SetOp, &Binary)> {
    let binary = expr.as_binary()?;
    match binary.op {
        BinaryOp::Set(op) => Some((op, binary)),
        BinaryOp::Arithmetic(_) | BinaryOp::Filter(_) | BinaryOp::Bool(_) | BinaryOp::Trim(_) => None,
    }
}

impl<'a> Conditions<'a> {
    pub fn of(root: &'a Expr) -> Self {
        Self::carrying(root, (), |_, _, ()| ((), ()))
    }
}

impl<'a, T> Conditions<'a, T> {
    /// At each operator, `split` makes of what was carried there one value for the left side and one for the right.
    pub fn carrying(root: &'a Expr, start: T, mut split: impl FnMut(SetOp, &'a Binary, T) -> (T, T)) -> Self {
        let mut found = Self { conditions: Vec::new(), guards: Vec::new() };
        let mut stack = vec![(Role::Conditions, Part { expr: root.unparenthesized(), carried: start })];
        while let Some((role, part)) = stack.pop() {
            match (role, as_set_operation(part.expr)) {
                (Role::Guard, _) => found.guards.push(part),
                (Role::Conditions, None) => found.conditions.push(part),
                (Role::Conditions, Some((op, binary))) => {
                    let (left, right) = split(op, binary, part.carried);
                    let right_role = match op {
                        SetOp::And | SetOp::Or => Role::Conditions,
                        SetOp::Unless => Role::Guard,
                    };
                    stack.push((right_role, Part { expr: binary.rhs.unparenthesized(), carried: right }));
                    stack.push((Role::Conditions, Part { expr: binary.lhs.unparenthesized(), carried: left }));
                }
            }
        }
        found
    }
}

/// The conditions alone.
pub fn conditions(root: &Expr) -> Vec<&Expr> {
    Conditions::of(root).conditions.into_iter().map(|part| part.expr).collect()
}

/// The conditions as an `or` of `and`s. Of a product that is very large, only the first arms are given.
pub fn arms(expr: &Expr) -> Vec<Vec<&Expr>> {
    let Some((op, Binary { lhs, rhs, .. })) = as_set_operation(expr) else { return vec![vec![expr.unparenthesized()]] };
    let mut left = recurse(|| arms(lhs));
    match op {
        SetOp::Unless => left,
        SetOp::Or => {
            left.extend(recurse(|| arms(rhs)));
            left
        }
        SetOp::And => {
            let right = recurse(|| arms(rhs));
            let pairs = left.iter().flat_map(|one| right.iter().map(move |other| [&one[..], other].concat()));
            pairs.take(MAX_ARMS).collect()
        }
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
    /// Reads just this node, which may have `bool`.
    pub fn at(expr: &'a Expr) -> Option<Self> {
        let ExprKind::Binary(Binary {
            op: BinaryOp::Filter(comparison) | BinaryOp::Bool(comparison), lhs, rhs, ..
        }) = expr.kind()
        else {
            return None;
        };
        let (subject, comparison, limit) = if lhs.is_scalar() && !rhs.is_scalar() {
            (rhs, comparison.mirrored(), lhs)
        } else {
            (lhs, *comparison, rhs)
        };
        Some(Self { subject: subject.unparenthesized(), comparison, limit, expr })
    }

    pub fn of(condition: &'a Expr) -> Option<Self> {
        let mut expr = condition.unparenthesized();
        loop {
            match expr.kind() {
                ExprKind::Aggregate(aggregate) if matches!(aggregate.op, AggregateOp::Max | AggregateOp::Min) => {
                    expr = aggregate.expr.unparenthesized();
                }
                ExprKind::Binary(Binary { op: BinaryOp::Filter(_), .. }) => return Self::at(expr),
                _ => return None,
            }
        }
    }
}
