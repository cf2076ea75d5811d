//! Small, meaningful changes of a rule, which a good test would notice.
//!
//! None is made that is known to behave as its rule does, or to differ only between two steps of a test.

// Each module imports only those above it.
mod mutant;

mod guards;

mod comparisons;
mod conditions;
mod functions;
mod labels;
mod policy;
mod windows;

use crate::model::analysis::Facts;
use crate::model::rules::GroupMaker;
use mutant::MutantBuilder;
pub use mutant::{Mutant, Pace, Target};

/// The mutants of the rule that `facts` are about, in the order of their places in its file.
pub fn mutants(facts: &Facts<'_>, pace: Pace) -> Vec<Mutant> {
    // An SLO's own recordings are written nowhere.
    if facts.analysis.group(facts.id).maker == GroupMaker::SloRecord {
        return Vec::new();
    }
    let mut builder = MutantBuilder::new(facts, pace);
    comparisons::mutate(&mut builder);
    windows::mutate(&mut builder);
    windows::mutate_offsets(&mut builder);
    functions::mutate(&mut builder);
    labels::drop_matchers(&mut builder);
    labels::negate_matchers(&mut builder);
    labels::drop_grouping_labels(&mut builder);
    conditions::mutate(&mut builder);
    policy::mutate(&mut builder);
    if let Some(clear) = facts.rule().clear() {
        builder.turn_to_clear(clear);
        comparisons::mutate(&mut builder);
    }
    builder.finish()
}

#[cfg(test)]
mod tests;
