//! Native histograms: one sample's buckets, and the arithmetic that Prometheus does on them.

// Each module imports only those above it.
mod buckets;
mod schema;

mod model;

mod layout;

mod arithmetic;
mod differences;
mod notation;
mod outline;
mod resets;
mod statistics;
mod sum;
mod trim;
#[cfg(feature = "http")]
mod wire;

mod reconstruct;
mod value;

pub(crate) use arithmetic::Combined;
pub(crate) use layout::{Incompatible, Reconciled};
pub(crate) use model::ResetHint;
pub use model::{Histogram, HistogramBucket};
pub(crate) use outline::{Interval, Outline};
pub(crate) use reconstruct::{Reconstruction, reconstruct};
pub(crate) use statistics::BucketEdges;
pub(crate) use sum::Sum;
pub(crate) use trim::Kept;
pub(crate) use value::SampleType;
pub use value::SampleValue;
#[cfg(feature = "http")]
pub(crate) use wire::WireHistogram;
