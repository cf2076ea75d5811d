//! Says which alerts lie when the telemetry misbehaves.

// Each module imports only those above it.
mod cause;
mod options;

mod report;
mod subject;

mod covers;
mod emit;
mod known;
mod mending;
mod paging;
mod real_series;
mod timelines;

mod findings;
mod output;

mod run;

pub use options::DrillOptions;
pub use report::{Drill, DrillReport};
pub use run::drill;
