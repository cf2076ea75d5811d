//! Runs rules over recorded series, and writes up what happened.

// Each module imports only those above it.
mod options;
pub(crate) mod receivers;

mod report;

mod filter;

mod prepared;

mod windows;

mod budgets;
mod doubts;
pub(crate) mod episodes;
mod gaps;
mod namesakes;
mod notes;
mod notifications;
pub(crate) mod scoring;
mod summary;

pub(crate) mod compare_notifications;

pub(crate) mod charts;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod output;
mod query;
mod run;
#[cfg(test)]
mod tests;
#[cfg(feature = "cli")]
pub(crate) mod trials;

pub(crate) use filter::Filter;
pub(crate) use notes::{bound_off_edge, unmatched};
pub use options::ReplayOptions;
pub(crate) use prepared::Prepared;
pub use query::query;
pub(crate) use query::run_query;
pub use report::{AlertSummary, Budget, DataGap, InstanceSummary, Note, NoteKind, Report};
pub(crate) use report::{GapKind, Tally};
pub(crate) use run::reports;
pub use run::{replay, replay_variants};
