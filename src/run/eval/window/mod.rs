//! Functions of the samples in a window, at a cost that does not grow with the window wherever exactness allows.

mod afresh;
mod bounds;
mod extended;
mod extrapolation;
mod floats;
mod histogram_rate;
mod mixed;
mod quantile;
mod rate;
mod regression;
mod sliding;
mod summary;
mod sums;
#[cfg(test)]
mod tests;
mod tolerance;
mod tree;
mod trend;

pub use bounds::{Placement, Windows};
pub use extended::{ExtendedWindow, smoothed_value};
pub use floats::{Call, apply};
pub use mixed::Mixed;
pub use rate::apply_anchored;
pub use sums::{Shortcuts, Summaries};
pub use tolerance::Tolerance;
