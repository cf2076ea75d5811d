//! One window of an SLO, and the parts of PromQL that read it.

use crate::base::time::Duration;
use crate::syntax::promql::{
    AggregateOp, Arithmetic, Build, DEFAULT_LOOKBACK, DurationExpr, Edges, Expr, ExprKind, Grouping, RangeSelector,
    Selector, SetOp, Subquery, Timing,
};

/// A server holds all the steps of a subquery in memory, so a long window gets coarser ones.
const MOST_STEPS: usize = 360;

/// How many events each of an SLO's groups had in a window.
pub struct EventCounts {
    pub eligible: Expr,
    pub bad: Expr,
}

pub struct SloWindow<'a> {
    pub build: Build,
    pub range: DurationExpr,
    pub edges: Edges,
    pub timing: &'a Timing,
    pub by: &'a [String],
}

impl SloWindow<'_> {
    fn call(&self, function: &'static str, selector: &Selector, range: DurationExpr, edges: Edges) -> Expr {
        let window = RangeSelector { selector: selector.clone(), range, edges, timing: self.timing.clone() };
        self.build.call(function, [self.build.node(ExprKind::Range(window))])
    }

    pub fn increase(&self, selector: &Selector) -> Expr {
        self.call("increase", selector, self.range.clone(), self.edges)
    }

    /// A function of the samples inside the window.
    pub fn of_inside(&self, function: &'static str, selector: &Selector) -> Expr {
        self.call(function, selector, self.range.clone(), Edges::Plain)
    }

    /// A function of all the samples that `increase` may read.
    pub fn of_all_read(&self, function: &'static str, selector: &Selector) -> Expr {
        if self.edges == Edges::Plain {
            return self.of_inside(function, selector);
        }
        // An anchored window may find its first sample a lookback before its start.
        self.call(function, selector, (self.range.in_rule() + DEFAULT_LOOKBACK).into(), Edges::Plain)
    }

    pub fn at_end(&self, selector: &Selector) -> Expr {
        self.build.node(ExprKind::Instant(selector.clone(), self.timing.clone()))
    }

    /// The elements that `expr` has at some step of the window, or at the step before it.
    pub fn ever(&self, expr: Expr) -> Expr {
        let range = self.range.in_rule();
        let step = Duration::minutes(1).times(range.steps_of(Duration::minutes(1)).div_ceil(MOST_STEPS).max(1));
        let steps =
            Subquery { expr, range: (range + step).into(), step: Some(step.into()), timing: self.timing.clone() };
        self.build.call("present_over_time", [self.build.node(ExprKind::Subquery(steps))])
    }

    /// For each of the SLO's groups.
    pub fn sum(&self, of_series: Expr) -> Expr {
        self.build.aggregate(AggregateOp::Sum, Grouping::By(self.by.to_vec()), of_series)
    }

    /// `counted`, and 0 for the groups that have only eligible events.
    pub fn or_zero(&self, counted: Expr, eligible: &Expr) -> Expr {
        let none = self.build.arithmetic(self.build.number(0.0), Arithmetic::Mul, eligible.clone());
        self.build.set(counted, SetOp::Or, Grouping::default(), none)
    }
}
