//! Looks for what makes a replay's result doubtful.

mod all;
mod counters;
mod kept_nan;
mod latches;
mod latency;

pub use all::notes;
pub use latency::bound_off_edge;
