//! What can be known about an expression without running it.

mod burn;
mod ratio;
mod recordings;
mod shape;

pub use burn::{BurnAlert, BurnWindow};
pub use ratio::{Counts, Events, Ratio};
pub use recordings::{Recordings, Scope};
pub use shape::{Presence, Shape};
