//! Which code computes each function over float samples.

use std::ops::Range;

use super::bounds::Windows;
use super::regression::{Wanted, regression};
use super::sums::{self, Dispersion, Shortcuts};
use super::{quantile, rate, sliding};
use crate::base::float;
use crate::base::verdict::Truth;
use crate::model::series::Series;
use crate::run::eval::row::RowMut;
use crate::syntax::promql::RangeFn;

/// A function over windows, and its scalar arguments at each step. An argument that the function does not take is
/// empty.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: RangeFn,
    pub first: &'a [f64],
    pub second: &'a [f64],
}

/// The series must have no histograms.
pub fn apply(call: Call<'_>, series: &Series, windows: &mut Windows, shortcuts: Shortcuts<'_>, out: &mut RowMut<'_>) {
    let Call { function, first: parameter, second } = call;
    let time_of = |index: usize| series.samples.times.at(index).seconds();
    let values = &series.values[..];
    match function {
        RangeFn::Rate | RangeFn::Increase | RangeFn::Delta => rate::extrapolated(function, series, windows, out),
        RangeFn::Max => sliding::extreme(values, windows, out, |best, value| value > best),
        RangeFn::Min => sliding::extreme(values, windows, out, |best, value| value < best),
        RangeFn::Sum => sums::sum(values, windows, shortcuts, out),
        RangeFn::Avg => sums::mean(values, windows, shortcuts, out),
        RangeFn::Changes => sliding::changes(values, windows.ranges(), out),
        RangeFn::Idelta => each_window(windows, 2, out, |_, window| values[window.end - 1] - values[window.end - 2]),
        RangeFn::Irate => each_window(windows, 2, out, |_, window| rate::instant(series, window.end - 1)),
        RangeFn::Deriv => regression(Wanted::Slope, series, windows, shortcuts, out),
        RangeFn::PredictLinear => regression(Wanted::Prediction(parameter), series, windows, shortcuts, out),
        RangeFn::Resets => each_window(windows, 1, out, |_, window| rate::resets_in(series, &window).len() as f64),
        RangeFn::Count => each_window(windows, 1, out, |_, window| window.len() as f64),
        RangeFn::Present => each_window(windows, 1, out, |_, _| 1.0),
        RangeFn::First => each_window(windows, 1, out, |_, window| values[window.start]),
        RangeFn::Last => each_window(windows, 1, out, |_, window| values[window.end - 1]),
        RangeFn::Stdvar => sums::dispersion(Dispersion::Variance, values, windows, shortcuts, out),
        RangeFn::Stddev => sums::dispersion(Dispersion::StandardDeviation, values, windows, shortcuts, out),
        RangeFn::Quantile => quantile::quantile(values, windows, parameter, out),
        RangeFn::Mad => each_window(windows, 1, out, |_, window| median_deviation(&values[window])),
        RangeFn::DoubleExponentialSmoothing => {
            each_window(windows, 2, out, |step, window| smoothed_level(&values[window], parameter[step], second[step]))
        }
        RangeFn::TimeOfFirst => each_window(windows, 1, out, |_, window| time_of(window.start)),
        RangeFn::TimeOfLast => each_window(windows, 1, out, |_, window| time_of(window.end - 1)),
        RangeFn::TimeOfMax => each_window(windows, 1, out, |_, window| time_of(last_best(values, window, f64::ge))),
        RangeFn::TimeOfMin => each_window(windows, 1, out, |_, window| time_of(last_best(values, window, f64::le))),
    }
}

/// The index of the last sample that is as good as any. Every number is better than NaN.
fn last_best(values: &[f64], window: Range<usize>, is_as_good: impl Fn(&f64, &f64) -> bool) -> usize {
    let mut best = window.start;
    for index in window {
        if is_as_good(&values[index], &values[best]) || values[best].is_nan() {
            best = index;
        }
    }
    best
}

fn median_deviation(values: &[f64]) -> f64 {
    if values.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    let mut values = values.to_vec();
    let median = float::quantile(0.5, &mut values);
    for value in &mut values {
        *value = (*value - median).abs();
    }
    float::quantile(0.5, &mut values)
}

/// Holt's linear method, over two or more values.
fn smoothed_level(values: &[f64], level_factor: f64, trend_factor: f64) -> f64 {
    let mut level = values[0];
    let mut trend = values[1] - values[0];
    for value in &values[1..] {
        let earlier = level;
        level = level_factor * value + (1.0 - level_factor) * (level + trend);
        trend = trend_factor * (level - earlier) + (1.0 - trend_factor) * trend;
    }
    level
}

/// Sets each step whose window has at least `min_samples` to what `value_of` makes of the step and its window.
fn each_window(
    windows: &Windows,
    min_samples: usize,
    out: &mut RowMut<'_>,
    mut value_of: impl FnMut(usize, Range<usize>) -> f64,
) {
    for (step, window) in windows.ranges().enumerate() {
        if window.len() >= min_samples {
            out.set(step, value_of(step, window));
        } else if !window.is_empty() {
            out.truths[step] = Truth::TooFewSamples;
        }
    }
}
