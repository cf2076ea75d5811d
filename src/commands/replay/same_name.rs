//! Tells apart the alerts that have one name.

use rustc_hash::FxHashMap;

use super::prepared::fixed_labels_of;
use super::report::Distinction;
use crate::base::labels::Labels;
use crate::model::analysis::Analysis;
use crate::run::engine::History;

/// For each history, what tells its alert from the other alerts of that name.
pub fn distinctions(rules: &Analysis<'_>, histories: &[History]) -> Vec<Distinction> {
    let mut by_name = FxHashMap::<&str, Vec<usize>>::default();
    for (place, history) in histories.iter().enumerate() {
        by_name.entry(&history.name).or_default().push(place);
    }
    let mut distinctions = vec![Distinction::default(); histories.len()];
    for same_name in by_name.values() {
        let all: Vec<_> = same_name.iter().map(|place| fixed_labels_of(rules, &histories[*place])).collect();
        let shared = all[0].filtered(|name| all.iter().all(|labels| labels.get(name) == all[0].get(name)));
        let mut counts = FxHashMap::<&Labels, usize>::default();
        for labels in &all {
            *counts.entry(labels).or_default() += 1;
        }
        for (&place, labels) in same_name.iter().zip(&all) {
            let location = &rules.rule(histories[place].rule).name.location;
            distinctions[place] = Distinction {
                labels: labels.filtered(|name| shared.get(name).is_none()),
                place: (counts[labels] > 1).then(|| location.to_string()),
            };
        }
    }
    distinctions
}
