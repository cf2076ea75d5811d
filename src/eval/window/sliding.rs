//! Extremes, sums and changes, carried from one step's window to the next.

use std::collections::VecDeque;
use std::ops::Range;

use super::Windows;
use crate::eval::block::RowMut;
use crate::float::{self, CompensatedSum};
use crate::promql::RangeFn;

/// Sums of whole numbers below this are exact in any order.
const EXACT_LIMIT: f64 = (1_u64 << 53) as f64;

/// A monotonic queue: the samples that could still be some later window's best, best first.
pub fn extreme(values: &[f64], windows: &Windows, out: &mut RowMut<'_>, beats: impl Fn(f64, f64) -> bool) {
    let (mut queue, mut queued) = (VecDeque::<usize>::new(), 0);
    for (step, window) in windows.ranges().enumerate().filter(|(_, window)| !window.is_empty()) {
        for index in queued.max(window.start)..window.end {
            while queue.back().is_some_and(|last| beats(values[*last], values[index]) || values[*last].is_nan()) {
                queue.pop_back();
            }
            queue.push_back(index);
        }
        queued = window.end;
        while queue.front().is_some_and(|best| *best < window.start) {
            queue.pop_front();
        }
        out.set(step, queue.front().map_or(f64::NAN, |best| values[*best]));
    }
}

/// Sets each step to the total of `term` over its window, which is exact if the terms are small whole numbers.
fn slide(
    windows: impl Iterator<Item = Range<usize>>,
    term: impl Fn(usize) -> f64,
    mut set: impl FnMut(usize, f64, usize),
) {
    let (mut held, mut total) = (0..0, 0.0);
    for (step, window) in windows.enumerate() {
        if window.start >= held.end || window.start < held.start || window.end < held.end {
            (held, total) = (window.start..window.start, 0.0);
        }
        (held.start..window.start).for_each(|index| total -= term(index));
        (held.end..window.end).for_each(|index| total += term(index));
        held = window;
        set(step, total, held.len());
    }
}

pub fn changes(values: &[f64], windows: impl Iterator<Item = Range<usize>> + Clone, out: &mut RowMut<'_>) {
    let differs =
        |index: usize| values[index] != values[index - 1] && !(values[index].is_nan() && values[index - 1].is_nan());
    let after_first = windows.clone().map(|window| (window.start + 1).min(window.end)..window.end);
    let mut is_empty = windows.map(|window| window.is_empty());
    slide(
        after_first,
        |index| f64::from(differs(index)),
        |step, total, _| {
            if is_empty.next() == Some(false) {
                out.set(step, total);
            }
        },
    );
}

/// `sum_over_time` and `avg_over_time`.
pub fn sum(function: RangeFn, values: &[f64], windows: &Windows, out: &mut RowMut<'_>) {
    let mut finish = |step: usize, total: CompensatedSum, count: usize| match function {
        _ if count == 0 => {}
        RangeFn::Sum => out.set(step, total.total()),
        _ if total.sum.is_finite() => out.set(step, total.sum / count as f64 + total.error / count as f64),
        _ => out.set(step, float::mean(&values[windows.starts[step]..windows.ends[step]])),
    };
    let touched = &values[windows.starts[0]..windows.ends[windows.ends.len() - 1]];
    let is_whole = |value: &f64| *value == (*value as i64) as f64;
    if touched.iter().all(is_whole) && touched.iter().map(|value| value.abs()).sum::<f64>() < EXACT_LIMIT {
        return slide(
            windows.ranges(),
            |index| values[index],
            |step, total, count| finish(step, CompensatedSum::starting_at(total), count),
        );
    }
    // A sliding float sum drifts, so each window is added up afresh, neighbouring steps side by side.
    const LANES: usize = 8;
    let ranges: Vec<_> = windows.ranges().collect();
    for (batch, lanes) in ranges.chunks(LANES).enumerate() {
        let (mut sums, mut errors) = ([0.0; LANES], [0.0; LANES]);
        let are_neighbours =
            lanes.len() == LANES && lanes.iter().zip(0..).all(|(lane, index)| lane.start == lanes[0].start + index);
        let shared = if are_neighbours { lanes.iter().map(Range::len).min().unwrap_or(0) } else { 0 };
        for terms in values[lanes[0].start..].windows(LANES).take(shared) {
            for lane in 0..LANES {
                CompensatedSum { sum: sums[lane], error: errors[lane] } =
                    CompensatedSum { sum: sums[lane], error: errors[lane] }.plus(terms[lane]);
            }
        }
        for (lane, window) in lanes.iter().enumerate() {
            let so_far = CompensatedSum { sum: sums[lane], error: errors[lane] };
            let total = values[window.start + shared..window.end].iter().fold(so_far, |total, term| total.plus(*term));
            finish(batch * LANES + lane, total, window.len());
        }
    }
}
