//! Functions of the samples in a window, at a cost that does not grow with the window wherever exactness allows.

mod afresh;
mod bounds;
mod extrapolation;
mod quantile;
mod rate;
mod regression;
mod sliding;
mod summary;
mod sums;
#[cfg(test)]
mod tests;
mod tolerance;
mod tree;

use std::ops::Range;

pub use bounds::{Placement, Windows};
pub use rate::apply_anchored;
pub use sums::{Shortcuts, Summaries};
pub use tolerance::Tolerance;

use self::regression::{Wanted, regression};
use self::sums::Dispersion;
use super::block::RowMut;
use crate::promql::RangeFn;
use crate::series::Series;
use crate::verdict::Truth;

/// `parameter` is the function's scalar argument at each step, if it has one.
pub fn apply(
    function: RangeFn,
    series: &Series,
    windows: &mut Windows,
    parameter: &[f64],
    shortcuts: Shortcuts<'_>,
    out: &mut RowMut<'_>,
) {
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
        RangeFn::Deriv => regression(Wanted::Slope, series, windows, out),
        RangeFn::PredictLinear => regression(Wanted::Prediction(parameter), series, windows, out),
        RangeFn::Resets => each_window(windows, 1, out, |_, window| rate::resets_in(series, &window).len() as f64),
        RangeFn::Count => each_window(windows, 1, out, |_, window| window.len() as f64),
        RangeFn::Present => each_window(windows, 1, out, |_, _| 1.0),
        RangeFn::First => each_window(windows, 1, out, |_, window| values[window.start]),
        RangeFn::Last => each_window(windows, 1, out, |_, window| values[window.end - 1]),
        RangeFn::Stdvar => sums::dispersion(Dispersion::Variance, values, windows, shortcuts, out),
        RangeFn::Stddev => sums::dispersion(Dispersion::StandardDeviation, values, windows, shortcuts, out),
        RangeFn::Quantile => quantile::quantile(values, windows, parameter, out),
    }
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
