//! `and` for `or`, and a condition removed.

use super::guards::is_needless_guard;
use super::mutant::{Breeder, Target};
use crate::analysis::Threshold;
use crate::diagnostic::{Edit, Span};
use crate::promql::{Arithmetic, Binary, BinaryOp, Expr, ExprKind, SetOp};

pub fn mutate(breeder: &mut Breeder<'_>) {
    for node in breeder.root().descendants() {
        let ExprKind::Binary(binary @ Binary { op: BinaryOp::Set(op), lhs, rhs, .. }) = node.kind() else { continue };
        if lhs.unparenthesized().to_string() == rhs.unparenthesized().to_string() {
            continue;
        }
        if *op == SetOp::Or && is_fallback_of_no_known_effect(breeder, node, rhs) {
            continue;
        }
        match op {
            SetOp::And => replace_operator(breeder, binary, SetOp::Or),
            SetOp::Or => replace_operator(breeder, binary, SetOp::And),
            SetOp::Unless => {}
        }
        // The conditions of a chain are removed one at a time, where each is an operand.
        let is_chain = matches!(lhs.kind(), ExprKind::Binary(inner) if inner.op == binary.op);
        if *op != SetOp::Unless && !is_chain {
            remove(breeder, lhs, Span::new(lhs.span.start, rhs.span.start));
        }
        remove(breeder, rhs, Span::new(lhs.span.end, rhs.span.end));
    }
}

fn replace_operator(breeder: &mut Breeder<'_>, binary: &Binary, other: SetOp) {
    let Some(span) = breeder.spelling.operator(binary) else { return };
    let text = BinaryOp::Set(other).symbol().to_owned();
    let change = format!("`{}` becomes `{text}` before {}", binary.op.symbol(), breeder.quote(&binary.rhs));
    breeder.change_expr(Target::Condition, change, vec![Edit { span, text }]);
}

fn remove(breeder: &mut Breeder<'_>, condition: &Expr, span: Span) {
    if !is_needless_guard(breeder.facts, condition) {
        let change = format!("condition {} removed", breeder.quote(condition));
        breeder.change_expr(Target::Condition, change, vec![Edit { span, text: String::new() }]);
    }
}

/// The `or vector(0)` of `(errors or vector(0)) > 5`: with it the alert is false, and without it has no element. What a
/// recording rule records with it can be seen, and so can a fallback that passes the limit.
fn is_fallback_of_no_known_effect(breeder: &Breeder<'_>, or: &Expr, arm: &Expr) -> bool {
    let is_zero = |factor: &Expr| factor.constant() == Some(0.0);
    let value = match arm.as_binary() {
        Some(Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), lhs, rhs, .. }) if is_zero(lhs) || is_zero(rhs) => {
            Some(0.0)
        }
        _ => breeder.facts.constant(arm),
    };
    let Some(value) = value else { return false };
    let lets_it_through = |threshold: Threshold<'_>| {
        threshold.subject.span == or.span
            && threshold.limit.constant().is_some_and(|limit| threshold.comparison.holds(value, limit))
    };
    let is_root = breeder.root().unparenthesized().span == or.span;
    breeder.rule().alert.is_some()
        && !is_root
        && !breeder.root().descendants().filter_map(Threshold::of).any(lets_it_through)
}
