//! How well firings answer to known incidents.

// Each module imports only those above it.
mod incident;

mod tally;

pub use incident::Incident;
pub(crate) use incident::{ENDS_TOO_SOON, LABELS_UNREADABLE, labels_from_text};
pub use tally::{IncidentOutcome, IncidentScore, Score};
pub(crate) use tally::{Judge, Subject};
