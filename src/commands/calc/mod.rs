//! The sums that go beside a replay, in exact rational arithmetic. Rates are per second and times in seconds.

pub mod budget;
pub mod exact;
pub mod queue;
pub mod retry;
