//! Operators over ids: built from a logical plan, run in blocks, and traced back to explain a verdict.

mod build;
mod feeds;
mod frame;
mod plan;
mod shapes;
mod subquery;
mod trace;

pub(super) use build::evaluate_subquery;
pub use feeds::FeedFinder;
pub use frame::Frame;
pub use plan::{NodeId, Plan};
pub use trace::Elements;
