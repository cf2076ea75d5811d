//! The aggregations that make one element of each group.

use std::sync::Arc;

use multiversion::multiversion;
use rustc_hash::FxHashMap;

use super::{Context, Members, Operator, Sources, for_live_groups, scalar_values, true_at, true_steps};
use crate::eval::block::{Block, RowMut, View};
use crate::eval::shape::{Groups, Shape};
use crate::float::{self, CompensatedSum};
use crate::labels::{LabelIndex, Labels};
use crate::number;
use crate::promql::{AggregateOp, Grouping};
use crate::verdict::Truth;

pub struct Aggregation {
    pub op: AggregateOp,
    pub groups: Arc<Groups>,
}

impl Operator for Aggregation {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let (parameter, mut scratch) = (scalar_values(inputs.get(1)), Vec::new());
        for_live_groups(&self.groups, inputs[0], |group, truths, members| {
            let mut result = out.add(group);
            result.truths.copy_from_slice(truths);
            match self.op {
                AggregateOp::Sum => sum(members, &mut result, &mut scratch),
                AggregateOp::Max => extreme(members, &mut result, |best, value| best < value),
                AggregateOp::Min => extreme(members, &mut result, |best, value| best > value),
                op => {
                    for step in true_steps(truths) {
                        scratch.clear();
                        scratch.extend(true_at(members, step).map(|(_, value)| value));
                        result.values[step] = reduce(op, &mut scratch, parameter.get(step).copied());
                    }
                }
            }
        });
    }

    fn sources(&self, id: usize) -> Sources {
        vec![Some(self.groups.members[id].clone())]
    }
}

#[multiversion(targets = "simd")]
fn sum(members: &Members<'_>, out: &mut RowMut<'_>, errors: &mut Vec<f64>) {
    out.values.fill(0.0);
    errors.clear();
    errors.resize(out.values.len(), 0.0);
    for (_, _, row) in members {
        let totals = out.values.iter_mut().zip(errors.iter_mut());
        let add = |(sum, error): (&mut f64, &mut f64), term| {
            CompensatedSum { sum: *sum, error: *error } = CompensatedSum { sum: *sum, error: *error }.plus(term);
        };
        if row.truths.iter().fold(true, |all, truth| all & truth.is_true()) {
            totals.zip(row.values).for_each(|(total, value)| add(total, *value));
        } else {
            totals
                .zip(row.values)
                .zip(row.truths)
                .for_each(|((total, value), truth)| add(total, if truth.is_true() { *value } else { 0.0 }));
        }
    }
    for ((sum, error), truth) in out.values.iter_mut().zip(errors).zip(&*out.truths) {
        *sum = if truth.is_true() { *sum + *error } else { f64::NAN };
    }
}

/// A false group gets the extreme of its false members, so that a report can show how near it came.
#[multiversion(targets = "simd")]
fn extreme(members: &Members<'_>, out: &mut RowMut<'_>, is_beaten: impl Fn(f64, f64) -> bool) {
    for (_, _, row) in members {
        for (((best, group), value), truth) in out.values.iter_mut().zip(&*out.truths).zip(row.values).zip(row.truths) {
            *best = if (truth == group) & (is_beaten(*best, *value) | best.is_nan()) { *value } else { *best };
        }
    }
}

fn reduce(op: AggregateOp, values: &mut [f64], parameter: Option<f64>) -> f64 {
    match op {
        AggregateOp::Count => values.len() as f64,
        AggregateOp::Avg => float::mean(values),
        AggregateOp::Stdvar => variance(values),
        AggregateOp::Stddev => variance(values).sqrt(),
        AggregateOp::Quantile => float::quantile(parameter.unwrap_or(f64::NAN), values),
        _ => 1.0,
    }
}

/// Welford's method. Unlike `stdvar_over_time`, Prometheus does not compensate this one.
fn variance(values: &[f64]) -> f64 {
    let (mut mean, mut squares) = (0.0, 0.0);
    for (index, value) in values.iter().enumerate() {
        let delta = value - mean;
        mean += delta / (index + 1) as f64;
        squares += delta * (value - mean);
    }
    squares / values.len() as f64
}

/// `count_values`, whose labels depend on values: the planner has to look at the data first.
pub struct CountValues {
    /// The output for each input element and value.
    outputs: FxHashMap<(usize, u64), usize>,
    /// For each output, the input elements that ever count towards it.
    members: Vec<Vec<usize>>,
    index: LabelIndex,
    grouping: Grouping,
    label: String,
}

impl CountValues {
    pub fn new(label: &str, grouping: &Grouping) -> Self {
        let grouping = match grouping {
            Grouping::By(names) => Grouping::By(names.iter().cloned().chain([label.to_owned()]).collect()),
            without => without.clone(),
        };
        Self {
            outputs: FxHashMap::default(),
            members: Vec::new(),
            index: LabelIndex::default(),
            grouping,
            label: label.to_owned(),
        }
    }

    pub fn discover(&mut self, labels: &[Labels], input: View<'_>) {
        for (id, row) in input.rows() {
            for value in true_steps(row.truths).map(|step| row.values[step]) {
                self.outputs.entry((id, value.to_bits())).or_insert_with(|| {
                    let output =
                        self.index.intern(self.grouping.key(&labels[id].with([(&self.label, number::plain(value))])));
                    self.members.resize_with(self.index.len(), Vec::new);
                    self.members[output].push(id);
                    output
                });
            }
        }
    }

    /// Renumbers the outputs in order of their labels, since the order of discovery depends on the block size.
    pub fn finish(&mut self) -> Shape {
        let mut order: Vec<_> = (0..self.index.len()).collect();
        order.sort_by_key(|output| &self.index.sets()[*output]);
        let mut renumbered = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, old)| renumbered[*old] = new);
        self.outputs.values_mut().for_each(|output| *output = renumbered[*output]);
        self.members = order.iter().map(|old| std::mem::take(&mut self.members[*old])).collect();
        Shape::new(order.iter().map(|old| self.index.sets()[*old].clone()).collect(), Truth::NoData)
    }
}

impl Operator for CountValues {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let mut hits = Vec::new();
        for (id, row) in inputs[0].rows() {
            let output = |step: usize| self.outputs.get(&(id, row.values[step].to_bits()));
            hits.extend(true_steps(row.truths).filter_map(|step| Some((*output(step)?, step))));
        }
        hits.sort_unstable();
        for of_output in hits.chunk_by(|a, b| a.0 == b.0) {
            let mut row = out.add(of_output[0].0);
            of_output.chunk_by(|a, b| a == b).for_each(|same| row.set(same[0].1, same.len() as f64));
        }
    }

    fn sources(&self, id: usize) -> Sources {
        vec![Some(self.members[id].clone())]
    }

    /// Its shape depends on the data, so nothing can be said of what follows it without evaluating.
    fn can_fail(&self) -> bool {
        true
    }
}
