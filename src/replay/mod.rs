//! Runs rules over recorded series, and writes up what happened.

// Each module imports only those above it.
mod options;
mod report;
mod resets;

mod prepared;

mod budgets;
mod notes;
mod summary;

pub(crate) mod charts;
pub(crate) mod compare;
pub(crate) mod explain;
mod query;
mod run;
#[cfg(test)]
mod tests;

pub(crate) use notes::unmatched;
pub use options::ReplayOptions;
pub(crate) use prepared::Prepared;
pub use query::query;
pub(crate) use query::run_query;
pub(crate) use report::Tally;
pub use report::{AlertSummary, Budget, InstanceSummary, Note, NoteKind, Report};
pub(crate) use run::reports;
pub use run::{replay, replay_variants};
