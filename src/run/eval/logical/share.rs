//! Merges the nodes that compute the same thing, even across rules and variants.

use rustc_hash::FxHashMap;

use super::graph::Graph;

pub fn share(graph: Graph) -> Graph {
    let mut known = FxHashMap::default();
    graph.rewritten(|_, node, nodes| *known.entry(node).or_insert_with_key(|node| nodes.push(node.clone())))
}
