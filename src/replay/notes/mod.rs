//! Looks for what makes a replay's result doubtful.

mod all;
mod counters;
mod latches;
mod unmatched;

pub use unmatched::unmatched;
