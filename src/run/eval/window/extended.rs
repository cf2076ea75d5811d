//! `anchored` and `smoothed`, which take a window's two ends from the samples around them.

use std::ops::Range;

use super::bounds::{Placement, Windows};
use super::extrapolation::divisor;
use super::histogram_rate::{MetricKind, Samples};
use super::mixed::Mixed;
use crate::base::histogram::{Histogram, Incompatible, ResetHint};
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Truth;
use crate::model::series::{Series, Times, Types, inside};
use crate::run::eval::annotation::Remark;
use crate::run::eval::combining::{add, subtract};
use crate::run::eval::row::StepResult;
use crate::syntax::promql::{Edges, RangeFn};

impl Placement {
    /// For `smoothed`, which reads one lookback further at both ends.
    pub fn widened(self, lookback: Duration) -> Self {
        Self { range: self.range + lookback.times(2), offset: self.offset - lookback, ..self }
    }
}

/// One step's window, and the samples that stand for its ends.
pub struct ExtendedWindow {
    edges: Edges,
    start: Timestamp,
    end: Timestamp,
    /// The samples from the last one at or before the start, through the last one in the window. A smoothed window also
    /// takes the first sample at or after its end.
    samples: Range<usize>,
    /// All the samples that Prometheus would have selected.
    selected: Range<usize>,
}

impl ExtendedWindow {
    /// Returns `None` if the samples say nothing about the window. Smoothed windows must have been widened.
    pub fn of(edges: Edges, times: &Times, windows: &Windows, step: usize, lookback: Duration) -> Option<Self> {
        let located = windows.starts[step]..windows.ends[step];
        let (start, end, selected) = if edges == Edges::Smoothed {
            (windows.start(step) + lookback, windows.end(step) - lookback, located)
        } else {
            let start = windows.start(step);
            (start, windows.end(step), times.count_through(start - lookback).min(located.end)..located.end)
        };
        let mut last = selected.clone().last()?;
        if edges == Edges::Smoothed {
            last = last.min(times.count_through(end - Duration::MILLISECOND)).max(selected.start);
        }
        let first = times.count_through(start).saturating_sub(1).clamp(selected.start, last);
        let has_samples = times.at(last) > start && times.at(first) <= end;
        has_samples.then_some(Self { edges, start, end, samples: first..last + 1, selected })
    }

    /// `rate`, `increase` or `delta` of floats.
    pub fn float_change(&self, function: RangeFn, series: &Series) -> f64 {
        let kind = if function == RangeFn::Delta { MetricKind::Gauge } else { MetricKind::Counter };
        let Series { values, .. } = series;
        let times = &series.samples.times;
        let (first, last) = (self.samples.start, self.samples.end - 1);
        let left =
            if self.interpolates_start(times) { between(series, first + 1, self.start, kind) } else { values[first] };
        let right = if self.interpolates_end(times) { between(series, last, self.end, kind) } else { values[last] };
        if kind == MetricKind::Gauge {
            return right - left;
        }
        let inner = first + usize::from(times.at(first) <= self.start)..last + usize::from(times.at(last) < self.end);
        let mut lost = 0.0;
        let mut latest = left;
        if !inner.is_empty() {
            lost += if values[inner.start] < left { left } else { 0.0 };
            for reset in inside(series.resets(), &inner) {
                lost += values[reset - 1];
            }
            latest = values[inner.end - 1];
        }
        lost += if right < latest { latest } else { 0.0 };
        (right - left + lost) / divisor(function, self.end - self.start)
    }

    fn interpolates_start(&self, times: &Times) -> bool {
        self.edges == Edges::Smoothed && times.at(self.samples.start) < self.start
    }

    fn interpolates_end(&self, times: &Times) -> bool {
        self.edges == Edges::Smoothed && self.samples.len() > 1 && times.at(self.samples.end - 1) > self.end
    }

    fn histogram_change(
        &self,
        function: RangeFn,
        times: &Times,
        samples: &mut Samples<'_>,
    ) -> Result<Histogram, Incompatible> {
        let kind = if function == RangeFn::Delta { MetricKind::Gauge } else { MetricKind::Counter };
        let (first, last) = (self.samples.start, self.samples.end - 1);
        if samples.kinds(&self.samples).any(|it| it.schema().is_custom() != samples.at(first).schema().is_custom()) {
            return Err(Incompatible);
        }
        let mut left = samples.at(first).clone();
        if self.interpolates_start(times) {
            left = samples.between(times, first + 1, self.start, kind)?;
        }
        let mut right = samples.at(last).clone();
        if self.interpolates_end(times) {
            right = samples.between(times, last, self.end, kind)?;
        }
        let mut change = subtract(&right, &left, samples.annotations)?;
        if kind == MetricKind::Gauge {
            samples.check_hints(kind, [&left, &right].into_iter());
        } else {
            samples.check_hints(kind, samples.kinds(&self.samples));
            if let Some(lost) = self.lost_in_resets(times, [&left, &right], samples)? {
                change = add(&change, &lost, samples.annotations)?;
            }
        }
        Ok(change
            .divided_by(divisor(function, self.end - self.start))
            .with_hint(ResetHint::Gauge)
            .without_empty_buckets())
    }

    /// The sum of what the counter had before each reset between `left` and `right`, which stand for the outer samples.
    fn lost_in_resets(
        &self,
        times: &Times,
        [left, right]: [&Histogram; 2],
        samples: &mut Samples<'_>,
    ) -> Result<Option<Histogram>, Incompatible> {
        let (first, last) = (self.samples.start, self.samples.end - 1);
        if first == last {
            return Ok(None);
        }
        let resets = inside(samples.histograms.resets(), &self.samples);
        // An end that lies in the gap of a reset has been counted from zero already.
        let starts_after_reset = self.interpolates_start(times) && resets.first() == Some(&(first + 1));
        let mut before_resets = Vec::new();
        if first + 1 < last && !starts_after_reset && samples.at(first + 1).follows_reset(left) {
            before_resets.push(left);
        }
        before_resets.extend(inside(resets, &(first + 1..last)).iter().map(|reset| samples.at(reset - 1)));
        let before_right = if first + 1 < last { samples.at(last - 1) } else { left };
        if !(starts_after_reset && first + 1 == last) && right.follows_reset(before_right) {
            before_resets.push(before_right);
        }
        let mut lost = None;
        for histogram in before_resets {
            lost = Some(match lost {
                Some(earlier) => add(&earlier, histogram, samples.annotations)?,
                None => histogram.clone(),
            });
        }
        Ok(lost)
    }
}

/// The value at `time`, on the line to the sample `next` from the one before. After a reset, that line starts at zero.
fn between(series: &Series, next: usize, time: Timestamp, kind: MetricKind) -> f64 {
    let times = &series.samples.times;
    let (earlier, later) = (series.values[next - 1], series.values[next]);
    let from = if kind == MetricKind::Counter && later < earlier { 0.0 } else { earlier };
    from + (later - from) * (time - times.at(next - 1)).millis() as f64
        / (times.at(next) - times.at(next - 1)).millis() as f64
}

impl Samples<'_> {
    fn between(
        &mut self,
        times: &Times,
        next: usize,
        time: Timestamp,
        kind: MetricKind,
    ) -> Result<Histogram, Incompatible> {
        let (earlier, later) = (self.at(next - 1), self.at(next));
        let share = (time - times.at(next - 1)).millis() as f64 / (times.at(next) - times.at(next - 1)).millis() as f64;
        if kind == MetricKind::Counter && later.follows_reset(earlier) {
            return Ok(later.clone().times(share));
        }
        let part = subtract(later, earlier, self.annotations)?.times(share);
        add(&part, earlier, self.annotations)
    }
}

/// Where the time of a smoothed instant selector lies among the samples of its widened window.
enum Spot {
    /// The time is that of this sample, or is later and this sample is the last.
    At(usize),
    Before(usize),
}

fn spot(times: &Times, window: &Range<usize>, time: Timestamp) -> Option<Spot> {
    let next = times.count_through(time).clamp(window.start, window.end);
    if next == window.start {
        None
    } else if next == window.end || times.at(next - 1) == time {
        Some(Spot::At(next - 1))
    } else {
        Some(Spot::Before(next))
    }
}

/// The value of a smoothed instant selector of floats at `time`.
pub fn smoothed_value(series: &Series, window: &Range<usize>, time: Timestamp) -> Option<f64> {
    Some(match spot(&series.samples.times, window, time)? {
        Spot::At(index) => series.values[index],
        Spot::Before(next) => between(series, next, time, MetricKind::Gauge),
    })
}

impl Mixed<'_> {
    pub fn extended(&mut self, function: RangeFn, extended: &ExtendedWindow) -> StepResult {
        match (function, self.samples.histograms.types_in(&extended.selected)) {
            (RangeFn::Changes, _) => Ok(self.changes(&extended.samples).into()),
            (RangeFn::Resets, _) => Ok(self.resets(&extended.samples).into()),
            (_, Types::Floats) => Ok(extended.float_change(function, self.series).into()),
            (_, Types::Both) => self.dropped(Remark::MixedTypes),
            (_, Types::Histograms) => {
                let change = extended.histogram_change(function, &self.series.samples.times, &mut self.samples);
                self.outcome(change)
            }
        }
    }

    /// The window must not be empty.
    pub fn smoothed(&mut self, window: &Range<usize>, time: Timestamp) -> StepResult {
        let times = &self.series.samples.times;
        match (self.samples.histograms.types_in(window), spot(times, window, time)) {
            (Types::Both, _) => self.dropped(Remark::MixedTypes),
            (_, None) => Err(Truth::NoData),
            (_, Some(Spot::At(index))) => Ok(self.value(index)),
            (Types::Floats, Some(Spot::Before(next))) => Ok(between(self.series, next, time, MetricKind::Gauge).into()),
            (Types::Histograms, Some(Spot::Before(next))) => {
                let (earlier, later) = (self.samples.at(next - 1), self.samples.at(next));
                if earlier.schema().is_custom() != later.schema().is_custom() {
                    return self.dropped(Remark::MixedSchemas);
                }
                let kind = if earlier.is_gauge() && later.is_gauge() { MetricKind::Gauge } else { MetricKind::Counter };
                let value = self.samples.between(times, next, time, kind);
                self.outcome(value)
            }
        }
    }
}
