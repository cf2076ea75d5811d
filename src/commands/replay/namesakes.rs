//! Tells apart the alerts that have one name.

use rustc_hash::FxHashMap;

use super::prepared::Prepared;
use super::report::Distinction;
use crate::base::labels::Labels;
use crate::run::engine::History;

impl Prepared<'_> {
    /// Of each of `histories`.
    pub(super) fn distinctions(&self, histories: &[History]) -> Vec<Distinction> {
        let mut by_name = FxHashMap::<&str, Vec<usize>>::default();
        for (place, history) in histories.iter().enumerate() {
            by_name.entry(&history.name).or_default().push(place);
        }
        let mut distinctions = vec![Distinction::default(); histories.len()];
        for namesakes in by_name.values() {
            let all: Vec<_> = namesakes.iter().map(|place| self.fixed_labels(&histories[*place])).collect();
            let shared = all[0].filtered(|name| all.iter().all(|labels| labels.get(name) == all[0].get(name)));
            let mut counts = FxHashMap::<&Labels, usize>::default();
            for labels in &all {
                *counts.entry(labels).or_default() += 1;
            }
            for (&place, labels) in namesakes.iter().zip(&all) {
                let location = &self.roster.rules.rule(histories[place].rule).name.location;
                distinctions[place] = Distinction {
                    labels: labels.filtered(|name| shared.get(name).is_none()),
                    place: (counts[labels] > 1).then(|| location.to_string()),
                };
            }
        }
        distinctions
    }
}
