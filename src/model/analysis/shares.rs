//! Proves that a division is of a part by its whole.

use super::facts::Facts;
use crate::syntax::promql::{
    AggregateOp, Arithmetic, Binary, BinaryOp, Cardinality, Expr, ExprKind, FunctionKind, Grouping, RangeFn, SetOp,
    recurse,
};

/// If the division is a constant times a share from 0 to 1, that constant: 100 for `100 * count(up == 0) / count(up)`.
pub fn share_factor(facts: &Facts<'_>, division: &Binary) -> Option<f64> {
    if division.op != BinaryOp::Arithmetic(Arithmetic::Div) || !pairs_equal_labels(division) {
        return None;
    }
    let (part, factor) = without_factor(&division.lhs);
    (is_part(facts, part, &division.rhs) && facts.value_range(part).least >= 0.0).then_some(factor)
}

fn pairs_equal_labels(binary: &Binary) -> bool {
    binary.beside_scalar().is_none()
        && binary.matching.cardinality == Cardinality::OneToOne
        && binary.matching.labels == Grouping::default()
}

fn without_factor(expr: &Expr) -> (&Expr, f64) {
    if let Some(Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), lhs, rhs, .. }) = expr.as_binary() {
        match (lhs.constant(), rhs.constant()) {
            (Some(factor), None) => return (rhs, factor),
            (None, Some(factor)) => return (lhs, factor),
            (Some(_), Some(_)) | (None, None) => {}
        }
    }
    (expr, 1.0)
}

/// Whether no element of `part` is greater than the element of `whole` that has its labels.
fn is_part(facts: &Facts<'_>, part: &Expr, whole: &Expr) -> bool {
    let is_not_negative = |expr: &Expr| facts.value_range(expr).least >= 0.0;
    let (part, whole) = (part.unparenthesized(), whole.unparenthesized());
    recurse(|| match (part.kind(), whole.kind()) {
        _ if is_subset(part, whole) => true,
        (ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }), _) => {
            facts.constant(rhs) == Some(0.0) && is_part(facts, lhs, whole)
        }
        (_, ExprKind::Binary(sum)) if sum.op == BinaryOp::Arithmetic(Arithmetic::Add) && pairs_equal_labels(sum) => {
            (is_not_negative(&sum.rhs) && is_part(facts, part, &sum.lhs))
                || (is_not_negative(&sum.lhs) && is_part(facts, part, &sum.rhs))
        }
        (ExprKind::Aggregate(some), ExprKind::Aggregate(all)) if some.grouping == all.grouping => {
            match (some.op, all.op) {
                (AggregateOp::Count, AggregateOp::Count) => is_subset(&some.expr, &all.expr),
                (AggregateOp::Sum, AggregateOp::Sum) => is_subset(&some.expr, &all.expr) && is_not_negative(&all.expr),
                (AggregateOp::Sum, AggregateOp::Count) => {
                    is_subset(&some.expr, &all.expr) && facts.value_range(&some.expr).most <= 1.0
                }
                _ => false,
            }
        }
        _ => false,
    })
}

/// Whether each element of `some` is one of `all`, with the same value.
fn is_subset(some: &Expr, all: &Expr) -> bool {
    let (some, all) = (some.unparenthesized(), all.unparenthesized());
    recurse(|| match (some.kind(), all.kind()) {
        (ExprKind::Instant(narrow, timing), ExprKind::Instant(wide, other_timing)) => {
            narrow.narrows(wide) && timing.to_string() == other_timing.to_string()
        }
        (ExprKind::Range(narrow), ExprKind::Range(wide)) => {
            narrow.selector.narrows(&wide.selector)
                && (narrow.range.in_rule(), narrow.edges) == (wide.range.in_rule(), wide.edges)
                && narrow.timing.to_string() == wide.timing.to_string()
        }
        (ExprKind::Call(function, own), ExprKind::Call(other_function, other)) => {
            let is_rate =
                matches!(function.kind, FunctionKind::Range(RangeFn::Rate | RangeFn::Irate | RangeFn::Increase));
            is_rate
                && function.kind == other_function.kind
                && own.iter().zip(other).all(|(one, other)| one.as_selector().is_some() && is_subset(one, other))
        }
        (ExprKind::Binary(Binary { op: BinaryOp::Filter(_), lhs, rhs, .. }), _) => {
            rhs.is_scalar() && is_subset(lhs, all)
        }
        _ => false,
    })
}
