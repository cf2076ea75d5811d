//! Which recording rules of a variant write just what the same rules of the first variant do, and so need not run.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::job::Job;
use crate::base::labels::{ALERTS, ALERTS_FOR_STATE};
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;

/// The rules of one variant.
pub struct Program<'r> {
    pub rules: &'r Analysis<'r>,
    /// Only those that may run, which for one test are few of a file's.
    pub jobs: FxHashMap<RuleId, Job<'r>>,
    /// The rules that have to run.
    pub needed: BTreeSet<RuleId>,
}

/// Compares each rule with the one at the same place in `first`. The two variants must have been given the same series.
pub fn borrowed(variant: &Program<'_>, first: &Program<'_>) -> FxHashSet<RuleId> {
    let mut borrowed: FxHashSet<_> =
        variant.needed.iter().copied().filter(|id| is_same_in_first(*id, variant, first)).collect();
    // All that a rule reads has to be borrowed too. So have the others of its name, as their samples share series.
    let dependencies = variant.rules.dependencies();
    loop {
        let runs = |id: &RuleId| !borrowed.contains(id) && (variant.needed.contains(id) || first.needed.contains(id));
        let names: FxHashSet<_> = borrowed.iter().map(|id| variant.rules.rule(*id).name()).collect();
        let mixed: FxHashSet<_> =
            names.into_iter().filter(|name| variant.rules.writers().recording(name).iter().any(runs)).collect();
        let must_run = |id: &RuleId| {
            dependencies.read_by(*id).iter().any(|read| !borrowed.contains(read))
                || mixed.contains(variant.rules.rule(*id).name())
        };
        let lost: Vec<_> = borrowed.iter().copied().filter(must_run).collect();
        if lost.is_empty() {
            return borrowed;
        }
        for id in lost {
            borrowed.remove(&id);
        }
    }
}

fn is_same_in_first(id: RuleId, variant: &Program<'_>, first: &Program<'_>) -> bool {
    if !first.needed.contains(&id) {
        return false;
    }
    let name = &*variant.jobs[&id].rule.name;
    records_the_same(&variant.jobs[&id], &first.jobs[&id])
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
