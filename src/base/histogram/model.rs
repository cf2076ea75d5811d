//! One native histogram sample.

use std::fmt;

use super::buckets::{Bucket, Buckets};
use super::schema::Schema;
use crate::base::number;

/// A native histogram: how many observations there were, their sum, and how they spread over buckets.
///
/// It is displayed as Prometheus displays one: `{count:4, sum:5, (0.5,1]:1, (1,2]:3}`.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    pub(super) count: f64,
    pub(super) sum: f64,
    pub(super) schema: Schema,
    /// The zero bucket reaches this far to either side.
    pub(super) zero_threshold: f64,
    pub(super) zero_count: f64,
    /// The buckets above zero. With custom bounds, this holds all the buckets.
    pub(super) positive: Buckets,
    pub(super) negative: Buckets,
    pub(crate) hint: ResetHint,
}

/// What is known of a counter reset since the sample before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResetHint {
    #[default]
    Unknown,
    Reset,
    NotReset,
    /// The histogram is a gauge, so resets do not apply.
    Gauge,
}

/// One bucket of a [`Histogram`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HistogramBucket {
    /// The bucket's lower bound.
    pub lower: f64,
    /// The bucket's upper bound.
    pub upper: f64,
    /// The observations in this bucket alone, without those of lower buckets.
    pub count: f64,
}

impl Histogram {
    /// The number of observations.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// The sum of the observations.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// The buckets that hold something, from the lowest to the highest.
    pub fn buckets(&self) -> impl DoubleEndedIterator<Item = HistogramBucket> + '_ {
        let is_populated = |bucket: &Bucket| bucket.count != 0.0;
        let negative = self.negative.iter().rev().filter(is_populated).map(|bucket| self.negative_bucket(bucket));
        let positive = self.positive.iter().filter(is_populated).map(|bucket| self.positive_bucket(bucket));
        let zero = (self.zero_count != 0.0).then(|| self.zero_bucket());
        negative.chain(zero).chain(positive)
    }

    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of stored buckets, including empty ones.
    pub(crate) fn listed_buckets(&self) -> usize {
        self.positive.counts().len() + self.negative.counts().len()
    }

    pub(crate) fn is_gauge(&self) -> bool {
        self.hint == ResetHint::Gauge
    }

    /// The bounds of a positive bucket. The lower bound is raised to the end of the zero bucket if they overlap.
    pub(super) fn positive_bucket(&self, bucket: Bucket) -> HistogramBucket {
        let lower = self.schema.bound(bucket.index - 1);
        HistogramBucket {
            lower: if lower > 0.0 { lower.max(self.zero_threshold) } else { lower },
            upper: self.schema.bound(bucket.index),
            count: bucket.count,
        }
    }

    pub(super) fn negative_bucket(&self, bucket: Bucket) -> HistogramBucket {
        let HistogramBucket { lower, upper, count } = self.positive_bucket(bucket);
        HistogramBucket { lower: -upper, upper: -lower, count }
    }

    pub(super) fn zero_bucket(&self) -> HistogramBucket {
        HistogramBucket { lower: -self.zero_threshold, upper: self.zero_threshold, count: self.zero_count }
    }

    /// An empty histogram with the same schema.
    pub(crate) fn emptied(&self) -> Self {
        Self { schema: self.schema.clone(), ..Self::default() }
    }

    /// The same count and sum, without buckets.
    pub(crate) fn totals(&self) -> Self {
        Self { count: self.count, sum: self.sum, hint: self.hint, ..self.emptied() }
    }

    pub(crate) fn with_hint(self, hint: ResetHint) -> Self {
        Self { hint, ..self }
    }

    pub(crate) fn without_empty_buckets(mut self) -> Self {
        self.positive.remove_empty();
        self.negative.remove_empty();
        self
    }

    /// Shares equal indexes and bounds with `other`. That saves memory, and lets arithmetic on the two skip the search
    /// for matching buckets.
    pub(crate) fn share_layout_with(&mut self, other: &Self) {
        self.positive.share_indexes_with(&other.positive);
        self.negative.share_indexes_with(&other.negative);
        if self.schema == other.schema {
            self.schema.clone_from(&other.schema);
        }
    }

    /// PromQL's `==`: the same layout and the same numbers, NaN included. The hint does not count.
    pub(crate) fn equals(&self, other: &Self) -> bool {
        let is_same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
        let has_same = |own: &Buckets, other: &Buckets| own.paired_with(other).all(|it| is_same(it.own, it.other));
        self.schema == other.schema
            && self.zero_threshold == other.zero_threshold
            && is_same(self.count, other.count)
            && is_same(self.sum, other.sum)
            && is_same(self.zero_count, other.zero_count)
            && has_same(&self.positive, &other.positive)
            && has_same(&self.negative, &other.negative)
    }

    pub(crate) fn includes_lower(&self, bucket: HistogramBucket) -> bool {
        if self.schema.is_custom() { bucket.lower == f64::NEG_INFINITY } else { bucket.lower <= 0.0 }
    }

    pub(crate) fn includes_upper(&self, bucket: HistogramBucket) -> bool {
        self.schema.is_custom() || bucket.upper >= 0.0
    }

    /// `(0.5,1]`
    pub(crate) fn interval(&self, bucket: HistogramBucket) -> String {
        let open = if self.includes_lower(bucket) { '[' } else { '(' };
        let close = if self.includes_upper(bucket) { ']' } else { ')' };
        format!("{open}{},{}{close}", number::general(bucket.lower, None), number::general(bucket.upper, None))
    }
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{count:{}, sum:{}", number::general(self.count, None), number::general(self.sum, None))?;
        for bucket in self.buckets() {
            write!(f, ", {}:{}", self.interval(bucket), number::general(bucket.count, None))?;
        }
        f.write_str("}")
    }
}
