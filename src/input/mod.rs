//! Finds, decodes and classifies what users give: files, directories, pipes and servers.

// Each module imports only those above it.
pub mod walk;

pub mod files;

pub mod series;

pub mod incidents;
pub mod resets;

#[cfg(feature = "http")]
pub mod server;
