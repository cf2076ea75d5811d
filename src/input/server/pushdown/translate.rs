//! An expression in a form that means in a server's range query what it means in a rule.

use crate::base::time::Duration;
use crate::input::server::client::Client;
use crate::run::eval::Settings;
use crate::syntax::promql::{
    Aggregate, AggregateOp, At, Build, DurationExpr, Edges, Expr, ExprKind, FunctionKind, RangeSelector, Subquery,
    Timing, recurse,
};

/// Whether the server takes a lookback with each query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookback {
    PerQuery,
    /// It has its own, so an instant selector has to be sent as a window.
    Fixed,
}

impl Lookback {
    pub fn of(server: &Client) -> Self {
        if server.reads_parameter("lookback_delta") { Self::PerQuery } else { Self::Fixed }
    }
}

/// Where in its rule an expression is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    /// It is evaluated at the rule's own time, which is also `start()` and `end()`.
    Top,
    InSubquery,
}

#[derive(Clone, Copy)]
pub struct Translator {
    pub settings: Settings,
    pub lookback: Lookback,
}

impl Translator {
    /// `None` if there is no such form.
    pub fn translate(self, expr: &Expr, nesting: Nesting) -> Option<Expr> {
        let mut is_possible = true;
        let translated = expr.rewritten(&mut |node| {
            is_possible &= self.is_sendable(node, nesting);
            if !is_possible {
                return Some(node.clone());
            }
            node.timing()?;
            let replacement = recurse(|| self.leaf(node));
            is_possible &= replacement.is_some();
            replacement.or_else(|| Some(node.clone()))
        });
        is_possible.then_some(translated)
    }

    fn is_sendable(self, node: &Expr, nesting: Nesting) -> bool {
        // The server may not have the feature, and some of these mean another thing in a range query.
        if node.is_experimental() {
            return false;
        }
        match node.kind() {
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Paren(_) | ExprKind::Negate(_) => true,
            ExprKind::Instant(_, timing) | ExprKind::Subquery(Subquery { timing, .. }) => {
                follows_steps(timing, nesting)
            }
            ExprKind::Range(range) => follows_steps(&range.timing, nesting),
            // What one side of a join lacks is unknown, and the server would not say which.
            ExprKind::Binary(binary) => binary.beside_scalar().is_some(),
            // Its labels depend on the samples, so nothing can be checked beforehand.
            ExprKind::Aggregate(Aggregate { op, .. }) => *op != AggregateOp::CountValues,
            ExprKind::Call(function, arguments) => {
                let reads_sample_times =
                    function.kind == FunctionKind::Timestamp && arguments[0].unparenthesized().as_selector().is_some();
                !reads_sample_times || self.lookback == Lookback::PerQuery
            }
        }
    }

    /// A selector or a subquery, with nothing left for the server's settings to decide.
    fn leaf(self, node: &Expr) -> Option<Expr> {
        let build = Build(node.span);
        let timing = Timing { offset: node.timing()?.offset.as_ref().map(constant), ..Timing::default() };
        Some(match node.kind() {
            ExprKind::Instant(selector, _) if self.lookback == Lookback::Fixed => {
                let range = self.settings.lookback.into();
                let window = RangeSelector { selector: selector.clone(), range, edges: Edges::Plain, timing };
                build.call("last_over_time", [build.node(ExprKind::Range(window))])
            }
            ExprKind::Instant(selector, _) => build.node(ExprKind::Instant(selector.clone(), timing)),
            ExprKind::Range(window) => {
                build.node(ExprKind::Range(RangeSelector { range: constant(&window.range), timing, ..window.clone() }))
            }
            ExprKind::Subquery(subquery) => build.node(ExprKind::Subquery(Subquery {
                expr: self.translate(&subquery.expr, Nesting::InSubquery)?,
                range: constant(&subquery.range),
                step: Some(self.step_of(subquery).into()),
                timing,
            })),
            _ => return None,
        })
    }

    pub fn step_of(self, subquery: &Subquery) -> Duration {
        subquery.step.as_ref().map_or(self.settings.interval, DurationExpr::in_rule)
    }
}

fn constant(duration: &DurationExpr) -> DurationExpr {
    duration.in_rule().into()
}

/// Whether it reads at a fixed distance before each step. A rule cannot see later samples, and a server would.
pub fn follows_steps(timing: &Timing, nesting: Nesting) -> bool {
    let is_pinned = match timing.at {
        None => false,
        Some(At::Start | At::End) => nesting == Nesting::InSubquery,
        Some(At::Time(_)) => true,
    };
    !is_pinned && timing.offset_in_rule() >= Duration::ZERO
}
