//! Rules, what is known of them without data, what differs between two versions of them, the store of series, and what a server says of itself.

// Each module imports only those above it.
pub mod rules;
pub mod series;

pub mod analysis;
pub mod server;

pub mod changes;
