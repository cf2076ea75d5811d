//! Functions of the samples in a window, at a cost that does not grow with the window wherever exactness allows.

mod bounds;
mod rate;
mod sliding;
mod statistics;

pub use bounds::{Placement, Windows};
pub use rate::apply_anchored;

use super::block::RowMut;
use crate::float;
use crate::promql::RangeFn;
use crate::series::Series;
use crate::verdict::Truth;

/// `parameter` is the function's scalar argument at each step, if it has one.
pub fn apply(function: RangeFn, series: &Series, windows: &mut Windows, parameter: &[f64], out: &mut RowMut<'_>) {
    use RangeFn::*;
    let (times, values) = (&series.samples.times, &series.values[..]);
    match function {
        Rate | Increase | Delta => return rate::extrapolated(function, series, windows, out),
        Max => return sliding::extreme(values, windows, out, |best, value| value > best),
        Min => return sliding::extreme(values, windows, out, |best, value| value < best),
        Sum | Avg => return sliding::sum(function, values, windows, out),
        Changes => return sliding::changes(values, windows.ranges(), out),
        _ => {}
    }
    let mut scratch = Vec::new();
    for (step, window) in windows.ranges().enumerate().filter(|(_, window)| !window.is_empty()) {
        let (first, last) = (window.start, window.end - 1);
        let value = match function {
            Irate | Idelta | Deriv | PredictLinear if first == last => {
                out.truths[step] = Truth::TooFewSamples;
                continue;
            }
            Idelta => values[last] - values[last - 1],
            Irate => {
                let before = if values[last] < values[last - 1] { 0.0 } else { values[last - 1] };
                (values[last] - before) / (times.at(last) - times.at(last - 1)).seconds()
            }
            Deriv => statistics::regression(series, window, times.at(first)).slope,
            PredictLinear => {
                let line = statistics::regression(series, window, windows.step_time(step));
                line.slope * parameter[step] + line.intercept
            }
            Resets => rate::resets_in(series, &window).len() as f64,
            Count => window.len() as f64,
            First => values[first],
            Last => values[last],
            Stdvar => statistics::variance(&values[window]),
            Stddev => statistics::variance(&values[window]).sqrt(),
            Quantile => {
                values[window].clone_into(&mut scratch);
                float::quantile(parameter[step], &mut scratch)
            }
            _ => 1.0,
        };
        out.set(step, value);
    }
}
