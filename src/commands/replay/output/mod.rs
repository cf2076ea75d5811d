//! Results as text for people. Colour codes are always written; the output stream strips them when it is no terminal.

// Each module imports only those above it.
pub mod strip;

mod budgets;
pub mod query;
mod spread;

mod episodes;
pub mod notifications;
pub mod score;
mod unseen;

mod answer;
mod overview;
mod timelines;

pub mod explain;
pub mod replay;

mod compare_notifications;

pub mod compare;

#[cfg(feature = "cli")]
pub mod page;

pub use timelines::Detail;
