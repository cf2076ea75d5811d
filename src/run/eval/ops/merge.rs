//! Joins elements that have come to have the same labels. Two that are true at once are an error.

use std::sync::Arc;

use super::groups::LiveGroups;
use super::operator::{Context, Operator, Sources};
use crate::run::eval::block::{Block, ElementId, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::count_true;
use crate::run::eval::shape::{Groups, Shape};

pub struct Merge {
    groups: Groups,
    pub shape: Arc<Shape>,
}

impl Merge {
    pub fn new(input: &Shape) -> Self {
        let (groups, shape) = input.grouped(|labels| Some(labels.clone()));
        Self { groups, shape: Arc::new(shape) }
    }
}

impl Operator for Merge {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        for group in LiveGroups::new(&self.groups, inputs[0]).iter() {
            let mut merged = out.add_copy(group.id, group.members[0].row);
            for member in &group.members[1..] {
                merged.absorb(member.row);
            }
            group.write_truths(merged.truths);
            if group.members.len() == 1 {
                continue;
            }
            let counts = count_true(out.width(), group.members.iter().map(|member| member.row));
            for step in (0..counts.len()).filter(|step| counts[*step] > 1) {
                let labels = &self.shape.labels[group.id];
                out.fail(step, format!("vector cannot contain metrics with the same labelset: {labels}"));
            }
        }
    }

    fn sources(&self, id: ElementId) -> Sources {
        vec![Some(self.groups.members[id].clone())]
    }

    fn can_fail(&self) -> bool {
        true
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        Life::of_any(&self.groups.members[id], inputs[0])
    }
}
