//! `and` for `or`, and a condition removed.

use super::guards::is_needless_guard;
use super::mutant::{MutantBuilder, Target};
use crate::base::diagnostic::{Edit, Span};
use crate::model::analysis::Threshold;
use crate::syntax::promql::{Arithmetic, Binary, BinaryOp, Expr, ExprKind, SetOp};

pub fn mutate(builder: &mut MutantBuilder<'_>) {
    for node in builder.root().descendants() {
        let ExprKind::Binary(binary @ Binary { op: BinaryOp::Set(op), lhs, rhs, .. }) = node.kind() else { continue };
        if lhs.unparenthesized().to_string() == rhs.unparenthesized().to_string() {
            continue;
        }
        if *op == SetOp::Or && is_fallback_of_no_known_effect(builder, node, rhs) {
            continue;
        }
        match op {
            SetOp::And => replace_operator(builder, binary, SetOp::Or),
            SetOp::Or => replace_operator(builder, binary, SetOp::And),
            SetOp::Unless => {}
        }
        // The conditions of a chain are removed one at a time, where each is an operand.
        let is_chain = matches!(lhs.kind(), ExprKind::Binary(inner) if inner.op == binary.op);
        if *op != SetOp::Unless && !is_chain {
            remove(builder, lhs, Span::new(lhs.span.start, rhs.span.start));
        }
        remove(builder, rhs, Span::new(lhs.span.end, rhs.span.end));
    }
}

fn replace_operator(builder: &mut MutantBuilder<'_>, binary: &Binary, other: SetOp) {
    let Some(span) = builder.spelling.operator(binary) else { return };
    let text = BinaryOp::Set(other).symbol().to_owned();
    let change = format!("`{}` becomes `{text}` before {}", binary.op.symbol(), builder.quote(&binary.rhs));
    builder.change_expr(Target::Condition, change, vec![Edit { span, text }]);
}

fn remove(builder: &mut MutantBuilder<'_>, condition: &Expr, span: Span) {
    if !is_needless_guard(builder.facts, condition) {
        let change = format!("condition {} removed", builder.quote(condition));
        builder.change_expr(Target::Condition, change, vec![Edit { span, text: String::new() }]);
    }
}

/// The `or vector(0)` of `(errors or vector(0)) > 5`: with it the alert is false, and without it has no element. What a
/// recording rule records with it can be seen, and so can a fallback that passes the limit.
fn is_fallback_of_no_known_effect(builder: &MutantBuilder<'_>, or: &Expr, arm: &Expr) -> bool {
    let is_zero = |factor: &Expr| factor.constant() == Some(0.0);
    let value = match arm.as_binary() {
        Some(Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), lhs, rhs, .. }) if is_zero(lhs) || is_zero(rhs) => {
            Some(0.0)
        }
        _ => builder.facts.constant(arm),
    };
    let Some(value) = value else { return false };
    let lets_it_through = |threshold: Threshold<'_>| {
        threshold.subject.span == or.span
            && threshold.limit.constant().is_some_and(|limit| threshold.comparison.holds(value, limit))
    };
    let is_root = builder.root().unparenthesized().span == or.span;
    builder.rule().alert.is_some()
        && !is_root
        && !builder.root().descendants().filter_map(Threshold::of).any(lets_it_through)
}
