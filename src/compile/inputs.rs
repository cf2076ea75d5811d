//! Which series an expression draws on.

use std::collections::BTreeSet;

use crate::lint::{Scope, Shape};
use crate::promql::{Binary, BinaryOp, Expr, ExprKind, Grouping, Matching, Selector, SetOp, recurse};
use crate::rules::Slo;

/// The selectors of the series that can give an expression an element, through this file's recording rules.
pub fn inputs(expr: &Expr, scope: &Scope<'_>) -> Vec<Selector> {
    if let Some((slo, _)) = Slo::called_by(&scope.rule().expr.slos, expr) {
        let own_counter = Some(&slo.counted.1).filter(|counted| !counted.narrows(&slo.eligible));
        return [&slo.eligible].into_iter().chain(own_counter).cloned().collect();
    }
    recurse(|| match (expr.as_selector(), expr.kind()) {
        (Some(selector), _) => match scope.follow(selector, |rule| inputs(&rule.expr.written, scope)) {
            recorded if recorded.is_empty() => vec![selector.clone()],
            // The reader may take only a part of what is recorded.
            recorded => recorded.concat().into_iter().map(|input| restricted(input, selector, scope)).collect(),
        },
        _ if expr.is_scalar() => Vec::new(),
        (_, ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Unless), lhs, .. })) => inputs(lhs, scope),
        (_, kind) => {
            let mut found: Vec<_> = kind.children().flat_map(|child| inputs(child, scope)).collect();
            // The arms of a long chain repeat their selectors, and would be copied at every level.
            found.dedup();
            found
        }
    })
}

fn restricted(mut input: Selector, reader: &Selector, scope: &Scope<'_>) -> Selector {
    let is_set_by_rule = |name: &str| scope.follow(reader, |rule| rule.label(name).is_some()).contains(&true);
    let passed_on = reader.0.iter().filter(|it| it.name != crate::labels::METRIC_NAME && !is_set_by_rule(&it.name));
    input.0.extend(passed_on.cloned());
    input
}

/// Whether each expression can have an element for exactly the label sets for which the other can.
pub fn draw_on_the_same(one: &Expr, other: &Expr, scope: &Scope<'_>) -> bool {
    let selectors = |expr| -> BTreeSet<BTreeSet<String>> {
        inputs(expr, scope).iter().map(|selector| selector.0.iter().map(ToString::to_string).collect()).collect()
    };
    selectors(one) == selectors(other) && Shape::of(one, scope).agrees_with(&Shape::of(other, scope))
}

/// The metrics whose label names an expression's elements have.
pub fn label_sources(expr: &Expr, scope: &Scope<'_>) -> BTreeSet<String> {
    match expr.as_binary() {
        Some(Binary { op: BinaryOp::Set(_), lhs, matching, .. }) if *matching != Matching::default() => {
            recurse(|| label_sources(lhs, scope))
        }
        _ => {
            let name = |selector: &Selector| selector.metric_name().map_or_else(|| selector.to_string(), str::to_owned);
            inputs(expr, scope).iter().map(name).collect()
        }
    }
}

impl Shape {
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.is_open() == other.is_open()
            && self.named().chain(other.named()).all(|(name, _)| self.get(name) == other.get(name))
    }

    /// Whether no two elements can fall into one group.
    pub(super) fn is_kept_apart_by(&self, grouping: &Grouping) -> bool {
        match grouping {
            Grouping::Without(names) => names.iter().all(|name| self.get(name).is_fixed()),
            Grouping::By(_) => !self.is_open() && self.named().all(|(name, it)| it.is_fixed() || grouping.keeps(name)),
        }
    }
}
