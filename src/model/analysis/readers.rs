//! Finds the rules that may have a result, or fail, when only some metrics are given. The others need not run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Reads;
use super::without_data::WithoutData;
use super::writers::{Writers, written_metrics};
use crate::model::rules::RuleId;

/// Rules by the metric that they read.
#[derive(Default)]
pub struct Readers {
    by_metric: FxHashMap<String, Vec<RuleId>>,
    of_any_metric: Vec<RuleId>,
    /// The rules that may have a result, or fail, without any series.
    needing_no_data: Vec<RuleId>,
}

impl Readers {
    pub fn new(writers: &Writers<'_>) -> Self {
        let mut readers = Self::default();
        for (id, rule) in writers.rules().iter_enumerated() {
            for selector in Reads::of_rule(rule).selectors {
                match selector.metric_name() {
                    Some(name) => readers.by_metric.entry(name.to_owned()).or_default().push(id),
                    None => readers.of_any_metric.push(id),
                }
            }
            if WithoutData::of_rule(rule) != WithoutData::Empty {
                readers.needing_no_data.push(id);
            }
        }
        readers
    }

    pub fn needing_no_data(&self) -> &[RuleId] {
        &self.needing_no_data
    }

    /// `first`, and the rules that may read their output or `metrics`, at any remove, in order.
    pub fn downstream<'m>(
        &self,
        first: &[RuleId],
        metrics: impl Iterator<Item = &'m str>,
        writers: &Writers<'_>,
    ) -> Vec<RuleId> {
        let of_metric = |name: &str| self.by_metric.get(name).into_iter().flatten().copied();
        let mut waiting = [first, &self.of_any_metric].concat();
        waiting.extend(metrics.flat_map(of_metric));
        let mut found = Vec::new();
        let mut written = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            found.push(id);
            for metric in written_metrics(writers.rules()[id]) {
                if written.insert(metric) {
                    waiting.extend(of_metric(metric));
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
