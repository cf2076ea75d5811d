//! Adds, subtracts and scales histograms.

use super::buckets::Buckets;
use super::layout::{Incompatible, Layout, Reconciled};
use super::model::{Histogram, ResetHint};

pub struct Combined {
    pub histogram: Histogram,
    pub reconciled: Reconciled,
}

impl ResetHint {
    pub(super) fn of_sum_with(self, other: Self) -> Self {
        if self == other {
            self
        } else if self == Self::Gauge || other == Self::Gauge {
            Self::Gauge
        } else {
            Self::Unknown
        }
    }

    pub(crate) fn contradicts(self, other: Self) -> bool {
        matches!((self, other), (Self::Reset, Self::NotReset) | (Self::NotReset, Self::Reset))
    }
}

impl Histogram {
    pub(crate) fn plus(&self, other: &Self) -> Result<Combined, Incompatible> {
        self.combined(other, self.hint.of_sum_with(other.hint), |own, other| own + other)
    }

    pub(crate) fn minus(&self, other: &Self) -> Result<Combined, Incompatible> {
        self.combined(other, ResetHint::Gauge, |own, other| own - other)
    }

    fn combined(&self, other: &Self, hint: ResetHint, op: impl Fn(f64, f64) -> f64) -> Result<Combined, Incompatible> {
        let reconciled = self.reconciled_with(other);
        let layout = Layout::common(self, other)?;
        let own = self.in_layout(&layout);
        let other = other.in_layout(&layout);
        let histogram = Self {
            count: op(own.count, other.count),
            sum: op(own.sum, other.sum),
            schema: layout.schema,
            zero_threshold: layout.zero_threshold,
            zero_count: op(own.zero_count, other.zero_count),
            positive: own.positive.combined(&other.positive, &op),
            negative: own.negative.combined(&other.negative, &op),
            hint,
        };
        Ok(Combined { histogram, reconciled })
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        self.scaled(factor, |count| count * factor)
    }

    pub(crate) fn divided_by(mut self, divisor: f64) -> Self {
        if divisor == 0.0 {
            self.positive = Buckets::default();
            self.negative = Buckets::default();
        }
        self.scaled(divisor, |count| count / divisor)
    }

    fn scaled(mut self, operand: f64, scale: impl Fn(f64) -> f64) -> Self {
        self.count = scale(self.count);
        self.sum = scale(self.sum);
        if !self.schema.is_custom() {
            self.zero_count = scale(self.zero_count);
        }
        for side in [&mut self.positive, &mut self.negative] {
            for count in side.counts_mut() {
                *count = scale(*count);
            }
        }
        if operand < 0.0 {
            self.hint = ResetHint::Gauge;
        }
        self
    }
}
