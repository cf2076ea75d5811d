//! Lowers selectors and subqueries: what they match, and which of it each step is allowed to see.

use super::graph::Scan;
use super::lowering::{BucketNeed, Lowering, Stepwise};
use crate::base::time::{Duration, Timestamp};
use crate::model::series::Turn;
use crate::run::eval::ops::select::Detail;
use crate::run::eval::settings::Clock;
use crate::run::eval::window::Placement;
use crate::syntax::promql::{At, DurationExpr, Expr, ExprKind, Selector, Subquery, Timing};

/// What a selector or a subquery reads.
pub(super) enum Leaf<'e> {
    Selector(Scan),
    Subquery { expr: &'e Expr, placement: Placement, step: Duration, margin: Option<Duration> },
    Invalid(String),
}

impl Lowering<'_, '_> {
    pub(super) fn leaf<'e>(&mut self, expr: &'e Expr) -> Result<Leaf<'e>, Stepwise> {
        let (range, timing) = match expr.kind() {
            ExprKind::Instant(_, timing) => (Some(self.plan.settings.lookback), timing),
            ExprKind::Range(range) => (self.length(&range.range), &range.timing),
            ExprKind::Subquery(subquery) => (self.length(&subquery.range), &subquery.timing),
            _ => return Ok(Leaf::Invalid(format!("`{expr}` is not a selector"))),
        };
        let invalid = || Leaf::Invalid(format!("a duration in `{expr}` is out of range or not greater than 0"));
        let at = self.pinned_time(timing)?;
        let offset = match &timing.offset {
            Some(offset) => offset.resolve(self.plan.clock.query_span()),
            None => Some(Duration::ZERO),
        };
        let (Some(range), Some(offset)) = (range, offset) else { return Ok(invalid()) };
        let mut placement = Placement { range, offset, at, turn: self.reader.turn };
        if expr.is_smoothed() {
            let own_range = if expr.window().is_some() { range } else { Duration::ZERO };
            placement = Placement { range: own_range, ..placement }.widened(self.plan.settings.lookback);
        }
        match (expr.as_selector(), expr.kind()) {
            (Some(selector), _) => self.selector(selector, placement).map(Leaf::Selector),
            (None, ExprKind::Subquery(subquery)) => match self.subquery_step(subquery) {
                Some(step) => Ok(Leaf::Subquery {
                    expr: &subquery.expr,
                    margin: self.margin_inside(placement)?,
                    placement: Placement { turn: Turn::Last, ..placement },
                    step,
                }),
                None => Ok(invalid()),
            },
            (None, _) => Ok(invalid()),
        }
    }

    fn length(&self, length: &DurationExpr) -> Option<Duration> {
        length.resolve(self.plan.clock.query_span()).filter(|length| length.is_positive())
    }

    fn subquery_step(&self, subquery: &Subquery) -> Option<Duration> {
        match &subquery.step {
            Some(step) => self.length(step),
            None => Some(self.plan.settings.interval),
        }
    }

    /// The time that `@` names, unless that is each step's own.
    fn pinned_time(&self, timing: &Timing) -> Result<Option<Timestamp>, Stepwise> {
        let Some(at) = timing.at else { return Ok(None) };
        if self.margin.is_some() {
            return Err(Stepwise);
        }
        Ok(match (at, self.plan.clock) {
            (At::Time(time), _) => Some(time),
            (At::Start, Clock::Stopped(_, span)) => Some(span.start),
            (At::End, Clock::Stopped(_, span)) => Some(span.end),
            (At::Start | At::End, Clock::Following(_)) => None,
        })
    }

    pub(super) fn reads_cycle(&self, selector: &Selector) -> bool {
        self.reader.cycle_selectors.contains(selector)
    }

    fn selector(&mut self, selector: &Selector, placement: Placement) -> Result<Scan, Stepwise> {
        let turn = self.reader.turn;
        let detail = if self.need == BucketNeed::OnlyTotals { Detail::Totals } else { Detail::Buckets };
        if self.reads_cycle(selector) {
            if self.margin.is_some() {
                return Err(Stepwise);
            }
            return Ok(Scan { selection: self.plan.catalog.growing(selector, self.reader), detail, placement });
        }
        let selection = self.plan.catalog.complete(selector, self.reader);
        let authors = &self.plan.catalog.selected[selection].selection.authors;
        if let Some(margin) = self.margin
            && authors.iter().any(|author| margin + placement.offset < author.lag(turn))
        {
            return Err(Stepwise);
        }
        // Rules that come after the same writers see the same thing, and can share the node.
        let last_writer = authors.iter().map(|author| author.turn).filter(|writer| *writer < turn).max();
        Ok(Scan {
            selection,
            detail,
            placement: Placement { turn: last_writer.unwrap_or(Turn::Input).next(), ..placement },
        })
    }

    /// A subquery is computed once for all the steps of the plan. That is right only if each of its own steps sees
    /// the same samples, whichever outer step asks.
    fn margin_inside(&self, placement: Placement) -> Result<Option<Duration>, Stepwise> {
        let outer_margin = match self.plan.clock {
            Clock::Following(_) if placement.at.is_some() => return Err(Stepwise),
            Clock::Following(delay) => Some(self.margin.unwrap_or(delay)),
            Clock::Stopped(..) => None,
        };
        let margin = outer_margin.map(|margin| margin + placement.offset);
        if margin.is_some_and(|margin| margin < Duration::ZERO) {
            return Err(Stepwise);
        }
        Ok(margin)
    }
}
