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
mod seal;

mod mutation;

mod output;

mod all_files;

pub use all_files::{TestRun, mutate, test_files};
pub use emit::{ReplayFiles, emit_test};
pub(crate) use load::{DEFAULT_INTERVAL, LONG_TESTS};
pub use options::TestOptions;
pub use outcome::{TestReport, TestResult};
#[cfg(feature = "cli")]
pub(crate) use runner::files_read;
pub use runner::test;
pub(crate) use runner::{rule_files_of, run_file};
#[cfg(feature = "cli")]
pub(crate) use seal::is_unedited;
pub(crate) use seal::{Writer, as_pattern, rule_files_in_test, sealed};
