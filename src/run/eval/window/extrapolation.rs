//! The part of `rate`'s extrapolation that depends only on timestamps, which series scraped together share.

use std::ops::Range;

use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Truth;
use crate::model::series::Times;
use crate::syntax::promql::RangeFn;

/// Where two or more samples lie in their window.
#[derive(Clone, Copy, PartialEq)]
pub struct Spread {
    pub count: usize,
    /// From the window's start to the first sample.
    pub before: Duration,
    /// From the first sample to the last.
    pub sampled: Duration,
    /// From the last sample to the window's end.
    pub after: Duration,
}

impl Spread {
    /// The spread of the samples at the indexes `window`, in a window that covers the times `bounds`.
    #[inline]
    pub fn of(times: &Times, window: Range<usize>, bounds: Range<Timestamp>) -> Self {
        let first = times.at(window.start);
        let last = times.at(window.end - 1);
        Self { count: window.len(), before: first - bounds.start, sampled: last - first, after: bounds.end - last }
    }
}

/// What `rate` divides by. Go adds the whole seconds and the fraction, which can round differently from one division.
pub fn divisor(function: RangeFn, range: Duration) -> f64 {
    if function == RangeFn::Rate { (range.0 / 1000) as f64 + (range.0 % 1000) as f64 / 1000.0 } else { 1.0 }
}

/// How far one window's change is extended. Lengths are in seconds.
#[derive(Clone, Copy)]
pub struct Extension {
    pub sampled: f64,
    pub before: f64,
    pub after: f64,
    pub factor: f64,
}

impl Extension {
    /// For a window with fewer than two samples.
    pub const NONE: Self = Self { sampled: f64::NAN, before: f64::NAN, after: f64::NAN, factor: f64::NAN };

    pub fn new(spread: Spread, divisor: f64) -> Self {
        let sampled = spread.sampled.seconds();
        let spacing = sampled / (spread.count - 1) as f64;
        // A gap of more than a scrape means that the series began or ended there.
        let reach = |gap: Duration| if gap.seconds() >= spacing * 1.1 { spacing / 2.0 } else { gap.seconds() };
        let before = reach(spread.before);
        let after = reach(spread.after);
        Self { sampled, before, after, factor: (sampled + before + after) / sampled / divisor }
    }

    /// The factor for a counter that was at `first` and rose by `change`. A counter is not extrapolated back past zero.
    #[inline(always)]
    pub fn factor_for_counter(self, first: f64, change: f64, divisor: f64) -> f64 {
        let to_zero = self.sampled * (first / change);
        let is_cut = (change > 0.0) & (first >= 0.0) & (to_zero < self.before);
        let cut_factor = (self.sampled + to_zero + self.after) / self.sampled / divisor;
        if is_cut { cut_factor } else { self.factor }
    }
}

/// Each step's [`Extension`], as columns so that loops over them vectorise.
#[derive(Default)]
pub struct Extrapolation {
    pub truths: Vec<Truth>,
    pub sampled: Vec<f64>,
    pub before: Vec<f64>,
    pub after: Vec<f64>,
    pub factors: Vec<f64>,
    /// The window's seconds for `rate`, and otherwise 1.
    pub divisor: f64,
}

impl Extrapolation {
    #[inline]
    pub fn push(&mut self, truth: Truth, extension: Extension) {
        self.truths.push(truth);
        self.sampled.push(extension.sampled);
        self.before.push(extension.before);
        self.after.push(extension.after);
        self.factors.push(extension.factor);
    }

    /// Makes every step like the first.
    pub fn repeat_first(&mut self, steps: usize) {
        self.truths.resize(steps, self.truths[0]);
        for column in [&mut self.sampled, &mut self.before, &mut self.after, &mut self.factors] {
            column.resize(steps, column[0]);
        }
    }
}
