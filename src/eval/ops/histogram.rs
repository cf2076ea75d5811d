//! `histogram_quantile` and `histogram_fraction` over classic buckets.

use super::groups::{LiveGroups, true_at};
use super::operator::{Context, Operator, Sources, optional_scalar};
use crate::eval::block::{Block, ElementId, View, true_steps};
use crate::eval::life::{Life, Lives};
use crate::eval::shape::{ByElement, Groups, Shape};
use crate::labels::Labels;

const UPPER_BOUND: &str = "le";

/// Takes one scalar input for a quantile, or two for the fraction between them.
pub struct Histogram {
    groups: Groups,
    bounds: ByElement<f64>,
}

#[derive(Clone, Copy)]
struct Bucket {
    bound: f64,
    /// Of this bucket and all below it.
    count: f64,
}

impl Histogram {
    pub fn new(input: &Shape) -> (Self, Shape) {
        let bound = |labels: &Labels| labels.value(UPPER_BOUND).parse::<f64>().ok();
        let (groups, shape) = input.grouped(|labels| bound(labels).map(|_| labels.without(UPPER_BOUND)));
        let bounds = input.labels.iter().map(|labels| bound(labels).unwrap_or(f64::NAN)).collect();
        (Self { groups, bounds }, shape.relabelled(Labels::without_name))
    }
}

impl Operator for Histogram {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let first = inputs[1].scalar();
        let second = optional_scalar(inputs.get(2));
        let mut buckets = Vec::<Bucket>::new();
        for group in LiveGroups::new(&self.groups, inputs[0]).iter() {
            let mut members = group.members.to_vec();
            members.sort_by(|a, b| self.bounds[a.id].total_cmp(&self.bounds[b.id]));
            let result = out.add(group.id);
            group.write_truths(result.truths);
            for step in true_steps(result.truths) {
                buckets.clear();
                for (id, count) in true_at(&members, step) {
                    match buckets.last_mut() {
                        Some(last) if last.bound == self.bounds[id] => last.count += count,
                        _ => buckets.push(Bucket { bound: self.bounds[id], count }),
                    }
                }
                result.values[step] = match second.get(step) {
                    Some(upper) => fraction(first[step], *upper, &buckets),
                    None => quantile(first[step], &mut buckets),
                };
            }
        }
    }

    fn sources(&self, id: ElementId) -> Sources {
        vec![Some(self.groups.members[id].clone())]
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        Life::of_any(&self.groups.members[id], inputs[0])
    }
}

/// The number of observations, if there are any and the last bucket is `+Inf`.
fn total(buckets: &[Bucket]) -> Option<f64> {
    buckets.last().filter(|last| last.bound == f64::INFINITY && last.count != 0.0).map(|last| last.count)
}

/// Flattens falls, and rises too small to be more than rounding.
fn make_monotonic(buckets: &mut [Bucket]) {
    for index in 1..buckets.len() {
        let (below, count) = (buckets[index - 1].count, buckets[index].count);
        if count < below || (count - below).abs() / (count.abs() + below.abs()).min(f64::MAX) < 1e-12 {
            buckets[index].count = below;
        }
    }
}

fn quantile(q: f64, buckets: &mut [Bucket]) -> f64 {
    if !q.is_nan() && !(0.0..=1.0).contains(&q) {
        return f64::INFINITY.copysign(q);
    }
    make_monotonic(buckets);
    let Some(total) = total(buckets) else { return f64::NAN };
    if buckets.len() < 2 || q.is_nan() {
        return f64::NAN;
    }
    let rank = q * total;
    let finite = &buckets[..buckets.len() - 1];
    // Go's bisection, because with NaN counts the answer depends on which buckets are probed.
    let mut index = 0;
    let mut end = finite.len();
    while index < end {
        let middle = (index + end) / 2;
        if finite[middle].count >= rank { end = middle } else { index = middle + 1 }
    }
    let below = index.checked_sub(1).map_or(Bucket { bound: 0.0, count: 0.0 }, |below| finite[below]);
    match finite.get(index) {
        None => below.bound,
        Some(bucket) if index == 0 && bucket.bound <= 0.0 => bucket.bound,
        Some(bucket) => {
            below.bound + (bucket.bound - below.bound) * ((rank - below.count) / (bucket.count - below.count))
        }
    }
}

fn fraction(lower: f64, upper: f64, buckets: &[Bucket]) -> f64 {
    let Some(total) = total(buckets) else { return f64::NAN };
    if lower.is_nan() || upper.is_nan() {
        return f64::NAN;
    }
    let rank = |limit: f64| {
        let mut below = Bucket { bound: if buckets[0].bound > 0.0 { 0.0 } else { f64::NEG_INFINITY }, count: 0.0 };
        for bucket in buckets {
            if below.bound >= limit {
                return below.count;
            } else if bucket.bound > limit && below.bound == f64::NEG_INFINITY {
                return bucket.count;
            } else if bucket.bound > limit {
                return below.count
                    + (bucket.count - below.count) * (limit - below.bound) / (bucket.bound - below.bound);
            }
            below = *bucket;
        }
        total
    };
    let capped = |rank: f64| if rank > total { total } else { rank };
    if lower >= upper { 0.0 } else { (capped(rank(upper)) - capped(rank(lower))) / total }
}
