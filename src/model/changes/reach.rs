//! Which rules a change reaches.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;

/// Follows what rules write to the rules that read it.
pub struct Downstream(IndexVec<RuleId, Vec<RuleId>>);

impl Downstream {
    pub fn new(rules: &Analysis<'_>) -> Self {
        Self(rules.dependencies().readers())
    }

    /// `roots` and the rules that read them, at any remove.
    pub fn of(&self, roots: impl IntoIterator<Item = RuleId>) -> BTreeSet<RuleId> {
        let mut reached = BTreeSet::new();
        let mut waiting = Vec::from_iter(roots);
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                waiting.extend(&self.0[id]);
            }
        }
        reached
    }
}
