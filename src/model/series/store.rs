//! Series by id, one for each label set.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::data::Series;
use crate::base::labels::{LabelIndex, Labels, METRIC_NAME, MatchOp};
use crate::syntax::promql::Selector;

index_vec::define_index_type! {
    pub struct SeriesId = u32;
}

const SERIES_WORTH_A_SEARCH: usize = 64;

/// Clones share the series that were there when [`Store::shareable`] was called, and each keeps what it writes.
#[derive(Clone, Debug, Default)]
pub struct Store {
    shared: Arc<Layer>,
    /// The ids of these follow those of the shared ones.
    added: Layer,
    /// Shared series that were written to.
    rewritten: FxHashMap<SeriesId, Arc<Series>>,
    /// The series that may have been written to since the log was last taken, if one is kept.
    log: Option<Vec<SeriesId>>,
}

#[derive(Clone, Debug, Default)]
struct Layer {
    series: index_vec::IndexVec<SeriesId, Arc<Series>>,
    index: Index,
}

/// Finds series by their labels.
#[derive(Clone, Debug, Default)]
pub struct Index {
    ids: LabelIndex<SeriesId>,
    /// For each label's name and value, the series that have it.
    postings: FxHashMap<Arc<str>, FxHashMap<Arc<str>, Vec<SeriesId>>>,
}

impl Index {
    /// No two of the label sets may be equal.
    pub fn of(all: &[Labels]) -> Self {
        let mut index = Self::default();
        for labels in all {
            index.add(labels);
        }
        index
    }

    fn add(&mut self, labels: &Labels) {
        let id = self.ids.intern(labels.clone());
        for (name, value) in labels.pairs() {
            // Nearly always both are there already, and `entry` would need a clone of each.
            match self.postings.get_mut(name).and_then(|by_value| by_value.get_mut(value)) {
                Some(ids) => ids.push(id),
                None => _ = self.postings.entry(name.clone()).or_default().insert(value.clone(), vec![id]),
            }
        }
    }
}

impl Layer {
    /// There must be none with its labels yet.
    fn add(&mut self, series: Arc<Series>) -> SeriesId {
        self.index.add(&series.labels);
        self.series.push(series)
    }

    fn with_label(&self, name: &str, value: &str) -> &[SeriesId] {
        self.index.postings.get(name).and_then(|by_value| by_value.get(value)).map_or(&[], Vec::as_slice)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.index.postings.get(METRIC_NAME).into_iter().flat_map(|by_value| by_value.keys()).map(|name| &**name)
    }

    fn matching(&self, selector: &Selector) -> Vec<SeriesId> {
        let listed = selector.0.iter().filter_map(|matcher| {
            let values = matcher.required_values()?.iter();
            Some(values.map(|value| self.with_label(&matcher.name, value)))
        });
        let fewest = listed.min_by_key(|lists| lists.clone().map(<[SeriesId]>::len).sum::<usize>());
        let most = fewest.clone().map_or(self.series.len(), |lists| lists.map(<[SeriesId]>::len).sum());
        let mut ids: Vec<_> = match (self.by_pattern(selector, most), fewest) {
            (Some(ids), _) => ids,
            (None, Some(lists)) => lists.flatten().copied().collect(),
            (None, None) => self.series.indices().collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        ids.retain(|id| selector.matches(&self.series[*id].labels));
        ids
    }

    /// The series that pass one pattern, found by trying it on each value of its label. `None` unless those values are
    /// far fewer than the `most` series that would be tried otherwise.
    fn by_pattern(&self, selector: &Selector, most: usize) -> Option<Vec<SeriesId>> {
        if most < SERIES_WORTH_A_SEARCH {
            return None;
        }
        let patterns = selector.0.iter().filter(|it| it.op == MatchOp::Regex && it.required_values().is_none());
        let mut fewest: Option<Vec<SeriesId>> = None;
        for matcher in patterns {
            let Some(by_value) = self.index.postings.get(&*matcher.name) else { continue };
            if 2 * by_value.len() > most || matcher.accepts("") {
                continue;
            }
            let lists: Vec<_> =
                by_value.iter().filter(|(value, _)| matcher.accepts(value)).map(|(_, ids)| ids).collect();
            if lists.iter().map(|ids| ids.len()).sum::<usize>() < fewest.as_ref().map_or(most, Vec::len) {
                fewest = Some(lists.into_iter().flatten().copied().collect());
            }
        }
        fewest
    }
}

impl Store {
    /// `index` must be of the labels of `series`, in order. The store is cheap to clone.
    pub(super) fn indexed(series: Vec<Arc<Series>>, index: Index) -> Self {
        Self { shared: Arc::new(Layer { series: series.into(), index }), ..Self::default() }
    }

    /// The same series, made cheap to clone.
    pub fn shareable(self) -> Self {
        if self.shared.series.is_empty() {
            return Self { shared: Arc::new(self.added), ..Self::default() };
        }
        if self.added.series.is_empty() && self.rewritten.is_empty() {
            return self;
        }
        let mut layer = Arc::unwrap_or_clone(self.shared);
        for (id, series) in self.rewritten {
            layer.series[id] = series;
        }
        for series in self.added.series {
            layer.add(series);
        }
        Self { shared: Arc::new(layer), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.shared.series.len() + self.added.series.len()
    }

    /// The ids of the series that came after the first `count`.
    pub fn ids_after(&self, count: usize) -> impl Iterator<Item = SeriesId> + use<> {
        (count..self.len()).map(SeriesId::new)
    }

    pub fn get(&self, id: SeriesId) -> &Arc<Series> {
        match self.shared.series.get(id) {
            Some(series) => self.rewritten.get(&id).unwrap_or(series),
            None => &self.added.series[id - self.shared.series.len()],
        }
    }

    pub fn get_mut(&mut self, id: SeriesId) -> &mut Series {
        if let Some(log) = &mut self.log {
            log.push(id);
        }
        Arc::make_mut(self.slot(id))
    }

    /// Returns the series that may have been written to since the last call, and goes on noting them.
    pub fn take_log(&mut self) -> Vec<SeriesId> {
        self.log.replace(Vec::new()).unwrap_or_default()
    }

    pub fn stop_log(&mut self) {
        self.log = None;
    }

    fn slot(&mut self, id: SeriesId) -> &mut Arc<Series> {
        match self.shared.series.get(id) {
            Some(series) => self.rewritten.entry(id).or_insert_with(|| series.clone()),
            None => &mut self.added.series[id - self.shared.series.len()],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Series>> {
        self.ids_after(0).map(|id| self.get(id))
    }

    pub fn label_sets(&self) -> impl Iterator<Item = &Labels> {
        self.iter().map(|series| &series.labels)
    }

    pub fn find(&self, labels: &Labels) -> Option<SeriesId> {
        let added = || Some(self.added.index.ids.find(labels)? + self.shared.series.len());
        self.shared.index.ids.find(labels).or_else(added)
    }

    /// The id of the series with these labels, which is added if it is new.
    pub fn intern(&mut self, labels: &Labels) -> SeriesId {
        match self.find(labels) {
            Some(id) => id,
            None => self.added.add(Arc::new(Series::empty(labels.clone()))) + self.shared.series.len(),
        }
    }

    /// Replaces any series with the same labels.
    pub fn insert(&mut self, series: impl Into<Arc<Series>>) {
        let series = series.into();
        match self.find(&series.labels) {
            Some(id) => *self.slot(id) = series,
            None => _ = self.added.add(series),
        }
    }

    /// Changes series where they are, without the copy that `get_mut` makes of a shared one.
    #[cfg(feature = "http")]
    pub fn edit(&mut self, id: SeriesId) -> &mut Series {
        if id < self.shared.series.len() && self.rewritten.is_empty() {
            return Arc::make_mut(&mut Arc::make_mut(&mut self.shared).series[id]);
        }
        self.get_mut(id)
    }

    pub fn filtered(&self, keep: impl Fn(&Series) -> bool) -> Self {
        if self.iter().all(|series| keep(series)) {
            return self.clone();
        }
        let mut kept = Self::default();
        for series in self.iter().filter(|series| keep(series)) {
            kept.insert(series.clone());
        }
        kept.shareable()
    }

    /// The names of the metrics, some of them twice.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.shared.names().chain(self.added.names())
    }

    pub fn named<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s Arc<Series>> + Clone + use<'s> {
        let shared = self.shared.with_label(METRIC_NAME, name).iter().map(|id| self.get(*id));
        shared.chain(self.added.with_label(METRIC_NAME, name).iter().map(|id| &self.added.series[*id]))
    }

    pub fn has_metric(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// The matching series, in no useful order.
    pub fn matching(&self, selector: &Selector) -> Vec<SeriesId> {
        let mut ids = self.shared.matching(selector);
        ids.extend(self.added.matching(selector).into_iter().map(|id| id + self.shared.series.len()));
        ids
    }

    /// The matching series, ordered by their labels.
    pub fn select(&self, selector: &Selector) -> Vec<SeriesId> {
        self.sorted(self.matching(selector))
    }

    /// The same, among some of the series.
    pub fn select_among(&self, selector: &Selector, among: &FxHashSet<SeriesId>) -> Vec<SeriesId> {
        self.sorted(among.iter().copied().filter(|id| selector.matches(&self.get(*id).labels)).collect())
    }

    fn sorted(&self, mut ids: Vec<SeriesId>) -> Vec<SeriesId> {
        ids.sort_by_cached_key(|id| &self.get(*id).labels);
        ids
    }

    /// Whether both were cloned from one store, and neither has written to a series that `selector` matches since.
    pub fn agrees_on(&self, other: &Self, selector: &Selector) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared) && !self.has_written(selector) && !other.has_written(selector)
    }

    /// Whether both were cloned from one store, and neither has been written to since.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        let is_untouched = |store: &Self| store.added.series.is_empty() && store.rewritten.is_empty();
        Arc::ptr_eq(&self.shared, &other.shared) && is_untouched(self) && is_untouched(other)
    }

    fn has_written(&self, selector: &Selector) -> bool {
        !self.added.matching(selector).is_empty()
            || self.rewritten.values().any(|series| selector.matches(&series.labels))
    }
}
