//! The error budget that each SLO spent over the reported span.

use rustc_hash::FxHashMap;

use super::prepared::Prepared;
use super::report::Budget;
use crate::base::diagnostic::Span;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::model::rules::{Counting, Slo};
use crate::model::series::Store;
use crate::syntax::promql::Timing;

/// The budgets that were spent from the start of the report until `to`.
pub fn budgets(replay: &Prepared<'_>, store: &Store, to: Timestamp) -> Vec<Budget> {
    if replay.running.slos.is_empty() {
        return Vec::new();
    }
    let range = (to - counting_start(replay, store)).max(Duration::MILLISECOND);
    let mut budgets = Vec::new();
    for slo in &replay.running.slos {
        let counts = slo.counts(range.into(), &Timing::default(), Counting::Exact, Span::default());
        let [mut eligible, bad] = [counts.eligible, counts.bad].map(|count| replay.samples_at(to, store, &count));
        let bad: FxHashMap<_, _> = bad.into_iter().collect();
        eligible.sort_by(|a, b| a.0.cmp(&b.0));
        if eligible.is_empty() {
            eligible.push((Labels::default(), 0.0));
        }
        eligible.retain(|(labels, _)| replay.filter.allows(labels));
        for (labels, eligible) in eligible {
            let bad = bad.get(&labels).copied().filter(|bad| !bad.is_nan()).map(in_decimal);
            budgets.push(budget(slo, labels, eligible, bad));
        }
    }
    budgets
}

/// A report that starts with the data also counts a first per-interval row, whose interval lies before it.
fn counting_start(replay: &Prepared<'_>, store: &Store) -> Timestamp {
    if replay.from > replay.start {
        return replay.from;
    }
    let earliest = store.iter().filter_map(|series| series.samples.times.first()).min();
    earliest.map_or(replay.from, |earliest| earliest - Duration::MILLISECOND)
}

fn budget(slo: &Slo, labels: Labels, eligible: f64, bad: Option<f64>) -> Budget {
    let allowed_bad = in_decimal(eligible * slo.budget);
    let bad_with_traffic = if eligible > 0.0 { bad } else { None };
    Budget {
        slo: slo.name.to_string(),
        labels,
        eligible,
        bad,
        sli: bad_with_traffic.map(|bad| (eligible - bad) / eligible),
        allowed_bad,
        budgets_consumed: bad_with_traffic.map(|bad| bad / allowed_bad),
        objective: in_decimal(1.0 - slo.budget),
    }
}

/// Drops the error that multiplying by a decimal fraction leaves in the last bits.
fn in_decimal(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}
