//! `sum_over_time`, `avg_over_time`, `stdvar_over_time` and `stddev_over_time`. A long window is answered from its
//! summary where that settles the result. All others are taken afresh.

use std::ops::Range;
use std::sync::OnceLock;

use super::afresh::{StepWindow, afresh};
use super::bounds::Windows;
use super::sliding;
use super::summary::{Moments, OfValues, Totals};
use super::tolerance::Tolerance;
use super::tree::{Cursor, LONG_WINDOW, Tree};
use super::trend::Trend;
use crate::base::float::{self, CompensatedSum, Variance};
use crate::run::eval::row::RowMut;

/// The summaries of one series, which all blocks share. Each is built when a long window first needs it.
#[derive(Default)]
pub struct Summaries {
    totals: OnceLock<Tree<Totals>>,
    moments: OnceLock<Tree<Moments>>,
    pub(super) trends: OnceLock<Tree<Trend>>,
}

/// What may spare a function from reading each window whole.
#[derive(Clone, Copy, Default)]
pub struct Shortcuts<'a> {
    pub summaries: Option<&'a Summaries>,
    pub tolerance: Option<&'a Tolerance>,
}

#[derive(Clone, Copy)]
pub enum Dispersion {
    Variance,
    StandardDeviation,
}

/// Yields each step that has samples, with a summary if the window is long.
fn summarised<'a, S: OfValues>(
    values: &'a [f64],
    windows: &'a Windows,
    tree: Option<&'a OnceLock<Tree<S>>>,
) -> impl Iterator<Item = (StepWindow, Option<S>)> {
    let mut cursor = None;
    if let Some(tree) = tree
        && windows.ranges().any(|window| window.len() >= LONG_WINDOW)
    {
        let of_sample = move |index: usize| S::of(values[index]);
        cursor = Some(Cursor::new(of_sample, tree.get_or_init(|| Tree::new(values.len(), of_sample))));
    }
    windows.ranges().enumerate().filter(|(_, window)| !window.is_empty()).map(move |(step, window)| {
        let summary = match &mut cursor {
            Some(cursor) if window.len() >= LONG_WINDOW => Some(cursor.summary(&window)),
            Some(_) | None => None,
        };
        (StepWindow { step, window }, summary)
    })
}

pub fn sum(values: &[f64], windows: &Windows, shortcuts: Shortcuts<'_>, out: &mut RowMut<'_>) {
    if sliding::whole_sums(values, windows, out) {
        return;
    }
    let mut unsettled = Vec::new();
    let mut constant = ConstantStretch::default();
    for (it, totals) in summarised(values, windows, shortcuts.summaries.map(|all| &all.totals)) {
        match totals.and_then(|totals| totals.total(it.window.len()).or_else(|| totals.non_finite())) {
            Some(total) => out.set(it.step, total),
            None if totals.is_some_and(|totals| totals.is_constant()) => unsettled.push(constant.moved_back(it)),
            None => unsettled.push(it),
        }
    }
    afresh(values, unsettled, |it, sum: CompensatedSum| out.set(it.step, sum.total()));
}

pub fn mean(values: &[f64], windows: &Windows, shortcuts: Shortcuts<'_>, out: &mut RowMut<'_>) {
    // An estimate would have these bits too, so it does not matter which steps share a block.
    if sliding::whole_sums(values, windows, out) {
        for (total, window) in out.values.iter_mut().zip(windows.ranges()) {
            *total /= window.len() as f64;
        }
        return;
    }
    let mut unsettled = Vec::new();
    let mut constant = ConstantStretch::default();
    // Where the true sum is known, the plain sum is all that is missing: its error is the difference.
    let mut lossless = Vec::new();
    let mut true_sums = Vec::new();
    for (it, totals) in summarised(values, windows, shortcuts.summaries.map(|all| &all.totals)) {
        let count = it.window.len();
        let Some(totals) = totals else {
            unsettled.push(it);
            continue;
        };
        if let Some(value) = totals.non_finite() {
            out.set(it.step, value);
        } else if totals.is_constant() {
            unsettled.push(constant.moved_back(it));
        } else if let Some(value) = shortcuts.tolerance.and_then(|tolerance| tolerance.accept(totals.mean(count)?)) {
            out.set(it.step, value);
        } else if let Some(true_sum) = totals.lossless(count) {
            true_sums.resize(it.step, CompensatedSum::ZERO);
            true_sums.push(true_sum);
            lossless.push(it);
        } else {
            unsettled.push(it);
        }
    }
    afresh(values, lossless, |it, sum: f64| {
        let true_sum = true_sums[it.step];
        let error = (true_sum.sum - sum) + true_sum.error;
        out.set(it.step, CompensatedSum { sum, error }.divided_by(it.window.len()));
    });
    afresh(values, unsettled, |StepWindow { step, window }, sum: CompensatedSum| {
        let is_finite = sum.sum.is_finite();
        out.set(*step, if is_finite { sum.divided_by(window.len()) } else { float::mean(&values[window.clone()]) });
    });
}

pub fn dispersion(kind: Dispersion, values: &[f64], windows: &Windows, shortcuts: Shortcuts<'_>, out: &mut RowMut<'_>) {
    let settled = |moments: Moments, count: usize| {
        if moments.totals.non_finite().is_some() {
            return Some(f64::NAN);
        }
        if moments.totals.is_constant() {
            return Some(0.0);
        }
        shortcuts.tolerance?.accept(match kind {
            Dispersion::Variance => moments.variance(count)?,
            Dispersion::StandardDeviation => moments.variance(count)?.sqrt(),
        })
    };
    let mut unsettled = Vec::new();
    for (it, moments) in summarised(values, windows, shortcuts.summaries.map(|all| &all.moments)) {
        match moments.and_then(|moments| settled(moments, it.window.len())) {
            Some(value) => out.set(it.step, value),
            None => unsettled.push(it),
        }
    }
    afresh(values, unsettled, |it, variance: Variance| match kind {
        Dispersion::Variance => out.set(it.step, variance.value()),
        Dispersion::StandardDeviation => out.set(it.step, variance.value().sqrt()),
    });
}

/// The indexes of the latest samples that were all equal.
#[derive(Default)]
struct ConstantStretch(Range<usize>);

impl ConstantStretch {
    /// Moves a window of equal samples to the start of their stretch, so that all such windows share one summation.
    fn moved_back(&mut self, StepWindow { step, window }: StepWindow) -> StepWindow {
        if !self.0.contains(&window.start) {
            self.0.start = window.start;
        }
        self.0.end = window.end;
        StepWindow { step, window: self.0.start..self.0.start + window.len() }
    }
}
