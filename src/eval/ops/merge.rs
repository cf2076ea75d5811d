//! Joins elements that have come to have the same labels. Two that are true at once are an error.

use super::{Context, Operator, Sources, for_live_groups};
use crate::eval::block::{Block, View};
use crate::eval::shape::Groups;
use crate::labels::Labels;

pub struct Merge {
    pub groups: Groups,
    pub labels: Vec<Labels>,
}

impl Operator for Merge {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        for_live_groups(&self.groups, inputs[0], |group, truths, members| {
            let mut merged = out.add_copy(group, members[0].2);
            members[1..].iter().for_each(|(_, _, row)| merged.absorb(*row));
            merged.truths.copy_from_slice(truths);
            if members.len() > 1 {
                let counts = inputs[0].count_true(members.iter().map(|(_, id, _)| *id));
                for step in (0..counts.len()).filter(|step| counts[*step] > 1) {
                    out.fail(
                        step,
                        format!("vector cannot contain metrics with the same labelset: {}", self.labels[group]),
                    );
                }
            }
        });
    }

    fn sources(&self, id: usize) -> Sources {
        vec![Some(self.groups.members[id].clone())]
    }

    fn can_fail(&self) -> bool {
        true
    }
}
