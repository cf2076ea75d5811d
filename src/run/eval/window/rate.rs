//! `rate`, `increase` and `delta`, bit for bit as Prometheus computes them, from each window's ends and its resets.

use std::borrow::Cow;
use std::ops::Range;

use multiversion::multiversion;

use super::bounds::Windows;
use super::extrapolation::{Extension, Extrapolation, Spread, divisor};
use super::sliding;
use crate::base::time::Duration;
use crate::base::verdict::Truth;
use crate::model::series::{Series, Times, inside};
use crate::run::eval::row::RowMut;
use crate::syntax::promql::RangeFn;

fn extrapolation(function: RangeFn, times: &Times, windows: &Windows) -> Extrapolation {
    let divisor = divisor(function, windows.placement.range);
    let mut plan = Extrapolation { divisor, ..Extrapolation::default() };
    // Neighbouring windows usually have the same spread, so reuse the last extension and skip its divisions.
    let mut latest_spread = None;
    let mut extension = Extension::NONE;
    for (step, window) in windows.ranges().enumerate() {
        match window.len() {
            0 => plan.push(Truth::NoData, Extension::NONE),
            1 => plan.push(Truth::TooFewSamples, Extension::NONE),
            _ => {
                let spread = Spread::of(times, window, windows.start(step)..windows.end(step));
                if latest_spread != Some(spread) {
                    latest_spread = Some(spread);
                    extension = Extension::new(spread, divisor);
                }
                plan.push(Truth::True, extension);
            }
        }
        if windows.is_regular {
            plan.repeat_first(windows.starts.len());
            break;
        }
    }
    plan
}

/// The indexes, after a window's first, at which the counter fell.
pub fn resets_in<'a>(series: &'a Series, window: &Range<usize>) -> &'a [usize] {
    inside(series.resets(), window)
}

/// `irate`, from the sample at `last` and the one before it.
#[inline]
pub fn instant(series: &Series, last: usize) -> f64 {
    let times = &series.samples.times;
    let value = series.values[last];
    let previous = series.values[last - 1];
    let increase = if value < previous { value } else { value - previous };
    increase / (times.at(last) - times.at(last - 1)).seconds()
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
    let plan = match windows.extrapolation.take() {
        Some(shared) => shared,
        None => extrapolation(function, &series.samples.times, windows),
    };
    let firsts = gather(&series.values, &windows.starts, 0, windows.slides);
    let lasts = gather(&series.values, &windows.ends, 1, windows.slides);
    out.truths.copy_from_slice(&plan.truths);
    for ((change, first), last) in out.values.iter_mut().zip(&*firsts).zip(&*lasts) {
        *change = last - first;
    }

    let is_counter = function != RangeFn::Delta;
    if is_counter {
        add_back_resets(out.values, series, windows);
    }
    if is_counter && may_reach_zero(out.values, &firsts, &plan) {
        extend_no_further_than_zero(out.values, &firsts, &plan);
    } else {
        for (change, factor) in out.values.iter_mut().zip(&plan.factors) {
            *change *= factor;
        }
    }
    windows.extrapolation = Some(plan);
}

// The steps of `extrapolated` are inlined, so that they are compiled for each of its targets.

/// Adds what the counter lost at each reset to the change in every window that holds the reset.
#[inline(always)]
fn add_back_resets(changes: &mut [f64], series: &Series, Windows { starts, ends, .. }: &Windows) {
    for &reset in resets_in(series, &(starts[0]..ends[ends.len() - 1])) {
        let holding = ends.partition_point(|end| *end <= reset)..starts.partition_point(|start| *start < reset);
        let lost = series.values[reset - 1];
        for change in changes.get_mut(holding).unwrap_or_default() {
            *change += lost;
        }
    }
}

/// Whether some extrapolation may pass zero. The exact test needs a division, which this conservative test nearly
/// always avoids.
#[inline(always)]
fn may_reach_zero(changes: &[f64], firsts: &[f64], plan: &Extrapolation) -> bool {
    let mut may_reach = false;
    for (((change, first), sampled), before) in changes.iter().zip(firsts).zip(&plan.sampled).zip(&plan.before) {
        may_reach |= first * sampled < change * before * 1.000_001;
    }
    may_reach
}

#[inline(always)]
fn extend_no_further_than_zero(changes: &mut [f64], firsts: &[f64], plan: &Extrapolation) {
    let gaps = plan.before.iter().zip(&plan.after).zip(&plan.sampled).zip(&plan.factors);
    for ((change, first), (((before, after), sampled), factor)) in changes.iter_mut().zip(firsts).zip(gaps) {
        let extension = Extension { sampled: *sampled, before: *before, after: *after, factor: *factor };
        *change *= extension.factor_for_counter(*first, *change, plan.divisor);
    }
}

/// With `anchored`, a window that has a sample also takes the last one at or before its start, within the lookback.
pub fn apply_anchored(function: RangeFn, series: &Series, windows: &Windows, lookback: Duration, out: &mut RowMut<'_>) {
    let anchored = windows.ranges().enumerate().map(|(step, window)| {
        let has_anchor = !window.is_empty()
            && window.start > 0
            && series.samples.times.at(window.start - 1) > windows.start(step) - lookback;
        if has_anchor { window.start - 1..window.end } else { window }
    });
    if function == RangeFn::Changes {
        return sliding::changes(&series.values, anchored, out);
    }
    for (step, window) in anchored.enumerate() {
        if !window.is_empty() {
            out.set(step, anchored_value(function, series, &window, windows.placement.range));
        }
    }
}

fn anchored_value(function: RangeFn, series: &Series, window: &Range<usize>, range: Duration) -> f64 {
    let values = &series.values;
    let change = values[window.end - 1] - values[window.start];
    let increase = || change + resets_in(series, window).iter().fold(0.0, |lost, reset| lost + values[reset - 1]);
    match function {
        RangeFn::Resets => resets_in(series, window).len() as f64,
        RangeFn::Delta => change,
        RangeFn::Increase => increase(),
        RangeFn::Rate => increase() / divisor(function, range),
        RangeFn::Changes => unreachable!("changes are carried from one window to the next"),
        RangeFn::Irate
        | RangeFn::Idelta
        | RangeFn::Deriv
        | RangeFn::PredictLinear
        | RangeFn::Avg
        | RangeFn::Count
        | RangeFn::First
        | RangeFn::Last
        | RangeFn::Max
        | RangeFn::Min
        | RangeFn::Present
        | RangeFn::Quantile
        | RangeFn::Stddev
        | RangeFn::Stdvar
        | RangeFn::Sum
        | RangeFn::DoubleExponentialSmoothing
        | RangeFn::Mad
        | RangeFn::TimeOfFirst
        | RangeFn::TimeOfLast
        | RangeFn::TimeOfMax
        | RangeFn::TimeOfMin => unreachable!("the type check refuses `anchored` with {function:?}"),
    }
}
