//! What to compute, before it is settled how: a graph of operations, and the passes that rewrite it.

mod catalog;
mod fuse;
mod graph;
mod leaves;
mod lower;
mod lowering;
mod plan;
mod reader;
mod share;
#[cfg(test)]
mod tests;
mod tolerate;

pub use graph::{LogicalId, Op, OutputId, Relabelling, Scan, SubqueryScan};
pub use lowering::{Lowering, Stepwise};
pub use plan::{LogicalPlan, Optimized};
pub use reader::Reader;
