//! Unit tests for rules: promtool's format, and assertions about time.

// Each module imports only those above it.
mod rule_key;

mod coverage;
mod diff;
mod file;
mod options;
mod pairing;

mod load_notifications;

mod load;
mod outcome;

mod suite;

mod inputs;
mod warnings;

mod run;

mod describe;
mod dispatched;
mod edges;
mod unseen;

mod alerts;
mod notifications;
mod samples;
mod timeline;

mod group;

mod emit;
mod github;
mod junit;
mod not_loaded;
mod runner;

mod mutation;

mod output;

pub(crate) use coverage::Coverage;
pub(crate) use emit::{Pin, emit};
pub(crate) use github::annotations;
pub(crate) use junit::junit;
pub(crate) use load::DEFAULT_INTERVAL;
pub(crate) use mutation::{Mutation, mutate};
pub(crate) use not_loaded::not_loaded;
pub use options::TestOptions;
pub use outcome::{TestReport, TestResult};
pub(crate) use output::{json, text};
pub use runner::test;
pub(crate) use runner::{files_read, run_file};
