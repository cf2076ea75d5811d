//! Finds the rules that may have a result, or fail, when only some series are given. The others need not run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Reads;
use super::without_data::WithoutData;
use super::writers::Writers;
use crate::base::labels::{Labels, Matcher};
use crate::model::rules::RuleId;
use crate::syntax::promql::Selector;

/// Rules by the series that they read.
pub struct Readers {
    selectors: Vec<(RuleId, Selector)>,
    /// The places of the selectors, each under the name and the values of one label that it requires.
    by_label: FxHashMap<String, FxHashMap<String, Vec<usize>>>,
    /// The places of those that require no particular value.
    unfiled: Vec<usize>,
    /// The rules that may have a result, or fail, without any series.
    needing_no_data: Vec<RuleId>,
}

impl Readers {
    pub fn new(writers: &Writers<'_>) -> Self {
        let mut selectors = Vec::new();
        let mut needing_no_data = Vec::new();
        for (id, rule) in writers.rules().iter_enumerated() {
            selectors.extend(Reads::of_rule(rule).selectors.into_iter().map(|selector| (id, selector)));
            if WithoutData::of_rule(rule) != WithoutData::Empty {
                needing_no_data.push(id);
            }
        }
        // The rarest matcher leaves the fewest selectors to try on a series.
        let mut uses = FxHashMap::<&Matcher, usize>::default();
        for matcher in selectors.iter().flat_map(|(_, selector)| &selector.0) {
            *uses.entry(matcher).or_default() += 1;
        }
        let mut by_label = FxHashMap::<String, FxHashMap<String, Vec<usize>>>::default();
        let mut unfiled = Vec::new();
        for (place, (_, selector)) in selectors.iter().enumerate() {
            let listing = selector.0.iter().filter_map(|matcher| Some((matcher, matcher.required_values()?)));
            let Some((matcher, values)) = listing.min_by_key(|(matcher, _)| uses[matcher]) else {
                unfiled.push(place);
                continue;
            };
            for value in values {
                by_label.entry(matcher.name.clone()).or_default().entry(value.clone()).or_default().push(place);
            }
        }
        Self { selectors, by_label, unfiled, needing_no_data }
    }

    pub fn needing_no_data(&self) -> &[RuleId] {
        &self.needing_no_data
    }

    /// The rules that read one of these series directly.
    pub fn of<'s>(&self, series: impl Iterator<Item = &'s Labels>) -> FxHashSet<RuleId> {
        let mut found = FxHashSet::default();
        for labels in series {
            let filed = labels.iter().filter_map(|(name, value)| self.by_label.get(name)?.get(value)).flatten();
            for (id, selector) in filed.chain(&self.unfiled).map(|place| &self.selectors[*place]) {
                if !found.contains(id) && selector.matches(labels) {
                    found.insert(*id);
                }
            }
        }
        found
    }
}
