//! The input series of one test.

use std::collections::{BTreeMap, BTreeSet};

use super::track::{Line, Piece, Track};
use crate::base::labels::Labels;
use crate::base::number::tidy;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::series::Store;
use crate::model::series::notation::Notation;

/// A track with this label is no series. It is the first bucket of the one that has its other labels, which makes that
/// one a native histogram.
pub const FIRST_EDGE: &str = "__first_edge__";

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// Between samples.
    pub interval: Duration,
    /// The time of the last evaluation.
    pub end: Duration,
    pub series: BTreeMap<Labels, Track>,
    /// When the alert's owner resets it.
    pub reset: Option<Duration>,
}

/// Of one native histogram.
struct FirstBucket<'t> {
    edge: f64,
    /// Its counts. Joined scenarios whose edges differ bring a track each.
    tracks: Vec<&'t Track>,
}

impl Scenario {
    pub fn without_series(&self) -> Self {
        Self { series: BTreeMap::new(), ..self.clone() }
    }

    pub fn until(&self, end: Duration) -> Self {
        Self { end, ..self.clone() }
    }

    /// This one up to its end, and then for `length` the way that `next` ends.
    pub fn then(&self, next: &Self, length: Duration) -> Self {
        let from = self.sample_count();
        let mut joined = self.until(self.end + length);
        for (labels, track) in &next.series {
            joined.series.entry(labels.clone()).or_insert(Track { is_counter: track.is_counter, pieces: Vec::new() });
        }
        let stretch = self.interval.seconds() / next.interval.seconds();
        for (labels, track) in &mut joined.series {
            let line = next.series.get(labels).and_then(|track| track.pieces.last()?.line);
            track.pieces.retain(|piece| piece.from < from);
            track
                .pieces
                .push(Piece { from, line: line.map(|line| Line { slope: tidy(line.slope * stretch), ..line }) });
        }
        joined
    }

    /// With those series of `other` that this one does not have.
    pub fn beside(&self, other: &Self) -> Self {
        let mut both = other.until(self.end.max(other.end));
        both.series.extend(self.series.clone());
        both
    }

    pub fn relabelled(&self, mut change: impl FnMut(&Labels) -> Labels) -> Self {
        let series = self.series.iter().map(|(labels, track)| (change(labels), track.clone())).collect();
        Self { series, ..self.without_series() }
    }

    pub fn has_several_series_of_a_metric(&self) -> bool {
        let metrics: BTreeSet<_> = self.series.keys().map(Labels::metric_name).collect();
        metrics.len() < self.series.len()
    }

    pub fn sample_count(&self) -> usize {
        self.grid().len
    }

    fn grid(&self) -> Grid {
        Grid::spanning(Timestamp::EPOCH, Timestamp::EPOCH + self.end, self.interval)
    }

    /// Each series that has a sample, with its values in promtool's notation.
    pub fn written(&self) -> Vec<(&Labels, String)> {
        let mut first_buckets = BTreeMap::<Labels, FirstBucket<'_>>::new();
        for (labels, track) in &self.series {
            if let Some(edge) = labels.get(FIRST_EDGE).and_then(|edge| edge.parse().ok()) {
                let empty = FirstBucket { edge, tracks: Vec::new() };
                first_buckets.entry(labels.without(FIRST_EDGE)).or_insert(empty).tracks.push(track);
            }
        }
        let mut written = Vec::new();
        for (labels, track) in self.series.iter().filter(|(labels, _)| labels.get(FIRST_EDGE).is_none()) {
            let values = match first_buckets.get(labels) {
                Some(FirstBucket { edge, tracks }) => track.histogram_notation(*edge, tracks, self.sample_count()),
                None => track.notation(self.sample_count()),
            };
            if !values.is_empty() {
                written.push((labels, values));
            }
        }
        written
    }

    /// By way of the notation, so that the values are rounded as they will be when the test is read.
    pub fn store(&self) -> Store {
        let mut store = Store::default();
        for (labels, values) in self.written() {
            if let Ok(notation) = Notation::parse(&values) {
                store.insert(notation.series(labels.clone(), self.grid()));
            }
        }
        store
    }
}
