//! Runs rules over recorded series, and writes up what happened.

// Each module imports only those above it.
mod options;
pub(crate) mod receivers;

mod report;

mod filter;

mod prepared;

mod windows;

mod doubts;
mod stored_firings;

mod agreement;
pub(crate) mod budgets;
pub(crate) mod episodes;
mod gaps;
mod mishaps;
mod near_miss;
mod notes;
mod same_name;
mod scoring;
mod summary;
mod when_compiled;

mod notifications;

mod explain;
mod incidents;

pub(crate) mod output;

mod run;
#[cfg(test)]
mod tests;

pub(crate) use filter::Filter;
#[cfg(feature = "http")]
pub(crate) use incidents::INCIDENT_ALERT;
pub(crate) use incidents::{incident_rules, with_incidents};
#[cfg(feature = "http")]
pub(crate) use notes::DEPTHS;
pub(crate) use notes::{bound_off_edge, counted_selector, notes, notes_on_server};
pub(crate) use notifications::{narrow_notifications, notify};
pub use options::ReplayOptions;
pub use output::Detail;
pub(crate) use prepared::Prepared;
pub use report::{Agreement, AlertSummary, Budget, DataGap, InstanceSummary, Note, NoteKind, Report};
pub(crate) use report::{Difference, GapKind, Tally, evaluation_errors};
pub(crate) use run::reports;
pub use run::{Explanation, explain, replay, replay_variants};
pub(crate) use scoring::{judge, notes_on_incidents, subjects};
