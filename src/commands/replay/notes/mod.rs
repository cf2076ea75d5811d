//! Looks for what makes a replay's result doubtful.

mod all;
mod counters;
mod kept_nan;
mod latches;
mod latency;
mod server;

pub use all::notes;
pub use counters::counted_selector;
pub use latency::bound_off_edge;

#[cfg(feature = "http")]
pub use server::DEPTHS;

pub use server::notes_on_server;
