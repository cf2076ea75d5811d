//! Three-valued PromQL over whole timelines.
//!
//! Expressions are lowered into a [`LogicalPlan`], which passes rewrite. The [`Plan`] built from that has resolved labels
//! to ids, and maps blocks of steps to blocks of steps. Blocks do not depend on one another, so they are computed in
//! parallel and consumed in order.

// Each module imports only those above it.
mod annotation;
mod row;
mod settings;

mod block;
mod combining;

mod shape;

mod life;

mod recorder;
mod window;

mod selection;

mod ops;

mod logical;

mod physical;

mod query;

pub(crate) use annotation::{Annotation, Annotations};
pub(crate) use block::{Block, ElementId, Failure, Scratch, View};
pub(crate) use logical::{LogicalPlan, Lowering, OutputId, Reader, Stepwise};
pub(crate) use physical::{Elements, FeedFinder, Frame, NodeId, Plan};
pub(crate) use query::{Annotated, Viewpoint, annotated_query, instant_query, result_shape};
pub use query::{Element, QueryResult};
pub(crate) use recorder::{Recorder, Recording, Visibility};
pub(crate) use row::Row;
pub(crate) use settings::{Clock, Lineage, NameHints, Precision, Settings};
pub(crate) use shape::ByElement;

#[cfg(test)]
mod upstream_scripts;

pub(crate) use logical::Relabelling;
