//! When a window function may give an estimate instead of Prometheus's exact bits.

use super::summary::Estimate;

/// Reported values are promised to be within 1e-12. The remainder allows for the few multiplications that may follow.
const MAX_RELATIVE_ERROR: f64 = 0.99e-12;
/// Slopes and predictions are promised to be within 1e-9.
const MAX_ERROR_OF_A_FIT: f64 = 0.99e-9;

/// Says that a result is only shown, or compared with these thresholds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// In rising order, and none is NaN.
    thresholds: Vec<f64>,
}

impl Tolerance {
    pub fn new(mut thresholds: Vec<f64>) -> Self {
        thresholds.retain(|threshold| !threshold.is_nan());
        thresholds.sort_by(f64::total_cmp);
        Self { thresholds }
    }

    /// The estimate's value, if no verdict could tell it from Prometheus's.
    pub(super) fn accept(&self, estimate: Estimate) -> Option<f64> {
        self.accept_within(estimate, MAX_RELATIVE_ERROR)
    }

    /// The same for a fitted line, of which Prometheus's own result has fewer good digits.
    pub(super) fn accept_fitted(&self, estimate: Estimate) -> Option<f64> {
        self.accept_within(estimate, MAX_ERROR_OF_A_FIT)
    }

    #[inline(always)]
    fn accept_within(&self, Estimate { value, relative_error }: Estimate, most: f64) -> Option<f64> {
        // An estimate that is this far from a threshold is on the same side of it as Prometheus's value.
        let clearance = 2.0 * most * value.abs();
        let next = self.thresholds.partition_point(|threshold| *threshold < value - clearance);
        let is_clear = self.thresholds.get(next).is_none_or(|threshold| *threshold > value + clearance);
        (is_clear && relative_error <= most).then_some(value)
    }
}
