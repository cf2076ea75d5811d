//! Makes one node of a chain such as `round(x / 0.001 * 1e9) / 1e9 > 14.4`, so that each row is copied once.

use super::graph::{Graph, Node, Op};
use crate::run::eval::ops::elementwise::{Argument, Transform};

/// Merges an elementwise node into its input only if no other node reads that input.
pub fn fuse(graph: Graph) -> Graph {
    let counts = graph.reader_counts();
    let is_sole_reader = |node: &Node| matches!(node.inputs[..], [input] if counts[input] == 1);
    let is_link: index_vec::IndexVec<_, _> = graph.nodes.iter().map(is_sole_reader).collect();
    graph.rewritten(|id, node, nodes| {
        if is_link[id]
            && let Op::Elementwise(later) = &node.op
            && let Op::Elementwise(earlier) = &mut nodes[node.inputs[0]].op
        {
            debug_assert!(later.iter().all(takes_only_constants));
            earlier.extend_from_slice(later);
            return node.inputs[0];
        }
        nodes.push(node)
    })
}

fn takes_only_constants(transform: &Transform) -> bool {
    transform.arguments.iter().all(|argument| matches!(argument, Argument::Constant(_)))
}
