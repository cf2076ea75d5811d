//! How much a native histogram changed between two samples.

use std::ops::Range;

use crate::base::histogram::{Histogram, Incompatible, ResetHint};
use crate::model::series::{Histograms, inside};
use crate::run::eval::annotation::{Annotations, Remark};
use crate::run::eval::combining::{add, subtract};

/// A series' histograms, and where to note what is wrong with them.
pub struct Samples<'a> {
    pub histograms: &'a Histograms,
    pub metric: &'a str,
    pub annotations: &'a mut Annotations,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MetricKind {
    Counter,
    Gauge,
}

impl<'a> Samples<'a> {
    /// The sample at `index` must be a histogram.
    pub fn at(&self, index: usize) -> &'a Histogram {
        self.histograms.get(index).expect("the caller has looked at the window's types")
    }

    /// The first sample of the window, and each that is of another kind than the one before.
    pub fn kinds(&self, window: &Range<usize>) -> impl Iterator<Item = &'a Histogram> + use<'a> {
        let histograms = self.histograms;
        let later = inside(histograms.changes_of_kind(), window).iter().copied();
        [window.start].into_iter().chain(later).filter_map(|index| histograms.get(index).map(|it| &**it))
    }

    pub fn check_hints<'h>(&mut self, kind: MetricKind, mut samples: impl Iterator<Item = &'h Histogram>) {
        match kind {
            MetricKind::Counter if samples.any(Histogram::is_gauge) => {
                self.annotations.add(Remark::NotCounter, self.metric)
            }
            MetricKind::Gauge if !samples.all(Histogram::is_gauge) => {
                self.annotations.add(Remark::NotGauge, self.metric)
            }
            MetricKind::Counter | MetricKind::Gauge => {}
        }
    }

    /// The change from the window's first sample to its last, ignoring resets.
    pub fn delta(&mut self, window: &Range<usize>) -> Result<Histogram, Incompatible> {
        let (first, last) = (self.at(window.start), self.at(window.end - 1));
        let change = subtract(last, first, self.annotations)?;
        self.check_hints(MetricKind::Gauge, [first, last].into_iter());
        Ok(change.without_empty_buckets())
    }

    /// Like `delta`, but for a counter, so resets are added back. The result has the coarsest schema among the samples
    /// that contribute.
    pub fn increase(&mut self, window: &Range<usize>) -> Result<Histogram, Incompatible> {
        self.check_hints(MetricKind::Counter, self.kinds(window));
        let mut resets = inside(self.histograms.resets(), window);
        // Before a reset, the first sample adds nothing, and its layout does not matter.
        let starts_with_reset = resets.first() == Some(&(window.start + 1));
        let counted = if starts_with_reset { window.start + 1..window.end } else { window.clone() };
        let last = self.at(window.end - 1);
        if self.kinds(&counted).any(|sample| sample.schema().is_custom() != last.schema().is_custom()) {
            return Err(Incompatible);
        }
        let coarsest = self.kinds(&counted).map(|sample| sample.schema().number()).min().unwrap_or_default();
        let mut change = if starts_with_reset {
            resets = &resets[1..];
            subtract(&last.coarsened(coarsest), &self.at(counted.start).emptied(), self.annotations)?
        } else {
            subtract(&last.coarsened(coarsest), self.at(window.start), self.annotations)?
        };
        for reset in resets {
            change = add(&change, self.at(reset - 1), self.annotations)?;
        }
        Ok(change.without_empty_buckets())
    }

    /// The change from the sample before `last` to the sample `last`.
    pub fn last_change(&mut self, kind: MetricKind, last: usize) -> Result<Histogram, Incompatible> {
        let (earlier, later) = (self.at(last - 1), self.at(last));
        self.check_hints(kind, [earlier, later].into_iter());
        if kind == MetricKind::Counter && later.follows_reset(earlier) {
            return Ok(later.clone().with_hint(ResetHint::Gauge).without_empty_buckets());
        }
        Ok(subtract(later, earlier, self.annotations)?.without_empty_buckets())
    }
}
