//! When a window function may give an estimate instead of Prometheus's exact bits.

use super::summary::Estimate;

/// Reported values are promised to be within 1e-12. The remainder allows for the few multiplications that may follow.
const MAX_RELATIVE_ERROR: f64 = 0.99e-12;
/// An estimate that is this far from a threshold, relatively, is on the same side of it as Prometheus's value.
const CLEARANCE: f64 = 2e-12;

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
    pub(super) fn accept(&self, Estimate { value, relative_error }: Estimate) -> Option<f64> {
        let clearance = value.abs() * CLEARANCE;
        let next = self.thresholds.partition_point(|threshold| *threshold < value - clearance);
        let is_clear = self.thresholds.get(next).is_none_or(|threshold| *threshold > value + clearance);
        (is_clear && relative_error <= MAX_RELATIVE_ERROR).then_some(value)
    }
}
