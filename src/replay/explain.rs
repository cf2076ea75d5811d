//! Each alert's expression as a tree, with every node's result at one step.

use super::Prepared;
use super::engine::Job;
use crate::eval::{Failure, QueryResult, instant_query};
use crate::promql::{Binary, BinaryOp, Expr, ExprKind, recurse};
use crate::rules::{Expression, Slo};
use crate::series::Store;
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
        let store = self.run(Default::default(), |world| world.store);
        let explain = |job: &Job<'_>| {
            let time = job.steps.at(job.steps.count_through(at).checked_sub(1)?);
            let trees = job
                .rule
                .expressions()
                .map(|source| Walk { replay: self, store: &store, job, source, time }.branch(&source.written, None));
            Some(Explanation { alert: job.rule.name.to_string(), time, trees: trees.collect() })
        };
        self.roots().into_iter().filter_map(|job| explain(&self.jobs[job])).collect()
    }
}

/// The children of a node. A chain such as `a or b or c` is one node.
fn operands(expr: &Expr) -> Vec<&Expr> {
    let Some(last @ Binary { op: BinaryOp::Set(_), .. }) = expr.as_binary() else {
        return expr.kind().children().collect();
    };
    let links: Vec<_> = std::iter::successors(Some(last), |link| match link.lhs.kind() {
        ExprKind::Binary(earlier) if earlier.op == last.op && earlier.matching == last.matching => Some(earlier),
        _ => None,
    })
    .collect();
    links.last().map(|first| &first.lhs).into_iter().chain(links.iter().rev().map(|link| &link.rhs)).collect()
}

struct Walk<'a> {
    replay: &'a Prepared<'a>,
    store: &'a Store,
    job: &'a Job<'a>,
    source: &'a Expression,
    time: Timestamp,
}

impl Walk<'_> {
    /// `title` is for what was not written in the rule.
    fn branch(&self, expr: &Expr, title: Option<String>) -> Branch {
        let (expr, options, slos) = (expr.unparenthesized(), self.replay.options, &self.source.slos);
        let plain = Slo::lower(slos, expr, options.counting());
        let result = instant_query(
            self.store,
            &plain,
            self.time - self.job.author.delay,
            (self.time, self.job.author.turn),
            options.settings(),
        );
        let children = match (Slo::called_by(slos, expr), expr.kind()) {
            (Some((slo, window)), _) => {
                let [eligible, bad] = slo.counts(window.range.clone(), &window.timing, options.counting(), expr.span);
                let count = |(word, count): (&str, Expr)| {
                    self.branch(&count, Some(format!("{word} events in {}", window.range)))
                };
                [("bad", bad), ("eligible", eligible)].map(count).into()
            }
            _ if title.is_some() => Vec::new(),
            // Its inner expression has other steps, whose results the subquery's own samples show.
            (_, ExprKind::Subquery(_)) => Vec::new(),
            _ => {
                let shown = operands(expr)
                    .into_iter()
                    .filter(|child| child.constant().is_none() && child.as_string().is_none());
                shown.map(|child| recurse(|| self.branch(child, None))).collect()
            }
        };
        Branch {
            expr: title.unwrap_or_else(|| self.source.quote(expr)),
            is_ratio: plain.looks_like_ratio(),
            result,
            children,
        }
    }
}
