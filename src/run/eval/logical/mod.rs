//! What to compute, before it is settled how: a graph of operations, and the passes that rewrite it.

mod catalog;
mod fuse;
mod graph;
mod leaves;
mod lower;
mod lowering;
mod plan;
mod share;
#[cfg(test)]
mod tests;
mod tolerate;

pub use graph::{LogicalId, Op, OutputId, Scan, SubqueryScan};
pub use lowering::{Lowering, Reader, Stepwise};
pub use plan::{LogicalPlan, Optimized};

pub use graph::Relabelling;
