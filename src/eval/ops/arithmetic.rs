//! Arithmetic and comparison between two vectors.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::elementwise::apply_to_rows;
use super::{Context, Operator, Sources};
use crate::eval::block::{Block, Scratch, View};
use crate::eval::shape::{MatchGroup, Shape, match_groups};
use crate::labels::{Labels, METRIC_NAME};
use crate::promql::{BinaryOp, Cardinality, Grouping, Matching};
use crate::verdict::Truth;

/// What a missing left operand beside a live right one is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MissingLeft {
    NoData,
    NoErrorSeries,
}

pub struct VectorArithmetic {
    op: BinaryOp,
    missing_left: MissingLeft,
    /// Which input is the "many" side, whose labels the result takes.
    many: usize,
    partners: Vec<Partner>,
    /// For each output element, its element of the many side, if any, and its partner.
    pairs: Vec<(Option<usize>, usize)>,
    /// For each element of the many side, its outputs.
    outputs_of_many: Vec<Range<usize>>,
    /// For each element of the one side, its partner.
    partner_of_one: Vec<usize>,
    /// Match groups with several elements on the "one" side.
    ambiguous: Vec<MatchGroup>,
    /// Sets of output elements of which only one may match at a time.
    rivals: Vec<Vec<usize>>,
    rivalry: &'static str,
}

/// The elements of the one side that share a signature and the labels to be copied, and the outputs that they feed.
struct Partner {
    ids: Vec<usize>,
    outputs: Vec<usize>,
}

impl VectorArithmetic {
    pub fn new(op: BinaryOp, matching: &Matching, missing_left: MissingLeft, shapes: [&Shape; 2]) -> (Self, Shape) {
        let (many, copied) = match &matching.cardinality {
            Cardinality::OneToOne => (0, None),
            Cardinality::ManyToOne(copied) => (0, Some(copied)),
            Cardinality::OneToMany(copied) => (1, Some(copied)),
        };
        let (many_shape, one_shape) = (shapes[many], shapes[1 - many]);
        let copied_from =
            |one: &Labels| one.filtered(|name| copied.is_some_and(|copied| copied.iter().any(|label| label == name)));
        let result_labels = |own: &Labels, extra: &Labels| {
            let kept = own.filtered(|name| match (copied, &matching.labels) {
                _ if name == METRIC_NAME && !matches!(op, BinaryOp::Filter(_)) => false,
                (Some(copied), _) => copied.iter().all(|label| label != name),
                (None, Grouping::Without(ignored)) => ignored.iter().all(|label| label != name),
                (None, on) => on.keeps(name),
            });
            let labels = if extra.is_empty() { kept } else { kept.with(extra.iter()) };
            if matches!(op, BinaryOp::Bool(_)) { labels.without_name() } else { labels }
        };

        let groups = match_groups([many_shape, one_shape], |labels| matching.labels.key(labels));
        let (mut partners, mut candidates) = (Vec::new(), Vec::new());
        for (group, MatchGroup { signature, sides: [many_ids, one_ids] }) in groups.iter().enumerate() {
            let ones =
                Shape::new(one_ids.iter().map(|id| copied_from(&one_shape.labels[*id])).collect(), Truth::NoData);
            let (mut variants, mut extras) = ones.grouped(|labels| Some(labels.clone()));
            if one_ids.is_empty() {
                variants.members.push(Vec::new());
                extras.push(Labels::default(), false);
            }
            for (members, extra) in variants.members.iter().zip(&extras.labels) {
                let ids: Vec<_> = members.iter().map(|member| one_ids[*member]).collect();
                let can_match = one_shape.any_yieldable(&ids);
                for id in many_ids {
                    let labels = result_labels(&many_shape.labels[*id], extra);
                    candidates.push((Some(*id), partners.len(), group, labels, can_match && many_shape.yieldable[*id]));
                }
                if many_ids.is_empty() && copied.is_none() {
                    candidates.push((None, partners.len(), group, result_labels(signature, extra), false));
                }
                partners.push(Partner { ids, outputs: Vec::new() });
            }
        }

        // Prometheus returns results in the order of the many side, and later sums depend on the order.
        candidates.sort_by_key(|(id, ..)| id.unwrap_or(usize::MAX));
        let mut shape = Shape { idle: shapes[0].idle.and(shapes[1].idle), ..Shape::default() };
        let (mut pairs, mut rivals) = (Vec::new(), FxHashMap::<_, Vec<usize>>::default());
        for (id, partner, group, labels, yieldable) in candidates {
            if groups[group].sides[0].len() > 1 {
                rivals.entry((group, copied.map(|_| labels.clone()))).or_default().push(shape.len());
            }
            partners[partner].outputs.push(shape.push(labels, yieldable));
            pairs.push((id, partner));
        }
        let first_output = |id: usize| pairs.partition_point(|(own, _)| own.is_some_and(|own| own < id));
        let mut partner_of_one = vec![0; one_shape.len()];
        for (place, partner) in partners.iter().enumerate() {
            partner.ids.iter().for_each(|id| partner_of_one[*id] = place);
        }
        let operator = Self {
            outputs_of_many: (0..many_shape.len()).map(|id| first_output(id)..first_output(id + 1)).collect(),
            partner_of_one,
            op,
            missing_left: if copied.is_some() { MissingLeft::NoData } else { missing_left },
            many,
            partners,
            pairs,
            ambiguous: groups.into_iter().filter(|group| group.sides[1].len() > 1).collect(),
            rivals: rivals.into_values().filter(|outputs| outputs.len() > 1).collect(),
            rivalry: match copied {
                None => "multiple matches for labels: many-to-one matching must be explicit (group_left/group_right)",
                Some(_) => "multiple matches for labels: grouping labels must ensure unique matches",
            },
        };
        (operator, shape)
    }

    fn find_failures(&self, many: View<'_>, one: View<'_>, out: &mut Block) {
        if !self.ambiguous.is_empty() {
            let candidates = many.count_true(many.rows().map(|(id, _)| id));
            let side = if self.many == 0 { "right" } else { "left" };
            for MatchGroup { signature, sides } in &self.ambiguous {
                if one.live_among(&sides[1]).nth(1).is_none() {
                    continue;
                }
                let counts = one.count_true(one.live_among(&sides[1]).map(|(id, _)| id));
                for step in (0..counts.len()).filter(|step| counts[*step] > 1 && candidates[*step] > 0) {
                    let found = format!(
                        "found duplicate series for the match group {signature} on the {side} hand-side of the operation"
                    );
                    out.fail(
                        step,
                        found + "; many-to-many matching not allowed: matching labels must be unique on one side",
                    );
                }
            }
        }
        let mut scratch = Scratch::default();
        for outputs in &self.rivals {
            let mut matches = vec![0; out.width()];
            for (id, partner) in outputs.iter().map(|output| self.pairs[*output]) {
                let Some(row) = id.and_then(|id| many.live_row(id)) else { continue };
                let partner = one.combined(&self.partners[partner].ids, &mut scratch);
                super::true_steps(row.truths)
                    .for_each(|step| matches[step] += usize::from(partner.truths[step].is_true()));
            }
            (0..matches.len()).filter(|step| matches[*step] > 1).for_each(|step| out.fail(step, self.rivalry));
        }
    }
}

impl Operator for VectorArithmetic {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let (many, one) = (inputs[self.many], inputs[1 - self.many]);
        let is_ratio = self.missing_left == MissingLeft::NoErrorSeries;
        let mut scratch = Scratch::default();
        out.reserve(many.rows().len());
        let outputs = many.rows().flat_map(|(id, _)| self.outputs_of_many[id].clone());
        let mut live: Vec<_> = (outputs.map(|output| (self.pairs[output].1, Some(output))))
            .chain(one.rows().map(|(id, _)| (self.partner_of_one[id], None)))
            .collect();
        live.sort_unstable();
        for of_partner in live.chunk_by(|a, b| a.0 == b.0) {
            let Partner { ids, outputs } = &self.partners[of_partner[0].0];
            let partner = one.combined(ids, &mut scratch);
            let wakes_idle = is_ratio || partner.truths.iter().any(|truth| many.idle().and(*truth) != out.idle());
            let (all, only_live) = if wakes_idle { (&outputs[..], &[][..]) } else { (&[][..], of_partner) };
            for output in all.iter().chain(only_live.iter().flat_map(|(_, output)| output)) {
                let own = self.pairs[*output].0.map_or(many.idle_row(), |id| many.row(id));
                let (lhs, rhs) = if self.many == 0 { (own, partner) } else { (partner, own) };
                let mut result = out.add(*output);
                apply_to_rows(self.op, lhs, rhs, &mut result);
                if is_ratio {
                    for (truth, divisor) in result.truths.iter_mut().zip(rhs.truths) {
                        *truth = if divisor.is_true() { truth.over_live_denominator() } else { *truth };
                    }
                }
            }
        }
        self.find_failures(many, one, out);
    }

    fn sources(&self, id: usize) -> Sources {
        let (own, partner) = self.pairs[id];
        let mut sources = vec![Some(own.into_iter().collect()), Some(self.partners[partner].ids.clone())];
        sources.rotate_left(self.many);
        sources
    }

    fn can_fail(&self) -> bool {
        !self.ambiguous.is_empty() || !self.rivals.is_empty()
    }
}
