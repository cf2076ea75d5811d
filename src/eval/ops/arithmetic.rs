//! Arithmetic and comparison between two vectors.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::elementwise::apply_to_rows;
use super::operator::{Context, Operator, Sources};
use crate::eval::block::{Block, ElementId, Row, Scratch, View, count_true, true_steps};
use crate::eval::shape::{ByElement, ElementKind, MatchGroup, MatchGroupId, Shape, match_groups};
use crate::labels::{LabelIndex, Labels, METRIC_NAME};
use crate::promql::{BinaryOp, Cardinality, Grouping, Matching};

/// What a missing left operand beside a live right one is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MissingLeft {
    NoData,
    NoErrorSeries,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Join {
    pub op: BinaryOp,
    pub matching: Matching,
    pub missing_left: MissingLeft,
}

index_vec::define_index_type! {
    struct PartnerId = u32;
}

/// The result takes its labels from the "many" side, which is the left one except under `group_right`.
pub struct VectorArithmetic {
    join: Join,
    partners: IndexVec<PartnerId, Partner>,
    /// By output.
    pairs: ByElement<Pair>,
    /// For each element of the many side, its outputs.
    outputs_of_many: ByElement<Range<usize>>,
    partner_of_one: ByElement<PartnerId>,
    /// Match groups with several elements on the "one" side, which is their right.
    ambiguous: Vec<MatchGroup>,
    /// Sets of outputs of which only one may match at a time.
    rivals: Vec<Vec<ElementId>>,
}

/// The elements of the one side that share a signature and the labels to be copied, and the outputs that they feed.
#[derive(Default)]
struct Partner {
    ids: Vec<ElementId>,
    outputs: Vec<ElementId>,
}

#[derive(Clone, Copy)]
struct Pair {
    many: Option<ElementId>,
    partner: PartnerId,
}

/// An output that has no id yet.
struct Candidate {
    pair: Pair,
    group: MatchGroupId,
    labels: Labels,
    kind: ElementKind,
}

impl Join {
    fn is_one_to_one(&self) -> bool {
        self.matching.cardinality == Cardinality::OneToOne
    }

    /// Turns left and right into many and one, or back.
    fn swapped_if_many_is_right<T>(&self, first: T, second: T) -> (T, T) {
        match self.matching.cardinality {
            Cardinality::OneToOne | Cardinality::ManyToOne(_) => (first, second),
            Cardinality::OneToMany(_) => (second, first),
        }
    }

    fn is_copied(&self, name: &str) -> bool {
        self.matching.cardinality.copied_labels().iter().any(|label| label == name)
    }

    /// Whether the result keeps this label of the many side.
    fn keeps(&self, name: &str) -> bool {
        if name == METRIC_NAME && !matches!(self.op, BinaryOp::Filter(_)) {
            return false;
        }
        if !self.is_one_to_one() {
            return !self.is_copied(name);
        }
        match &self.matching.labels {
            Grouping::Without(ignored) => ignored.iter().all(|label| label != name),
            on @ Grouping::By(_) => on.keeps(name),
        }
    }

    fn result_labels(&self, many: &Labels, copied: &Labels) -> Labels {
        let kept = many.filtered(|name| self.keeps(name));
        let labels = if copied.is_empty() { kept } else { kept.with(copied.iter()) };
        if matches!(self.op, BinaryOp::Bool(_)) { labels.without_name() } else { labels }
    }

    /// The elements of the one side by the labels that are copied from them. No elements make one empty partner.
    fn by_copied_labels(&self, ids: &[ElementId], one: &Shape) -> Vec<(Labels, Vec<ElementId>)> {
        if ids.is_empty() || self.matching.cardinality.copied_labels().is_empty() {
            return vec![(Labels::default(), ids.to_vec())];
        }
        let mut index = LabelIndex::<PartnerId>::default();
        let mut members = IndexVec::<PartnerId, Vec<ElementId>>::new();
        for &id in ids {
            let partner = index.intern(one.labels[id].filtered(|name| self.is_copied(name)));
            if partner == members.next_idx() {
                members.push(Vec::new());
            }
            members[partner].push(id);
        }
        index.sets().iter().cloned().zip(members).collect()
    }
}

impl VectorArithmetic {
    pub fn new(join: Join, left: &Shape, right: &Shape) -> (Self, Shape) {
        let (many, one) = join.swapped_if_many_is_right(left, right);
        let groups = match_groups(many, one, |labels| join.matching.labels.key(labels));
        let mut operator = Self {
            join,
            partners: IndexVec::new(),
            pairs: ByElement::new(),
            outputs_of_many: index_vec![0..0; many.len()],
            partner_of_one: index_vec![PartnerId::new(0); one.len()],
            ambiguous: Vec::new(),
            rivals: Vec::new(),
        };
        let mut candidates = Vec::new();
        for (id, group) in groups.iter_enumerated() {
            operator.pair_up(id, group, many, one, &mut candidates);
        }
        // Prometheus returns results in the order of the many side, and later sums depend on the order.
        candidates.sort_by_key(|candidate| (candidate.pair.many.is_none(), candidate.pair.many));
        let mut shape = Shape { idle: left.idle.and(right.idle), ..Shape::default() };
        operator.number_outputs(candidates, &groups, &mut shape);
        operator.ambiguous = groups.into_iter().filter(|group| group.right.len() > 1).collect();
        (operator, shape)
    }

    fn pair_up(&mut self, id: MatchGroupId, group: &MatchGroup, many: &Shape, one: &Shape, out: &mut Vec<Candidate>) {
        for (copied, ids) in self.join.by_copied_labels(&group.right, one) {
            let partner = self.partners.next_idx();
            let partner_kind = one.kind_of(&ids);
            for &element in &group.left {
                out.push(Candidate {
                    pair: Pair { many: Some(element), partner },
                    group: id,
                    labels: self.join.result_labels(&many.labels[element], &copied),
                    kind: partner_kind.min(many.kinds[element]),
                });
            }
            if group.left.is_empty() && self.join.is_one_to_one() {
                out.push(Candidate {
                    pair: Pair { many: None, partner },
                    group: id,
                    labels: self.join.result_labels(&group.signature, &copied),
                    kind: ElementKind::Placeholder,
                });
            }
            for element in &ids {
                self.partner_of_one[*element] = partner;
            }
            self.partners.push(Partner { ids, outputs: Vec::new() });
        }
    }

    fn number_outputs(
        &mut self,
        candidates: Vec<Candidate>,
        groups: &IndexVec<MatchGroupId, MatchGroup>,
        shape: &mut Shape,
    ) {
        let mut rivals = FxHashMap::<_, Vec<ElementId>>::default();
        for Candidate { pair, group, labels, kind } in candidates {
            let output = self.pairs.push(pair);
            if groups[group].left.len() > 1 {
                // Under `group_left`, elements may share a partner as long as their results differ.
                let result = if self.join.is_one_to_one() { None } else { Some(labels.clone()) };
                rivals.entry((group, result)).or_default().push(output);
            }
            if let Some(element) = pair.many {
                let outputs = &mut self.outputs_of_many[element];
                *outputs = output.index() - outputs.len()..output.index() + 1;
            }
            self.partners[pair.partner].outputs.push(output);
            shape.push(labels, kind);
        }
        self.rivals = rivals.into_values().filter(|outputs| outputs.len() > 1).collect();
    }

    /// Each partner that is live or has a live output, with each such output.
    fn live_pairs(&self, many: View<'_>, one: View<'_>) -> Vec<(PartnerId, Option<ElementId>)> {
        let mut live = Vec::new();
        for (id, _) in many.rows() {
            for output in self.outputs_of_many[id].clone().map(ElementId::new) {
                live.push((self.pairs[output].partner, Some(output)));
            }
        }
        for (id, _) in one.rows() {
            live.push((self.partner_of_one[id], None));
        }
        live.sort_unstable();
        live
    }

    fn add_output(&self, output: ElementId, many: View<'_>, partner: Row<'_>, out: &mut Block) {
        let own = self.pairs[output].many.map_or(many.idle_row(), |id| many.row(id));
        let (lhs, rhs) = self.join.swapped_if_many_is_right(own, partner);
        let mut result = out.add(output);
        apply_to_rows(self.join.op, lhs, rhs, &mut result);
        if self.join.missing_left == MissingLeft::NoErrorSeries {
            for (truth, divisor) in result.truths.iter_mut().zip(rhs.truths) {
                *truth = if divisor.is_true() { truth.over_live_denominator() } else { *truth };
            }
        }
    }

    fn fail_where_ambiguous(&self, many: View<'_>, one: View<'_>, out: &mut Block) {
        if self.ambiguous.is_empty() {
            return;
        }
        let seekers = many.count_true();
        let (_, side) = self.join.swapped_if_many_is_right("left", "right");
        for MatchGroup { signature, right, .. } in &self.ambiguous {
            let live = one.live_among(right);
            if live.len() < 2 {
                continue;
            }
            let counts = count_true(out.width(), live);
            for step in (0..counts.len()).filter(|step| counts[*step] > 1 && seekers[*step] > 0) {
                let message = format!(
                    "found duplicate series for the match group {signature} on the {side} hand-side of the operation; \
                     many-to-many matching not allowed: matching labels must be unique on one side"
                );
                out.fail(step, message);
            }
        }
    }

    fn fail_where_rivals_match(&self, many: View<'_>, one: View<'_>, out: &mut Block) {
        let message = if self.join.is_one_to_one() {
            "multiple matches for labels: many-to-one matching must be explicit (group_left/group_right)"
        } else {
            "multiple matches for labels: grouping labels must ensure unique matches"
        };
        let mut scratch = Scratch::default();
        for outputs in &self.rivals {
            let mut matches = vec![0; out.width()];
            for pair in outputs.iter().map(|output| self.pairs[*output]) {
                let Some(row) = pair.many.and_then(|id| many.live_row(id)) else { continue };
                let partner = one.combined(&self.partners[pair.partner].ids, &mut scratch);
                for step in true_steps(row.truths) {
                    matches[step] += usize::from(partner.truths[step].is_true());
                }
            }
            for step in (0..matches.len()).filter(|step| matches[*step] > 1) {
                out.fail(step, message);
            }
        }
    }
}

impl Operator for VectorArithmetic {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let (many, one) = self.join.swapped_if_many_is_right(inputs[0], inputs[1]);
        let mut scratch = Scratch::default();
        out.reserve(many.rows().len());
        for live in self.live_pairs(many, one).chunk_by(|a, b| a.0 == b.0) {
            let Partner { ids, outputs } = &self.partners[live[0].0];
            let partner = one.combined(ids, &mut scratch);
            let changes_idle_outputs = self.join.missing_left == MissingLeft::NoErrorSeries
                || partner.truths.iter().any(|truth| many.idle().and(*truth) != out.idle());
            if changes_idle_outputs {
                for &output in outputs {
                    self.add_output(output, many, partner, out);
                }
            } else {
                for output in live.iter().filter_map(|(_, output)| *output) {
                    self.add_output(output, many, partner, out);
                }
            }
        }
        self.fail_where_ambiguous(many, one, out);
        self.fail_where_rivals_match(many, one, out);
    }

    fn sources(&self, id: ElementId) -> Sources {
        let pair = self.pairs[id];
        let one = self.partners[pair.partner].ids.clone();
        let (left, right) = self.join.swapped_if_many_is_right(Vec::from_iter(pair.many), one);
        vec![Some(left), Some(right)]
    }

    fn can_fail(&self) -> bool {
        !self.ambiguous.is_empty() || !self.rivals.is_empty()
    }
}
