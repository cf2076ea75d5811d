//! Which instances have anything to add to their traces in a block. Under churn, few of them are alive at once.

use rustc_hash::FxHashMap;

use super::instance::InstanceId;
use crate::run::engine::alert_block::AlertBlock;
use crate::run::eval::{ElementId, NodeId};

pub struct Traced {
    /// For each node of a condition, the instances that each of its elements bears on.
    readers: FxHashMap<NodeId, FxHashMap<ElementId, Vec<InstanceId>>>,
    /// The instances that had a row in the last block, and so may fall idle in the next. At first these are all.
    recent: Vec<InstanceId>,
}

impl Traced {
    pub fn new(block: &AlertBlock<'_, '_>, elements: impl Iterator<Item = (ElementId, InstanceId)>) -> Self {
        let mut traced = Self { readers: FxHashMap::default(), recent: Vec::new() };
        for (element, instance) in elements {
            traced.recent.push(instance);
            for condition in block.binding(element).conditions() {
                let of_node = traced.readers.entry(condition.node).or_default();
                for id in condition.ids.iter() {
                    of_node.entry(*id).or_default().push(instance);
                }
            }
        }
        traced
    }

    pub fn due(&mut self, block: &AlertBlock<'_, '_>) -> Vec<InstanceId> {
        let mut live = Vec::new();
        for (node, readers) in &self.readers {
            live.extend(block.frame.view(*node).rows().filter_map(|(id, _)| readers.get(&id)).flatten());
        }
        let mut due = [&self.recent[..], &live].concat();
        due.sort_unstable();
        due.dedup();
        self.recent = live;
        due
    }
}
