//! Works out which given series each element of a plan is computed from.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::plan::{Blame, NodeId, Plan};
use crate::model::analysis::is_false_when_missing;
use crate::model::series::{Arrivals, Author, Feed, Feeds, Identity, Series};
use crate::run::eval::block::ElementId;
use crate::run::eval::shape::ByElement;
use crate::syntax::promql::{Selector, recurse};

/// The feeds of a group with more elements than this are cached, because many elements may be matched with the group.
const LARGE_GROUP: usize = 8;

pub struct FeedFinder<'p> {
    plan: &'p Plan,
    of_nodes: FxHashMap<NodeId, ByElement<Feeds>>,
    of_times: FxHashMap<Identity, Option<Arc<Arrivals>>>,
}

/// Identifies one group of an input's elements. The groups do not overlap, so the first element is enough to tell them
/// apart.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey {
    place: usize,
    first: ElementId,
    len: usize,
}

impl<'p> FeedFinder<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self { plan, of_nodes: FxHashMap::default(), of_times: FxHashMap::default() }
    }

    /// Maps each of the node's elements to its feeds.
    pub fn feeds(&mut self, id: NodeId) -> &ByElement<Feeds> {
        if !self.of_nodes.contains_key(&id) {
            let feeds = match &self.plan.nodes[id].blame {
                Blame::Leaf(selector) => self.of_leaf(id, selector.as_ref()),
                Blame::Inputs | Blame::Divisor => recurse(|| self.of_operation(id)),
            };
            self.of_nodes.insert(id, feeds);
        }
        &self.of_nodes[&id]
    }

    fn of_leaf(&mut self, id: NodeId, selector: Option<&Arc<Selector>>) -> ByElement<Feeds> {
        let node = &self.plan.nodes[id];
        let selector = selector.filter(|selector| !is_false_when_missing(selector));
        let mut by_times = FxHashMap::default();
        let mut all = ByElement::new();
        for series in node.operator.series() {
            all.push(match &series.feeds {
                Some(feeds) => feeds.clone(),
                None if series.samples.author != Author::INPUT => Feeds::default(),
                None => {
                    let of_given = || self.of_given(series, selector).unwrap_or_default();
                    by_times.entry(series.samples.times.identity()).or_insert_with(of_given).clone()
                }
            });
        }
        // Series that are still being written are not available here, and so get no feeds.
        all.resize(node.shape.len(), Feeds::default());
        all
    }

    fn of_given(&mut self, series: &Series, selector: Option<&Arc<Selector>>) -> Option<Feeds> {
        let times = &series.samples.times;
        let find = || Arrivals::of(times, self.plan.settings.lookback).map(Arc::new);
        let arrivals = self.of_times.entry(times.identity()).or_insert_with(find).clone()?;
        Some(Feeds::single(Feed { selector: selector?.clone(), arrivals }))
    }

    fn of_operation(&mut self, id: NodeId) -> ByElement<Feeds> {
        let node = &self.plan.nodes[id];
        let mut inputs = node.inputs.clone();
        // A guard is meant to be absent at times, so its gaps are not missing data.
        if node.operator.has_guard() {
            inputs.pop();
        }
        for input in &inputs {
            self.feeds(*input);
        }
        let of_inputs: Vec<_> = inputs.iter().map(|input| &self.of_nodes[input]).collect();
        let mut of_groups = FxHashMap::default();
        let mut all = ByElement::with_capacity(node.shape.len());
        let none = Feeds::default();
        for element in node.shape.labels.indices() {
            let mut feeds = none.clone();
            for (place, (ids, of_input)) in node.operator.sources(element).iter().zip(&of_inputs).enumerate() {
                let ids = ids.as_deref().unwrap_or_default();
                // A placeholder may name an element that its input lacks.
                let of_any = || Feeds::of_any(ids.iter().filter_map(|id| of_input.get(*id)));
                feeds = feeds.and(if ids.len() > LARGE_GROUP {
                    of_groups.entry(GroupKey { place, first: ids[0], len: ids.len() }).or_insert_with(of_any).clone()
                } else {
                    of_any()
                });
            }
            all.push(feeds);
        }
        all
    }
}
