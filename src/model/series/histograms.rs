//! The native histograms among a series' samples, and what windows over them need to know in advance.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::base::histogram::{Histogram, ResetHint};

#[derive(Clone, Debug, Default)]
pub struct Histograms {
    /// One entry for each of the series' samples: `None` where the sample is a float.
    samples: Vec<Option<Arc<Histogram>>>,
    derived: Derived,
}

/// Each list has the indexes of the samples that differ in some way from the one before.
#[derive(Clone, Debug, Default)]
struct Derived {
    resets: OnceLock<Vec<usize>>,
    changes: OnceLock<Vec<usize>>,
    changes_of_kind: OnceLock<Vec<usize>>,
    totals: OnceLock<Box<Histograms>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Types {
    Floats,
    Histograms,
    Both,
}

/// The part of `indexes`, which rise, that lies after the first sample of `window`.
pub fn inside<'a>(indexes: &'a [usize], window: &Range<usize>) -> &'a [usize] {
    let later = &indexes[indexes.partition_point(|index| *index <= window.start)..];
    &later[..later.partition_point(|index| *index < window.end)]
}

impl Histograms {
    /// For a series that has had only floats so far.
    pub(super) fn after_floats(count: usize) -> Self {
        Self { samples: vec![None; count], derived: Derived::default() }
    }

    pub fn get(&self, index: usize) -> Option<&Arc<Histogram>> {
        self.samples.get(index)?.as_ref()
    }

    /// The histograms among the window's samples.
    pub fn within(&self, window: Range<usize>) -> impl Iterator<Item = &Histogram> + Clone {
        self.samples[window].iter().flatten().map(Arc::as_ref)
    }

    /// Which types of sample a window has that is not empty.
    pub fn types_in(&self, window: &Range<usize>) -> Types {
        let starts_with_histogram = self.get(window.start).is_some();
        if inside(self.changes_of_kind(), window).iter().any(|at| self.get(*at).is_some() != starts_with_histogram) {
            Types::Both
        } else if starts_with_histogram {
            Types::Histograms
        } else {
            Types::Floats
        }
    }

    /// Why Prometheus would not store one of them.
    pub fn fault(&self) -> Option<&'static str> {
        self.within(0..self.samples.len()).find_map(Histogram::fault_as_sample)
    }

    pub(super) fn insert(&mut self, index: usize, sample: Option<Arc<Histogram>>) {
        self.samples.insert(index, sample);
        self.derived = Derived::default();
    }

    pub(super) fn remove(&mut self, index: usize) {
        self.samples.remove(index);
        self.derived = Derived::default();
    }

    /// `differs` is asked about two histograms. A float differs from a histogram, and is like any other float.
    fn differences(&self, differs: impl Fn(&Histogram, &Histogram) -> bool) -> Vec<usize> {
        let mut indexes = Vec::new();
        for (index, pair) in self.samples.windows(2).enumerate() {
            let is_different = match (&pair[0], &pair[1]) {
                (Some(earlier), Some(later)) => differs(earlier, later),
                (None, None) => false,
                (Some(_), None) | (None, Some(_)) => true,
            };
            if is_different {
                indexes.push(index + 1);
            }
        }
        indexes
    }

    pub fn resets(&self) -> &[usize] {
        self.derived.resets.get_or_init(|| self.differences(|earlier, later| later.follows_reset(earlier)))
    }

    pub fn changes(&self) -> &[usize] {
        self.derived.changes.get_or_init(|| self.differences(|earlier, later| !later.equals(earlier)))
    }

    /// Between two of these, all samples are floats, or all are counters or all gauges of one schema.
    pub fn changes_of_kind(&self) -> &[usize] {
        let kind = |histogram: &Histogram| (histogram.schema().number(), histogram.is_gauge());
        self.derived.changes_of_kind.get_or_init(|| self.differences(|earlier, later| kind(earlier) != kind(later)))
    }

    /// The same without buckets, which is all that Prometheus reads below `histogram_count`. Resets show in the hints.
    pub fn totals(&self) -> &Self {
        self.derived.totals.get_or_init(|| {
            let mut samples = Vec::with_capacity(self.samples.len());
            let mut earlier: Option<&Histogram> = None;
            for sample in &self.samples {
                samples.push(sample.as_deref().map(|histogram| {
                    let hint = match (histogram.hint, earlier) {
                        (ResetHint::Unknown, Some(earlier)) if histogram.follows_reset(earlier) => ResetHint::Reset,
                        (ResetHint::Unknown, Some(_)) => ResetHint::NotReset,
                        (hint, _) => hint,
                    };
                    Arc::new(histogram.totals().with_hint(hint))
                }));
                earlier = sample.as_deref().or(earlier);
            }
            Box::new(Self { samples, derived: Derived::default() })
        })
    }
}
