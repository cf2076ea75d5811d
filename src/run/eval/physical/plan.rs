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
    /// Whether it reads what the rules being evaluated write, and so has to go one step at a time.
    pub is_looped: bool,
    pub can_fail: bool,
    /// Whether its values are read once the frame is complete.
    pub is_kept: bool,
    /// The node after which its values can go, unless they are kept.
    pub last_reader: NodeId,
}

/// Where to look when a node's verdict is unknown.
pub(super) enum Blame {
    /// At the series that it reads.
    Leaf(Option<Arc<Selector>>),
    /// At an input that is unknown, or else the first.
    Inputs,
    /// At an input that is unknown, or else the second, which was 0.
    Divisor,
}

/// Nodes come after their inputs.
pub struct Plan {
    pub(super) nodes: IndexVec<NodeId, Node>,
    pub(super) outputs: IndexVec<OutputId, NodeId>,
    pub(super) clock: Clock,
    pub(super) settings: Settings,
    /// The most series that a leaf has alive at once, on average.
    pub(super) breadth: usize,
    /// The fewest steps that the series of a leaf live, on average.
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

    /// After this, frames can be read and traced but not evaluated. A series that a plan holds is copied when written to.
    pub fn release_series(&mut self) {
        for node in &mut self.nodes {
            node.operator.release_series();
        }
    }
}
