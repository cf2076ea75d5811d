//! Brings two histograms to one layout, so that their buckets can be compared or added.

use std::borrow::Cow;

use super::buckets::Buckets;
use super::model::Histogram;
use super::schema::Schema;

/// One histogram has exponential buckets, and the other has custom buckets.
#[derive(Clone, Copy, Debug)]
pub struct Incompatible;

/// Whether custom bounds that only one histogram had were dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reconciled {
    No,
    Yes,
}

pub(super) struct Layout {
    pub schema: Schema,
    pub zero_threshold: f64,
}

impl Layout {
    /// The finest layout in which both histograms can be expressed.
    pub fn common(one: &Histogram, other: &Histogram) -> Result<Self, Incompatible> {
        let schema = match (&one.schema, &other.schema) {
            (Schema::Exponential(one), Schema::Exponential(other)) => Schema::Exponential(*one.min(other)),
            (Schema::Custom(_), Schema::Custom(_)) if one.schema == other.schema => one.schema.clone(),
            (Schema::Custom(one), Schema::Custom(other)) => {
                Schema::Custom(one.iter().copied().filter(|bound| other.contains(bound)).collect())
            }
            (Schema::Exponential(_) | Schema::Custom(_), _) => return Err(Incompatible),
        };
        let mut zero_threshold = one.zero_threshold.max(other.zero_threshold);
        loop {
            let wider = other.least_threshold_from(one.least_threshold_from(zero_threshold));
            if wider == zero_threshold {
                return Ok(Self { schema, zero_threshold });
            }
            zero_threshold = wider;
        }
    }
}

impl Histogram {
    pub(super) fn reconciled_with(&self, other: &Self) -> Reconciled {
        if self.schema.is_custom() && self.schema != other.schema { Reconciled::Yes } else { Reconciled::No }
    }

    pub(super) fn has_layout(&self, layout: &Layout) -> bool {
        self.zero_threshold == layout.zero_threshold && self.schema == layout.schema
    }

    /// Returns `threshold`, or the end of the bucket that it falls in if that bucket has observations.
    pub(super) fn least_threshold_from(&self, threshold: f64) -> f64 {
        if threshold <= self.zero_threshold {
            return threshold;
        }
        let cut = self.schema.index_of(threshold);
        let is_populated = self.positive.populated().chain(self.negative.populated()).any(|it| it.index == cut);
        if is_populated { self.schema.bound(cut) } else { threshold }
    }

    /// Converts the histogram to `layout`, which must be no finer than the histogram's own.
    pub(super) fn in_layout(&self, layout: &Layout) -> Cow<'_, Self> {
        if self.has_layout(layout) {
            return Cow::Borrowed(self);
        }
        let mut result = self.clone();
        if layout.zero_threshold > self.zero_threshold {
            let last_in_zero_bucket = self.schema.index_of(layout.zero_threshold);
            for side in [&mut result.positive, &mut result.negative] {
                for bucket in side.iter().filter(|bucket| bucket.index <= last_in_zero_bucket) {
                    result.zero_count += bucket.count;
                }
                *side = side.iter().filter(|bucket| bucket.index > last_in_zero_bucket).collect();
            }
            result.zero_threshold = layout.zero_threshold;
        }
        if self.schema != layout.schema {
            result.positive = regrouped(&result.positive, &self.schema, &layout.schema);
            result.negative = regrouped(&result.negative, &self.schema, &layout.schema);
            result.schema = layout.schema.clone();
        }
        Cow::Owned(result)
    }

    /// Merges exponential buckets until they are no finer than `resolution`.
    pub(crate) fn coarsened(&self, resolution: i32) -> Cow<'_, Self> {
        match self.schema {
            Schema::Exponential(own) if Schema::RESOLUTIONS.contains(&resolution) && resolution < own => {
                self.in_layout(&Layout { schema: Schema::Exponential(resolution), zero_threshold: self.zero_threshold })
            }
            Schema::Exponential(_) | Schema::Custom(_) => Cow::Borrowed(self),
        }
    }
}

fn regrouped(buckets: &Buckets, from: &Schema, to: &Schema) -> Buckets {
    match (from, to) {
        (Schema::Exponential(fine), Schema::Exponential(coarse)) => {
            buckets.regrouped(|index| ((index - 1) >> (fine - coarse)) + 1)
        }
        (Schema::Exponential(_) | Schema::Custom(_), _) => buckets.regrouped(|index| to.index_of(from.bound(index))),
    }
}
