//! Tells apart the rules that have one name.

use rustc_hash::FxHashMap;

use super::prepared::Prepared;
use super::report::Distinction;
use crate::labels::Labels;
use crate::rules::RuleId;

impl Prepared<'_> {
    /// Of each rule that is asked for.
    pub(super) fn distinctions(&self) -> FxHashMap<RuleId, Distinction> {
        let rules = &self.roster.rules;
        let mut by_name = FxHashMap::<&str, Vec<RuleId>>::default();
        for &id in &self.roster.asked_for {
            by_name.entry(&rules.rule(id).name).or_default().push(id);
        }
        let mut distinctions = FxHashMap::default();
        for namesakes in by_name.values() {
            let written = |id: &RuleId| rules.rule(*id).labels.iter().map(|it| (&*it.name, &*it.text)).collect();
            let all: Vec<Labels> = namesakes.iter().map(written).collect();
            let shared = all[0].filtered(|name| all.iter().all(|labels| labels.get(name) == all[0].get(name)));
            let mut counts = FxHashMap::<&Labels, usize>::default();
            for labels in &all {
                *counts.entry(labels).or_default() += 1;
            }
            for (id, labels) in namesakes.iter().zip(&all) {
                let own = labels.filtered(|name| shared.get(name).is_none());
                let place = (counts[labels] > 1).then(|| rules.rule(*id).name.location.to_string());
                distinctions.insert(*id, Distinction { labels: own, place });
            }
        }
        distinctions
    }
}
