//! The live rows of a block, by group.

use crate::base::histogram::Histogram;
use crate::base::verdict::Truth;
use crate::run::eval::block::{ElementId, View};
use crate::run::eval::row::{Row, absorb_truths};
use crate::run::eval::shape::Groups;

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub group: ElementId,
    pub id: ElementId,
    pub row: Row<'a>,
}

pub struct LiveGroups<'a> {
    groups: &'a Groups,
    idle: Truth,
    members: Vec<Member<'a>>,
}

/// A group that has a live member.
pub struct LiveGroup<'a> {
    pub id: ElementId,
    /// In order of id.
    pub members: &'a [Member<'a>],
    /// The verdict of the members that have no row.
    of_the_rest: Truth,
}

impl<'a> LiveGroups<'a> {
    pub fn new(groups: &'a Groups, input: View<'a>) -> Self {
        let mut members = Vec::with_capacity(input.rows().len());
        for (id, row) in input.rows() {
            if let Some(group) = groups.group_of[id] {
                members.push(Member { group, id, row });
            }
        }
        if !members.is_sorted_by_key(|member| member.group) {
            members.sort_by_cached_key(|member| member.group);
        }
        Self { groups, idle: input.idle(), members }
    }

    pub fn iter(&self) -> impl Iterator<Item = LiveGroup<'_>> {
        self.members.chunk_by(|a, b| a.group == b.group).map(|members| {
            let id = members[0].group;
            let is_whole = members.len() == self.groups.members[id].len();
            LiveGroup { id, members, of_the_rest: if is_whole { Truth::NoData } else { self.idle } }
        })
    }
}

impl<'a> LiveGroup<'a> {
    /// Writes the highest verdict among the members at each step.
    pub fn write_truths(&self, truths: &mut [Truth]) {
        truths.fill(self.of_the_rest);
        for member in self.members {
            absorb_truths(truths, member.row.truths);
        }
    }

    /// The same group, with its `members` in another order.
    pub fn in_order(self, members: &'a [Member<'a>]) -> Self {
        Self { members, ..self }
    }

    pub fn histograms_at(&self, step: usize) -> impl Iterator<Item = &'a Histogram> + Clone + use<'a> {
        self.members.iter().filter_map(move |member| member.row.histogram(step).map(|it| &**it))
    }

    /// The group's verdict at a step where it is dropped for the types of its true members.
    pub fn dropped_at(&self, step: usize) -> Truth {
        let of_others = self.members.iter().map(|member| member.row.truths[step]).filter(|truth| !truth.is_true());
        of_others.fold(self.of_the_rest.max(Truth::WrongType), Truth::max)
    }
}

/// The ids and values of the members that are true at `step`, unless they are histograms there.
pub fn floats_at<'a>(members: &'a [Member<'_>], step: usize) -> impl Iterator<Item = (ElementId, f64)> + 'a {
    let true_members =
        members.iter().filter(move |member| member.row.truths[step].is_true() && member.row.histogram(step).is_none());
    true_members.map(move |member| (member.id, member.row.values[step]))
}
