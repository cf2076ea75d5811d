//! The firings that a server's `ALERTS` series record.

use crate::base::period::Period;
use crate::base::time::Duration;
use crate::model::series::Series;

/// Samples of a firing alert that follow one another closely.
#[derive(Clone, Copy)]
pub struct StoredFiring {
    /// Until the evaluation that did not write it.
    pub period: Period,
    /// Whether a marker says that the alert was resolved. Without one its rule may just have failed.
    pub is_resolved: bool,
}

/// `step` is how often the series is written, and `offset` how much older than its evaluation each sample is.
pub fn stored_firings(series: &Series, step: Duration, offset: Duration) -> Vec<StoredFiring> {
    let times = &series.samples.times;
    let mut firings = Vec::new();
    let mut first = 0;
    for last in 0..times.len() {
        let time = times.at(last);
        let next = (last + 1 < times.len()).then(|| times.at(last + 1));
        let overdue = time + step.and_a_half();
        let is_resolved = series.has_marker_within(time, next.map_or(overdue, |next| next.min(overdue)));
        if is_resolved || next.is_none_or(|next| next > overdue) {
            let period = Period { from: times.at(first) + offset, to: time + step + offset };
            firings.push(StoredFiring { period, is_resolved });
            first = last + 1;
        }
    }
    firings
}
