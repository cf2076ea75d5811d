//! An SLO, the PromQL that counts its events, and the tiers of its alerts.

// Each module imports only those above it.
mod latency;
mod window;

mod latency_counts;

mod definition;

mod burn_tiers;

pub(super) use burn_tiers::{SHORTEST_PERIOD, Tier, Trigger, Urgency, burn_that_spends, usual_short_window};
pub(super) use definition::budget_of;
pub use definition::{Counted, Counters, Counting, Events, Slo, SloCall};
pub use latency::{HistogramKind, Latency};
pub use window::EventCounts;
