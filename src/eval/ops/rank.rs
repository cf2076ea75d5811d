//! `topk` and `bottomk`. What they leave out is false.

use std::cmp::Ordering;

use super::{Context, Operator, for_live_groups, scalar_values, true_at, true_steps};
use crate::eval::block::{Block, View};
use crate::eval::shape::Groups;
use crate::promql::SortOrder;
use crate::verdict::Truth;

pub struct Rank {
    pub order: SortOrder,
    pub groups: Groups,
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
    } else {
        (k >= i64::MAX as f64).then_some("Scalar value overflows int64")
    }
}

impl Operator for Rank {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let k = scalar_values(inputs.get(1));
        (0..k.len())
            .filter_map(|step| Some((step, refusal(k[step])?)))
            .for_each(|(step, message)| out.fail(step, message));
        let (mut ranked, mut left_out) = (Vec::new(), Vec::new());
        for_live_groups(&self.groups, inputs[0], |_, truths, members| {
            left_out.clear();
            for step in true_steps(truths) {
                ranked.clear();
                ranked.extend(true_at(members, step));
                let kept = k[step] as usize;
                if kept < ranked.len() {
                    ranked.select_nth_unstable_by(kept, |a, b| compare(self.order, a.1, b.1).then(a.0.cmp(&b.0)));
                    left_out.extend(ranked[kept..].iter().map(|(id, _)| (*id, step)));
                }
            }
            left_out.sort_unstable();
            let mut rest = left_out.iter().peekable();
            for (_, id, row) in members {
                let mut result = out.add(*id);
                result.copy_from(*row);
                while let Some((_, step)) = rest.next_if(|(dropped, _)| dropped == id) {
                    result.truths[*step] = Truth::False;
                }
            }
        });
    }

    fn can_fail(&self) -> bool {
        self.constant_k.is_none_or(|k| refusal(k).is_some())
    }
}
