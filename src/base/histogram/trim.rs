//! `h </ limit` and `h >/ limit`: the observations on one side of a limit.

use super::buckets::{Bucket, Buckets};
use super::model::{Histogram, HistogramBucket};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kept {
    /// `</`
    Below,
    /// `>/`
    Above,
}

/// What remains of a bucket: how many observations, and the value that each is taken to have.
#[derive(Clone, Copy)]
struct Remainder {
    count: f64,
    middle: f64,
}

const NOTHING: Remainder = Remainder { count: 0.0, middle: 0.0 };

impl Histogram {
    /// Keeps the observations on one side of `limit`. If any are cut off, the count and the sum are estimated again
    /// from the buckets.
    pub(crate) fn trimmed(&self, kept: Kept, limit: f64) -> Self {
        let mut result = Self { count: 0.0, sum: 0.0, ..self.clone() };
        let mut is_changed = false;
        let mut keep = |before: f64, remainder: Remainder| {
            is_changed |= remainder.count != before;
            if remainder.count != 0.0 {
                result.count += remainder.count;
                result.sum += remainder.middle * remainder.count;
            }
            remainder.count
        };
        let mut trim = |side: &Buckets, bounded: fn(&Self, Bucket) -> HistogramBucket| -> Buckets {
            let mut rest = Vec::new();
            for bucket in side.populated() {
                let count = keep(bucket.count, self.remainder(bounded(self, bucket), kept, limit));
                rest.push(Bucket { count, ..bucket });
            }
            rest.into_iter().collect()
        };
        result.positive = trim(&self.positive, Self::positive_bucket);
        result.negative = trim(&self.negative, Self::negative_bucket);
        if self.zero_count > 0.0 {
            result.zero_count = keep(self.zero_count, self.remainder_at_zero(kept, limit));
        }
        if is_changed { result.without_empty_buckets() } else { self.clone() }
    }

    fn remainder(&self, bucket: HistogramBucket, kept: Kept, limit: f64) -> Remainder {
        let (is_whole, is_cut) = match kept {
            Kept::Below => (bucket.upper <= limit, bucket.lower < limit),
            Kept::Above => (bucket.lower >= limit, bucket.upper > limit),
        };
        if is_whole {
            return Remainder { count: bucket.count, middle: self.middle(bucket) };
        }
        if !is_cut {
            return NOTHING;
        }
        if bucket.lower.is_infinite() || bucket.upper.is_infinite() {
            return remainder_of_unbounded(bucket, kept, limit);
        }
        let share_below = if self.schema.is_custom() {
            (limit - bucket.lower) / (bucket.upper - bucket.lower)
        } else {
            bucket.exponential_share_below(limit)
        };
        let below = bucket.count * share_below;
        match kept {
            Kept::Below => Remainder { count: below, middle: self.middle(HistogramBucket { upper: limit, ..bucket }) },
            Kept::Above => Remainder {
                count: bucket.count - below,
                middle: self.middle(HistogramBucket { lower: limit, ..bucket }),
            },
        }
    }

    fn middle(&self, bucket: HistogramBucket) -> f64 {
        match (bucket.lower.is_infinite(), bucket.upper.is_infinite()) {
            (true, true) => 0.0,
            (true, false) => bucket.upper.min(bucket.upper / 2.0),
            (false, true) => bucket.lower,
            (false, false) if self.schema.is_custom() => (bucket.lower + bucket.upper) / 2.0,
            (false, false) => bucket.geometric_middle(),
        }
    }

    fn remainder_at_zero(&self, kept: Kept, limit: f64) -> Remainder {
        let has_negative = self.negative.populated().next().is_some();
        let has_positive = self.positive.populated().next().is_some();
        let lower = if has_positive && !has_negative { 0.0 } else { -self.zero_threshold };
        let upper = if has_negative && !has_positive { 0.0 } else { self.zero_threshold };
        let whole = Remainder { count: self.zero_count, middle: (lower + upper) / 2.0 };
        let part = |from: f64, to: f64| Remainder {
            count: self.zero_count * ((to - from) / (upper - lower)),
            middle: (from + to) / 2.0,
        };
        match kept {
            Kept::Below if limit <= lower => NOTHING,
            Kept::Below if limit >= upper => whole,
            Kept::Below => part(lower, limit),
            Kept::Above if limit <= lower => whole,
            Kept::Above if limit >= upper => NOTHING,
            Kept::Above => part(limit, upper),
        }
    }
}

/// Trims a bucket with an infinite bound, in which the spread of observations is unknown. A first bucket that ends
/// above 0 is assumed to begin at 0.
fn remainder_of_unbounded(bucket: HistogramBucket, kept: Kept, limit: f64) -> Remainder {
    let HistogramBucket { lower, upper, count } = bucket;
    let is_first = lower == f64::NEG_INFINITY;
    match kept {
        Kept::Below if is_first && upper <= 0.0 => Remainder { count, middle: limit },
        Kept::Below if is_first && upper.is_finite() && limit > 0.0 => {
            Remainder { count: count * limit / upper, middle: limit / 2.0 }
        }
        Kept::Above if is_first && upper.is_finite() && limit >= 0.0 => {
            Remainder { count: count * (1.0 - limit / upper), middle: (limit + upper) / 2.0 }
        }
        Kept::Above if !is_first => Remainder { count, middle: limit },
        Kept::Below | Kept::Above => NOTHING,
    }
}
