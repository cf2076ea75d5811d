//! Samples through `/api/v1/read`, which alone keeps staleness markers and the schemas of histograms.

// Each module imports only those above it.
mod external;
mod messages;

mod frames;

mod read;

pub use read::{Receiver, RemoteRead};
