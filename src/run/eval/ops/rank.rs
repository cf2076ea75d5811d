//! `topk`, `bottomk`, `limitk` and `limit_ratio`. What they leave out is false.

use std::cmp::Ordering;
use std::sync::Arc;

use super::groups::{LiveGroups, Member, floats_at};
use super::operator::{Context, Operator};
use crate::base::labels::Labels;
use crate::base::verdict::Truth;
use crate::run::eval::annotation::{Annotations, Remark};
use crate::run::eval::block::{Block, ElementId, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::shape::{ByElement, Groups, Shape};
use crate::syntax::promql::SortOrder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    /// `topk` and `bottomk`
    ByValue(SortOrder),
    /// `limitk`
    First,
}

pub struct Rank {
    pub choice: Choice,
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
    /// Lists each member that is not selected with the step at which it is not, sorted by member and step.
    fn left_out(&self, members: &[Member<'_>], k: &[f64]) -> Vec<(ElementId, usize)> {
        let mut left_out = Vec::new();
        let mut ranked = Vec::new();
        for (step, k) in k.iter().enumerate() {
            let kept = *k as usize;
            let Choice::ByValue(order) = self.choice else {
                let present = members.iter().filter(|member| member.row.truths[step].is_true());
                left_out.extend(present.skip(kept).map(|member| (member.id, step)));
                continue;
            };
            ranked.clear();
            ranked.extend(floats_at(members, step));
            if kept < ranked.len() {
                ranked.select_nth_unstable_by(kept, |a, b| compare(order, a.1, b.1).then(a.0.cmp(&b.0)));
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
        let mut annotations = Annotations::default();
        for group in LiveGroups::new(&self.groups, inputs[0]).iter() {
            let mut left_out = self.left_out(group.members, k).into_iter().peekable();
            for member in group.members {
                let mut result = out.add_copy(member.id, member.row);
                while let Some((_, step)) = left_out.next_if(|(id, _)| *id == member.id) {
                    result.truths[step] = Truth::False;
                }
                if let Choice::ByValue(order) = self.choice {
                    for (step, _) in result.take_histograms() {
                        result.truths[step] = Truth::WrongType;
                        let name = if order == SortOrder::Descending { "topk" } else { "bottomk" };
                        annotations.add(Remark::IgnoredInAggregation(name), "");
                    }
                }
            }
        }
        out.annotations.include(&annotations);
    }

    fn can_fail(&self) -> bool {
        self.constant_k.is_none_or(|k| refusal(k).is_some())
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        inputs[0][id]
    }
}

/// `limit_ratio`, which goes by a hash of each element's labels.
pub struct Sample {
    /// Each element's hash, scaled to lie between 0 and 1.
    hashes: ByElement<f64>,
}

impl Sample {
    pub fn new(input: &Shape) -> Self {
        Self { hashes: input.labels.iter().map(|labels| hash(labels) as f64 / u64::MAX as f64).collect() }
    }
}

/// Prometheus hashes a label set as it keeps it in memory: each name and value after its length.
fn hash(labels: &Labels) -> u64 {
    const LONG: u8 = 255;
    let mut bytes = Vec::new();
    for text in labels.iter().flat_map(|(name, value)| [name, value]) {
        if text.len() < usize::from(LONG) {
            bytes.push(text.len() as u8);
        } else {
            bytes.push(LONG);
            bytes.extend(&text.len().to_le_bytes()[..3]);
        }
        bytes.extend(text.as_bytes());
    }
    xxhash_rust::xxh64::xxh64(&bytes, 0)
}

impl Operator for Sample {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let ratios = inputs[1].scalar();
        for (step, ratio) in ratios.iter().enumerate() {
            if ratio.is_nan() {
                out.fail(step, "Ratio value is NaN");
            } else if ratio.abs() > 1.0 {
                out.annotations.add(Remark::BadRatio(*ratio), "");
            }
        }
        for (id, row) in inputs[0].rows() {
            let hash = self.hashes[id];
            for (truth, ratio) in out.add_copy(id, row).truths.iter_mut().zip(ratios) {
                // A negative ratio selects the complement: -0.1 takes the elements that 0.9 leaves out.
                let is_chosen = if *ratio >= 0.0 { hash < *ratio } else { hash >= 1.0 + ratio };
                if truth.is_true() && !is_chosen {
                    *truth = Truth::False;
                }
            }
        }
    }

    fn can_fail(&self) -> bool {
        true
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        inputs[0][id]
    }
}
