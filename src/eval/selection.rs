//! The series that a selector matches, and which of them are alive when.

use std::sync::{Arc, OnceLock};

use intervaltree::IntervalTree;
use rayon::prelude::*;

use super::shape::Shape;
use crate::labels::Labels;
use crate::series::{Series, Store};
use crate::time::{Duration, Timestamp};
use crate::verdict::Truth;

/// Fewer series than this are sooner asked one by one.
const SERIES_WORTH_A_TREE: usize = 1000;
const SAMPLES_WORTH_THREADS: usize = 1 << 20;

/// An element's id is its place in `ids`. The nodes of all the windows over one selector share this.
pub struct Selection {
    pub ids: Vec<usize>,
    lifetimes: Option<IntervalTree<Timestamp, usize>>,
    nameless: OnceLock<Arc<Shape>>,
}

impl Selection {
    /// Of series that are still being written.
    pub fn growing(ids: Vec<usize>) -> Self {
        Self { ids, lifetimes: None, nameless: OnceLock::new() }
    }

    pub fn complete(ids: Vec<usize>, store: &Store) -> Self {
        let entry = |(element, id): (usize, &usize)| {
            store.get(*id).lifetime().map(|(first, last)| (first..last + Duration::MILLISECOND, element))
        };
        let lifetimes = (ids.len() >= SERIES_WORTH_A_TREE).then(|| ids.iter().enumerate().filter_map(entry).collect());
        Self { lifetimes, ..Self::growing(ids) }
    }

    pub fn series<'a>(&self, store: &'a Store) -> impl Iterator<Item = &'a Series> {
        self.ids.iter().map(|id| store.get(*id))
    }

    /// The elements that have a sample or a verdict after `from` and no later than `through`, or on both sides of that.
    pub fn live<'a>(&self, store: &'a Store, from: Timestamp, through: Timestamp) -> Vec<(usize, &'a Series)> {
        let Some(lifetimes) = &self.lifetimes else {
            let is_live =
                |series: &Series| series.lifetime().is_some_and(|(first, last)| first <= through && last > from);
            return self.series(store).enumerate().filter(|(_, series)| is_live(series)).collect();
        };
        let found = lifetimes.query(from + Duration::MILLISECOND..through + Duration::MILLISECOND);
        found.map(|entry| (entry.value, store.get(self.ids[entry.value]))).collect()
    }

    pub fn shape(&self, store: &Store, idle: Truth) -> Arc<Shape> {
        Arc::new(Shape::new(self.series(store).map(|series| series.labels.clone()).collect(), idle))
    }

    pub fn nameless_shape(&self, store: &Store, idle: Truth) -> Arc<Shape> {
        let shape = || Arc::new(self.shape(store, idle).relabelled(Labels::without_name));
        if idle == Truth::NoData { self.nameless.get_or_init(shape).clone() } else { shape() }
    }

    /// Left until they are first needed, every block would wait for the same series at the same time.
    pub fn find_resets(&self, store: &Store) {
        if self.series(store).map(|series| series.values.len()).sum::<usize>() >= SAMPLES_WORTH_THREADS {
            self.ids.par_iter().for_each(|id| _ = store.get(*id).resets());
        }
    }
}
