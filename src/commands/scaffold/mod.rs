//! Writes a first test file for rules, from the cases that can be found for each.

// Each module imports only those above it.
mod entry;

mod file;

mod run;

pub use run::{Scaffold, ScaffoldOptions, scaffold};
