//! Walks from an element back to the elements that it was made from, to explain a verdict.

use super::{Frame, NodeId, Plan};
use crate::promql::Selector;
use crate::verdict::Truth;

/// Some elements of one node. None at all stands for a label set that the node does not have.
#[derive(Clone, Debug)]
pub struct Elements {
    pub node: NodeId,
    pub ids: Vec<usize>,
}

impl Elements {
    /// The verdict and value of the one that knows most.
    pub fn read(&self, frame: &Frame<'_>, step: usize) -> (Truth, Option<f64>) {
        let view = frame.view(self.node);
        let best =
            self.ids.iter().rev().map(|id| view.row(*id)).max_by_key(|row| row.truths[step]).unwrap_or(view.idle_row());
        let truth = best.truths[step];
        (truth, best.values.get(step).copied().filter(|value| truth >= Truth::False && !value.is_nan()))
    }
}

impl Plan {
    /// What `elements` are made from, for each input that takes part.
    pub fn sources(&self, elements: &Elements) -> Vec<Option<Elements>> {
        let node = &self.nodes[elements.node.0];
        let of_each: Vec<_> = elements.ids.iter().map(|id| node.operator.sources(*id)).collect();
        let of_input = |(position, input): (usize, &NodeId)| {
            let scalar = Some(vec![0]);
            let lists: Vec<_> =
                of_each.iter().filter_map(|sources| sources.get(position).unwrap_or(&scalar).as_deref()).collect();
            let mut ids = lists.concat();
            ids.sort_unstable();
            ids.dedup();
            (of_each.is_empty() || !lists.is_empty()).then_some(Elements { node: *input, ids })
        };
        node.inputs.iter().enumerate().map(of_input).collect()
    }

    /// The elements of `target` that `from` is made from, if it is within a few operators.
    pub fn follow(&self, from: Elements, target: NodeId) -> Option<Elements> {
        let mut level = vec![from];
        for _ in 0..6 {
            if let Some(found) = level.iter().find(|elements| elements.node == target) {
                return Some(found.clone());
            }
            level = level
                .iter()
                .filter(|elements| elements.node > target)
                .flat_map(|elements| self.sources(elements))
                .flatten()
                .collect();
        }
        None
    }

    /// The selector at fault for an unknown verdict: the one without data, or the divisor of a 0/0.
    pub fn blame(&self, mut elements: Elements, frame: &Frame<'_>, step: usize) -> Option<&Selector> {
        loop {
            let node = &self.nodes[elements.node.0];
            if let Some(selector) = &node.selector {
                return (!selector.0.is_empty()).then_some(selector);
            }
            let sources = self.sources(&elements);
            let truth = |source: &Elements| source.read(frame, step).0;
            let is_scalar = |source: &Elements| {
                self.nodes[source.node.0].inputs.is_empty() && self.nodes[source.node.0].selector.is_none()
            };
            // Among equals the last: where both sides of a ratio are missing, the denominator says more.
            let least =
                sources.iter().flatten().filter(|source| !is_scalar(source)).rev().min_by_key(|source| truth(source));
            let unknown = least.filter(|source| truth(source) < Truth::False);
            elements = unknown.or_else(|| sources.get(node.nan_suspect)?.as_ref()).or(least)?.clone();
        }
    }
}
