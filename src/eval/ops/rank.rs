//! `topk` and `bottomk`. What they leave out is false.

use std::cmp::Ordering;
use std::sync::Arc;

use super::groups::{LiveGroups, Member, true_at};
use super::operator::{Context, Operator};
use crate::eval::block::{Block, ElementId, View};
use crate::eval::life::{Life, Lives};
use crate::eval::shape::Groups;
use crate::promql::SortOrder;
use crate::verdict::Truth;

pub struct Rank {
    pub order: SortOrder,
    pub groups: Arc<Groups>,
    pub constant_k: Option<f64>,
}

/// NaN comes last in either order.
pub fn compare(order: SortOrder, a: f64, b: f64) -> Ordering {
    let by_value = if order == SortOrder::Ascending { a.partial_cmp(&b) } else { b.partial_cmp(&a) };
    by_value.unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn refusal(k: f64) -> Option<&'static str> {
    if k.is_nan() {
        Some("Parameter value is NaN")
    } else if k >= i64::MAX as f64 {
        Some("Scalar value overflows int64")
    } else {
        None
    }
}

impl Rank {
    /// Each member that does not make the cut, with the step, in order.
    fn left_out(&self, members: &[Member<'_>], k: &[f64]) -> Vec<(ElementId, usize)> {
        let mut left_out = Vec::new();
        let mut ranked = Vec::new();
        for (step, k) in k.iter().enumerate() {
            ranked.clear();
            ranked.extend(true_at(members, step));
            let kept = *k as usize;
            if kept < ranked.len() {
                ranked.select_nth_unstable_by(kept, |a, b| compare(self.order, a.1, b.1).then(a.0.cmp(&b.0)));
                left_out.extend(ranked[kept..].iter().map(|(id, _)| (*id, step)));
            }
        }
        left_out.sort_unstable();
        left_out
    }
}

impl Operator for Rank {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let k = inputs[1].scalar();
        for (step, k) in k.iter().enumerate() {
            if let Some(message) = refusal(*k) {
                out.fail(step, message);
            }
        }
        for group in LiveGroups::new(&self.groups, inputs[0]).iter() {
            let mut left_out = self.left_out(group.members, k).into_iter().peekable();
            for member in group.members {
                let result = out.add_copy(member.id, member.row);
                while let Some((_, step)) = left_out.next_if(|(id, _)| *id == member.id) {
                    result.truths[step] = Truth::False;
                }
            }
        }
    }

    fn can_fail(&self) -> bool {
        self.constant_k.is_none_or(|k| refusal(k).is_some())
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        inputs[0][id]
    }
}
