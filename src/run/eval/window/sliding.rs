//! Extremes, sums and changes, carried from one step's window to the next.

use std::collections::VecDeque;
use std::ops::Range;

use multiversion::multiversion;

use super::afresh::LANES;
use super::bounds::Windows;
use crate::run::eval::row::RowMut;

/// Sums of whole numbers below this are exact in any order.
const EXACT_LIMIT: f64 = (1_u64 << 53) as f64;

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
            // The sign of a zero and the bits of a NaN do depend on the order, so fold again in order.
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

/// Sets each step to its window's sum, if all the samples are whole numbers that add up exactly. Returns whether they
/// are.
#[multiversion(targets = "simd")]
pub fn whole_sums(values: &[f64], windows: &Windows, out: &mut RowMut<'_>) -> bool {
    let size_if_whole = |value: f64| if value.trunc() == value { value.abs() } else { EXACT_LIMIT };
    let mut size = 0.0;
    // Check a part at a time, so that a fraction ends the check early.
    for part in values[windows.touched()].chunks(LANES * LANES) {
        size += fold_unordered(part, 0.0, size_if_whole, |a, b| a + b);
        if size >= EXACT_LIMIT {
            return false;
        }
    }
    let total_of = |indexes: Range<usize>| fold_unordered(&values[indexes], 0.0, |value| value, |a, b| a + b);
    slide(windows.ranges(), total_of, |step, total, count| {
        if count > 0 {
            out.set(step, total);
        }
    });
    true
}
