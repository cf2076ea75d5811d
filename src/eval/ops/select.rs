//! The leaves of a plan: an instant selector, or a function of a range selector or subquery.

use std::sync::Arc;

use super::operator::{Context, Operator, Sources, optional_scalar};
use super::pieces;
use crate::eval::block::{Block, ElementId, Failure, RowMut, View};
use crate::eval::life::{Life, Lives};
use crate::eval::selection::{LiveSeries, Selection};
use crate::eval::settings::Clock;
use crate::eval::shape::Groups;
use crate::eval::window::{self, Placement, Shortcuts, Tolerance, Windows};
use crate::promql::{Edges, RangeFn};
use crate::series::Series;
use crate::time::{Duration, Timestamp};
use crate::verdict::Truth;

const STEPS_WORTH_SUMMARIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Latest,
    /// `timestamp(selector)`
    LatestTime,
    Function(RangeFn, Edges),
}

impl Reading {
    pub fn keeps_name(self) -> bool {
        match self {
            Self::Latest => true,
            Self::LatestTime => false,
            Self::Function(function, _) => function.keeps_name(),
        }
    }
}

/// A subquery's result over all the steps that will be needed.
#[derive(Default)]
pub struct SubqueryResult {
    pub selection: Arc<Selection>,
    /// In order of time.
    pub failures: Vec<(Timestamp, Failure)>,
    pub can_fail: bool,
}

pub struct Select {
    pub selection: Arc<Selection>,
    /// What made the series, if they are not a store's.
    pub subquery: Option<Arc<SubqueryResult>>,
    pub placement: Placement,
    pub reading: Reading,
    pub lookback: Duration,
    /// Without one, results are exact.
    pub tolerance: Option<Tolerance>,
}

impl Select {
    fn clock(&self, context: &Context<'_>) -> Clock {
        // A subquery's steps can lie in the future: what they may see was settled when they were computed.
        if self.subquery.is_some() { Clock::HINDSIGHT } else { context.clock }
    }

    fn add_rows(
        &self,
        context: &Context<'_>,
        inputs: &[View<'_>],
        mut live: Vec<LiveSeries<'_>>,
        windows: &mut Windows,
        out: &mut Block,
    ) {
        let clock = self.clock(context);
        out.reserve(live.len());
        // A short-lived series in a long window has one result for most of the steps that see it.
        if let (Reading::Function(function, Edges::Plain), [], None) = (self.reading, inputs, &self.subquery) {
            let mut first_step = Windows::new(self.placement, context.steps.slice(0, 1), clock);
            for LiveSeries { id, series } in live.extract_if(.., |it| windows.all_hold_whole(&it.series.samples)) {
                first_step.locate(&series.samples);
                let shortcuts = self.shortcuts(function, id, context);
                out.add(id)
                    .fill_like_first(|row| window::apply(function, series, &mut first_step, &[], shortcuts, row));
            }
        }
        // Series that were scraped together come together, and share their windows.
        live.sort_by_cached_key(|it| it.series.samples.times.identity());
        for LiveSeries { id, series } in live {
            windows.locate(&series.samples);
            let mut row = out.add(id);
            match self.reading {
                Reading::Latest | Reading::LatestTime => self.latest(series, windows, &mut row),
                Reading::Function(function, Edges::Plain) => {
                    let shortcuts = self.shortcuts(function, id, context);
                    window::apply(function, series, windows, optional_scalar(inputs.first()), shortcuts, &mut row);
                }
                Reading::Function(function, Edges::Anchored | Edges::Smoothed) => {
                    window::apply_anchored(function, series, windows, self.lookback, &mut row);
                }
            }
            if self.subquery.is_some() {
                inherit_verdicts(series, windows, &mut row);
            }
        }
    }
}

impl Operator for Select {
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let mut windows = Windows::new(self.placement, context.steps, self.clock(context));
        let (from, through) = windows.extent();
        self.add_rows(context, inputs, self.selection.live(context.growing, from, through), &mut windows, out);
        if let Some(subquery) = &self.subquery {
            inherit_failures(&subquery.failures, &windows, out);
        }
    }

    fn evaluate_by_groups(
        &self,
        context: &Context<'_>,
        groups: &Groups,
        out: &mut Block,
        consume: &mut dyn FnMut(View<'_>),
    ) {
        let mut windows = Windows::new(self.placement, context.steps, self.clock(context));
        let (from, through) = windows.extent();
        if let Some(subquery) = &self.subquery {
            inherit_failures(&subquery.failures, &windows, out);
        }
        let live = self.selection.live(context.growing, from, through);
        let Some(pieces) = pieces::cut(&live, groups, out.width()) else {
            self.add_rows(context, &[], live, &mut windows, out);
            out.finish();
            return consume(out.view());
        };
        out.reserve_verdicts(live.len());
        let mut rows = Block::new(out.width(), out.idle());
        for piece in pieces {
            self.add_rows(context, &[], piece, &mut windows, &mut rows);
            rows.finish();
            consume(rows.view());
            out.take_verdicts(&mut rows);
        }
        out.finish();
    }

    fn sources(&self, _: ElementId) -> Sources {
        Vec::new()
    }

    fn series(&self) -> &[Arc<Series>] {
        self.selection.complete_series()
    }

    fn can_fail(&self) -> bool {
        self.subquery.as_ref().is_some_and(|subquery| subquery.can_fail)
    }

    fn release_series(&mut self) {
        self.selection = Arc::default();
    }

    fn life(&self, id: ElementId, _: &[&Lives]) -> Life {
        let Some(series) = self.selection.complete_series().get(id.index()) else { return Life::ALWAYS };
        let Placement { range, offset, at, .. } = self.placement;
        match series.samples.times.first().zip(series.samples.times.last()) {
            Some((first, last)) if at.is_none() => Life { first: first + offset, last: last + offset + range },
            None if !series.verdicts.is_empty() => Life::NEVER,
            // A series with nothing at all stands in for one whose samples are not at hand.
            Some(_) | None => Life::ALWAYS,
        }
    }
}

impl Select {
    fn shortcuts(&self, function: RangeFn, id: ElementId, context: &Context<'_>) -> Shortcuts<'_> {
        let is_summed = matches!(function, RangeFn::Sum | RangeFn::Avg | RangeFn::Stddev | RangeFn::Stdvar);
        // Summaries cost a pass over the whole series. Whether an estimate is made must not depend on the block, though.
        if !is_summed || (context.steps.len < STEPS_WORTH_SUMMARIES && self.tolerance.is_none()) {
            return Shortcuts::default();
        }
        Shortcuts { summaries: self.selection.summaries(id), tolerance: self.tolerance.as_ref() }
    }

    fn latest(&self, series: &Series, windows: &Windows, out: &mut RowMut<'_>) {
        let samples = &series.samples.times;
        let markers = &series.stale_markers.times;
        let (from, through) = windows.extent();
        let has_markers = markers.count_through(from) != markers.count_through(through);
        // Each step then sees the sample after the one that the step before saw.
        if windows.slides && self.reading == Reading::Latest && !has_markers {
            let first = windows.ranges().next().map_or(0, |window| window.end - 1);
            out.truths.fill(Truth::True);
            out.values.copy_from_slice(&series.values[first..][..out.truths.len()]);
            return;
        }
        let mut markers_seen = 0;
        for (step, window) in windows.ranges().enumerate() {
            if markers.len() > 0 {
                markers_seen = windows.seen(&series.stale_markers, step, markers_seen);
            }
            let is_fresh = |latest: &usize| markers_seen == 0 || markers.at(markers_seen - 1) < samples.at(*latest);
            match window.last().filter(is_fresh) {
                Some(latest) if self.reading == Reading::Latest => out.set(step, series.values[latest]),
                Some(latest) => out.set(step, samples.at(latest).seconds()),
                None => out.truths[step] = out.truths[step].max(recorded_verdict(series, windows, step)),
            }
        }
    }
}

/// What the rules that record `series` last made of it, within the lookback.
fn recorded_verdict(series: &Series, windows: &Windows, step: usize) -> Truth {
    let mut best = Truth::NoData;
    for track in &series.verdicts {
        let evaluations = track.steps.count_through(windows.visible_end(step, track.author));
        if evaluations == 0 {
            continue;
        }
        let evaluated = track.steps.at(evaluations - 1);
        let changes = &track.changes[..track.changes.partition_point(|(time, _)| *time <= evaluated)];
        if let Some((_, truth)) = changes.last()
            && evaluated > windows.start(step)
            && !truth.is_true()
        {
            best = best.max(*truth);
        }
    }
    best
}

/// A subquery's window is false if one of its steps is.
fn inherit_verdicts(series: &Series, windows: &Windows, out: &mut RowMut<'_>) {
    let Some(track) = series.verdicts.first() else { return };
    for (step, truth) in out.truths.iter_mut().enumerate().filter(|(_, truth)| !truth.is_true()) {
        let first = (windows.start(step) + Duration::MILLISECOND).ceil_to(track.steps.step);
        let from = track.changes.partition_point(|(time, _)| *time <= first).saturating_sub(1);
        let within = track.changes[from..].iter().take_while(|(time, _)| first.max(*time) <= windows.end(step));
        for (_, member) in within.filter(|(_, member)| !member.is_true()) {
            *truth = (*truth).max(*member);
            if *truth == Truth::False {
                break;
            }
        }
    }
}

/// A subquery's window fails if one of its steps does.
fn inherit_failures(failures: &[(Timestamp, Failure)], windows: &Windows, out: &mut Block) {
    if failures.is_empty() {
        return;
    }
    for step in 0..out.width() {
        let first = failures.partition_point(|(time, _)| *time <= windows.start(step));
        if let Some((time, failure)) = failures.get(first)
            && *time <= windows.end(step)
        {
            out.fail(step, failure.clone());
        }
    }
}
