//! Sums at twice a float's precision, and what they prove about the result that Prometheus gets.
//!
//! Below, `n` is the number of samples, `A` the sum of their magnitudes, and `u` half of `f64::EPSILON`.

use crate::base::float::CompensatedSum;

/// Outside these sizes, overflow or underflow could spoil a bound.
pub const ORDINARY: std::ops::Range<f64> = 1e-100..1e100;

/// What is kept of some neighbouring samples.
pub trait Summary: Copy {
    const EMPTY: Self;

    fn merge(self, later: Self) -> Self;
}

#[derive(Clone, Copy)]
pub struct Totals {
    sum: CompensatedSum,
    /// `A`, of the finite samples.
    magnitude: f64,
    /// The smallest magnitude other than zero.
    finest: f64,
    lowest: f64,
    highest: f64,
}

/// A summary for which the times of the samples do not matter.
pub trait OfValues: Summary {
    fn of(value: f64) -> Self;
}

impl Summary for Totals {
    const EMPTY: Self = Self {
        sum: CompensatedSum::ZERO,
        magnitude: 0.0,
        finest: f64::INFINITY,
        lowest: f64::INFINITY,
        highest: f64::NEG_INFINITY,
    };

    /// Nothing reads the extremes of samples that include NaN, so these comparisons need not mind it.
    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        Self {
            sum: self.sum.merge(later.sum),
            magnitude: self.magnitude + later.magnitude,
            finest: if later.finest < self.finest { later.finest } else { self.finest },
            lowest: if later.lowest < self.lowest { later.lowest } else { self.lowest },
            highest: if later.highest > self.highest { later.highest } else { self.highest },
        }
    }
}

impl OfValues for Totals {
    #[inline(always)]
    fn of(value: f64) -> Self {
        Self {
            sum: CompensatedSum::starting_at(value),
            magnitude: if value.is_finite() { value.abs() } else { 0.0 },
            finest: if value == 0.0 { f64::INFINITY } else { value.abs() },
            lowest: value,
            highest: value,
        }
    }
}

impl Totals {
    fn may_overflow(&self) -> bool {
        self.magnitude > f64::MAX / 4.0
    }

    /// The infinity or NaN that the samples add up to in any order, if some are not finite.
    pub fn non_finite(&self) -> Option<f64> {
        (!self.sum.sum.is_finite() && !self.may_overflow()).then_some(self.sum.sum)
    }

    pub fn is_constant(&self) -> bool {
        self.lowest == self.highest && self.sum.sum.is_finite()
    }

    /// The true sum, if a compensated sum in any order holds all of it.
    ///
    /// Each addition loses at most `u·A`, and that loss is found exactly. The losses are multiples of the finest sample's
    /// last place, so while `n·u·A` is less than that sample, they add up without rounding too.
    pub fn lossless(&self, count: usize) -> Option<CompensatedSum> {
        let fits = 2.0 * count as f64 * self.magnitude <= self.finest / f64::EPSILON;
        (fits && self.magnitude < ORDINARY.end && self.sum.sum.is_finite()).then_some(self.sum)
    }

    /// Prometheus's sum, bit for bit, if the summary determines it.
    ///
    /// Before its last rounding, Prometheus's sum is within `(n·u)²·A` of the true sum, and ours is within twice that.
    /// If every value that close to ours rounds to the same float, that float is Prometheus's result.
    pub fn total(&self, count: usize) -> Option<f64> {
        if let Some(sum) = self.lossless(count) {
            return Some(sum.total());
        }
        let margin = 2.0 * (count as f64 * f64::EPSILON).powi(2) * self.magnitude;
        let least = self.sum.sum + (self.sum.error - margin);
        let most = self.sum.sum + (self.sum.error + margin);
        (least == most && least.is_finite() && ORDINARY.contains(&self.magnitude)).then_some(least)
    }

    /// Estimates the mean. Prometheus divides the sum and its error separately. Unless the error, at most `n·u·A`,
    /// outweighs their total, that is within a few roundings of dividing the total.
    pub fn mean(&self, count: usize) -> Option<Estimate> {
        let total = self.total(count)?;
        let count = count as f64;
        let is_close = count * f64::EPSILON * self.magnitude <= total.abs() && ORDINARY.contains(&total.abs());
        is_close.then_some(Estimate { value: total / count, relative_error: 4.0 * f64::EPSILON })
    }
}

/// A value near Prometheus's.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    pub relative_error: f64,
}

impl Estimate {
    pub fn sqrt(self) -> Self {
        Self { value: self.value.sqrt(), relative_error: self.relative_error / 2.0 + 2.0 * f64::EPSILON }
    }
}

#[derive(Clone, Copy)]
pub struct Moments {
    pub totals: Totals,
    squares: CompensatedSum,
}

impl Summary for Moments {
    const EMPTY: Self = Self { totals: Totals::EMPTY, squares: CompensatedSum::ZERO };

    #[inline(always)]
    fn merge(self, later: Self) -> Self {
        Self { totals: self.totals.merge(later.totals), squares: self.squares.merge(later.squares) }
    }
}

impl OfValues for Moments {
    #[inline(always)]
    fn of(value: f64) -> Self {
        Self { totals: Totals::of(value), squares: CompensatedSum::product(value, value) }
    }
}

impl Moments {
    /// From `n·Σx² - (Σx)²`, where the doubled precision survives the cancellation.
    ///
    /// Most of the error is Prometheus's own. Its running mean is off by up to `2·u·X`, where `X` is the greatest
    /// magnitude, and that enters each square. By Cauchy-Schwarz they are together off by `5·u·X/σ` of their sum.
    pub fn variance(&self, count: usize) -> Option<Estimate> {
        let count = count as f64;
        let Totals { sum, lowest, highest, .. } = self.totals;
        let scaled = CompensatedSum::product(count, self.squares.sum);
        let squared = CompensatedSum::product(sum.sum, sum.sum);
        let small_parts =
            (scaled.error - squared.error) + (count * self.squares.error - (2.0 * sum.sum + sum.error) * sum.error);
        let value = ((scaled.sum - squared.sum) + small_parts) / (count * count);
        let greatest = lowest.abs().max(highest.abs());
        let first_order = f64::EPSILON * greatest / value.sqrt();
        let relative_error = 3.0 * first_order + 4.0 * (count * first_order).powi(2) + 32.0 * f64::EPSILON;
        (value > 0.0 && ORDINARY.contains(&greatest)).then_some(Estimate { value, relative_error })
    }
}
