//! Conditions that cannot change when a rule fires.

use crate::model::analysis::{Facts, Threshold, conditions};
use crate::syntax::promql::{Arithmetic, Binary, BinaryOp, Comparison, Expr, recurse};

/// Whether this is the `total > 0` of `part / total > limit and total > 0`. Where the total is 0 so is its part, and
/// 0/0 passes no limit anyway.
pub fn is_needless_guard(facts: &Facts<'_>, guard: &Expr) -> bool {
    let Some(Threshold { subject: total, comparison: Comparison::Greater | Comparison::NotEqual, limit, .. }) =
        Threshold::of(guard)
    else {
        return false;
    };
    if limit.constant() != Some(0.0) {
        return false;
    }
    let total = total.to_string();
    let thresholds = conditions(&facts.rule().expr.written).into_iter().filter_map(Threshold::of);
    let mut nodes =
        thresholds.filter(|it| it.comparison != Comparison::NotEqual).flat_map(|it| it.subject.descendants());
    nodes.any(|node| match node.as_binary() {
        Some(Binary { op: BinaryOp::Arithmetic(Arithmetic::Div), lhs, rhs, .. }) if text_of(rhs) == total => {
            facts.ratio(node).is_some_and(|ratio| ratio.is_share()) || has_term(rhs, &text_of(lhs))
        }
        _ => false,
    })
}

fn text_of(expr: &Expr) -> String {
    expr.unparenthesized().to_string()
}

fn has_term(sum: &Expr, term: &str) -> bool {
    match sum.as_binary() {
        Some(Binary { op: BinaryOp::Arithmetic(Arithmetic::Add), lhs, rhs, .. }) => {
            recurse(|| has_term(lhs, term) || has_term(rhs, term))
        }
        _ => text_of(sum) == term,
    }
}
