//! Quantiles, fractions and the variance, as Prometheus estimates them from buckets.

use super::model::{Histogram, HistogramBucket};
use crate::base::float::{self, CompensatedSum};

pub struct Estimate {
    pub value: f64,
    /// Whether some observations were NaN, and so are in the count but in no bucket.
    pub is_skewed_by_nan: bool,
}

impl HistogramBucket {
    fn holds_zero(self) -> bool {
        self.lower <= 0.0 && self.upper >= 0.0
    }

    /// How far through the bucket `value` lies, on a logarithmic scale.
    pub(super) fn exponential_share_below(self, value: f64) -> f64 {
        let [lower, upper, at] = [self.lower, self.upper, value].map(|bound| float::log2(bound.abs()));
        if value > 0.0 { (at - lower) / (upper - lower) } else { 1.0 - (at - upper) / (lower - upper) }
    }

    fn at_exponential_share(self, share: f64) -> f64 {
        let [lower, upper] = [self.lower, self.upper].map(|bound| float::log2(bound.abs()));
        if self.lower > 0.0 {
            float::exp2(lower + (upper - lower) * share)
        } else {
            -float::exp2(upper + (lower - upper) * (1.0 - share))
        }
    }

    /// The geometric mean of its bounds, which have one sign.
    pub(super) fn geometric_middle(self) -> f64 {
        (self.upper * self.lower).abs().sqrt().copysign(self.upper + self.lower)
    }
}

#[derive(Clone, Copy)]
pub struct BucketEdges {
    pub lower: f64,
    pub upper: f64,
}

impl BucketEdges {
    pub fn by_width(&self, other: &Self) -> std::cmp::Ordering {
        (self.upper - self.lower).total_cmp(&(other.upper - other.lower))
    }
}

impl Histogram {
    fn estimate(&self, value: f64) -> Estimate {
        Estimate { value, is_skewed_by_nan: self.count_in_buckets() < self.count }
    }

    fn count_in_buckets(&self) -> f64 {
        if self.sum.is_nan() { self.buckets().map(|bucket| bucket.count).sum() } else { self.count }
    }

    /// If all other buckets lie on one side of zero, assume that the zero bucket's observations do too.
    fn narrowed_at_zero(&self, bucket: HistogramBucket) -> HistogramBucket {
        match (self.negative.is_empty(), self.positive.is_empty()) {
            (true, false) => HistogramBucket { lower: 0.0, ..bucket },
            (false, true) => HistogramBucket { upper: 0.0, ..bucket },
            (true, true) | (false, false) => bucket,
        }
    }

    pub(crate) fn quantile(&self, q: f64) -> Estimate {
        if q.is_nan() || !(0.0..=1.0).contains(&q) || self.count == 0.0 {
            let value = if q.is_nan() || (0.0..=1.0).contains(&q) { f64::NAN } else { f64::INFINITY.copysign(q) };
            return Estimate { value, is_skewed_by_nan: false };
        }
        // Counting from the nearer end rounds less. NaN observations are above all others, in no bucket.
        let is_from_below = self.sum.is_nan() || q < 0.5;
        let rank = if is_from_below { q * self.count } else { (1.0 - q) * self.count };
        let (mut bucket, passed) = if is_from_below {
            bucket_at_rank(self.buckets(), rank)
        } else {
            bucket_at_rank(self.buckets().rev(), rank)
        };
        if !self.schema.is_custom() {
            if bucket.lower < 0.0 && bucket.upper > 0.0 {
                bucket = self.narrowed_at_zero(bucket);
            }
        } else if bucket.lower == f64::NEG_INFINITY {
            if bucket.upper <= 0.0 {
                return self.estimate(bucket.upper);
            }
            bucket.lower = 0.0;
        } else if bucket.upper == f64::INFINITY {
            return self.estimate(bucket.lower);
        }
        let passed = if passed > self.count { self.count } else { passed };
        if passed < rank {
            return self.estimate(if self.sum.is_nan() { f64::NAN } else { bucket.upper });
        }
        let within = if is_from_below { rank - (passed - bucket.count) } else { passed - rank };
        let share = within / bucket.count;
        if self.schema.is_custom() || bucket.holds_zero() {
            return self.estimate(bucket.lower + (bucket.upper - bucket.lower) * share);
        }
        self.estimate(bucket.at_exponential_share(share))
    }

    /// The share of the observations between `lower` and `upper`.
    pub(crate) fn fraction(&self, lower: f64, upper: f64) -> Estimate {
        if self.count == 0.0 || lower.is_nan() || upper.is_nan() {
            return Estimate { value: f64::NAN, is_skewed_by_nan: false };
        }
        if lower >= upper {
            return Estimate { value: 0.0, is_skewed_by_nan: false };
        }
        let most = self.count_in_buckets();
        let capped = |limit: f64| match self.count_below(limit) {
            Some(count) if count <= most || count.is_nan() => count,
            Some(_) | None => most,
        };
        self.estimate((capped(upper) - capped(lower)) / self.count)
    }

    /// The estimated number of observations below `limit`, or `None` if every bucket lies below `limit`.
    fn count_below(&self, limit: f64) -> Option<f64> {
        let mut passed = 0.0;
        for mut bucket in self.buckets() {
            let is_linear = self.schema.is_custom() || bucket.holds_zero();
            if bucket.holds_zero() {
                bucket = self.narrowed_at_zero(bucket);
            }
            if bucket.lower >= limit {
                return Some(passed);
            }
            if bucket.upper > limit {
                return Some(if bucket.lower == f64::NEG_INFINITY {
                    bucket.count
                } else if is_linear {
                    passed + bucket.count * (limit - bucket.lower) / (bucket.upper - bucket.lower)
                } else {
                    passed + bucket.count * bucket.exponential_share_below(limit)
                });
            }
            passed += bucket.count;
        }
        None
    }

    /// The edges of the bucket that contains the positive `value`, or `None` if `value` is itself an edge. An empty
    /// custom bucket also gives `None`, because there may be unknown edges inside it.
    pub(crate) fn edges_around(&self, value: f64) -> Option<BucketEdges> {
        if value <= self.zero_threshold {
            return (value < self.zero_threshold).then_some(BucketEdges { lower: 0.0, upper: self.zero_threshold });
        }
        let index = self.schema.index_of(value);
        let edges = BucketEdges { lower: self.schema.bound(index - 1), upper: self.schema.bound(index) };
        let is_known = !self.schema.is_custom() || self.positive.populated().any(|bucket| bucket.index == index);
        (is_known && edges.upper != value && self.count != 0.0).then_some(edges)
    }

    /// Each observation is taken to lie in the middle of its bucket.
    pub(crate) fn variance(&self) -> f64 {
        let mean = self.sum / self.count;
        let mut squares = CompensatedSum::ZERO;
        for bucket in self.buckets() {
            let middle = if self.schema.is_custom() {
                (bucket.upper + bucket.lower) / 2.0
            } else if bucket.holds_zero() {
                0.0
            } else {
                bucket.geometric_middle()
            };
            squares = squares.plus(bucket.count * (middle - mean) * (middle - mean));
        }
        squares.total() / self.count
    }
}

/// The first bucket with which the running count reaches `rank`, or else the last, and that count.
fn bucket_at_rank(buckets: impl Iterator<Item = HistogramBucket>, rank: f64) -> (HistogramBucket, f64) {
    let mut reached = HistogramBucket { lower: 0.0, upper: 0.0, count: 0.0 };
    let mut passed = 0.0;
    for bucket in buckets {
        reached = bucket;
        passed += bucket.count;
        if passed >= rank {
            break;
        }
    }
    (reached, passed)
}
