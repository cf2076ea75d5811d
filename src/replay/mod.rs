//! Runs rule groups over time: joins the evaluator to the state machine, and yields transitions.

mod budgets;
pub(crate) mod charts;
pub(crate) mod compare;
pub(crate) mod engine;
pub(crate) mod explain;
mod notes;
mod report;
mod resets;
mod run;
#[cfg(test)]
mod tests;

pub(crate) use notes::unmatched;
pub use report::{AlertSummary, Budget, ConditionReading, Note, NoteKind, Report, ResetRecord, Transition};
pub(crate) use report::{InstanceSummary, Limit, Stretch, Tally};
pub use resets::Reset;
pub(crate) use run::{Prepared, query};
pub use run::{ReplayOptions, replay};
