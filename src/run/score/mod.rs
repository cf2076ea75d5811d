//! How well firings answer to known incidents.

// Each module imports only those above it.
mod incident;

mod tally;

pub use incident::Incident;
pub use tally::{IncidentOutcome, IncidentScore, Score};
pub(crate) use tally::{Judge, Subject};

pub(crate) use tally::Noise;
