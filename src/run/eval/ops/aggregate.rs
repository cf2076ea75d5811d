//! The aggregations that make one element of each group.

use std::sync::Arc;

use multiversion::multiversion;

use super::groups::{LiveGroup, LiveGroups, Member, floats_at};
use super::operator::{Context, Operator, Sources, optional_scalar};
use crate::base::float::{self, CompensatedSum};
use crate::run::eval::annotation::{Annotations, Remark};
use crate::run::eval::block::{Block, ElementId, View};
use crate::run::eval::combining::{Reduction, summarise};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::{RowMut, StepResult, count_true, true_steps};
use crate::run::eval::shape::Groups;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    Sum,
    Max,
    Min,
    Count,
    Group,
    Avg,
    Stdvar,
    Stddev,
    /// Takes a scalar input.
    Quantile,
}

pub struct Aggregation {
    pub reducer: Reducer,
    pub groups: Arc<Groups>,
}

impl Operator for Aggregation {
    fn separable_groups(&self) -> Option<&Groups> {
        Some(&self.groups)
    }

    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let parameter = optional_scalar(inputs.get(1));
        let scratch = &mut Vec::new();
        let mut annotations = Annotations::default();
        if self.reducer == Reducer::Quantile {
            annotations.check_quantiles(parameter);
        }
        for group in LiveGroups::new(&self.groups, inputs[0]).iter() {
            let members = group.members;
            let row = &mut out.add(group.id);
            group.write_truths(row.truths);
            match self.reducer {
                Reducer::Sum => sum(members, row, scratch),
                Reducer::Max => extreme(members, row, |best, value| best < value),
                Reducer::Min => extreme(members, row, |best, value| best > value),
                Reducer::Count => count(members, row),
                Reducer::Group => by_step(members, row, scratch, |_, _| 1.0),
                Reducer::Avg => by_step(members, row, scratch, |_, values| float::mean(values)),
                Reducer::Stdvar => by_step(members, row, scratch, |_, values| variance(values)),
                Reducer::Stddev => by_step(members, row, scratch, |_, values| variance(values).sqrt()),
                Reducer::Quantile => {
                    by_step(members, row, scratch, |step, values| float::quantile(parameter[step], values))
                }
            }
            if inputs[0].has_histograms() {
                for step in (0..row.truths.len()).filter(|step| group.histograms_at(*step).next().is_some()) {
                    if let Some(outcome) = self.reducer.with_histograms(&group, step, &mut annotations) {
                        row.put(step, outcome);
                    }
                }
            }
        }
        out.annotations.include(&annotations);
    }

    fn sources(&self, id: ElementId) -> Sources {
        vec![Some(self.groups.members[id].clone())]
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        Life::of_any(&self.groups.members[id], inputs[0])
    }
}

impl Reducer {
    /// The result at a step where some members are histograms, or `None` if the result for the floats stands.
    fn with_histograms(self, group: &LiveGroup<'_>, step: usize, annotations: &mut Annotations) -> Option<StepResult> {
        let has_floats = floats_at(group.members, step).next().is_some();
        let mut summarised = |summary: Reduction| {
            let why = if has_floats {
                Remark::MixedTypesInAggregation
            } else if let Ok(histogram) = summarise(summary, group.histograms_at(step), annotations) {
                return Ok(histogram.without_empty_buckets().into());
            } else {
                Remark::MixedSchemas
            };
            annotations.add(why, "");
            Err(group.dropped_at(step))
        };
        let name = match self {
            Self::Count | Self::Group => return None,
            Self::Sum => return Some(summarised(Reduction::Sum)),
            Self::Avg => return Some(summarised(Reduction::Mean)),
            Self::Max => "max",
            Self::Min => "min",
            Self::Stdvar => "stdvar",
            Self::Stddev => "stddev",
            Self::Quantile => "quantile",
        };
        annotations.add(Remark::IgnoredInAggregation(name), "");
        if has_floats { None } else { Some(Err(group.dropped_at(step))) }
    }
}

fn count(members: &[Member<'_>], out: &mut RowMut<'_>) {
    let counts = count_true(out.truths.len(), members.iter().map(|member| member.row));
    for step in true_steps(out.truths) {
        out.values[step] = counts[step] as f64;
    }
}

/// Gives `reduce` each step at which the group is true, with the values of the true members that are floats.
fn by_step(
    members: &[Member<'_>],
    out: &mut RowMut<'_>,
    values: &mut Vec<f64>,
    reduce: impl Fn(usize, &mut [f64]) -> f64,
) {
    for step in true_steps(out.truths) {
        values.clear();
        values.extend(floats_at(members, step).map(|(_, value)| value));
        out.values[step] = reduce(step, values);
    }
}

/// Sums the members at all steps at once, with a separate compensation term for each step.
#[multiversion(targets = "simd")]
fn sum(members: &[Member<'_>], out: &mut RowMut<'_>, errors: &mut Vec<f64>) {
    out.values.fill(0.0);
    errors.clear();
    errors.resize(out.values.len(), 0.0);
    for Member { row, .. } in members {
        let totals = out.values.iter_mut().zip(errors.iter_mut());
        // Avoid `all`, whose early exit keeps the loop from vectorising.
        if row.truths.iter().fold(true, |all, truth| all & truth.is_true()) {
            for ((sum, error), value) in totals.zip(row.values) {
                add(sum, error, *value);
            }
        } else {
            for (((sum, error), value), truth) in totals.zip(row.values).zip(row.truths) {
                add(sum, error, if truth.is_true() { *value } else { 0.0 });
            }
        }
    }
    for ((sum, error), truth) in out.values.iter_mut().zip(errors).zip(&*out.truths) {
        *sum = if truth.is_true() { *sum + *error } else { f64::NAN };
    }
}

#[inline(always)]
fn add(sum: &mut f64, error: &mut f64, term: f64) {
    let total = CompensatedSum { sum: *sum, error: *error }.plus(term);
    *sum = total.sum;
    *error = total.error;
}

/// A false group gets the extreme of its false members, so that a report can show how near it came.
#[multiversion(targets = "simd")]
fn extreme(members: &[Member<'_>], out: &mut RowMut<'_>, is_beaten: impl Fn(f64, f64) -> bool) {
    for Member { row, .. } in members {
        for (((best, group), value), truth) in out.values.iter_mut().zip(&*out.truths).zip(row.values).zip(row.truths) {
            *best = if (truth == group) & (is_beaten(*best, *value) | best.is_nan()) { *value } else { *best };
        }
    }
}

/// Welford's method. Unlike `stdvar_over_time`, Prometheus does not compensate this one.
fn variance(values: &[f64]) -> f64 {
    let mut mean = 0.0;
    let mut squares = 0.0;
    for (index, value) in values.iter().enumerate() {
        let delta = value - mean;
        mean += delta / (index + 1) as f64;
        squares += delta * (value - mean);
    }
    squares / values.len() as f64
}
