//! The input series of one test.

use std::collections::{BTreeMap, BTreeSet};

use super::curve::{Curve, Line, Piece};
use crate::base::labels::Labels;
use crate::base::number::tidy;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::series::Store;
use crate::model::series::notation::Notation;

/// Marks a curve that is not a series of its own. The curve counts the first bucket of the series that has its other
/// labels, and makes that series a native histogram.
pub const FIRST_EDGE: &str = "__first_edge__";

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// The time between samples.
    pub interval: Duration,
    /// The time of the last evaluation.
    pub end: Duration,
    pub series: BTreeMap<Labels, Curve>,
    /// When the alert's owner resets it.
    pub reset: Option<Duration>,
}

/// The first bucket of one native histogram.
struct FirstBucket<'t> {
    edge: f64,
    /// The bucket's counts. There are several curves if scenarios with different edges were joined.
    curves: Vec<&'t Curve>,
}

impl Scenario {
    pub fn without_series(&self) -> Self {
        Self { series: BTreeMap::new(), ..self.clone() }
    }

    pub fn until(&self, end: Duration) -> Self {
        Self { end, ..self.clone() }
    }

    /// The same series, without the changes of their course.
    pub fn as_at_the_start(&self) -> Self {
        let mut steady = self.clone();
        for curve in steady.series.values_mut() {
            curve.pieces.truncate(1);
        }
        steady
    }

    /// Extends this scenario by `length`, during which the series behave as they do at the end of `next`.
    pub fn then(&self, next: &Self, length: Duration) -> Self {
        let from = self.sample_count();
        let mut joined = self.until(self.end + length);
        for (labels, curve) in &next.series {
            joined.series.entry(labels.clone()).or_insert(Curve { is_counter: curve.is_counter, pieces: Vec::new() });
        }
        let stretch = self.interval.seconds() / next.interval.seconds();
        for (labels, curve) in &mut joined.series {
            let line = next.series.get(labels).and_then(|curve| curve.pieces.last()?.line);
            curve.pieces.retain(|piece| piece.from < from);
            curve
                .pieces
                .push(Piece { from, line: line.map(|line| Line { slope: tidy(line.slope * stretch), ..line }) });
        }
        joined
    }

    /// Adds the series of `other` that this scenario does not have.
    pub fn beside(&self, other: &Self) -> Self {
        let mut both = other.until(self.end.max(other.end));
        both.series.extend(self.series.clone());
        both
    }

    pub fn relabelled(&self, mut change: impl FnMut(&Labels) -> Labels) -> Self {
        let series = self.series.iter().map(|(labels, curve)| (change(labels), curve.clone())).collect();
        Self { series, ..self.without_series() }
    }

    /// The times at which some series takes another course, from the start on.
    pub fn changes(&self) -> BTreeSet<Duration> {
        let starts = self.series.values().flat_map(|curve| &curve.pieces).map(|piece| piece.from);
        starts.chain([0]).map(|from| self.interval.times(from)).filter(|time| *time <= self.end).collect()
    }

    pub fn last_change(&self) -> Duration {
        self.changes().last().copied().unwrap_or_default()
    }

    /// The course that a series is on at `time`, unless it is absent then.
    pub fn line_at(&self, labels: &Labels, time: Duration) -> Option<Line> {
        self.series.get(labels)?.pieces.iter().rfind(|piece| self.interval.times(piece.from) <= time)?.line
    }

    pub fn has_several_series_of_a_metric(&self) -> bool {
        let metrics: BTreeSet<_> = self.series.keys().map(Labels::metric_name).collect();
        metrics.len() < self.series.len()
    }

    /// Those of the series that a test would be given.
    pub fn label_sets(&self) -> Vec<Labels> {
        self.series.keys().filter(|labels| labels.get(FIRST_EDGE).is_none()).cloned().collect()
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
        for (labels, curve) in &self.series {
            if let Some(edge) = labels.get(FIRST_EDGE).and_then(|edge| edge.parse().ok()) {
                let empty = FirstBucket { edge, curves: Vec::new() };
                first_buckets.entry(labels.without(FIRST_EDGE)).or_insert(empty).curves.push(curve);
            }
        }
        let mut written = Vec::new();
        for (labels, curve) in self.series.iter().filter(|(labels, _)| labels.get(FIRST_EDGE).is_none()) {
            let values = match first_buckets.get(labels) {
                Some(FirstBucket { edge, curves }) => curve.histogram_notation(*edge, curves, self.sample_count()),
                None => curve.notation(self.sample_count()),
            };
            if !values.is_empty() {
                written.push((labels, values));
            }
        }
        written
    }

    /// Builds the series by parsing their notation, so that values are rounded as they will be when the test file is
    /// read.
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
