//! One element's verdicts and values at a run of steps.

use std::sync::Arc;

use crate::base::histogram::{Histogram, SampleValue};
use crate::base::verdict::Truth;

/// The element's value, if that is a native histogram. The float value is then NaN.
pub type HistogramCell = Option<Arc<Histogram>>;

/// An element's result at one step, or the verdict with which it was dropped.
pub type StepResult = Result<SampleValue, Truth>;

/// A false element keeps the value that failed its test. Values of unknown elements mean nothing.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub truths: &'a [Truth],
    pub values: &'a [f64],
    /// Empty if the block has no histograms. An entry is meaningful only where the element is true.
    pub histograms: &'a [HistogramCell],
}

pub struct RowMut<'a> {
    pub truths: &'a mut [Truth],
    pub values: &'a mut [f64],
    pub histograms: &'a mut [HistogramCell],
}

impl RowMut<'_> {
    /// Makes the step true, with a float value. The step must not hold a histogram.
    #[inline]
    pub fn set(&mut self, step: usize, value: f64) {
        self.truths[step] = Truth::True;
        self.values[step] = value;
    }

    /// Replaces whatever the step holds. For a histogram, the block must have room.
    pub fn put(&mut self, step: usize, outcome: StepResult) {
        let cell;
        (self.truths[step], self.values[step], cell) = match outcome {
            Ok(SampleValue::Float(value)) => (Truth::True, value, None),
            Ok(SampleValue::Histogram(histogram)) => (Truth::True, f64::NAN, Some(histogram)),
            Err(truth) => (truth, f64::NAN, None),
        };
        if cell.is_some() || !self.histograms.is_empty() {
            self.histograms[step] = cell;
        }
    }

    /// Takes out the histogram of each step that has one.
    pub fn take_histograms(&mut self) -> Vec<(usize, Arc<Histogram>)> {
        let mut taken = Vec::new();
        for (step, cell) in self.histograms.iter_mut().enumerate() {
            if let Some(histogram) = cell.take()
                && self.truths[step].is_true()
            {
                taken.push((step, histogram));
            }
        }
        taken
    }

    pub fn copy_from(&mut self, row: Row<'_>) {
        self.truths.copy_from_slice(row.truths);
        self.values.copy_from_slice(row.values);
        self.copy_histograms_from(row);
    }

    pub(super) fn copy_histograms_from(&mut self, row: Row<'_>) {
        for (step, cell) in self.histograms.iter_mut().enumerate() {
            *cell = row.histogram(step).cloned();
        }
    }

    /// Copies each step at which `row` has a higher verdict.
    pub fn absorb(&mut self, row: Row<'_>) {
        for (step, cell) in self.histograms.iter_mut().enumerate() {
            if row.truths[step] > self.truths[step] {
                *cell = row.histogram(step).cloned();
            }
        }
        let own = self.truths.iter_mut().zip(&mut *self.values);
        for ((truth, value), (new_truth, new_value)) in own.zip(row.truths.iter().zip(row.values)) {
            // Avoid a branch, so that the loop vectorises.
            *value = if *new_truth > *truth { *new_value } else { *value };
            *truth = (*truth).max(*new_truth);
        }
    }
}

impl<'a> Row<'a> {
    pub fn histogram(self, step: usize) -> Option<&'a Arc<Histogram>> {
        if self.truths[step].is_true() { self.histograms.get(step)?.as_ref() } else { None }
    }

    pub fn value(self, step: usize) -> SampleValue {
        SampleValue::of(self.values[step], self.histogram(step))
    }

    /// Whether any verdict passes `test`. There is no early exit, so that the loop vectorises.
    pub fn any(self, test: impl Fn(Truth) -> bool) -> bool {
        self.truths.iter().fold(false, |any, truth| any | test(*truth))
    }
}

/// Raises each of `truths` to the matching verdict in `others`, if that is higher.
pub fn absorb_truths(truths: &mut [Truth], others: &[Truth]) {
    for (truth, other) in truths.iter_mut().zip(others) {
        *truth = (*truth).max(*other);
    }
}

/// For each of `width` steps, how many of `rows` are true.
pub fn count_true<'a>(width: usize, rows: impl IntoIterator<Item = Row<'a>>) -> Vec<usize> {
    let mut counts = vec![0; width];
    for row in rows {
        for (count, truth) in counts.iter_mut().zip(row.truths) {
            *count += usize::from(truth.is_true());
        }
    }
    counts
}

pub fn true_steps(truths: &[Truth]) -> impl Iterator<Item = usize> + '_ {
    (0..truths.len()).filter(|step| truths[*step].is_true())
}
