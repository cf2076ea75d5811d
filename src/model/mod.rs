//! Rules, what is known of them without data, and the store of series.

// Each module imports only those above it.
pub mod rules;
pub mod series;

pub mod analysis;
