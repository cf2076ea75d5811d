//! `and`, `or` and `unless`, by Kleene's logic.

use super::{Context, Operator, Sources};
use crate::eval::block::{Block, Row, RowMut, Scratch, View};
use crate::eval::shape::{Shape, match_groups};
use crate::labels::LabelIndex;
use crate::promql::{Grouping, SetOp};
use crate::verdict::Truth;

pub struct SetOperation {
    op: SetOp,
    groups: Vec<Group>,
    elements: Vec<Element>,
    /// For each element of the right side: its group, and for `or`, its output. One of the left keeps its id.
    from_right: Vec<(usize, Option<usize>)>,
}

/// What shares one signature.
struct Group {
    sides: [Vec<usize>; 2],
    /// For `or`: a side that cannot yield this signature takes no part.
    takes_part: [bool; 2],
    outputs: Vec<usize>,
}

/// An output element, and the element with its very labels on each side.
struct Element {
    group: usize,
    own: [Option<usize>; 2],
}

/// The verdict of `and` or `unless`.
#[inline(always)]
fn filtered(op: SetOp, own: Truth, other: Truth) -> Truth {
    match op {
        SetOp::Unless if other.is_true() => Truth::False,
        SetOp::Unless => own,
        _ => own.and(other),
    }
}

impl SetOperation {
    pub fn new(op: SetOp, matching: &Grouping, shapes: [&Shape; 2]) -> (Self, Shape) {
        let [lhs, rhs] = shapes;
        let idle = if op == SetOp::Or { lhs.idle.min(rhs.idle) } else { filtered(op, lhs.idle, rhs.idle) };
        let mut shape = Shape { idle, ..lhs.clone() };
        let mut elements: Vec<_> = (0..lhs.len()).map(|id| Element { group: 0, own: [Some(id), None] }).collect();
        let mut from_right = vec![(0, None); rhs.len()];
        if op == SetOp::Or {
            let mut index = LabelIndex::default();
            lhs.labels.iter().for_each(|labels| _ = index.intern(labels.clone()));
            for (id, labels) in rhs.labels.iter().enumerate() {
                let output = index.find(labels).unwrap_or_else(|| shape.push(labels.clone(), false));
                elements.resize_with(shape.len(), || Element { group: 0, own: [None, None] });
                elements[output].own[1] = Some(id);
                shape.yieldable[output] |= rhs.yieldable[id];
                from_right[id].1 = Some(output);
            }
        }
        let mut groups = Vec::new();
        for found in match_groups(shapes, |labels| matching.key(labels)) {
            let mut outputs = found.sides[0].clone();
            outputs
                .extend(found.sides[1].iter().filter_map(|id| from_right[*id].1).filter(|output| *output >= lhs.len()));
            found.sides[1].iter().for_each(|id| from_right[*id].0 = groups.len());
            // `missing and false` is false, and needs an element to say so. Under `on`, its labels are not known.
            if op == SetOp::And && outputs.is_empty() && *matching == Grouping::default() {
                outputs.push(shape.push(found.signature, false));
                elements.push(Element { group: 0, own: [None, None] });
            }
            outputs.iter().for_each(|output| elements[*output].group = groups.len());
            let can_yield = [0, 1].map(|side| shapes[side].any_yieldable(&found.sides[side]));
            if op == SetOp::And && !can_yield[1] {
                outputs.iter().for_each(|output| shape.yieldable[*output] = false);
            }
            let takes_part =
                [0, 1].map(|side| can_yield[side] || (!can_yield[1 - side] && !found.sides[side].is_empty()));
            groups.push(Group { sides: found.sides, takes_part, outputs });
        }
        (Self { op, groups, elements, from_right }, shape)
    }

    /// `live` are the group's outputs that have a live element of their own.
    fn filter(&self, group: &Group, live: &[usize], inputs: &[View<'_>], scratch: &mut Scratch, out: &mut Block) {
        let other = inputs[1].combined(&group.sides[1], scratch);
        let wakes_idle = other.truths.iter().any(|truth| filtered(self.op, inputs[0].idle(), *truth) != out.idle());
        for output in if wakes_idle { &group.outputs } else { live } {
            let own = self.elements[*output].own[0].map_or(inputs[0].idle_row(), |id| inputs[0].row(id));
            let result = out.add_copy(*output, own);
            result
                .truths
                .iter_mut()
                .zip(other.truths)
                .for_each(|(truth, other)| *truth = filtered(self.op, *truth, *other));
        }
    }

    fn unite(&self, group: &Group, live: &[usize], inputs: &[View<'_>], scratch: &mut [Scratch; 2], out: &mut Block) {
        let [left_scratch, right_scratch] = scratch;
        let sides =
            [inputs[0].combined(&group.sides[0], left_scratch), inputs[1].combined(&group.sides[1], right_scratch)];
        let is_alone = group.takes_part != [true; 2];
        let wakes_idle = inputs.iter().any(|input| input.idle() != Truth::NoData);
        for output in if wakes_idle { &group.outputs } else { live } {
            let own = self.elements[*output].own;
            let own = [0, 1].map(|side| own[side].filter(|_| group.takes_part[side] || own[1 - side].is_none()));
            let is_idle = |side: usize| {
                own[side].is_none_or(|id| inputs[side].live_row(id).is_none() && inputs[side].idle() == out.idle())
            };
            if is_idle(0) && is_idle(1) && out.idle() == Truth::NoData {
                continue;
            }
            let rows = [0, 1].map(|side| own[side].map(|id| inputs[side].row(id)));
            let mut result = out.add(*output);
            match rows {
                [Some(only), _] | [_, Some(only)] if is_alone => result.copy_from(only),
                _ => unite_rows(rows, sides, &mut result),
            }
        }
    }
}

/// `own` is the element on each side, if it is there, and `sides` is all that each side has with its signature.
fn unite_rows(own: [Option<Row<'_>>; 2], sides: [Row<'_>; 2], out: &mut RowMut<'_>) {
    for step in 0..out.truths.len() {
        let [left, right] = own.map(|row| row.map(|row| (row.truths[step], row.values[step])));
        let [any_left, any_right] = sides.map(|row| row.truths[step]);
        (out.truths[step], out.values[step]) = match (left, right) {
            (Some((Truth::True, value)), _) => (Truth::True, value),
            (_, Some((Truth::True, value))) => (Truth::known(!any_left.is_true()), value),
            (Some((truth, value)), _) => (truth.min(any_right), value),
            (_, Some((truth, value))) => (truth.min(any_left), value),
            (None, None) => continue,
        };
    }
}

impl Operator for SetOperation {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let left = inputs[0].rows().map(|(id, _)| (self.elements[id].group, Some(id)));
        let mut live: Vec<_> = left.chain(inputs[1].rows().map(|(id, _)| self.from_right[id])).collect();
        if inputs[0].idle() != inputs[1].idle() {
            live.extend((0..self.groups.len()).map(|group| (group, None)));
        }
        live.sort_unstable();
        live.dedup();
        out.reserve(inputs[0].rows().len());
        let (mut scratch, mut outputs) = (<[Scratch; 2]>::default(), Vec::new());
        for of_group in live.chunk_by(|a, b| a.0 == b.0) {
            let group = &self.groups[of_group[0].0];
            outputs.clear();
            outputs.extend(of_group.iter().filter_map(|(_, output)| *output));
            match self.op {
                _ if group.outputs.is_empty() => {}
                SetOp::Or => self.unite(group, &outputs, inputs, &mut scratch, out),
                _ => self.filter(group, &outputs, inputs, &mut scratch[0], out),
            }
        }
    }

    fn sources(&self, id: usize) -> Sources {
        let Element { group, own } = &self.elements[id];
        let group = &self.groups[*group];
        let side = |side: usize| {
            let ids = own[side].map_or_else(|| group.sides[side].clone(), |id| vec![id]);
            (self.op != SetOp::Or || group.takes_part[side]).then_some(ids)
        };
        vec![side(0), side(1)]
    }
}
