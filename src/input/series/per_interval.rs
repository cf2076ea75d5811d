//! Turns events per row into running totals.

use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, InputError, did_you_mean};
use crate::base::time::Duration;
use crate::model::series::{Series, Store};

/// The default lookback.
const LONG_GAP: Duration = Duration::minutes(5);

/// `names` may be in another letter case than the metrics.
pub fn accumulate(store: &mut Store, names: &[String]) -> Result<(), InputError> {
    let mut metrics: Vec<_> = names.iter().map(|name| as_spelled_in(store, name)).collect();
    metrics.sort();
    metrics.dedup();
    for metric in metrics {
        let all_rows: Vec<_> = store.named(&metric).cloned().collect();
        if all_rows.is_empty() {
            let error = Diagnostic::error(format!("no series is named `{metric}`, so it cannot be read per interval"));
            return Err(error.with_help(did_you_mean(&metric, store.names())).into());
        }
        let of_all = usual_spacing(&all_rows).or_else(|| usual_spacing(store.iter()));
        for rows in &all_rows {
            let spacing = usual_spacing([rows]).into_iter().chain(of_all).min().unwrap_or(Duration::minutes(1));
            store.insert(totals(rows, spacing)?);
        }
    }
    Ok(())
}

fn as_spelled_in(store: &Store, name: &str) -> String {
    let alike = store.names().filter(|known| known.eq_ignore_ascii_case(name));
    alike.min_by_key(|known| (*known != name, *known)).unwrap_or(name).to_owned()
}

/// The totals start from zero, one `spacing` before the first row.
fn totals(rows: &Series, spacing: Duration) -> Result<Series, InputError> {
    if rows.histograms().is_some() {
        return Err(InputError::new(format!(
            "{} has native histograms, so it cannot be read per interval",
            rows.labels
        )));
    }
    let mut totals = Series::empty(rows.labels.clone());
    totals.stale_markers = rows.stale_markers.clone();
    if let Some(first) = rows.samples.times.first() {
        totals.push(first - spacing, 0.0);
    }
    let mut total = 0.0;
    for (time, &count) in rows.samples.times.iter().zip(&rows.values) {
        // NaN is how many tools export an interval without data, and it would poison every later total.
        if count.is_nan() {
            continue;
        }
        if count < 0.0 || count.is_infinite() {
            let labels = &rows.labels;
            return Err(InputError::new(format!("{labels} is {count} at {time}, which is not a count of events")));
        }
        // After a long gap a window would not reach back to the last total, and would miss this row's events.
        if totals.samples.times.last().is_some_and(|last| time - last > spacing.max(LONG_GAP)) {
            totals.push(time - spacing, total);
        }
        total += count;
        totals.push(time, total);
    }
    Ok(totals)
}

fn usual_spacing<'a>(series: impl IntoIterator<Item = &'a Arc<Series>>) -> Option<Duration> {
    let mut gaps: Vec<_> = series.into_iter().flat_map(|series| series.samples.times.gaps()).collect();
    let middle = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable(middle).1)
}
