//! Which series a replay reads, and from how far back.

use super::Request;
use crate::promql::{Expr, ExprKind, Selector, Timing, recurse};
use crate::replay::engine::{Job, Schedule};
use crate::rules::RuleSet;
use crate::time::{Duration, Grid};

pub struct Needs<'r> {
    pub jobs: Vec<Job<'r>>,
    pub schedule: Schedule,
    /// For each job, whether an alert that was asked for reads it.
    pub is_needed: Vec<bool>,
}

impl<'r> Needs<'r> {
    pub fn of(rules: &'r RuleSet, request: &Request<'_>) -> Self {
        let jobs = Job::all(rules.groups(), request.options.counting(), |group| {
            Grid::aligned(request.from, request.to, group.interval.unwrap_or(request.options.interval))
        });
        let (schedule, filter) = (Schedule::new(&jobs), request.options.alert_filter().ok().flatten());
        let is_asked_for = |job: &usize| {
            jobs[*job].rule.alert_names().iter().any(|name| filter.as_ref().is_none_or(|filter| filter.is_match(name)))
        };
        let is_needed = schedule.closure((0..jobs.len()).filter(is_asked_for));
        Self { jobs, schedule, is_needed }
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.jobs.iter().zip(&self.is_needed).filter(|(_, is_needed)| **is_needed).flat_map(|(job, _)| job.selectors())
    }

    /// How long before the report evaluation has to start, for windows to be full and `for` to have run.
    pub fn history(&self, lookback: Duration) -> Duration {
        let mut depths = vec![Duration::ZERO; self.jobs.len()];
        for &index in self.schedule.stages.iter().flat_map(|stage| &stage.jobs).filter(|job| self.is_needed[**job]) {
            let job = &self.jobs[index];
            let upstream = |selector: &Selector| {
                self.schedule
                    .writers(&self.jobs, selector)
                    .iter()
                    .map(|writer| depths[*writer])
                    .max()
                    .unwrap_or_default()
            };
            let own = job.expressions().map(|expr| reach(expr, lookback, &upstream)).max().unwrap_or_default();
            let waits = job.rule.alert.as_ref().map(|alert| alert.policy.pending_for + alert.policy.keep_firing_for);
            depths[index] = own + waits.unwrap_or_default() + job.author.delay + job.steps.step;
        }
        depths.into_iter().max().unwrap_or_default()
    }
}

fn reach(expr: &Expr, lookback: Duration, upstream: &dyn Fn(&Selector) -> Duration) -> Duration {
    let offset = |timing: &Timing| timing.offset.as_ref().map(|offset| offset.in_rule()).unwrap_or_default();
    let below =
        || recurse(|| expr.kind().children().map(|child| reach(child, lookback, upstream)).max().unwrap_or_default());
    match expr.kind() {
        ExprKind::Instant(selector, timing) => lookback + offset(timing) + upstream(selector),
        // The lookback is for `anchored`.
        ExprKind::Range(range) => lookback + range.range.in_rule() + offset(&range.timing) + upstream(&range.selector),
        ExprKind::Subquery(subquery) => subquery.range.in_rule() + offset(&subquery.timing) + below(),
        _ => below(),
    }
}
