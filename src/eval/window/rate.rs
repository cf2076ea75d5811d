//! `rate`, `increase` and `delta`, bit for bit as Prometheus computes them, from each window's ends and its resets.

use std::borrow::Cow;
use std::ops::Range;

use multiversion::multiversion;

use super::{Windows, sliding};
use crate::eval::block::RowMut;
use crate::promql::RangeFn;
use crate::series::{Series, Times};
use crate::time::Duration;
use crate::verdict::Truth;

/// The part of each step's extrapolation that depends only on timestamps. Lengths are in seconds.
#[derive(Default)]
pub struct Extrapolation {
    truths: Vec<Truth>,
    sampled: Vec<f64>,
    before: Vec<f64>,
    after: Vec<f64>,
    factors: Vec<f64>,
    divisor: f64,
}

impl Extrapolation {
    fn new(function: RangeFn, times: &Times, windows: &Windows) -> Self {
        let divisor = if function == RangeFn::Rate { go_seconds(windows.placement.range) } else { 1.0 };
        let mut plan = Self { divisor, ..Self::default() };
        let mut previous = None;
        for (step, window) in windows.ranges().enumerate().take(if windows.is_regular { 1 } else { usize::MAX }) {
            plan.truths.push([Truth::NoData, Truth::TooFewSamples, Truth::True][window.len().min(2)]);
            let edges = (window.len() > 1).then(|| (times.at(window.start), times.at(window.end - 1)));
            let layout = edges.map(|(first, last)| {
                (window.len(), first - windows.start(step), last - first, windows.end(step) - last)
            });
            let [sampled, before, after, factor] = match (layout, previous) {
                (Some(layout), Some((same, numbers))) if layout == same => numbers,
                (Some((count, before, sampled, after)), _) => {
                    let (sampled, spacing) = (sampled.seconds(), sampled.seconds() / (count - 1) as f64);
                    // A gap of more than a scrape means that the series began or ended there.
                    let [before, after] = [before, after]
                        .map(|gap| if gap.seconds() >= spacing * 1.1 { spacing / 2.0 } else { gap.seconds() });
                    [sampled, before, after, (sampled + before + after) / sampled / divisor]
                }
                (None, _) => [f64::NAN; 4],
            };
            previous = layout.map(|layout| (layout, [sampled, before, after, factor]));
            plan.sampled.push(sampled);
            plan.before.push(before);
            plan.after.push(after);
            plan.factors.push(factor);
        }
        let steps = windows.starts.len();
        plan.truths.resize(steps, plan.truths[0]);
        for column in [&mut plan.sampled, &mut plan.before, &mut plan.after, &mut plan.factors] {
            column.resize(steps, column[0]);
        }
        plan
    }
}

/// Go adds the whole seconds and the fraction, which can round differently from one division.
fn go_seconds(duration: Duration) -> f64 {
    (duration.0 / 1000) as f64 + (duration.0 % 1000) as f64 / 1000.0
}

/// The indexes, after a window's first, at which the counter fell.
pub fn resets_in<'a>(series: &'a Series, window: &Range<usize>) -> &'a [usize] {
    let all = series.resets();
    let later = &all[all.partition_point(|reset| *reset <= window.start)..];
    &later[..later.partition_point(|reset| *reset < window.end)]
}

/// `values[index - back]` for each index, without a copy when they are consecutive.
fn gather<'a>(values: &'a [f64], indexes: &[usize], back: usize, slides: bool) -> Cow<'a, [f64]> {
    if slides {
        return values[indexes[0] - back..][..indexes.len()].into();
    }
    indexes.iter().map(|index| values.get(index.wrapping_sub(back)).copied().unwrap_or(f64::NAN)).collect()
}

#[multiversion(targets = "simd")]
pub fn extrapolated(function: RangeFn, series: &Series, windows: &mut Windows, out: &mut RowMut<'_>) {
    let plan =
        windows.extrapolation.take().unwrap_or_else(|| Extrapolation::new(function, &series.samples.times, windows));
    let Windows { starts, ends, slides, .. } = &*windows;
    let (firsts, lasts) = (gather(&series.values, starts, 0, *slides), gather(&series.values, ends, 1, *slides));
    out.truths.copy_from_slice(&plan.truths);
    out.values.iter_mut().zip(&*firsts).zip(&*lasts).for_each(|((change, first), last)| *change = last - first);

    let mut may_reach_zero = false;
    if function != RangeFn::Delta {
        for &reset in resets_in(series, &(starts[0]..ends[ends.len() - 1])) {
            let holding = ends.partition_point(|end| *end <= reset)..starts.partition_point(|start| *start < reset);
            out.values
                .get_mut(holding)
                .unwrap_or_default()
                .iter_mut()
                .for_each(|change| *change += series.values[reset - 1]);
        }
        // The exact test needs a division. This one, with room for rounding, nearly always spares it.
        for (((change, first), sampled), before) in out.values.iter().zip(&*firsts).zip(&plan.sampled).zip(&plan.before)
        {
            may_reach_zero |= first * sampled < change * before * 1.000_001;
        }
    }
    if may_reach_zero {
        let gaps = plan.before.iter().zip(&plan.after).zip(&plan.sampled).zip(&plan.factors);
        for ((change, first), (((before, after), sampled), factor)) in out.values.iter_mut().zip(&*firsts).zip(gaps) {
            // A counter is not extrapolated back past zero.
            let to_zero = sampled * (first / *change);
            let is_cut = (*change > 0.0) & (*first >= 0.0) & (to_zero < *before);
            let cut_factor = (sampled + to_zero + after) / sampled / plan.divisor;
            *change *= if is_cut { cut_factor } else { *factor };
        }
    } else {
        out.values.iter_mut().zip(&plan.factors).for_each(|(change, factor)| *change *= factor);
    }
    windows.extrapolation = Some(plan);
}

/// With `anchored`, a window that has a sample also takes the last one at or before its start, within the lookback.
pub fn apply_anchored(function: RangeFn, series: &Series, windows: &Windows, lookback: Duration, out: &mut RowMut<'_>) {
    let anchored = windows.ranges().enumerate().map(|(step, window)| {
        let is_near =
            |anchor: &usize| !window.is_empty() && series.samples.times.at(*anchor) > windows.start(step) - lookback;
        window.start.checked_sub(1).filter(is_near).unwrap_or(window.start)..window.end
    });
    if function == RangeFn::Changes {
        return sliding::changes(&series.values, anchored, out);
    }
    let values = &series.values;
    for (step, window) in anchored.enumerate().filter(|(_, window)| !window.is_empty()) {
        let change = values[window.end - 1] - values[window.start];
        let increase = || change + resets_in(series, &window).iter().fold(0.0, |lost, reset| lost + values[reset - 1]);
        let value = match function {
            RangeFn::Resets => resets_in(series, &window).len() as f64,
            RangeFn::Delta => change,
            RangeFn::Rate => increase() / go_seconds(windows.placement.range),
            _ => increase(),
        };
        out.set(step, value);
    }
}
