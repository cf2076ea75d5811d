//! Stretches in which no series has a sample, and which of them show that the server was down.

use rustc_hash::FxHashSet;

use crate::base::labels::{ALERTS, UP};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::model::series::{Series, Store};

/// The spacing of the samples of a typical one of these series.
pub fn usual_spacing(all: &[&Series]) -> Option<Duration> {
    const MOST_JUDGED: usize = 1000;
    let judged = all.iter().step_by(all.len() / MOST_JUDGED + 1);
    let mut spacings: Vec<_> = judged.filter_map(|series| series.samples.times.spacing()).collect();
    spacings.sort_unstable();
    spacings.get(spacings.len().checked_sub(1)? / 2).copied()
}

/// The parts of `span` that are longer than `patience`, and in which no series has a sample. Each reaches from one
/// sample to the next.
pub fn standstills(all: &[&Series], span: Period, patience: Duration) -> Vec<Period> {
    let mut remaining = vec![span];
    let mut seen = FxHashSet::default();
    for times in all.iter().map(|series| &series.samples.times).filter(|times| seen.insert(times.identity())) {
        let Some((first, last)) = times.first().zip(times.last()) else { continue };
        let touched = remaining.partition_point(|it| it.to <= first)..remaining.partition_point(|it| it.from < last);
        if touched.is_empty() {
            continue;
        }
        let mut pieces = Vec::new();
        for period in &remaining[touched.clone()] {
            let within = times.count_through(period.from)..times.count_through(period.to);
            let mut from = period.from;
            for to in within.map(|index| times.at(index)).chain([period.to]) {
                if to - from > patience {
                    pieces.push(Period { from, to });
                }
                from = to;
            }
        }
        remaining.splice(touched, pieces);
    }
    remaining
}

/// When the next sample was due, if the series was arriving until the standstill, missed a sample in it, and has no
/// marker to say that it ended.
pub fn overdue_since(series: &Series, standstill: Period) -> Option<Timestamp> {
    let times = &series.samples.times;
    let last = times.at(times.count_through(standstill.from).checked_sub(1)?);
    let spacing = times.spacing()?;
    let is_missed = (standstill.from..standstill.to).contains(&(last + spacing.and_a_half()));
    let has_ended = series.has_marker_within(last, standstill.to - Duration::MILLISECOND);
    (is_missed && !has_ended).then(|| (last + spacing).max(standstill.from + Duration::MILLISECOND))
}

/// When the server that wrote these series was down. That all series stop does not show it, since they may all come
/// from one target. It takes a series that the server writes whatever its targets do.
pub fn outages(store: &Store, span: Period) -> Vec<Period> {
    let has_markers = || store.iter().any(|series| series.stale_markers.times.len() > 0);
    // Without markers, an `up` that stops may be that of a target which was removed.
    let is_up_enough = store.has_metric(UP) && has_markers();
    if !is_up_enough && !store.has_metric(ALERTS) {
        return Vec::new();
    }
    let all: Vec<&Series> = store.iter().map(AsRef::as_ref).collect();
    let Some(spacing) = usual_spacing(&all) else { return Vec::new() };
    let mut outages = Vec::new();
    for standstill in standstills(&all, span, spacing.and_a_half()) {
        let overdue = |metric| store.named(metric).filter(|series| overdue_since(series, standstill).is_some());
        let goes_on = |series: &std::sync::Arc<Series>| {
            let times = &series.samples.times;
            // A server writes no `ALERTS` at its first two evaluations.
            let soon_after = standstill.to + times.spacing().unwrap_or(spacing).times(4);
            times.count_through(standstill.from) < times.count_through(soon_after)
        };
        let is_down = if overdue(UP).any(goes_on) {
            is_up_enough || overdue(ALERTS).next().is_some()
        } else {
            overdue(ALERTS).any(goes_on)
        };
        if is_down && let Some(from) = all.iter().filter_map(|series| overdue_since(series, standstill)).min() {
            outages.push(Period { from, to: standstill.to });
        }
    }
    outages
}
