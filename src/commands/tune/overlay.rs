//! Lays made-up trouble over real series.

use std::collections::BTreeSet;

use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::commands::replay::counted_selector;
use crate::model::analysis::Analysis;
use crate::model::rules::Counting;
use crate::model::series::{Series, SeriesId, Store};
use crate::syntax::promql::{Arithmetic, BinaryOp, Expr, Selector};

/// The series of one instance that an error ratio is made of.
pub struct Ratio {
    counted: Vec<SeriesId>,
    all: Vec<SeriesId>,
    /// Whether `counted` has the good events, and not the bad ones.
    counts_good: bool,
}

/// The float series that `selector` brings to an instance.
fn series_of(selector: &Selector, instance: &Labels, store: &Store) -> Vec<SeriesId> {
    let mut ids = store.matching(selector);
    ids.retain(|id| {
        let series = store.get(*id);
        let agrees = |(name, value)| series.labels.get(name).is_none_or(|own| own == value);
        series.histograms().is_none() && instance.iter().all(agrees)
    });
    ids
}

fn step_up(before: f64, value: f64) -> f64 {
    if value < before { value } else { value - before }
}

/// A counter's events in `(from, to]`.
fn increase(series: &Series, Period { from, to }: Period) -> f64 {
    let times = &series.samples.times;
    let within = times.count_through(from).max(1)..times.count_through(to);
    within.map(|index| step_up(series.values[index - 1], series.values[index])).sum()
}

fn sum(ids: &[SeriesId], store: &Store, period: Period) -> f64 {
    ids.iter().map(|id| increase(store.get(*id), period)).sum()
}

/// A copy of `series` whose samples are `new(index, time)`. Its markers stay.
fn with_values(series: &Series, mut new: impl FnMut(usize, Timestamp) -> f64) -> Series {
    let values: Vec<_> = series.samples.times.iter().enumerate().map(|(index, time)| new(index, time)).collect();
    let mut changed = Series::new(series.labels.clone(), series.samples.times.clone(), values);
    changed.stale_markers = series.stale_markers.clone();
    changed
}

/// A copy of a counter whose events between two samples within `period` are `events(that time, real events)`.
fn with_events(series: &Series, period: Period, events: impl Fn(Period, f64) -> f64) -> Series {
    let mut added = 0.0;
    with_values(series, |index, time| {
        let value = series.values[index];
        let Some(before) = index.checked_sub(1) else { return value };
        if value < series.values[before] {
            added = 0.0;
        } else if period.from < time && time <= period.to {
            let real = value - series.values[before];
            added += events(Period { from: series.samples.times.at(before), to: time }, real) - real;
        }
        // Whole numbers keep rounding from making a reset of a counter that stands still.
        if value.fract() == 0.0 { (value + added).round() } else { value + added }
    })
}

/// The selectors of the counters whose rates `expr` reads, by itself or through records.
fn counted_through_records(expr: &Expr, rules: &Analysis<'_>) -> Vec<Selector> {
    let records = rules.dependencies().closure(expr.selectors().flat_map(|selector| rules.writers().of(selector)));
    let mut expressions = vec![expr.clone()];
    expressions.extend(records.into_iter().map(|id| rules.rule(id).expr.as_written(Counting::Extrapolated)));
    expressions.iter().flat_map(Expr::descendants).filter_map(counted_selector).cloned().collect()
}

impl Ratio {
    /// The first division of one counter by another among `expressions`. `rules` may record either side.
    pub fn find(expressions: &[Expr], rules: &Analysis<'_>, instance: &Labels, store: &Store) -> Option<Self> {
        let counters = |side: &Expr| -> Vec<SeriesId> {
            let selectors = counted_through_records(side, rules).into_iter();
            selectors.flat_map(|it| series_of(&it, instance, store)).collect::<BTreeSet<_>>().into_iter().collect()
        };
        let always = Period { from: Timestamp::MIN, to: Timestamp::MAX };
        for binary in expressions.iter().flat_map(Expr::descendants).filter_map(Expr::as_binary) {
            if binary.op != BinaryOp::Arithmetic(Arithmetic::Div) {
                continue;
            }
            let all = counters(&binary.rhs);
            // The numerator may name all events again: `all - good`, or `bad or 0 * all`.
            let Some(counted) = counted_through_records(&binary.lhs, rules)
                .iter()
                .map(|it| series_of(it, instance, store))
                .find(|own| !own.is_empty() && !all.iter().all(|id| own.contains(id)))
            else {
                continue;
            };
            let share = sum(&counted, store, always) / sum(&all, store, always);
            let is_mean = counted.iter().any(|id| store.get(*id).labels.metric_name().ends_with("_sum"));
            if share <= 1.0 && !is_mean {
                return Some(Self { counted, all, counts_good: share > 0.5 });
            }
        }
        None
    }

    /// Makes `share` of the good events in `period` bad ones.
    pub fn fail(&self, share: f64, period: Period, store: &mut Store) {
        let others: Vec<_> = self.all.iter().copied().filter(|id| !self.counted.contains(id)).collect();
        let is_part_of_all = others.len() < self.all.len();
        // `source` has the events that turn bad, `losing` counts them no more, and one of `gaining` counts them now.
        let (source, losing, gaining): (&[_], &[_], &[_]) = match (self.counts_good, is_part_of_all) {
            (true, true) => (&self.counted, &self.counted, &others),
            (true, false) => (&self.counted, &self.counted, &[]),
            (false, true) => (&others, &others, &self.counted),
            (false, false) => (&others, &[], &self.counted),
        };
        let real = store.clone();
        for id in losing {
            store.insert(with_events(real.get(*id), period, |_, events| events * (1.0 - share)));
        }
        let samples = |id: &&SeriesId| {
            let times = &real.get(**id).samples.times;
            times.count_through(period.to) - times.count_through(period.from)
        };
        if let Some(id) = gaining.iter().max_by_key(samples) {
            store
                .insert(with_events(real.get(*id), period, |since, events| events + share * sum(source, &real, since)));
        }
    }
}

/// Through `period`, keeps each gauge of the instance as it was at the end of `model`, and each counter at its rate
/// within `model`.
pub fn repeat(expressions: &[Expr], instance: &Labels, model: Period, period: Period, store: &mut Store) {
    let real = store.clone();
    let of = |selector| series_of(selector, instance, &real);
    let counters: BTreeSet<_> =
        expressions.iter().flat_map(Expr::descendants).filter_map(counted_selector).flat_map(of).collect();
    for id in expressions.iter().flat_map(Expr::selectors).flat_map(of).collect::<BTreeSet<_>>() {
        let series = real.get(id);
        if counters.contains(&id) {
            let rate = increase(series, model) / model.length().seconds();
            store.insert(with_events(series, period, |since, _| rate * since.length().seconds()));
        } else if let Some(last) = series.samples.times.count_through(model.to).checked_sub(1) {
            store.insert(with_values(series, |index, time| {
                series.values[if period.contains(time) { last } else { index }]
            }));
        }
    }
}
