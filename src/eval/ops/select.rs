//! The leaves of a plan: an instant selector, or a function of a range selector or subquery.

use std::sync::Arc;

use super::{Context, Operator, Sources, scalar_values};
use crate::eval::Clock;
use crate::eval::block::{Block, Failure, RowMut, View};
use crate::eval::selection::Selection;
use crate::eval::window::{self, Placement, Windows};
use crate::promql::{Edges, QuerySpan, RangeFn};
use crate::series::{Series, Store};
use crate::time::{Duration, Timestamp};
use crate::verdict::Truth;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Latest,
    /// `timestamp(selector)`
    LatestTime,
    Function(RangeFn, Edges),
}

/// A subquery's result over all the steps that will be needed.
#[derive(Default)]
pub struct Materialized {
    pub store: Store,
    pub failures: Vec<(Timestamp, Failure)>,
    pub can_fail: bool,
}

pub struct Select {
    pub selection: Arc<Selection>,
    /// Where the series are, if not in the shared store.
    pub subquery: Option<Materialized>,
    pub placement: Placement,
    pub reading: Reading,
    pub lookback: Duration,
}

impl Operator for Select {
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let store = self.subquery.as_ref().map_or(context.store, |subquery| &subquery.store);
        // A subquery's steps can lie in the future: what they may see was settled when they were computed.
        let clock = if self.subquery.is_some() {
            Clock::Stopped(Timestamp::MAX, QuerySpan::instant(Timestamp::MAX))
        } else {
            context.clock
        };
        let mut windows = Windows::new(self.placement, context.steps, clock);
        let (from, through) = windows.extent();
        let mut live = self.selection.live(store, from, through);
        out.reserve(live.len());
        // A short-lived series in a long window has one result for most of the steps that see it.
        if let (Reading::Function(function, Edges::Plain), [], None) = (self.reading, inputs, &self.subquery) {
            let mut first_step = Windows::new(self.placement, context.steps.slice(0, 1), clock);
            for (id, series) in live.extract_if(.., |(_, series)| windows.engulf(&series.samples)) {
                first_step.locate(&series.samples);
                out.add(id).fill_like_first(|row| window::apply(function, series, &mut first_step, &[], row));
            }
        }
        // Series that were scraped together come together, and share their windows.
        live.sort_by_cached_key(|(_, series)| series.samples.times.identity());
        for (id, series) in live {
            windows.locate(&series.samples);
            let mut row = out.add(id);
            match self.reading {
                Reading::Latest | Reading::LatestTime => self.latest(series, &windows, &mut row),
                Reading::Function(function, Edges::Plain) => {
                    window::apply(function, series, &mut windows, scalar_values(inputs.first()), &mut row)
                }
                Reading::Function(function, _) => {
                    window::apply_anchored(function, series, &windows, self.lookback, &mut row)
                }
            }
            if self.subquery.is_some() {
                inherit_verdicts(series, &windows, &mut row);
            }
        }
        let failures = self.subquery.as_ref().map_or(&[][..], |subquery| &subquery.failures);
        for step in (0..out.width()).take_while(|_| !failures.is_empty()) {
            let first = failures.get(failures.partition_point(|(time, _)| *time <= windows.start(step)));
            first
                .filter(|(time, _)| *time <= windows.end(step))
                .iter()
                .for_each(|(_, failure)| out.fail(step, failure.clone()));
        }
    }

    fn sources(&self, _: usize) -> Sources {
        Vec::new()
    }

    fn can_fail(&self) -> bool {
        self.subquery.as_ref().is_some_and(|subquery| subquery.can_fail)
    }
}

impl Select {
    fn latest(&self, series: &Series, windows: &Windows, out: &mut RowMut<'_>) {
        let (samples, markers) = (&series.samples.times, &series.stale_markers.times);
        let (from, through) = windows.extent();
        if windows.slides
            && self.reading == Reading::Latest
            && markers.count_through(from) == markers.count_through(through)
        {
            let first = windows.ranges().next().map_or(0, |window| window.end - 1);
            out.truths.fill(Truth::True);
            return out.values.copy_from_slice(&series.values[first..][..out.truths.len()]);
        }
        let mut marked = 0;
        for (step, window) in windows.ranges().enumerate() {
            marked = if markers.len() > 0 { windows.seen(&series.stale_markers, step, marked) } else { 0 };
            match window.last().filter(|latest| marked == 0 || markers.at(marked - 1) < samples.at(*latest)) {
                Some(latest) if self.reading == Reading::Latest => out.set(step, series.values[latest]),
                Some(latest) => out.set(step, samples.at(latest).seconds()),
                None => out.truths[step] = out.truths[step].max(recorded_verdict(series, windows, step)),
            }
        }
    }
}

/// What the rules that record `series` last made of it, within the lookback.
fn recorded_verdict(series: &Series, windows: &Windows, step: usize) -> Truth {
    let verdicts = series.verdicts.iter().filter_map(|track| {
        let evaluated =
            track.steps.at(track.steps.count_through(windows.visible_end(step, track.author)).checked_sub(1)?);
        let (_, truth) = track.changes[..track.changes.partition_point(|(time, _)| *time <= evaluated)].last()?;
        (evaluated > windows.start(step) && !truth.is_true()).then_some(*truth)
    });
    verdicts.max().unwrap_or(Truth::NoData)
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
