//! What the reports of several commands share. Colour codes are always written; the output stream strips them when it
//! is no terminal.

// Each module imports only those above it.
pub mod diagnostic;
pub mod hints;

pub mod github;

pub mod columns;
pub mod markdown;
pub mod style;
pub mod times;

pub mod strip;
pub mod unmatched;
pub mod words;

pub mod query_result;
