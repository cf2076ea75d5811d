//! What a leaf takes over from the rule or the subquery that made its series.

use std::sync::Arc;

use crate::base::histogram::ResetHint;
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Truth;
use crate::model::series::Series;
use crate::run::eval::block::{Block, Failure};
use crate::run::eval::row::RowMut;
use crate::run::eval::window::Windows;

/// The latest verdict other than true that a recording rule gave `series` within the lookback.
pub fn recorded_verdict(series: &Series, windows: &Windows, step: usize) -> Truth {
    let mut best = Truth::NoData;
    for track in &series.verdicts {
        let evaluations = track.steps.count_through(windows.visible_end(step, track.author));
        if evaluations == 0 {
            continue;
        }
        let evaluated = track.steps.at(evaluations - 1);
        let changes = &track.changes[..track.changes.partition_point(|(time, _)| *time <= evaluated)];
        if let Some((_, truth)) = changes.last()
            && evaluated > windows.start(step)
            && !truth.is_true()
        {
            best = best.max(*truth);
        }
    }
    best
}

/// A subquery's window is false if one of its steps is.
pub fn inherit_verdicts(series: &Series, windows: &Windows, out: &mut RowMut<'_>) {
    let Some(track) = series.verdicts.first() else { return };
    for (step, truth) in out.truths.iter_mut().enumerate().filter(|(_, truth)| !truth.is_true()) {
        let first = (windows.start(step) + Duration::MILLISECOND).ceil_to(track.steps.step);
        let from = track.changes.partition_point(|(time, _)| *time <= first).saturating_sub(1);
        let within = track.changes[from..].iter().take_while(|(time, _)| first.max(*time) <= windows.end(step));
        for (_, member) in within.filter(|(_, member)| !member.is_true()) {
            *truth = (*truth).max(*member);
            if *truth == Truth::False {
                break;
            }
        }
    }
}

/// A subquery's window fails if one of its steps does.
pub fn inherit_failures(failures: &[(Timestamp, Failure)], windows: &Windows, out: &mut Block) {
    if failures.is_empty() {
        return;
    }
    for step in 0..out.width() {
        let first = failures.partition_point(|(time, _)| *time <= windows.start(step));
        if let Some((time, failure)) = failures.get(first)
            && *time <= windows.end(step)
        {
            out.fail(step, failure.clone());
        }
    }
}

/// A subquery's steps are not a series' samples, so nothing is known of resets between them.
pub fn forget_reset_hints(out: &mut RowMut<'_>) {
    for histogram in out.histograms.iter_mut().flatten() {
        if !matches!(histogram.hint, ResetHint::Unknown | ResetHint::Gauge) {
            Arc::make_mut(histogram).hint = ResetHint::Unknown;
        }
    }
}
