//! Writes a first test file for rules, from the cases that can be found for each.

// Each module imports only those above it.
mod entry;
mod too_long;

mod file;

mod run;

mod each_file;

pub use each_file::scaffold_each_file;
pub use run::{Scaffold, ScaffoldOptions, scaffold};
