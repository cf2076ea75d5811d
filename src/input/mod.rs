//! Finds, decodes and classifies what users give: files, directories, pipes and servers.

// Each module imports only those above it.
pub mod git;
pub mod paths;
pub mod skipped;
pub mod text;

pub mod walk;

mod signs;

mod files;

pub mod rule_files;
pub mod series;
pub mod test_files;

pub mod alertmanager;
mod incidents;
mod resets;
#[cfg(feature = "http")]
pub mod server;

pub mod source;
