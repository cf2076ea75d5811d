//! Which recording rules of a variant write just what the same rules of the first variant do, and so need not run.

use index_vec::{IndexVec, index_vec};

use super::job::Job;
use crate::base::labels::{ALERTS, ALERTS_FOR_STATE};
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;

/// The rules of one variant.
pub struct Program<'r> {
    pub rules: &'r Analysis<'r>,
    pub jobs: IndexVec<RuleId, Job<'r>>,
    /// Whether each rule has to run.
    pub is_needed: IndexVec<RuleId, bool>,
}

/// Compares each rule with the one at the same place in `first`. The two variants must have been given the same series.
pub fn borrowed(variant: &Program<'_>, first: &Program<'_>) -> IndexVec<RuleId, bool> {
    let mut is_borrowed: IndexVec<RuleId, bool> = index_vec![false; variant.jobs.len()];
    for id in variant.rules.ids() {
        is_borrowed[id] = is_same_in_first(id, variant, first);
    }
    // All that a rule reads has to be borrowed too. So have the others of its name, as their samples share series.
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for id in variant.rules.dependencies().stages.iter().flat_map(|stage| &stage.rules).copied() {
            let same_name = variant.rules.writers().recording(&variant.jobs[id].rule.name);
            if !is_borrowed[id] {
                continue;
            }
            if variant.rules.dependencies().read_by(id).iter().any(|read| !is_borrowed[*read]) {
                is_borrowed[id] = false;
                has_changed = true;
            }
            let differs =
                |other: &RuleId| !is_borrowed[*other] && (variant.is_needed[*other] || first.is_needed[*other]);
            if is_borrowed[id] && same_name.iter().any(differs) {
                is_borrowed[id] = false;
                has_changed = true;
            }
        }
    }
    is_borrowed
}

fn is_same_in_first(id: RuleId, variant: &Program<'_>, first: &Program<'_>) -> bool {
    if !variant.is_needed[id] || first.is_needed.get(id) != Some(&true) {
        return false;
    }
    let name = &*variant.jobs[id].rule.name;
    records_the_same(&variant.jobs[id], &first.jobs[id])
        && !matches!(name, ALERTS | ALERTS_FOR_STATE)
        && !variant.rules.dependencies().is_in_cycle(id)
        && variant.rules.dependencies().read_by(id) == first.rules.dependencies().read_by(id)
        && variant.rules.writers().recording(name) == first.rules.writers().recording(name)
}

fn records_the_same(one: &Job<'_>, other: &Job<'_>) -> bool {
    one.rule.alert.is_none()
        && other.rule.alert.is_none()
        && *one.rule.name == *other.rule.name
        && one.steps == other.steps
        && one.query_offset == other.query_offset
        && one.ruler == other.ruler
        && one.stand_in.map(std::ptr::from_ref) == other.stand_in.map(std::ptr::from_ref)
        && one.group.limit == other.group.limit
        && one.rule.label_pairs() == other.rule.label_pairs()
        && (one.expr.address() == other.expr.address() || one.expr.to_string() == other.expr.to_string())
}
