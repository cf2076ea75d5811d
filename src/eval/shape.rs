//! What is known of an operator's output before any step is evaluated.

use crate::labels::{LabelIndex, Labels};
use crate::verdict::Truth;

/// Every label set that an operator has an element for. An element's id is its place in the list.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub labels: Vec<Labels>,
    /// Whether some series of the input could make the element true. The others exist to be reported as unknown.
    pub yieldable: Vec<bool>,
    /// The verdict of a label set that has no row.
    pub idle: Truth,
}

impl Shape {
    pub fn new(labels: Vec<Labels>, idle: Truth) -> Self {
        Self { yieldable: vec![true; labels.len()], labels, idle }
    }

    pub fn single(labels: Labels) -> Self {
        Self::new(vec![labels], Truth::NoData)
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn push(&mut self, labels: Labels, yieldable: bool) -> usize {
        self.labels.push(labels);
        self.yieldable.push(yieldable);
        self.len() - 1
    }

    pub fn relabelled(&self, relabel: impl FnMut(&Labels) -> Labels) -> Self {
        Self { labels: self.labels.iter().map(relabel).collect(), yieldable: self.yieldable.clone(), idle: self.idle }
    }

    pub fn any_yieldable(&self, ids: &[usize]) -> bool {
        ids.iter().any(|id| self.yieldable[*id])
    }

    /// The elements grouped by `key`, in order of first appearance. One without a key is left out.
    pub fn grouped(&self, mut key: impl FnMut(&Labels) -> Option<Labels>) -> (Groups, Self) {
        let (mut index, mut groups) = (LabelIndex::default(), Groups::default());
        for (id, labels) in self.labels.iter().enumerate() {
            let group = key(labels).map(|key| index.intern(key));
            groups.members.resize_with(index.len(), Vec::new);
            group.iter().for_each(|group| groups.members[*group].push(id));
            groups.group_of.push(group);
        }
        let yieldable = groups.members.iter().map(|members| self.any_yieldable(members)).collect();
        (groups, Self { labels: index.sets().to_vec(), yieldable, idle: self.idle })
    }
}

#[derive(Debug, Default)]
pub struct Groups {
    pub members: Vec<Vec<usize>>,
    pub group_of: Vec<Option<usize>>,
}

/// The elements of two operands that share one matching signature.
#[derive(Debug)]
pub struct MatchGroup {
    pub signature: Labels,
    pub sides: [Vec<usize>; 2],
}

pub fn match_groups(shapes: [&Shape; 2], signature: impl Fn(&Labels) -> Labels) -> Vec<MatchGroup> {
    let (mut index, mut groups) = (LabelIndex::default(), Vec::new());
    for (side, shape) in shapes.into_iter().enumerate() {
        for (id, labels) in shape.labels.iter().enumerate() {
            let group = index.intern(signature(labels));
            if group == groups.len() {
                groups.push(MatchGroup { signature: index.sets()[group].clone(), sides: Default::default() });
            }
            groups[group].sides[side].push(id);
        }
    }
    groups
}
