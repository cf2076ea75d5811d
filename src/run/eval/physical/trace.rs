//! Walks from an element back to the elements that it was made from, to explain a verdict.

use super::frame::Frame;
use super::plan::{Blame, NodeId, Plan};
use crate::base::verdict::Truth;
use crate::run::eval::block::ElementId;
use crate::syntax::promql::Selector;

/// A comparison lies no further than this below the root of its condition.
const MAX_FOLLOWED_NODES: usize = 6;

/// Some elements of one node. An empty list stands for a label set that the node does not have.
#[derive(Clone, Debug)]
pub struct Elements {
    pub node: NodeId,
    pub ids: Vec<ElementId>,
}

impl Elements {
    /// The highest verdict among the elements.
    pub fn truth(&self, frame: &Frame<'_>, step: usize) -> Truth {
        let view = frame.view(self.node);
        self.ids.iter().map(|id| view.row(*id).truths[step]).max().unwrap_or(view.idle())
    }

    /// The value of the first element with the highest verdict, if that element has a value.
    pub fn value(&self, frame: &Frame<'_>, step: usize) -> Option<f64> {
        let view = frame.view(self.node);
        let best = self.ids.iter().rev().map(|id| view.row(*id)).max_by_key(|row| row.truths[step])?;
        if best.truths[step] < Truth::False {
            return None;
        }
        best.values.get(step).copied().filter(|value| !value.is_nan())
    }
}

impl Plan {
    /// What `elements` are made from, for each input that takes part.
    pub fn sources(&self, elements: &Elements) -> Vec<Option<Elements>> {
        let node = &self.nodes[elements.node];
        let of_each: Vec<_> = elements.ids.iter().map(|id| node.operator.sources(*id)).collect();
        let scalar = Some(vec![ElementId::ONLY]);
        let mut sources = Vec::new();
        for (position, input) in node.inputs.iter().enumerate() {
            let lists: Vec<_> =
                of_each.iter().filter_map(|it| it.get(position).unwrap_or(&scalar).as_deref()).collect();
            if lists.is_empty() && !of_each.is_empty() {
                sources.push(None);
                continue;
            }
            let mut ids = lists.concat();
            ids.sort_unstable();
            ids.dedup();
            sources.push(Some(Elements { node: *input, ids }));
        }
        sources
    }

    /// The elements of `target` that `from` is made from, if it is within a few operators.
    pub fn follow(&self, from: Elements, target: NodeId) -> Option<Elements> {
        let mut level = vec![from];
        for _ in 0..MAX_FOLLOWED_NODES {
            if let Some(found) = level.iter().find(|elements| elements.node == target) {
                return Some(found.clone());
            }
            level.retain(|elements| elements.node > target);
            level = level.iter().flat_map(|elements| self.sources(elements)).flatten().collect();
        }
        None
    }

    /// The selector at fault for an unknown verdict: the one without data, or the divisor of a 0/0.
    pub fn blame(&self, mut elements: Elements, frame: &Frame<'_>, step: usize) -> Option<&Selector> {
        loop {
            let suspect = match &self.nodes[elements.node].blame {
                Blame::Leaf(selector) => return selector.as_deref(),
                Blame::Inputs => 0,
                Blame::Divisor => 1,
            };
            let sources = self.sources(&elements);
            let with_series = sources.iter().flatten().filter(|source| self.reads_series(source.node));
            // On a tie, take the last: if both sides of a ratio are missing, the denominator is the more useful one to
            // name.
            let least_known = with_series.rev().min_by_key(|source| source.truth(frame, step));
            let unknown = least_known.filter(|source| source.truth(frame, step) < Truth::False);
            elements = unknown.or_else(|| sources.get(suspect)?.as_ref()).or(least_known)?.clone();
        }
    }

    /// False for a number and for `time()`.
    fn reads_series(&self, id: NodeId) -> bool {
        !self.nodes[id].inputs.is_empty() || matches!(self.nodes[id].blame, Blame::Leaf(_))
    }
}
