//! Quantiles and fractions of a classic histogram, whose buckets are series.

#[derive(Clone, Copy)]
pub struct Bucket {
    pub bound: f64,
    /// The cumulative count of this bucket and all lower ones.
    pub count: f64,
}

/// The number of observations, if there are any and the last bucket is `+Inf`.
fn total(buckets: &[Bucket]) -> Option<f64> {
    buckets.last().filter(|last| last.bound == f64::INFINITY && last.count != 0.0).map(|last| last.count)
}

/// Removes decreases between buckets, and increases that are only rounding errors. Returns whether some decrease was
/// more than a rounding error.
pub fn make_monotonic(buckets: &mut [Bucket]) -> bool {
    let mut was_forced = false;
    for index in 1..buckets.len() {
        let (below, count) = (buckets[index - 1].count, buckets[index].count);
        let is_rounding = (count - below).abs() / (count.abs() + below.abs()).min(f64::MAX) < 1e-12;
        if count < below || is_rounding {
            buckets[index].count = below;
            was_forced |= !is_rounding;
        }
    }
    was_forced
}

/// The buckets must have been made monotonic.
pub fn quantile(q: f64, buckets: &[Bucket]) -> f64 {
    if !q.is_nan() && !(0.0..=1.0).contains(&q) {
        return f64::INFINITY.copysign(q);
    }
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

pub fn fraction(lower: f64, upper: f64, buckets: &[Bucket]) -> f64 {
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
