//! Finds the faults of the telemetry to which an alert gives way, and changes of its rules that mend that.
//!
//! 1. `cases` finds a calm and a troubled state of the alert's series, and `targets` says which target has each series.
//! 2. A `Plot` puts the states in order of time: first the calm, then the trouble.
//! 3. Each fault is laid over each target at each `Moment`, and the `Run` is compared with the undisturbed one.
//! 4. A mend is tried on the same states, under every fault.

// Each module imports only those above it.
mod outcome;
mod purpose;
mod run;
mod targets;

mod judge;
mod plot;

mod trials;

mod mends;

pub use mends::{Mend, find_mend};
pub use outcome::DrillOutcome;
pub use plot::{Moment, Plot};
pub use purpose::Purpose;
pub use run::{Run, Runner};
pub use trials::{Drilled, Trial, drill_alert};
