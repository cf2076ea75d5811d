//! The series that a selector matches, and which of them are alive when.

use std::sync::{Arc, OnceLock};

use intervaltree::IntervalTree;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::block::ElementId;
use super::shape::{ByElement, Shape};
use super::window::Summaries;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Truth;
use crate::model::series::{Author, Series, SeriesId, Store};

/// With fewer series than this, checking each one is faster than an interval tree.
const SERIES_WORTH_A_TREE: usize = 1000;
const SAMPLES_WORTH_THREADS: usize = 1 << 20;

/// The series that one selector matches, each as an element. All the windows over that selector share one `Selection`.
#[derive(Default)]
pub struct Selection {
    /// Series that nothing will write to.
    complete: ByElement<Arc<Series>>,
    /// Series that are still being written, and so are looked up at each step. A selection has only one of the two
    /// kinds.
    growing: ByElement<SeriesId>,
    labels: ByElement<Labels>,
    /// The authors of the complete series.
    pub authors: Vec<Author>,
    lifetimes: Option<IntervalTree<Timestamp, ElementId>>,
    nameless: OnceLock<Arc<Shape>>,
    summaries: OnceLock<ByElement<Summaries>>,
}

#[derive(Clone, Copy)]
pub struct LiveSeries<'a> {
    pub id: ElementId,
    pub series: &'a Series,
}

impl Selection {
    pub fn growing(ids: Vec<SeriesId>, store: &Store) -> Self {
        let labels = ids.iter().map(|id| store.get(*id).labels.clone()).collect();
        Self { growing: ids.into(), labels, ..Self::default() }
    }

    pub fn complete(series: ByElement<Arc<Series>>) -> Self {
        let labels = series.iter().map(|series| series.labels.clone()).collect();
        let authors: FxHashSet<_> = series.iter().flat_map(|series| series.authors()).collect();
        let lifetimes = (series.len() >= SERIES_WORTH_A_TREE).then(|| lifetimes(&series));
        Self { complete: series, labels, authors: authors.into_iter().collect(), lifetimes, ..Self::default() }
    }

    pub fn complete_series(&self) -> &[Arc<Series>] {
        self.complete.as_raw_slice()
    }

    /// The series whose lifetime overlaps `(from, through]`. Series that are still being written are looked up in
    /// `store`.
    pub fn live<'a>(&'a self, store: Option<&'a Store>, from: Timestamp, through: Timestamp) -> Vec<LiveSeries<'a>> {
        if let Some(lifetimes) = &self.lifetimes {
            let found = lifetimes.query(from + Duration::MILLISECOND..through + Duration::MILLISECOND);
            let mut ids: Vec<_> = found.map(|entry| entry.value).collect();
            // Whoever reads the rows wants them in this order, and finds them nearly so.
            ids.sort_unstable();
            return ids.into_iter().map(|id| LiveSeries { id, series: &self.complete[id] }).collect();
        }
        let mut live: Vec<_> = self.complete.iter_enumerated().map(|(id, series)| LiveSeries { id, series }).collect();
        if let Some(store) = store {
            live.extend(self.growing.iter_enumerated().map(|(id, it)| LiveSeries { id, series: store.get(*it) }));
        }
        live.retain(|it| it.series.lifetime().is_some_and(|(first, last)| first <= through && last > from));
        live
    }

    pub fn shape(&self, idle: Truth) -> Arc<Shape> {
        Arc::new(Shape::new(self.labels.clone(), idle))
    }

    pub fn nameless_shape(&self, idle: Truth) -> Arc<Shape> {
        let shape = || Arc::new(Shape::new(self.labels.iter().map(Labels::without_name).collect(), idle));
        if idle == Truth::NoData { self.nameless.get_or_init(shape).clone() } else { shape() }
    }

    /// The cached summaries of a series, or `None` if the series is still being written.
    pub fn summaries(&self, id: ElementId) -> Option<&Summaries> {
        self.summaries.get_or_init(|| self.complete.iter().map(|_| Summaries::default()).collect()).get(id)
    }

    /// Finds the counter resets of all series in parallel. If they were found lazily, all blocks would wait for the
    /// same series at the same time.
    pub fn find_resets(&self) {
        if self.complete.iter().map(|series| series.values.len()).sum::<usize>() >= SAMPLES_WORTH_THREADS {
            self.complete_series().par_iter().for_each(|series| _ = series.resets());
        }
    }
}

fn lifetimes(all: &ByElement<Arc<Series>>) -> IntervalTree<Timestamp, ElementId> {
    let mut entries = Vec::with_capacity(all.len());
    for (id, series) in all.iter_enumerated() {
        if let Some((first, last)) = series.lifetime() {
            entries.push((first..last + Duration::MILLISECOND, id));
        }
    }
    entries.into_iter().collect()
}
