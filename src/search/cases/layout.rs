//! Decides which input series a test has, and what their labels are.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::requirements::{HistogramUse, Leaf, Requirements, Role, Usage, Want};
use super::variables::Var;
use super::walk::SPARE_LABELS;
use crate::base::labels::{BUCKET_BOUND, Labels, is_named_as_buckets};

/// The most members that an aggregation is given.
pub const MAX_MEMBERS: usize = 300;

index_vec::define_index_type! {
    pub struct SourceId = u32;
}

index_vec::define_index_type! {
    pub struct DimensionId = u32;
}

index_vec::define_index_type! {
    pub struct BucketsId = u32;
}

pub struct Layout {
    pub requirements: Requirements,
    pub sources: IndexVec<SourceId, Source>,
    /// The source that each leaf reads, or `None` for a leaf that must have no series.
    pub source_of_leaf: Vec<Option<SourceId>>,
    /// The labels that can take several values. Each extra value gives an aggregation another member.
    pub dimensions: IndexVec<DimensionId, Var>,
    /// The initial upper bound of each histogram's first bucket.
    pub first_edges: IndexVec<BucketsId, f64>,
    /// Maps each class that is not derived to its label value. A class that is missing or empty leaves the label out.
    values: FxHashMap<Var, String>,
}

/// One series, or a family of them along its dimensions and buckets.
pub struct Source {
    /// The index of the first leaf that reads this source.
    pub leaf: usize,
    pub role: Role,
    pub is_read_as_gauge: bool,
    pub is_reference: bool,
    pub is_ranked: bool,
    pub dimensions: Vec<DimensionId>,
    pub buckets: Option<BucketsId>,
    /// Whether the buckets form one native histogram, and not one series each.
    pub is_native: bool,
    pub has_fixed_edges: bool,
    /// When the series must be absent, because another selector that matches it must have no result.
    pub absence: Option<Absence>,
    /// The label sets of real series, which take the place of made-up ones. Empty if there are none.
    pub real: Vec<Labels>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    Earlier,
    Later,
}

impl Layout {
    pub fn new(requirements: Requirements) -> Self {
        let mut values = FxHashMap::default();
        for class in
            requirements.variables.underived_classes().filter(|class| !requirements.variables.is_left_out(*class))
        {
            values.extend(requirements.variables.values(class, 1).pop().map(|value| (class, value)));
        }
        let mut layout = Self {
            requirements,
            sources: IndexVec::new(),
            source_of_leaf: Vec::new(),
            dimensions: IndexVec::new(),
            first_edges: IndexVec::new(),
            values,
        };
        layout.add_sources();
        layout.add_native_histograms();
        layout.add_slo_histograms();
        layout.add_buckets();
        layout.add_dimensions();
        layout
    }

    fn add_sources(&mut self) {
        let mut by_labels = FxHashMap::default();
        for (index, leaf) in self.requirements.leaves.iter().enumerate() {
            if leaf.want != Want::Element {
                self.source_of_leaf.push(None);
                continue;
            }
            let Usage { role, is_reference, .. } = leaf.usage;
            let new = Source {
                leaf: index,
                role,
                is_read_as_gauge: false,
                is_reference,
                is_ranked: false,
                dimensions: Vec::new(),
                buckets: None,
                is_native: false,
                has_fixed_edges: false,
                absence: None,
                real: Vec::new(),
            };
            let id = *by_labels.entry(self.labels_of(leaf, &[])).or_insert_with(|| self.sources.push(new));
            self.sources[id].role = self.sources[id].role.max(role);
            self.sources[id].is_read_as_gauge |= role == Role::Gauge;
            self.sources[id].is_ranked |= leaf.usage.is_ranked;
            self.source_of_leaf.push(Some(id));
        }
        for unwanted in self.requirements.leaves.iter().filter(|leaf| leaf.want != Want::Element) {
            for (_, id) in by_labels.iter().filter(|(labels, _)| unwanted.selector.matches(labels)) {
                let is_earlier = unwanted.usage.offset > self.requirements.leaves[self.sources[*id].leaf].usage.offset;
                self.sources[*id].absence = Some(if is_earlier { Absence::Earlier } else { Absence::Later });
            }
        }
    }

    /// Marks the sources that are native histograms. Where either kind would do, a metric is classic if it is named
    /// like buckets or the rule mentions `le`.
    fn add_native_histograms(&mut self) {
        for (leaf, source) in self.requirements.leaves.iter().zip(&self.source_of_leaf) {
            let names_le = || leaf.labels.get(BUCKET_BOUND).is_some_and(|le| self.requirements.variables.is_named(*le));
            let limit = match leaf.usage.histogram {
                Some(HistogramUse::Native { limit }) => limit,
                Some(HistogramUse::Either { limit }) if !is_named_as_classic(leaf) && !names_le() => limit,
                Some(HistogramUse::Either { .. } | HistogramUse::OfSlo { .. }) | None => continue,
            };
            let Some(source) = source.map(|id| &mut self.sources[id]) else { continue };
            let edges = *source.buckets.get_or_insert_with(|| self.first_edges.push(first_edge(None)));
            // A fraction's limit is a better edge than whatever a count is compared with.
            if !source.is_native || matches!(leaf.usage.histogram, Some(HistogramUse::Either { .. })) {
                self.first_edges[edges] = first_edge(limit);
            }
            source.is_native = true;
        }
    }

    fn add_slo_histograms(&mut self) {
        for (leaf, source) in self.requirements.leaves.iter().zip(&self.source_of_leaf) {
            let (Some(HistogramUse::OfSlo { bound }), Some(id)) = (leaf.usage.histogram, source) else { continue };
            let source = &mut self.sources[*id];
            source.buckets = Some(self.first_edges.push(bound));
            source.is_native = !is_named_as_classic(leaf);
            source.has_fixed_edges = true;
        }
    }

    fn add_buckets(&mut self) {
        for index in 0..self.requirements.histograms.len() {
            let histogram = &self.requirements.histograms[index];
            if self.requirements.variables.values(self.requirements.variables.class(histogram.le), 2).len() < 2 {
                continue;
            }
            let sources = self.sources_along(self.requirements.variables.origin(histogram.le));
            let id = self.first_edges.push(first_edge(histogram.limit));
            for source in sources {
                self.sources[source].buckets.get_or_insert(id);
            }
        }
    }

    /// Picks a label in which each aggregation's members differ. A label that the rules mention is preferred to a spare
    /// one.
    fn add_dimensions(&mut self) {
        for index in 0..self.requirements.aggregations.len() {
            let variables = &self.requirements.variables;
            let dropped = &self.requirements.aggregations[index].dropped;
            let named = dropped.iter().filter(|(name, var)| variables.is_named(**var) && *name != BUCKET_BOUND);
            let spare = SPARE_LABELS.iter().filter_map(|name| dropped.get(*name));
            let mut classes: Vec<_> =
                named.map(|(_, var)| var).chain(spare).map(|var| variables.origin(*var)).collect();
            // Matchers leave a label few values, so prefer a label without matchers.
            classes.sort_by_key(|class| !variables.matchers(*class).is_empty());
            let can_vary =
                |class: &Var| !self.sources_along(*class).is_empty() && variables.values(*class, 2).len() > 1;
            if let Some(class) = classes.into_iter().find(can_vary)
                && !self.dimensions.contains(&class)
            {
                let id = self.dimensions.push(class);
                for source in self.sources_along(class) {
                    self.sources[source].dimensions.push(id);
                }
            }
        }
    }

    /// The sources that have a label whose value follows from this class.
    fn sources_along(&self, class: Var) -> Vec<SourceId> {
        let variables = &self.requirements.variables;
        let has_it = |source: &Source| {
            self.requirements.leaves[source.leaf].labels.values().any(|var| variables.origin(*var) == class)
        };
        self.sources.indices().filter(|id| has_it(&self.sources[*id])).collect()
    }

    /// The label set of each of a source's series, without `le`. `count` gives the number of values of each dimension.
    pub fn members(&self, id: SourceId, count: impl Fn(DimensionId) -> usize) -> Vec<Labels> {
        let source = &self.sources[id];
        if !source.real.is_empty() {
            return source.real.clone();
        }
        let mut combinations: Vec<Vec<(Var, String)>> = vec![Vec::new()];
        for dimension in source.dimensions.iter().filter(|dimension| count(**dimension) > 1) {
            let class = self.dimensions[*dimension];
            let mut longer = Vec::new();
            for value in self.requirements.variables.values(class, count(*dimension)) {
                longer.extend(combinations.iter().map(|known| [&known[..], &[(class, value.clone())]].concat()));
            }
            longer.truncate(MAX_MEMBERS);
            combinations = longer;
        }
        combinations.iter().map(|chosen| self.labels_of(&self.requirements.leaves[source.leaf], chosen)).collect()
    }

    fn labels_of(&self, leaf: &Leaf, chosen: &[(Var, String)]) -> Labels {
        let given = |class: Var| match chosen.iter().find(|(other, _)| *other == class) {
            Some((_, value)) => value.clone(),
            None => self.values.get(&class).cloned().unwrap_or_default(),
        };
        leaf.labels.iter().map(|(name, var)| (name, self.requirements.variables.value(*var, &given))).collect()
    }
}

fn first_edge(limit: Option<f64>) -> f64 {
    limit.filter(|limit| *limit > 0.0).unwrap_or(1.0)
}

fn is_named_as_classic(leaf: &Leaf) -> bool {
    leaf.selector.metric_name().is_some_and(is_named_as_buckets)
}
