//! Mends counters that fall only because the server has switched from one replica's samples to another's.
//!
//! Thanos hides such a fall from `rate`, `increase` and `resets`, but not from a query for raw samples, where it would
//! pass for a reset. So each small fall is put to the server's own `resets`.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::around::{Question, ask};
use super::request::Calls;
use crate::base::diagnostic::InputError;
use crate::base::labels::is_named_as_counter;
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::model::series::{Series, SeriesId, Store};
use crate::syntax::promql::Selector;

/// A counter that falls more often than once in so many samples is a gauge.
const SAMPLES_PER_FALL: usize = 10;

struct Falling {
    id: SeriesId,
    spacing: Duration,
    /// The indexes of the samples that are a little lower than the one before.
    falls: Vec<usize>,
}

/// `fetched` are the selectors that the series came by. Returns how many falls were mended.
pub fn mend_counters(
    calls: &mut Calls<'_>,
    store: &mut Store,
    fetched: &[Selector],
    counters: &FxHashSet<String>,
) -> Result<usize, InputError> {
    let mut groups = BTreeMap::<_, Vec<Falling>>::new();
    let mut seen = FxHashSet::default();
    for selector in fetched {
        for id in store.matching(selector).into_iter().filter(|id| seen.insert(*id)) {
            let series = store.get(id);
            let metric = series.labels.metric_name();
            let is_counter = counters.contains(metric) || is_named_as_counter(metric);
            if is_counter && let Some(falling) = falling(id, series) {
                groups.entry((selector.renamed(metric).to_string(), metric.to_owned())).or_default().push(falling);
            }
        }
    }
    let mut questions = Vec::new();
    for ((selector, metric), all) in &groups {
        let step = all.iter().map(|falling| falling.spacing).max().unwrap_or_default();
        let mut periods = Vec::new();
        for Falling { id, falls, .. } in all {
            let times = falls.iter().map(|index| store.get(*id).samples.times.at(*index));
            periods.extend(times.map(|time| Period { from: time + step, to: time + step.times(3) }));
        }
        // Thanos leaves out a few samples at a switch, and the window must still hold the one before it.
        let query = format!("resets({selector}[{}])", step.times(10));
        questions.push(Question { query, metric: metric.clone(), step, periods });
    }
    let mut mended = 0;
    for ((all, question), answer) in groups.values().zip(&questions).zip(ask(calls, &questions)?) {
        for Falling { id, falls, .. } in all {
            let series = store.get(*id);
            let Some(resets) = answer.get(&series.labels) else { continue };
            let is_no_reset = |index: &usize| {
                let [before, time] = [index - 1, *index].map(|index| series.samples.times.at(index));
                let first = resets.get(resets.partition_point(|(asked, _)| *asked < time + question.step));
                first.is_some_and(|(asked, count)| *count == 0.0 && *asked - before < question.step.times(10))
            };
            let switches: Vec<_> = falls.iter().copied().filter(is_no_reset).collect();
            if !switches.is_empty() {
                mended += switches.len();
                let raised = raised_at(series, &switches);
                *store.edit(*id) = raised;
            }
        }
    }
    Ok(mended)
}

fn falling(id: SeriesId, series: &Series) -> Option<Falling> {
    // A replica lags by a scrape or so, while a process that has restarted counts from zero.
    let is_small = |index: &usize| series.values[*index] > series.values[index - 1] / 2.0;
    let falls: Vec<_> = series.resets().iter().copied().filter(is_small).collect();
    let is_gauge = falls.len() > 1 + series.values.len() / SAMPLES_PER_FALL;
    if falls.is_empty() || is_gauge || series.histograms().is_some() {
        return None;
    }
    Some(Falling { id, spacing: series.samples.times.spacing()?, falls })
}

/// As in Thanos, the samples from a switch on are raised by the fall. That lasts until a real reset.
fn raised_at(series: &Series, switches: &[usize]) -> Series {
    let mut values = series.values.to_vec();
    let mut raise = 0.0;
    for (index, pair) in series.values.windows(2).enumerate() {
        if pair[1] < pair[0] {
            raise = if switches.binary_search(&(index + 1)).is_ok() { raise + pair[0] - pair[1] } else { 0.0 };
        }
        // Rounding must not bring the fall back.
        values[index + 1] = if raise > 0.0 { (pair[1] + raise).max(values[index]) } else { pair[1] };
    }
    let mut raised = Series::new(series.labels.clone(), series.samples.times.clone(), values);
    raised.stale_markers = series.stale_markers.clone();
    raised
}
