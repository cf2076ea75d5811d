//! Looks for what makes a replay's result doubtful.

mod all;
mod counters;
mod kept_nan;
mod latches;
mod latency;
mod unmatched;

pub use latency::bound_off_edge;
pub use unmatched::unmatched;
