//! Arithmetic and comparison between two vectors.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::elementwise::apply_to_rows;
use super::operator::{Context, Operator, Sources};
use super::pairing::{LifeIndex, is_large};
use crate::base::labels::{LabelIndex, Labels, METRIC_NAME};
use crate::base::room::check_room;
use crate::base::verdict::Truth;
use crate::run::eval::annotation::Annotations;
use crate::run::eval::block::{Block, ElementId, Failure, Scratch, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::{Row, count_true, true_steps};
use crate::run::eval::shape::{ByElement, ElementKind, MatchGroup, MatchGroupId, Shape, match_groups};
use crate::syntax::promql::{BinaryOp, Cardinality, Grouping, Matching};

/// The verdict to give when the left operand is missing and the right one is present.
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
    /// Maps each output to the two operands that it is computed from.
    pairs: ByElement<Pair>,
    /// For each element of the many side, its outputs.
    outputs_of_many: ByElement<Range<usize>>,
    partner_of_one: ByElement<PartnerId>,
    /// The match groups that have several elements on the "one" side, which is stored as `right`.
    ambiguous: Vec<MatchGroup>,
    /// Maps each element in an ambiguous group to that group's index in `ambiguous`.
    ambiguous_of_one: FxHashMap<ElementId, usize>,
    /// Maps outputs to numbered sets of conflicting outputs. If two outputs of one set match at the same step, the join
    /// fails.
    conflict_set_of: FxHashMap<ElementId, usize>,
}

/// A match group, whose right side is the one side.
struct Matched {
    group: MatchGroup,
    /// For each partner, the labels that are copied from it, and its elements.
    partners: Vec<(Labels, Vec<ElementId>)>,
}

/// A join whose operands have been matched, but not yet paired.
pub struct JoinDraft<'a> {
    join: Join,
    many: &'a Shape,
    one: &'a Shape,
    groups: IndexVec<MatchGroupId, Matched>,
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
        if name == METRIC_NAME && !self.op.keeps_name() {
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

    /// Groups the elements of the "one" side by the labels that are copied from them. With no elements, there is one
    /// empty partner.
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

impl Matched {
    fn is_large(&self) -> bool {
        is_large(self.group.left.len(), self.partners.len())
    }

    fn partner_lives(&self, one: &Lives) -> Vec<Life> {
        self.partners.iter().map(|(_, ids)| Life::of_any(ids, one)).collect()
    }
}

impl<'a> JoinDraft<'a> {
    pub fn new(join: Join, left: &'a Shape, right: &'a Shape) -> Self {
        let (many, one) = join.swapped_if_many_is_right(left, right);
        let groups = match_groups(many, one, |labels| join.matching.labels.key(labels));
        let matched = |group: MatchGroup| Matched { partners: join.by_copied_labels(&group.right, one), group };
        Self { groups: groups.into_iter().map(matched).collect(), join, many, one }
    }

    pub fn needs_lives(&self) -> bool {
        self.groups.iter().any(Matched::is_large)
    }

    /// Pairs the operands. `left` and `right` are read only if `needs_lives` is true.
    pub fn finish(self, left: &Lives, right: &Lives) -> Result<(VectorArithmetic, Shape), Failure> {
        let (many_lives, one_lives) = self.join.swapped_if_many_is_right(left, right);
        let mut large = FxHashMap::default();
        let mut count = 0;
        for (id, matched) in self.groups.iter_enumerated() {
            if matched.is_large() {
                let elements = LifeIndex::new(matched.group.left.iter().map(|id| many_lives[*id]));
                count += matched.partner_lives(one_lives).iter().map(|life| elements.count(*life)).sum::<usize>();
                large.insert(id, elements);
            } else {
                count += matched.group.left.len() * matched.partners.len();
            }
        }
        check_room("a join", count, "label sets")?;

        let mut operator = VectorArithmetic::unpaired(self.join, self.many, self.one);
        let mut candidates = Vec::with_capacity(count);
        let mut groups = IndexVec::new();
        for (id, matched) in self.groups.into_iter_enumerated() {
            let paired = large.get(&id).map(|elements| elements.paired_with(&matched.partner_lives(one_lives)));
            let Matched { group, partners } = matched;
            for (place, (copied, ids)) in partners.into_iter().enumerate() {
                let chosen: Option<Vec<_>> =
                    paired.as_ref().map(|paired| paired[place].iter().map(|place| group.left[*place]).collect());
                let partner_kind = self.one.kind_of(&ids);
                let partner = operator.add_partner(ids);
                for &element in chosen.as_ref().unwrap_or(&group.left) {
                    candidates.push(Candidate {
                        pair: Pair { many: Some(element), partner },
                        group: id,
                        labels: operator.join.result_labels(&self.many.labels[element], &copied),
                        kind: partner_kind.min(self.many.kinds[element]),
                    });
                }
                if group.left.is_empty() && operator.join.is_one_to_one() {
                    candidates.push(Candidate {
                        pair: Pair { many: None, partner },
                        group: id,
                        labels: operator.join.result_labels(&group.signature, &copied),
                        kind: ElementKind::Placeholder,
                    });
                }
            }
            groups.push(group);
        }
        // Prometheus returns results in the order of the many side, and later sums depend on the order.
        candidates.sort_by_key(|candidate| (candidate.pair.many.is_none(), candidate.pair.many));
        let mut shape = Shape { idle: self.many.idle.and(self.one.idle), ..Shape::default() };
        operator.number_outputs(candidates, &groups, &mut shape);
        for group in groups.into_iter().filter(|group| group.right.len() > 1) {
            operator.ambiguous_of_one.extend(group.right.iter().map(|id| (*id, operator.ambiguous.len())));
            operator.ambiguous.push(group);
        }
        Ok((operator, shape))
    }
}

impl VectorArithmetic {
    fn unpaired(join: Join, many: &Shape, one: &Shape) -> Self {
        Self {
            join,
            partners: IndexVec::new(),
            pairs: ByElement::new(),
            outputs_of_many: index_vec![0..0; many.len()],
            partner_of_one: index_vec![PartnerId::new(0); one.len()],
            ambiguous: Vec::new(),
            ambiguous_of_one: FxHashMap::default(),
            conflict_set_of: FxHashMap::default(),
        }
    }

    fn add_partner(&mut self, ids: Vec<ElementId>) -> PartnerId {
        for element in &ids {
            self.partner_of_one[*element] = self.partners.next_idx();
        }
        self.partners.push(Partner { ids, outputs: Vec::new() })
    }

    fn number_outputs(
        &mut self,
        candidates: Vec<Candidate>,
        groups: &IndexVec<MatchGroupId, MatchGroup>,
        shape: &mut Shape,
    ) {
        let mut conflicting = FxHashMap::<_, Vec<ElementId>>::default();
        for Candidate { pair, group, labels, kind } in candidates {
            let output = self.pairs.push(pair);
            if groups[group].left.len() > 1 {
                // Under `group_left`, elements may share a partner as long as their results differ.
                let result = if self.join.is_one_to_one() { None } else { Some(labels.clone()) };
                conflicting.entry((group, result)).or_default().push(output);
            }
            if let Some(element) = pair.many {
                let outputs = &mut self.outputs_of_many[element];
                *outputs = output.index() - outputs.len()..output.index() + 1;
            }
            self.partners[pair.partner].outputs.push(output);
            shape.push(labels, kind);
        }
        for (conflict_set, outputs) in conflicting.into_values().filter(|outputs| outputs.len() > 1).enumerate() {
            self.conflict_set_of.extend(outputs.into_iter().map(|output| (output, conflict_set)));
        }
    }

    /// Lists each live partner with `None`, and each live output with its partner, sorted by partner.
    fn live_pairs(&self, many: View<'_>, one: View<'_>, idle: Truth) -> Vec<(PartnerId, Option<ElementId>)> {
        let mut live_partners: Vec<_> = one.rows().map(|(id, _)| self.partner_of_one[id]).collect();
        live_partners.sort_unstable();
        live_partners.dedup();
        let mut live: Vec<_> = live_partners.iter().map(|partner| (*partner, None)).collect();
        for (id, row) in many.rows() {
            let outputs = self.outputs_of_many[id].clone();
            let partner_of = |output: usize| self.pairs[output].partner;
            // A long-lived element may have had many partners. Its result is idle for the partners that are gone, so
            // visit only the live ones.
            if outputs.len() > live_partners.len() && row.truths.iter().all(|truth| truth.and(one.idle()) == idle) {
                for &partner in &live_partners {
                    let place = self.pairs.raw[outputs.clone()].binary_search_by_key(&partner, |pair| pair.partner);
                    live.extend(place.map(|place| (partner, Some(ElementId::new(outputs.start + place)))));
                }
            } else {
                live.extend(outputs.map(|output| (partner_of(output), Some(ElementId::new(output)))));
            }
        }
        live.sort_unstable();
        live
    }

    fn add_output(&self, output: ElementId, many: View<'_>, partner: Row<'_>, out: &mut Block) {
        let own = self.pairs[output].many.map_or(many.idle_row(), |id| many.row(id));
        let (lhs, rhs) = self.join.swapped_if_many_is_right(own, partner);
        let mut annotations = Annotations::default();
        let mut result = out.add(output);
        apply_to_rows(self.join.op, lhs, rhs, &mut result, &mut annotations);
        if self.join.missing_left == MissingLeft::NoErrorSeries {
            for (truth, divisor) in result.truths.iter_mut().zip(rhs.truths) {
                *truth = if divisor.is_true() { truth.over_live_denominator() } else { *truth };
            }
        }
        out.annotations.include(&annotations);
    }

    fn fail_where_ambiguous(&self, many: View<'_>, one: View<'_>, out: &mut Block) {
        if self.ambiguous.is_empty() {
            return;
        }
        let true_on_many_side = many.count_true();
        let (_, side) = self.join.swapped_if_many_is_right("left", "right");
        let mut live: Vec<_> =
            one.rows().filter_map(|(id, row)| Some((*self.ambiguous_of_one.get(&id)?, row))).collect();
        live.sort_by_key(|(group, _)| *group);
        for of_group in live.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows.len() > 1) {
            let signature = &self.ambiguous[of_group[0].0].signature;
            let counts = count_true(out.width(), of_group.iter().map(|(_, row)| *row));
            for step in (0..counts.len()).filter(|step| counts[*step] > 1 && true_on_many_side[*step] > 0) {
                let message = format!(
                    "found duplicate series for the match group {signature} on the {side} hand-side of the operation; \
                     many-to-many matching not allowed: matching labels must be unique on one side"
                );
                out.fail(step, message);
            }
        }
    }

    fn fail_on_multiple_matches(
        &self,
        live: &[(PartnerId, Option<ElementId>)],
        many: View<'_>,
        one: View<'_>,
        out: &mut Block,
    ) {
        if self.conflict_set_of.is_empty() {
            return;
        }
        let message = if self.join.is_one_to_one() {
            "multiple matches for labels: many-to-one matching must be explicit (group_left/group_right)"
        } else {
            "multiple matches for labels: grouping labels must ensure unique matches"
        };
        let mut scratch = Scratch::default();
        let outputs = live.iter().filter_map(|(_, output)| *output);
        let mut conflicting: Vec<_> =
            outputs.filter_map(|output| Some((*self.conflict_set_of.get(&output)?, output))).collect();
        conflicting.sort_unstable();
        for conflict_set in conflicting.chunk_by(|a, b| a.0 == b.0).filter(|outputs| outputs.len() > 1) {
            let mut matches = vec![0; out.width()];
            for pair in conflict_set.iter().map(|(_, output)| self.pairs[*output]) {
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
        let live_pairs = self.live_pairs(many, one, out.idle());
        for live in live_pairs.chunk_by(|a, b| a.0 == b.0) {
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
        self.fail_on_multiple_matches(&live_pairs, many, one, out);
    }

    fn sources(&self, id: ElementId) -> Sources {
        let pair = self.pairs[id];
        let one = self.partners[pair.partner].ids.clone();
        let (left, right) = self.join.swapped_if_many_is_right(Vec::from_iter(pair.many), one);
        vec![Some(left), Some(right)]
    }

    fn can_fail(&self) -> bool {
        !self.ambiguous.is_empty() || !self.conflict_set_of.is_empty()
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        let (many, one) = self.join.swapped_if_many_is_right(inputs[0], inputs[1]);
        let pair = self.pairs[id];
        Life::of_any(pair.many.as_slice(), many).and(Life::of_any(&self.partners[pair.partner].ids, one))
    }
}
