//! Unit tests for rules: promtool's format, and assertions about time.

mod alerts;
mod coverage;
mod emit;
mod file;
mod group;
mod junit;
mod load;
mod outcome;
mod samples;
mod suite;
mod timeline;

pub use coverage::Coverage;
pub use emit::{Pin, emit};
pub use junit::junit;
pub use outcome::{FileOutcome, json, text};
pub use suite::{TestOptions, run_file};
