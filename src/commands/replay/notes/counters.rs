//! Counters that do not behave as counters.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::base::labels::name_one_histogram;
use crate::base::number;
use crate::base::option_name::OptionName;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::commands::replay::prepared::Prepared;
use crate::model::rules::{Counted, Counting, EventCounts, Events, Slo};
use crate::model::series::{Series, Store};
use crate::syntax::promql::{Arithmetic, Build, Expr, ExprKind, FunctionKind, RangeFn, Selector, Subquery, Timing};

/// The given series that the expressions treat as counters, by metric.
pub fn counters<'s>(expressions: &[Expr], store: &'s Store) -> Vec<&'s Series> {
    let selectors: FxHashSet<_> = expressions.iter().flat_map(Expr::descendants).filter_map(counted_selector).collect();
    let ids: BTreeSet<_> = selectors.into_iter().flat_map(|selector| store.matching(selector)).collect();
    let mut counters: Vec<&Series> = ids.into_iter().map(|id| &**store.get(id)).collect();
    counters.sort_by_key(|series| (series.labels.metric_name(), &series.labels));
    counters
}

/// The selector of a call such as `rate`, which takes it for a counter.
pub fn counted_selector(expr: &Expr) -> Option<&Selector> {
    let ExprKind::Call(function, arguments) = expr.kind() else { return None };
    if !matches!(function.kind, FunctionKind::Range(RangeFn::Rate | RangeFn::Increase | RangeFn::Irate)) {
        return None;
    }
    arguments.first()?.as_selector()
}

/// One message for each metric with a suspect series, given the first of them and words for the rest.
fn for_each_metric(
    counters: &[&Series],
    is_suspect: impl Fn(&Series) -> bool,
    describe: impl Fn(&Series, &str) -> String,
) -> Vec<String> {
    let suspects: Vec<_> = counters.iter().filter(|series| is_suspect(series)).collect();
    let others =
        |count: usize| if count > 1 { format!(" (like {} more of that name)", count - 1) } else { String::new() };
    let by_metric = suspects.chunk_by(|a, b| a.labels.metric_name() == b.labels.metric_name());
    by_metric.map(|alike| describe(alike[0], &others(alike.len()))).collect()
}

pub fn falling_counters(counters: &[&Series]) -> Vec<String> {
    // A restart takes a counter to near zero now and then. Counts per row fall all the time, or fall and then stand still.
    let falls_often = |series: &Series| series.resets().len() >= 2 && series.resets().len() * 8 >= series.values.len();
    for_each_metric(counters, falls_often, |series, others| {
        let falls = series.resets().len();
        let name = series.labels.metric_name();
        format!(
            "{}{others} falls {falls} times in {} samples. If it holds events per row, not a running total, pass {} {name}.",
            series.labels,
            series.values.len(),
            OptionName::PerInterval
        )
    })
}

fn first_count(series: &Series) -> f64 {
    series.histogram(0).map_or(series.values[0], |histogram| histogram.count())
}

pub fn late_counters(start: Timestamp, interval: Duration, zone: Zone, counters: &[&Series]) -> Vec<String> {
    // A histogram that changes its kind has a note of its own.
    let metrics: BTreeSet<_> = counters.iter().map(|series| series.labels.metric_name()).collect();
    let has_other_form =
        |series: &Series| metrics.iter().any(|other| name_one_histogram(series.labels.metric_name(), other));
    let is_late = |series: &Series| {
        let scrape = series.samples.times.gaps().next().unwrap_or(interval);
        series.samples.times.first().is_some_and(|first| first - start > scrape)
            && first_count(series) > 0.0
            && !has_other_form(series)
    };
    for_each_metric(counters, is_late, |series, others| {
        format!(
            "{}{others} first appears at {}, already at {}. No window counts those first events.",
            series.labels,
            zone.exact(series.samples.times.at(0)),
            number::grouped(first_count(series))
        )
    })
}

pub fn impossible_counts(replay: &Prepared<'_>, slo: &Slo, store: &Store) -> Option<String> {
    let Events::Counters(counters) = &slo.events else { return None };
    let build = Build::default();
    let step = replay.engine.settings.interval.max(replay.engine.settings.lookback);
    let EventCounts { eligible, bad } = slo.counts(step.into(), &Timing::default(), Counting::Exact, build.0);
    let (word, slack) = match counters.counted_events {
        Counted::Good => ("good", bad),
        Counted::Bad => ("bad", build.arithmetic(eligible, Arithmetic::Sub, bad)),
    };
    // One step past the end, so that the last samples fall in a window too.
    let every_step = Subquery {
        expr: slack,
        range: (replay.to - replay.from + step).into(),
        step: Some(step.into()),
        timing: Timing { offset: Some((-step).into()), ..Timing::default() },
    };
    let least = build.call("min_over_time", [build.node(ExprKind::Subquery(every_step))]);
    if !replay.samples_at(replay.to, store, &least).iter().any(|(_, least)| *least < -1e-6) {
        return None;
    }
    Some(format!(
        "The SLO {} at times counts more {word} events than eligible ones. Check that its selectors count the same events.",
        &*slo.name
    ))
}
