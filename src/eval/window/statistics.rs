//! Window functions that have to read every sample to round as Prometheus does.

use std::ops::Range;

use crate::float::CompensatedSum;
use crate::series::Series;
use crate::time::Timestamp;

pub struct Line {
    pub slope: f64,
    pub intercept: f64,
}

/// Least squares, with time in seconds from `origin`.
pub fn regression(series: &Series, window: Range<usize>, origin: Timestamp) -> Line {
    let first = series.values[window.start];
    if series.values[window.clone()].iter().all(|value| *value == first) {
        return if first.is_finite() {
            Line { slope: 0.0, intercept: first }
        } else {
            Line { slope: f64::NAN, intercept: f64::NAN }
        };
    }
    let count = window.len() as f64;
    let mut sums = [CompensatedSum::default(); 4];
    for index in window {
        let x = (series.samples.times.at(index) - origin).seconds();
        let y = series.values[index];
        for (sum, term) in sums.iter_mut().zip([x, y, x * y, x * x]) {
            *sum = sum.plus(term);
        }
    }
    let [x, y, xy, xx] = sums.map(CompensatedSum::total);
    let slope = (xy - x * y / count) / (xx - x * x / count);
    Line { slope, intercept: y / count - slope * x / count }
}
