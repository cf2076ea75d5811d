//! Extremes, sums and changes, carried from one step's window to the next.

use std::collections::VecDeque;
use std::ops::Range;

use multiversion::multiversion;

use super::bounds::Windows;
use crate::eval::block::RowMut;
use crate::float::{self, CompensatedSum};
use crate::promql::RangeFn;

/// Sums of whole numbers below this are exact in any order.
const EXACT_LIMIT: f64 = (1_u64 << 53) as f64;
/// Chains of arithmetic that do not wait for one another: enough to fill the widest vector units.
const LANES: usize = 32;

/// A fold whose order does not matter, so that it vectorises. It is how a block takes in its first window.
#[inline(always)]
fn fold_unordered(values: &[f64], start: f64, term: impl Fn(f64) -> f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut folded = rest.iter().map(|value| term(*value)).fold(start, &combine);
    if !chunks.is_empty() {
        let mut lanes = [start; LANES];
        for chunk in chunks {
            for (lane, value) in lanes.iter_mut().zip(chunk) {
                *lane = combine(*lane, term(*value));
            }
        }
        folded = lanes.into_iter().fold(folded, combine);
    }
    folded
}

struct Candidate {
    index: usize,
    value: f64,
}

/// A monotonic queue: the samples that could still be some later window's best, best first.
#[multiversion(targets = "simd")]
pub fn extreme(values: &[f64], windows: &Windows, out: &mut RowMut<'_>, beats: impl Fn(f64, f64) -> bool) {
    let gives_way = |best: f64, value: f64| beats(best, value) | best.is_nan();
    let better = |best: f64, value: f64| if gives_way(best, value) { value } else { best };
    // Of the samples that every window holds, only the best can matter.
    let core = windows.starts[windows.starts.len() - 1]..windows.ends[0];
    let mut queue = VecDeque::<Candidate>::new();
    let mut queued = 0;
    for (step, window) in windows.ranges().enumerate() {
        if window.is_empty() {
            continue;
        }
        queued = queued.max(window.start);
        while queued < window.end {
            let taken = if queued == core.start && !core.is_empty() {
                &values[core.clone()]
            } else {
                &values[queued..queued + 1]
            };
            let mut value = fold_unordered(taken, f64::NAN, |value| value, better);
            // Which zero or which NaN does depend on the order.
            if value == 0.0 || value.is_nan() {
                value = taken.iter().copied().fold(f64::NAN, better);
            }
            while queue.back().is_some_and(|last| gives_way(last.value, value)) {
                queue.pop_back();
            }
            queue.push_back(Candidate { index: queued, value });
            queued += taken.len();
        }
        while queue.front().is_some_and(|best| best.index < window.start) {
            queue.pop_front();
        }
        out.set(step, queue.front().map_or(f64::NAN, |best| best.value));
    }
}

/// Sets each step to the total over its window, which is exact if the terms are small whole numbers.
#[inline(always)]
fn slide(
    windows: impl Iterator<Item = Range<usize>>,
    total_of: impl Fn(Range<usize>) -> f64,
    mut set: impl FnMut(usize, f64, usize),
) {
    let mut held = 0..0;
    let mut total = 0.0;
    for (step, window) in windows.enumerate() {
        if window.start >= held.end || window.start < held.start || window.end < held.end {
            held = window.start..window.start;
            total = 0.0;
        }
        total = total - total_of(held.start..window.start) + total_of(held.end..window.end);
        held = window;
        set(step, total, held.len());
    }
}

#[multiversion(targets = "simd")]
pub fn changes(values: &[f64], windows: impl Iterator<Item = Range<usize>> + Clone, out: &mut RowMut<'_>) {
    let changes_at = |indexes: Range<usize>| {
        let pairs = values[indexes.start.saturating_sub(1)..].iter().zip(&values[indexes]);
        let mut count = 0;
        for (before, value) in pairs {
            // Without branches, so that this vectorises.
            count += usize::from((before != value) & !(before.is_nan() & value.is_nan()));
        }
        count as f64
    };
    let after_first = windows.clone().map(|window| (window.start + 1).min(window.end)..window.end);
    let mut is_empty = windows.map(|window| window.is_empty());
    slide(after_first, changes_at, |step, total, _| {
        if is_empty.next() == Some(false) {
            out.set(step, total);
        }
    });
}

/// `sum_over_time` and `avg_over_time`.
#[multiversion(targets = "simd")]
pub fn sum(function: RangeFn, values: &[f64], windows: &Windows, out: &mut RowMut<'_>) {
    let mut finish = |step: usize, total: CompensatedSum, count: usize| {
        if count == 0 {
            return;
        }
        let value = if function == RangeFn::Sum {
            total.total()
        } else if total.sum.is_finite() {
            total.sum / count as f64 + total.error / count as f64
        } else {
            float::mean(&values[windows.starts[step]..windows.ends[step]])
        };
        out.set(step, value);
    };
    let touched = &values[windows.starts[0]..windows.ends[windows.ends.len() - 1]];
    let size_if_whole = |value: f64| if value.trunc() == value { value.abs() } else { EXACT_LIMIT };
    let is_exact = fold_unordered(touched, 0.0, size_if_whole, |a, b| a + b) < EXACT_LIMIT;
    if is_exact {
        let total_of = |indexes: Range<usize>| fold_unordered(&values[indexes], 0.0, |value| value, |a, b| a + b);
        slide(windows.ranges(), total_of, |step, total, count| finish(step, CompensatedSum::starting_at(total), count));
    } else {
        sum_afresh(values, windows, finish);
    }
}

struct StepWindow {
    step: usize,
    window: Range<usize>,
}

/// A sliding float sum drifts, so windows are added up afresh, side by side. Those that start together go on from
/// one another.
#[inline(always)]
fn sum_afresh(values: &[f64], windows: &Windows, mut finish: impl FnMut(usize, CompensatedSum, usize)) {
    let steps: Vec<_> = windows.ranges().enumerate().map(|(step, window)| StepWindow { step, window }).collect();
    let by_start: Vec<_> = steps.chunk_by(|a, b| a.window.start == b.window.start).collect();
    for batch in by_start.chunks(LANES) {
        // One or two sums are not worth a vector.
        let shared_len =
            if batch.len() > 2 { batch.iter().map(|alike| alike[0].window.len()).min().unwrap_or(0) } else { 0 };
        let starts = std::array::from_fn(|lane| batch[lane.min(batch.len() - 1)][0].window.start);
        let totals = sums_side_by_side(values, &starts, batch.len(), shared_len);
        for (alike, mut total) in batch.iter().zip(totals) {
            let mut added = alike[0].window.start + shared_len;
            for StepWindow { step, window } in *alike {
                for term in &values[added..window.end] {
                    total = total.plus(*term);
                }
                added = window.end;
                finish(*step, total, window.len());
            }
        }
    }
}

/// The sums of `len` values from each of the first `used` of `starts`, which rise.
#[inline(always)]
fn sums_side_by_side(values: &[f64], starts: &[usize; LANES], used: usize, len: usize) -> [CompensatedSum; LANES] {
    let mut sums = [0.0; LANES];
    let mut errors = [0.0; LANES];
    let are_neighbours = starts[used - 1] - starts[0] == used - 1;
    for offset in 0..len {
        let terms = match values[starts[0] + offset..].first_chunk() {
            Some(terms) if are_neighbours => *terms,
            _ => starts.map(|start| values[start + offset]),
        };
        for lane in 0..LANES {
            let next = CompensatedSum { sum: sums[lane], error: errors[lane] }.plus(terms[lane]);
            sums[lane] = next.sum;
            errors[lane] = next.error;
        }
    }
    std::array::from_fn(|lane| CompensatedSum { sum: sums[lane], error: errors[lane] })
}
