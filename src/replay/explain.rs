//! Each alert's expression as a tree, with every node's result at one step.

use super::prepared::Prepared;
use crate::engine::Options;
use crate::eval::{Failure, QueryResult, Viewpoint, instant_query};
use crate::promql::{Binary, BinaryOp, Expr, ExprKind, recurse};
use crate::rules::{Expression, Slo};
use crate::series::{Store, Turn};
use crate::time::Timestamp;

pub struct Explanation {
    pub alert: String,
    /// The last evaluation at or before the time that was asked about.
    pub time: Timestamp,
    /// The rule's expression, and its latch's `clear`.
    pub trees: Vec<Branch>,
}

pub struct Branch {
    pub expr: String,
    pub is_ratio: bool,
    pub result: Result<QueryResult, Failure>,
    pub children: Vec<Branch>,
}

impl Prepared<'_> {
    pub fn explain(&self, at: Timestamp) -> Vec<Explanation> {
        let store = self.run(&self.roster.wanted()).store;
        let mut explanations = Vec::new();
        for &id in &self.roster.asked_for {
            let steps = self.steps(id);
            let Some(step) = steps.count_through(at).checked_sub(1) else { continue };
            let time = steps.at(step);
            let rule = self.roster.rules.rule(id);
            let mut trees = Vec::new();
            for source in rule.expressions() {
                let walk = Walk {
                    options: &self.engine,
                    store: &store,
                    source,
                    time: time - self.roster.rules.group(id).query_offset,
                    viewpoint: Viewpoint { now: time, turn: Turn::Rule(id) },
                };
                trees.push(walk.branch(&source.written));
            }
            explanations.push(Explanation { alert: rule.name.to_string(), time, trees });
        }
        explanations
    }
}

/// The children of a node. A chain such as `a or b or c` is one node.
fn operands(expr: &Expr) -> Vec<&Expr> {
    let Some(last @ Binary { op: BinaryOp::Set(_), .. }) = expr.as_binary() else {
        return expr.kind().children().collect();
    };
    let mut operands = vec![&last.rhs];
    let mut rest = &last.lhs;
    while let ExprKind::Binary(link) = rest.kind()
        && link.op == last.op
        && link.matching == last.matching
    {
        operands.push(&link.rhs);
        rest = &link.lhs;
    }
    operands.push(rest);
    operands.reverse();
    operands
}

struct Walk<'a> {
    options: &'a Options<'a>,
    store: &'a Store,
    source: &'a Expression,
    /// The time that the rule's query asks about.
    time: Timestamp,
    viewpoint: Viewpoint,
}

impl Walk<'_> {
    fn branch(&self, expr: &Expr) -> Branch {
        let expr = expr.unparenthesized();
        Branch { children: recurse(|| self.children(expr)), ..self.leaf(self.source.quote(expr), expr) }
    }

    fn leaf(&self, title: String, expr: &Expr) -> Branch {
        let plain = Slo::lower(&self.source.slos, expr, self.options.counting);
        let result = instant_query(self.store, &plain, self.time, self.viewpoint, self.options.settings);
        Branch { expr: title, is_ratio: plain.looks_like_ratio(), result, children: Vec::new() }
    }

    fn children(&self, expr: &Expr) -> Vec<Branch> {
        if let Some((slo, window)) = Slo::called_by(&self.source.slos, expr) {
            let [eligible, bad] = slo.counts(window.range.clone(), &window.timing, self.options.counting, expr.span);
            return vec![
                self.leaf(format!("bad events in {}", window.range), &bad),
                self.leaf(format!("eligible events in {}", window.range), &eligible),
            ];
        }
        // Its inner expression has other steps, whose results the subquery's own samples show.
        if matches!(expr.kind(), ExprKind::Subquery(_)) {
            return Vec::new();
        }
        let shown =
            operands(expr).into_iter().filter(|child| child.constant().is_none() && child.as_string().is_none());
        shown.map(|child| self.branch(child)).collect()
    }
}
