//! `and`, `or` and `unless`, by Kleene's logic.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::operator::{Context, Operator, Sources};
use crate::base::verdict::Truth;
use crate::run::eval::block::{Block, ElementId, Scratch, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::{Row, RowMut};
use crate::run::eval::shape::{ByElement, ElementKind, MatchGroup, MatchGroupId, Shape, match_groups};
use crate::syntax::promql::{Grouping, SetOp};

/// An element of the left side keeps its id as an output.
pub struct SetOperation {
    op: SetOp,
    groups: IndexVec<MatchGroupId, Group>,
    outputs: ByElement<Output>,
    right_elements: ByElement<RightElement>,
}

/// The elements and outputs that share one matching signature.
struct Group {
    left: Vec<ElementId>,
    right: Vec<ElementId>,
    outputs: Vec<ElementId>,
    /// For `or`: a side that has only placeholders is ignored if the other side has real elements.
    left_takes_part: bool,
    right_takes_part: bool,
}

/// An output, and the element on each side that has exactly the output's labels.
#[derive(Clone, Copy)]
struct Output {
    group: MatchGroupId,
    left: Option<ElementId>,
    right: Option<ElementId>,
}

#[derive(Clone, Copy)]
struct RightElement {
    group: MatchGroupId,
    /// The element's own output. Only `or` gives it one.
    output: Option<ElementId>,
}

/// One side of `or`, as one output sees it.
#[derive(Clone, Copy)]
struct Side<'a> {
    /// The element with the output's labels.
    own: Option<Row<'a>>,
    /// All the elements with the output's signature, as one.
    any: Row<'a>,
}

/// The verdict of `and` or `unless`.
#[inline(always)]
fn filtered(op: SetOp, own: Truth, other: Truth) -> Truth {
    match op {
        SetOp::Unless if other.is_true() => Truth::False,
        SetOp::Unless => own,
        SetOp::And | SetOp::Or => own.and(other),
    }
}

impl SetOperation {
    pub fn new(op: SetOp, matching: &Grouping, left: &Shape, right: &Shape) -> (Self, Shape) {
        let idle = if op == SetOp::Or { left.idle.min(right.idle) } else { filtered(op, left.idle, right.idle) };
        let mut shape = Shape { idle, ..left.clone() };
        // This is a dummy: `add_group` sets the real group.
        let group = MatchGroupId::new(0);
        let mut operator = Self {
            op,
            groups: IndexVec::new(),
            outputs: left.labels.indices().map(|id| Output { group, left: Some(id), right: None }).collect(),
            right_elements: index_vec![RightElement { group, output: None }; right.len()],
        };
        if op == SetOp::Or {
            operator.add_right_outputs(left, right, &mut shape);
        }
        for mut group in match_groups(left, right, |labels| matching.key(labels)) {
            let mut outputs = group.left.clone();
            let of_right = group.right.iter().filter_map(|id| operator.right_elements[*id].output);
            outputs.extend(of_right.filter(|output| *output >= left.len()));
            // `missing and false` is false, and needs an element to say so. Under `on`, its labels are not known.
            if op == SetOp::And && outputs.is_empty() && *matching == Grouping::default() {
                outputs.push(shape.push(std::mem::take(&mut group.signature), ElementKind::Placeholder));
                operator.outputs.push(Output { group: operator.groups.next_idx(), left: None, right: None });
            }
            if op == SetOp::And && right.kind_of(&group.right) == ElementKind::Placeholder {
                for output in &outputs {
                    shape.kinds[*output] = ElementKind::Placeholder;
                }
            }
            operator.add_group(group, outputs, left, right);
        }
        (operator, shape)
    }

    fn add_right_outputs(&mut self, left: &Shape, right: &Shape, shape: &mut Shape) {
        let left_ids: FxHashMap<_, _> = left.labels.iter_enumerated().map(|(id, labels)| (labels, id)).collect();
        for (id, labels) in right.labels.iter_enumerated() {
            let output = match left_ids.get(labels) {
                Some(output) => *output,
                None => {
                    self.outputs.push(Output { group: MatchGroupId::new(0), left: None, right: None });
                    shape.push(labels.clone(), ElementKind::Placeholder)
                }
            };
            self.outputs[output].right = Some(id);
            self.right_elements[id].output = Some(output);
            shape.kinds[output] = shape.kinds[output].max(right.kinds[id]);
        }
    }

    fn add_group(&mut self, group: MatchGroup, outputs: Vec<ElementId>, left: &Shape, right: &Shape) {
        let id = self.groups.next_idx();
        for output in &outputs {
            self.outputs[*output].group = id;
        }
        for element in &group.right {
            self.right_elements[*element].group = id;
        }
        let left_kind = left.kind_of(&group.left);
        let right_kind = right.kind_of(&group.right);
        self.groups.push(Group {
            left_takes_part: !group.left.is_empty() && left_kind >= right_kind,
            right_takes_part: !group.right.is_empty() && right_kind >= left_kind,
            left: group.left,
            right: group.right,
            outputs,
        });
    }

    /// `live` are the group's outputs that have a live element of their own.
    fn filter(&self, group: &Group, live: &[ElementId], inputs: &[View<'_>], scratch: &mut Scratch, out: &mut Block) {
        let left = inputs[0];
        let other = inputs[1].combined(&group.right, scratch);
        let changes_idle = other.truths.iter().any(|truth| filtered(self.op, left.idle(), *truth) != out.idle());
        for &output in if changes_idle { &group.outputs } else { live } {
            let own = self.outputs[output].left.map_or(left.idle_row(), |id| left.row(id));
            let result = out.add_copy(output, own);
            for (truth, other) in result.truths.iter_mut().zip(other.truths) {
                *truth = filtered(self.op, *truth, *other);
            }
        }
    }

    fn unite(
        &self,
        group: &Group,
        live: &[ElementId],
        inputs: &[View<'_>],
        scratch: &mut [Scratch; 2],
        out: &mut Block,
    ) {
        let (left, right) = (inputs[0], inputs[1]);
        let [left_scratch, right_scratch] = scratch;
        let any_left = left.combined(&group.left, left_scratch);
        let any_right = right.combined(&group.right, right_scratch);
        let changes_idle = left.idle() != Truth::NoData || right.idle() != Truth::NoData;
        for &output in if changes_idle { &group.outputs } else { live } {
            let (left_id, right_id) = group.parts_of(self.outputs[output]);
            if out.idle() == Truth::NoData && has_no_data(left, left_id) && has_no_data(right, right_id) {
                continue;
            }
            let left = Side { own: left_id.map(|id| left.row(id)), any: any_left };
            let right = Side { own: right_id.map(|id| right.row(id)), any: any_right };
            let mut result = out.add(output);
            match left.own.or(right.own) {
                Some(only) if !(group.left_takes_part && group.right_takes_part) => result.copy_from(only),
                _ if left_id.is_some() && right_id.is_some() && group.left.len() + group.right.len() == 2 => {
                    unite_same_labels(any_left, any_right, &mut result);
                }
                _ => unite_rows(left, right, &mut result),
            }
            for (step, cell) in result.histograms.iter_mut().enumerate() {
                let chosen = left.own.into_iter().chain(right.own).find(|row| row.truths[step].is_true());
                *cell = chosen.and_then(|row| row.histogram(step)).cloned();
            }
        }
    }
}

impl Group {
    /// The output's left and right elements. If it has both, an element on a side that takes no part is left out.
    fn parts_of(&self, output: Output) -> (Option<ElementId>, Option<ElementId>) {
        match (output.left, output.right) {
            (Some(_), Some(right)) if !self.left_takes_part => (None, Some(right)),
            (Some(left), Some(_)) if !self.right_takes_part => (Some(left), None),
            parts => parts,
        }
    }
}

fn has_no_data(input: View<'_>, element: Option<ElementId>) -> bool {
    element.is_none_or(|id| input.live_row(id).is_none() && input.idle() == Truth::NoData)
}

/// The common case of `or`, in which both sides have one element with the same labels. The loops have no branch, so
/// that they vectorise.
fn unite_same_labels(left: Row<'_>, right: Row<'_>, out: &mut RowMut<'_>) {
    for (truth, (left, right)) in out.truths.iter_mut().zip(left.truths.iter().zip(right.truths)) {
        *truth = if left.is_true() | right.is_true() { Truth::True } else { *left.min(right) };
    }
    let cells = left.truths.iter().zip(right.truths).zip(left.values.iter().zip(right.values));
    for (value, ((left_truth, right_truth), (left, right))) in out.values.iter_mut().zip(cells) {
        *value = if !left_truth.is_true() & right_truth.is_true() { *right } else { *left };
    }
}

fn unite_rows(left: Side<'_>, right: Side<'_>, out: &mut RowMut<'_>) {
    for step in 0..out.truths.len() {
        let cell = |row: Row<'_>| (row.truths[step], row.values[step]);
        let (truth, value) = match (left.own.map(cell), right.own.map(cell)) {
            (Some((Truth::True, value)), _) => (Truth::True, value),
            (_, Some((Truth::True, value))) => (Truth::known(!left.any.truths[step].is_true()), value),
            (Some((truth, value)), _) => (truth.min(right.any.truths[step]), value),
            (None, Some((truth, value))) => (truth.min(left.any.truths[step]), value),
            (None, None) => continue,
        };
        out.truths[step] = truth;
        out.values[step] = value;
    }
}

impl Operator for SetOperation {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let (left, right) = (inputs[0], inputs[1]);
        let mut live: Vec<_> = left.rows().map(|(id, _)| (self.outputs[id].group, Some(id))).collect();
        for (id, _) in right.rows() {
            let RightElement { group, output } = self.right_elements[id];
            live.push((group, output));
        }
        if self.op == SetOp::Or && left.idle() != right.idle() {
            live.extend(self.groups.indices().map(|group| (group, None)));
        }
        live.sort_unstable();
        live.dedup();
        out.reserve(left.rows().len());
        let mut scratch = <[Scratch; 2]>::default();
        let mut outputs = Vec::new();
        for of_group in live.chunk_by(|a, b| a.0 == b.0) {
            let group = &self.groups[of_group[0].0];
            if group.outputs.is_empty() {
                continue;
            }
            outputs.clear();
            outputs.extend(of_group.iter().filter_map(|(_, output)| *output));
            match self.op {
                SetOp::Or => self.unite(group, &outputs, inputs, &mut scratch, out),
                SetOp::And | SetOp::Unless => self.filter(group, &outputs, inputs, &mut scratch[0], out),
            }
        }
    }

    fn sources(&self, id: ElementId) -> Sources {
        let output = self.outputs[id];
        let group = &self.groups[output.group];
        let source = |own: Option<ElementId>, all: &[ElementId], takes_part: bool| match own {
            _ if self.op == SetOp::Or && !takes_part => None,
            Some(id) => Some(vec![id]),
            None => Some(all.to_vec()),
        };
        vec![
            source(output.left, &group.left, group.left_takes_part),
            source(output.right, &group.right, group.right_takes_part),
        ]
    }

    fn has_guard(&self) -> bool {
        self.op == SetOp::Unless
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        let Output { left, right, .. } = self.outputs[id];
        Life::of_any(left.as_slice(), inputs[0]).or(Life::of_any(right.as_slice(), inputs[1]))
    }
}
