//! Replaces the largest parts of an expression that the server can compute exactly.

use super::results::{Results, kept_labels, with_own_labels};
use super::translate::{Nesting, Translator, follows_steps};
use crate::base::time::{Duration, Grid};
use crate::model::analysis::Facts;
use crate::model::series::Store;
use crate::run::eval::result_shape;
use crate::syntax::promql::{
    Build, Expr, ExprKind, FunctionKind, RangeSelector, Selector, Subquery, ValueType, recurse,
};

/// How a part of an expression is evaluated.
#[derive(Clone, Copy)]
pub struct Place {
    steps: Grid,
    nesting: Nesting,
    /// `topk` breaks a tie by the order of its input.
    is_ranked: bool,
}

impl Place {
    pub fn top(steps: Grid) -> Self {
        Self { steps, nesting: Nesting::Top, is_ranked: false }
    }
}

/// Rewrites the expressions of one rule.
pub struct Rewriter<'a> {
    pub facts: Facts<'a>,
    /// The server's series that the rules will see, without their samples.
    pub inventory: &'a Store,
    pub translator: Translator,
    pub results: &'a mut Results,
    /// The selectors that are still read here.
    pub local: &'a mut Vec<Selector>,
}

impl Rewriter<'_> {
    pub fn rewrite(&mut self, expr: &Expr, place: Place) -> Expr {
        expr.rewritten(&mut |node| recurse(|| self.replacement(node, place)))
    }

    /// `None` to go on with its children.
    fn replacement(&mut self, node: &Expr, place: Place) -> Option<Expr> {
        let build = Build(node.span);
        match node.kind() {
            // Operators stay, as their shape says what is a condition and what is a ratio.
            ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Paren(_)
            | ExprKind::Negate(_)
            | ExprKind::Binary(_) => None,
            ExprKind::Instant(..) => Some(self.read_result(node, place).unwrap_or_else(|| self.keep_local(node))),
            ExprKind::Range(_) => Some(self.keep_local(node)),
            ExprKind::Subquery(subquery) => Some(match self.inside(subquery, place) {
                Some(inner) => {
                    let expr = self.rewrite(&subquery.expr, inner);
                    build.node(ExprKind::Subquery(Subquery { expr, ..subquery.clone() }))
                }
                None => self.keep_local(node),
            }),
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() && !place.is_ranked => {
                Some(self.rewrite(node, Place { is_ranked: true, ..place }))
            }
            ExprKind::Aggregate(_) => self.read_result(node, place),
            ExprKind::Call(function, arguments) => {
                let selected = arguments.first().map(Expr::unparenthesized).filter(|it| it.as_selector().is_some());
                match (function.kind, selected) {
                    (FunctionKind::Absent, Some(selected)) => {
                        Some(self.absent(node, selected, place).unwrap_or_else(|| self.keep_local(node)))
                    }
                    (FunctionKind::AbsentOverTime, Some(window)) => {
                        let present = build.call("last_over_time", [window.clone()]);
                        Some(self.absent(node, &present, place).unwrap_or_else(|| self.keep_local(node)))
                    }
                    // It reads the times of the samples, which a result does not have.
                    (FunctionKind::Timestamp, Some(_)) => {
                        Some(self.read_result(node, place).unwrap_or_else(|| self.keep_local(node)))
                    }
                    _ => self.read_result(node, place),
                }
            }
        }
    }

    fn inside(&self, subquery: &Subquery, outer: Place) -> Option<Place> {
        let step = self.translator.step_of(subquery);
        if !follows_steps(&subquery.timing, outer.nesting) || !step.is_positive() || outer.steps.len == 0 {
            return None;
        }
        let ends = outer.steps.shifted(-subquery.timing.offset_in_rule());
        let steps = Grid::aligned(ends.start - subquery.range.in_rule() + Duration::MILLISECOND, ends.last(), step);
        Some(Place { steps, nesting: Nesting::InSubquery, ..outer })
    }

    fn read_result(&mut self, node: &Expr, place: Place) -> Option<Expr> {
        let name = self.push(node, place)?;
        let kept = Selector(Vec::new()).renamed(&name);
        self.results.show_as(&kept, node.selectors().next()?);
        Some(with_own_labels(Build(node.span).instant(kept)))
    }

    /// The result is read with the matchers of the user's selector, from which `absent` takes its labels.
    fn absent(&mut self, call: &Expr, present: &Expr, place: Place) -> Option<Expr> {
        let written = present.selectors().next()?;
        let kept = written.renamed(&self.push(present, Place { is_ranked: false, ..place })?);
        self.results.show_as(&kept, written);
        let build = Build(call.span);
        Some(build.call("absent", [build.instant(kept)]))
    }

    /// Leaves `node` to the server if that changes nothing, and returns the name of its result.
    fn push(&mut self, node: &Expr, place: Place) -> Option<String> {
        let mut selectors = node.selectors();
        let (Some(selector), None) = (selectors.next(), selectors.next()) else { return None };
        if node.value_type != ValueType::Vector
            || !self.facts.analysis.writers().of(selector).is_empty()
            || !self.facts.has_hidden_telemetry(node).is_no()
        {
            return None;
        }
        let query = self.translator.translate(node, place.nesting)?;
        let shape = result_shape(
            self.inventory,
            node,
            Grid::single(place.steps.start),
            Duration::ZERO,
            self.translator.settings,
        )?;
        // A rule fails at single steps, and a range query as a whole.
        if shape.can_fail {
            return None;
        }
        if place.is_ranked && !shape.labels.iter().map(|labels| kept_labels("result", labels)).is_sorted() {
            return None;
        }
        Some(self.results.add(&query, place.steps, shape.labels))
    }

    fn keep_local(&mut self, expr: &Expr) -> Expr {
        self.local.extend(expr.selectors().cloned());
        expr.rewritten(&mut |node| {
            let kind = match node.kind() {
                ExprKind::Instant(selector, timing) => {
                    ExprKind::Instant(self.results.excluded_from(selector), timing.clone())
                }
                ExprKind::Range(range) => ExprKind::Range(RangeSelector {
                    selector: self.results.excluded_from(&range.selector),
                    ..range.clone()
                }),
                _ => return None,
            };
            Some(Build(node.span).node(kind))
        })
    }
}
