//! Looks for what makes a replay's result doubtful.

mod all;
mod counters;
mod kept_nan;
mod latches;
mod unmatched;

pub use unmatched::unmatched;
