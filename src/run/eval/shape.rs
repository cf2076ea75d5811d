//! What is known of an operator's output before any step is evaluated.

use index_vec::{IndexVec, index_vec};

use super::block::ElementId;
use crate::base::labels::{LabelIndex, Labels};
use crate::base::verdict::Truth;

pub type ByElement<T> = IndexVec<ElementId, T>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ElementKind {
    /// No data can make the element true. It exists to be reported as false or unknown.
    Placeholder,
    Real,
}

/// Every label set that an operator has an element for.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub labels: ByElement<Labels>,
    pub kinds: ByElement<ElementKind>,
    /// The verdict of a label set that has no row.
    pub idle: Truth,
}

impl Shape {
    pub fn new(labels: ByElement<Labels>, idle: Truth) -> Self {
        Self { kinds: index_vec![ElementKind::Real; labels.len()], labels, idle }
    }

    pub fn single(labels: Labels) -> Self {
        Self::new(index_vec![labels], Truth::NoData)
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn push(&mut self, labels: Labels, kind: ElementKind) -> ElementId {
        self.kinds.push(kind);
        self.labels.push(labels)
    }

    pub fn relabelled(&self, relabel: impl FnMut(&Labels) -> Labels) -> Self {
        Self { labels: self.labels.iter().map(relabel).collect(), kinds: self.kinds.clone(), idle: self.idle }
    }

    /// The kind of a group of elements, which is real if any member is real.
    pub fn kind_of(&self, ids: &[ElementId]) -> ElementKind {
        ids.iter().map(|id| self.kinds[*id]).max().unwrap_or(ElementKind::Placeholder)
    }

    /// The elements grouped by `key`, in order of first appearance. One without a key is left out.
    pub fn grouped(&self, mut key: impl FnMut(&Labels) -> Option<Labels>) -> (Groups, Self) {
        let mut index = LabelIndex::<ElementId>::default();
        let mut groups = Groups::default();
        for (id, labels) in self.labels.iter_enumerated() {
            let group = key(labels).map(|key| index.intern(key));
            if let Some(group) = group {
                if group == groups.members.next_idx() {
                    groups.members.push(Vec::new());
                }
                groups.members[group].push(id);
            }
            groups.group_of.push(group);
        }
        let kinds = groups.members.iter().map(|members| self.kind_of(members)).collect();
        (groups, Self { labels: index.sets().clone(), kinds, idle: self.idle })
    }
}

/// Each group is an element of the output, and its members are elements of the input.
#[derive(Debug, Default)]
pub struct Groups {
    pub members: ByElement<Vec<ElementId>>,
    pub group_of: ByElement<Option<ElementId>>,
}

index_vec::define_index_type! {
    pub struct MatchGroupId = u32;
}

/// The elements of two operands that share one matching signature.
#[derive(Debug)]
pub struct MatchGroup {
    pub signature: Labels,
    pub left: Vec<ElementId>,
    pub right: Vec<ElementId>,
}

pub fn match_groups(
    left: &Shape,
    right: &Shape,
    signature: impl Fn(&Labels) -> Labels,
) -> IndexVec<MatchGroupId, MatchGroup> {
    let mut index = LabelIndex::<MatchGroupId>::default();
    let of_left: ByElement<_> = left.labels.iter().map(|labels| index.intern(signature(labels))).collect();
    let of_right: ByElement<_> = right.labels.iter().map(|labels| index.intern(signature(labels))).collect();
    let empty_group = |signature: &Labels| MatchGroup { signature: signature.clone(), left: vec![], right: vec![] };
    let mut groups: IndexVec<MatchGroupId, _> = index.sets().iter().map(empty_group).collect();
    for (id, group) in of_left.iter_enumerated() {
        groups[*group].left.push(id);
    }
    for (id, group) in of_right.iter_enumerated() {
        groups[*group].right.push(id);
    }
    groups
}
