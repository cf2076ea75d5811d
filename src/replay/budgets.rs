//! The error budget that each SLO spent over the reported span.

use super::engine::Job;
use super::{Budget, Prepared};
use crate::diagnostic::Span;
use crate::eval::{LAST_TURN, QueryResult, instant_query};
use crate::labels::Labels;
use crate::promql::{Expr, Timing};
use crate::rules::{Counting, Slo};
use crate::series::Store;
use crate::time::{Duration, Timestamp};

impl<'a> Prepared<'a> {
    /// Every SLO, or under an alert filter, those that the rules being run use.
    pub(super) fn slos(&self, run: &[&Job<'_>]) -> Vec<&'a Slo> {
        let expressions = || run.iter().flat_map(|job| job.rule.expressions());
        let used = || {
            expressions()
                .flat_map(|expr| expr.written.descendants().filter_map(|node| Slo::called_by(&expr.slos, node)))
        };
        let all = self.rules.files.iter().flat_map(|file| file.slos.iter());
        all.filter(|slo| self.options.alert.is_none() || used().any(|(called, _)| std::ptr::eq(called, *slo))).collect()
    }

    pub(super) fn samples_at(&self, time: Timestamp, store: &Store, expr: &Expr) -> Vec<(Labels, f64)> {
        let result = instant_query(store, expr, time, (Timestamp::MAX, LAST_TURN), self.options.settings());
        result.and_then(QueryResult::into_samples).unwrap_or_default()
    }

    pub(super) fn budgets(&self, slos: &[&Slo], store: &Store, to: Timestamp) -> Vec<Budget> {
        let from = self.reported.0;
        // A report that starts with the data also counts a first per-interval row, whose interval lies before it.
        let earliest =
            store.iter().filter_map(|series| series.samples.times.first()).min().filter(|_| from == self.history.0);
        let range =
            (to - earliest.map_or(from, |earliest| earliest - Duration::MILLISECOND)).max(Duration::MILLISECOND);
        let mut budgets = Vec::new();
        for slo in slos {
            let counts = slo.counts(range.into(), &Timing::default(), Counting::Exact, Span::default());
            let [mut eligible, bad] = counts.map(|count| self.samples_at(to, store, &count));
            let bad: rustc_hash::FxHashMap<_, _> = bad.into_iter().collect();
            eligible.sort_by(|a, b| a.0.cmp(&b.0));
            if eligible.is_empty() {
                eligible.push((Labels::default(), 0.0));
            }
            for (labels, eligible) in eligible {
                let (bad, allowed_bad) = (bad.get(&labels).copied(), in_decimal(eligible * slo.budget));
                let with_traffic = bad.filter(|_| eligible > 0.0);
                let (sli, budgets_consumed) =
                    (with_traffic.map(|bad| (eligible - bad) / eligible), with_traffic.map(|bad| bad / allowed_bad));
                let objective = in_decimal(1.0 - slo.budget);
                budgets.push(Budget {
                    slo: slo.name.to_string(),
                    labels,
                    eligible,
                    bad,
                    sli,
                    allowed_bad,
                    budgets_consumed,
                    objective,
                });
            }
        }
        budgets
    }
}

/// Drops the error that multiplying by a decimal fraction leaves in the last bits.
fn in_decimal(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}
