//! What a server stores when its telemetry misbehaves.

// Each module imports only those above it.
mod counters;
mod kind;

mod lay;

pub(crate) use counters::Counters;
pub use kind::FaultKind;
pub(crate) use lay::{Fault, as_predecessor};
