use std::sync::Arc;

use index_vec::IndexVec;

use crate::base::labels::Labels;
use crate::run::eval::logical::OutputId;
use crate::run::eval::ops::operator::Operator;
use crate::run::eval::settings::{Clock, Settings};
use crate::run::eval::shape::{ByElement, Shape};
use crate::syntax::promql::Selector;

index_vec::define_index_type! {
    pub struct NodeId = u32;
}

pub(super) struct Node {
    pub operator: Box<dyn Operator>,
    pub inputs: Vec<NodeId>,
    pub shape: Arc<Shape>,
    pub blame: Blame,
    /// Whether the node reads series that the current cycle of rules writes. Such a node is evaluated one step at a
    /// time.
    pub depends_on_cycle: bool,
    pub can_fail: bool,
    /// Whether the node's values are still needed once the frame is complete.
    pub is_kept: bool,
    /// The last node that reads this one. After that, the values are freed unless `is_kept` is set.
    pub last_reader: NodeId,
}

/// Where to look when a node's verdict is unknown.
pub(super) enum Blame {
    /// Blame the selector that the node reads.
    Leaf(Option<Arc<Selector>>),
    /// Blame an input that is unknown, or else the first input.
    Inputs,
    /// Blame an input that is unknown, or else the divisor, which was 0.
    Divisor,
}

/// Nodes come after their inputs.
pub struct Plan {
    pub(super) nodes: IndexVec<NodeId, Node>,
    pub(super) outputs: IndexVec<OutputId, NodeId>,
    pub(super) clock: Clock,
    pub(super) settings: Settings,
    /// The average number of series alive at once, for the leaf where that number is highest.
    pub(super) breadth: usize,
    /// The average number of steps that a series lives, for the leaf where that number is lowest.
    pub(super) lifespan: usize,
}

impl Plan {
    pub fn node(&self, output: OutputId) -> NodeId {
        self.outputs[output]
    }

    /// The label set of each of the node's elements.
    pub fn labels(&self, node: NodeId) -> &ByElement<Labels> {
        &self.nodes[node].shape.labels
    }

    pub fn can_fail(&self, node: NodeId) -> bool {
        self.nodes[node].can_fail
    }

    /// Drops the plan's references to series, because writing to a shared series copies it. Afterwards frames can be
    /// read and traced, but not evaluated.
    pub fn release_series(&mut self) {
        for node in &mut self.nodes {
            node.operator.release_series();
        }
    }
}
