//! The part of `rate`'s extrapolation that depends only on timestamps, which series scraped together share.

use crate::time::Duration;
use crate::verdict::Truth;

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

/// How far one window's change is extended. Lengths are in seconds.
#[derive(Clone, Copy)]
pub struct Extension {
    sampled: f64,
    before: f64,
    after: f64,
    factor: f64,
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
