use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Series;
use crate::labels::{LabelIndex, Labels, METRIC_NAME, MatchOp};
use crate::promql::Selector;

/// Series by id, one for each label set. A clone shares their samples until one is written to.
#[derive(Clone, Debug, Default)]
pub struct Store {
    series: Vec<Arc<Series>>,
    index: LabelIndex,
    /// For each label's name and value, the series that have it.
    postings: FxHashMap<Arc<str>, FxHashMap<Arc<str>, Vec<usize>>>,
}

impl Store {
    pub fn len(&self) -> usize {
        self.series.len()
    }

    pub fn get(&self, id: usize) -> &Series {
        &self.series[id]
    }

    pub fn get_mut(&mut self, id: usize) -> &mut Series {
        Arc::make_mut(&mut self.series[id])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Series> {
        self.series.iter().map(|series| &**series)
    }

    pub fn find(&self, labels: &Labels) -> Option<usize> {
        self.index.find(labels)
    }

    /// The id of the series with these labels, which is added if it is new.
    pub fn intern(&mut self, labels: &Labels) -> usize {
        let id = self.index.intern(labels.clone());
        if id == self.series.len() {
            self.series.push(Arc::new(Series::new(labels.clone(), Default::default(), Vec::new())));
            for (name, value) in labels.pairs() {
                self.postings.entry(name.clone()).or_default().entry(value.clone()).or_default().push(id);
            }
        }
        id
    }

    pub fn insert(&mut self, series: Series) {
        let id = self.intern(&series.labels);
        self.series[id] = Arc::new(series);
    }

    pub fn retain(&self, keep: impl Fn(&Series) -> bool) -> Self {
        if self.iter().all(&keep) {
            return self.clone();
        }
        let mut kept = Self::default();
        for series in self.series.iter().filter(|series| keep(series)) {
            let id = kept.intern(&series.labels);
            kept.series[id] = series.clone();
        }
        kept
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.postings.get(METRIC_NAME).into_iter().flat_map(|by_value| by_value.keys()).map(|name| &**name)
    }

    pub fn named(&self, name: &str) -> &[usize] {
        self.with_label(METRIC_NAME, name)
    }

    fn with_label(&self, name: &str, value: &str) -> &[usize] {
        self.postings.get(name).and_then(|by_value| by_value.get(value)).map_or(&[], Vec::as_slice)
    }

    /// The matching series, ordered by their labels.
    pub fn select(&self, selector: &Selector) -> Vec<usize> {
        let required = selector.0.iter().filter(|matcher| matcher.op == MatchOp::Equal && !matcher.value.is_empty());
        let fewest = required.map(|matcher| self.with_label(&matcher.name, &matcher.value)).min_by_key(|ids| ids.len());
        let mut ids = fewest.map_or_else(|| (0..self.len()).collect(), <[usize]>::to_vec);
        ids.retain(|id| selector.matches(&self.get(*id).labels));
        ids.sort_unstable_by_key(|id| &self.get(*id).labels);
        ids
    }
}
