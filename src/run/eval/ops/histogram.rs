//! `histogram_quantile` and `histogram_fraction`, over native histograms and classic buckets.

use super::classic::{self, Bucket};
use super::groups::{LiveGroup, LiveGroups, floats_at};
use super::operator::{Context, Operator, Sources};
use crate::base::histogram::Histogram;
use crate::base::labels::{BUCKET_BOUND, Labels};
use crate::run::eval::annotation::{Annotations, Remark};
use crate::run::eval::block::{Block, ElementId, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::StepResult;
use crate::run::eval::shape::{ByElement, Groups, Shape};

/// Takes one scalar input for a quantile, or two for the fraction between them.
pub struct Distribution {
    /// Each group is one histogram: its classic buckets, and the element with the same labels but no `le`, which may be
    /// a native histogram.
    groups: Groups,
    /// Each element's `le`, or `None` if the element is not a bucket.
    bounds: ByElement<Option<f64>>,
    labels: ByElement<Labels>,
}

#[derive(Clone, Copy)]
enum Statistic {
    Quantile(f64),
    Fraction { lower: f64, upper: f64 },
}

impl Distribution {
    pub fn new(input: &Shape) -> (Self, Shape) {
        let bound = |labels: &Labels| labels.value(BUCKET_BOUND).parse::<f64>().ok();
        let histogram =
            |labels: &Labels| if bound(labels).is_some() { labels.without(BUCKET_BOUND) } else { labels.clone() };
        let (groups, shape) = input.grouped(|labels| Some(histogram(labels)));
        let bounds = input.labels.iter().map(bound).collect();
        (Self { groups, bounds, labels: input.labels.clone() }, shape.relabelled(Labels::without_name))
    }

    /// The members must be in order of their bounds. `buckets` is scratch space.
    fn compute(
        &self,
        statistic: Statistic,
        group: &LiveGroup<'_>,
        step: usize,
        buckets: &mut Vec<Bucket>,
        annotations: &mut Annotations,
    ) -> StepResult {
        let metric = || self.labels[group.members[0].id].metric_name();
        buckets.clear();
        for (id, count) in floats_at(group.members, step) {
            match (self.bounds[id], buckets.last_mut()) {
                (Some(bound), Some(last)) if last.bound == bound => last.count += count,
                (Some(bound), _) => buckets.push(Bucket { bound, count }),
                (None, _) => {
                    annotations.add(Remark::BadBucketLabel(self.labels[id].value(BUCKET_BOUND).to_owned()), metric())
                }
            }
        }
        let value = match (group.histograms_at(step).next(), statistic) {
            (Some(native), _) if buckets.is_empty() => of_native(statistic, native, metric(), annotations),
            (Some(_), _) => {
                annotations.add(Remark::MixedClassicAndNative, metric());
                return Err(group.dropped_at(step));
            }
            (None, _) if buckets.is_empty() => return Err(group.dropped_at(step)),
            (None, Statistic::Fraction { lower, upper }) => classic::fraction(lower, upper, buckets),
            (None, Statistic::Quantile(quantile)) => {
                if classic::make_monotonic(buckets) {
                    annotations.add(Remark::ForcedMonotonic, metric());
                }
                classic::quantile(quantile, buckets)
            }
        };
        Ok(value.into())
    }
}

fn of_native(statistic: Statistic, histogram: &Histogram, metric: &str, annotations: &mut Annotations) -> f64 {
    let estimate = match statistic {
        Statistic::Quantile(quantile) => histogram.quantile(quantile),
        Statistic::Fraction { lower, upper } => histogram.fraction(lower, upper),
    };
    if estimate.is_skewed_by_nan {
        let remark = match statistic {
            Statistic::Quantile(_) if estimate.value.is_nan() => Remark::QuantileIsNan,
            Statistic::Quantile(_) => Remark::QuantileIsSkewed,
            Statistic::Fraction { .. } => Remark::FractionLeavesOutNan,
        };
        annotations.add(remark, metric);
    }
    estimate.value
}

impl Operator for Distribution {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let first = inputs[1].scalar();
        let second = inputs.get(2).map(|input| input.scalar());
        let mut annotations = Annotations::default();
        if second.is_none() {
            annotations.check_quantiles(first);
        }
        let mut buckets = Vec::new();
        for group in LiveGroups::new(&self.groups, inputs[0]).iter() {
            let mut members = group.members.to_vec();
            let bound = |id: ElementId| self.bounds[id].unwrap_or(f64::NAN);
            members.sort_by(|a, b| bound(a.id).total_cmp(&bound(b.id)));
            let group = group.in_order(&members);
            let mut result = out.add(group.id);
            group.write_truths(result.truths);
            for step in 0..result.truths.len() {
                if !result.truths[step].is_true() {
                    continue;
                }
                let statistic = match second {
                    Some(uppers) => Statistic::Fraction { lower: first[step], upper: uppers[step] },
                    None => Statistic::Quantile(first[step]),
                };
                result.put(step, self.compute(statistic, &group, step, &mut buckets, &mut annotations));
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
