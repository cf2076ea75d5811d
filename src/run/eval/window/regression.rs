//! `deriv` and `predict_linear`. A long window is estimated from its summary where no verdict could tell. All others
//! are read whole, to round as Prometheus does, many of them side by side.

use std::ops::Range;

use multiversion::multiversion;

use super::afresh::{LANES, Lanes, StepWindow, Sums};
use super::bounds::Windows;
use super::sums::Shortcuts;
use super::tree::{Cursor, LONG_WINDOW, Tree};
use super::trend::Trend;
use crate::base::float::CompensatedSum;
use crate::base::verdict::Truth;
use crate::model::series::Series;
use crate::run::eval::row::RowMut;

/// The sums of x, y, x·y and x², where x is a sample's time in seconds from some origin.
type Totals = [CompensatedSum; 4];

#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Slope,
    /// The predicted value, this many seconds after each step.
    Prediction(&'a [f64]),
}

struct Line {
    slope: f64,
    intercept: f64,
}

#[inline(always)]
fn terms(millis_from_origin: f64, y: f64) -> [f64; 4] {
    let x = millis_from_origin / 1000.0;
    [x, y, x * y, x * x]
}

impl Line {
    fn fitted(totals: Totals, count: usize) -> Self {
        let count = count as f64;
        let [x, y, xy, xx] = totals.map(CompensatedSum::total);
        let slope = (xy - x * y / count) / (xx - x * x / count);
        Self { slope, intercept: y / count - slope * x / count }
    }

    fn level(value: f64) -> Self {
        if value.is_finite() {
            Self { slope: 0.0, intercept: value }
        } else {
            Self { slope: f64::NAN, intercept: f64::NAN }
        }
    }

    fn answer(&self, wanted: Wanted<'_>, step: usize) -> f64 {
        match wanted {
            Wanted::Slope => self.slope,
            Wanted::Prediction(seconds) => self.slope * seconds[step] + self.intercept,
        }
    }
}

pub fn regression(
    wanted: Wanted<'_>,
    series: &Series,
    windows: &Windows,
    shortcuts: Shortcuts<'_>,
    out: &mut RowMut<'_>,
) {
    let touched = windows.touched();
    let values = &series.values[touched.clone()];
    // Milliseconds are whole numbers that a float holds exactly, and so are their differences.
    let time_of = |index: usize| series.samples.times.at(index).millis() as f64;
    let of_sample = |index: usize| Trend::of(time_of(index), series.values[index]);
    let mut cursor = None;
    let mut estimate = |step: usize, window: &Range<usize>| {
        if window.len() < LONG_WINDOW {
            return None;
        }
        let (summaries, tolerance) = shortcuts.summaries.zip(shortcuts.tolerance)?;
        let tree = || summaries.trends.get_or_init(|| Tree::new(series.values.len(), of_sample));
        let trend = cursor.get_or_insert_with(|| Cursor::new(of_sample, tree())).summary(window);
        tolerance.accept_fitted(match wanted {
            Wanted::Slope => trend.slope()?,
            Wanted::Prediction(seconds) => trend.prediction(windows.step_time(step).millis() as f64, seconds[step])?,
        })
    };
    let mut sloping = Vec::new();
    // The samples from the latest window's start up to here are equal.
    let mut level_until = 0;
    for (step, window) in windows.ranges().enumerate() {
        if window.len() < 2 {
            if !window.is_empty() {
                out.truths[step] = Truth::TooFewSamples;
            }
            continue;
        }
        let window = window.start - touched.start..window.end - touched.start;
        level_until = level_until.max(window.start + 1);
        while level_until < window.end && values[level_until] == values[window.start] {
            level_until += 1;
        }
        if level_until >= window.end {
            out.set(step, Line::level(values[window.start]).answer(wanted, step));
        } else if let Some(value) = estimate(step, &(touched.start + window.start..touched.start + window.end)) {
            out.set(step, value);
        } else {
            sloping.push(StepWindow { step, window });
        }
    }
    if sloping.is_empty() {
        return;
    }
    let millis: Vec<_> = touched.map(time_of).collect();
    for batch in sloping.chunks(LANES) {
        let lane = |lane: usize| &batch[lane.min(batch.len() - 1)];
        let starts = std::array::from_fn(|place| lane(place).window.start);
        let origins = std::array::from_fn(|place| match wanted {
            Wanted::Slope => millis[starts[place]],
            Wanted::Prediction(_) => windows.step_time(lane(place).step).millis() as f64,
        });
        // One or two windows are not worth vector instructions.
        let len = if batch.len() > 2 { batch.iter().map(|it| it.window.len()).min().unwrap_or(0) } else { 0 };
        let lanes = |column| Lanes::new(column, starts, batch.len(), len);
        let begun = side_by_side(&lanes(&millis), &lanes(values), &origins);
        for (place, StepWindow { step, window }) in batch.iter().enumerate() {
            let mut totals = begun.each_ref().map(|sums| sums.get(place));
            for index in window.start + len..window.end {
                for (total, term) in totals.iter_mut().zip(terms(millis[index] - origins[place], values[index])) {
                    *total = total.plus(term);
                }
            }
            out.set(*step, Line::fitted(totals, window.len()).answer(wanted, *step));
        }
    }
}

#[multiversion(targets = "simd")]
fn side_by_side(millis: &Lanes<'_>, values: &Lanes<'_>, origins: &[f64; LANES]) -> [Sums; 4] {
    let [mut x, mut y, mut xy, mut xx] = <[Sums; 4]>::default();
    for offset in 0..values.len {
        let (millis, values) = (millis.at(offset), values.at(offset));
        for lane in 0..LANES {
            let terms = terms(millis[lane] - origins[lane], values[lane]);
            x.set(lane, x.get(lane).plus(terms[0]));
            y.set(lane, y.get(lane).plus(terms[1]));
            xy.set(lane, xy.get(lane).plus(terms[2]));
            xx.set(lane, xx.get(lane).plus(terms[3]));
        }
    }
    [x, y, xy, xx]
}
