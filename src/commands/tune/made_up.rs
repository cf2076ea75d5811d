//! Outages for an alert that has only false firings. With nothing to keep, a rule that never fires would win.

use serde::Serialize;

use super::overlay::{Ratio, repeat};
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::Prepared;
use crate::input::series::SeriesSet;
use crate::model::rules::Counting;
use crate::run::alert::State;
use crate::run::engine::{AlertKind, Firing, History, InstanceHistory};
use crate::run::score::Incident;
use crate::syntax::promql::Expr;

/// The share of events that fail, and for how long. The mildest comes first, so that none lingers into the next.
const FAILURES: [(f64, Duration); 4] =
    [(0.02, Duration::hours(3)), (0.1, Duration::hours(1)), (0.5, Duration::minutes(30)), (1.0, Duration::minutes(15))];
/// For an alert that is on no error ratio: how long the state of its longest firing is kept up.
const REPEATS: [Duration; 2] = [Duration::hours(1), Duration::hours(3)];

#[derive(Clone, Serialize)]
pub struct Outage {
    /// `10% errors`
    pub what: String,
    pub labels: Labels,
    pub start: Timestamp,
    pub end: Timestamp,
}

pub struct MadeUp {
    pub series: SeriesSet,
    pub outages: Vec<Outage>,
}

impl Outage {
    pub fn as_incident(&self) -> Incident {
        Incident { labels: self.labels.clone(), ..Incident::new(&self.what, self.start, self.end) }
    }
}

/// The outages befall the instance of `history` that fires most often.
pub fn make_up(prepared: &Prepared<'_>, history: &History) -> Option<MadeUp> {
    let selected =
        history.instances.iter().filter(|it| history.kind == AlertKind::Own && prepared.filter.selects(&it.labels));
    let instance = selected.max_by_key(|instance| Firing::all(&instance.stretches).len())?;
    let firings = Firing::all(&instance.stretches).into_iter().map(|firing| firing.period(prepared.to));
    let longest = firings.max_by_key(|period| period.length())?;
    let rules = &prepared.running.rules;
    let mut read = rules.dependencies().closure([history.rule]);
    // The alert's own division comes before those of the records that it reads.
    read.sort_by_key(|id| *id != history.rule);
    let expressions: Vec<_> = read.iter().map(|id| rules.rule(*id).expr.as_written(Counting::Extrapolated)).collect();
    let labels = instance.labels.without(ALERT_NAME);
    // A rule's own labels, such as `severity`, say nothing of its series.
    let of_series = labels.filtered(|name| rules.rule(history.rule).label(name).is_none());

    let mut series = prepared.series.clone();
    let mut outages = Vec::new();
    let mut add =
        |what, Period { from, to }| outages.push(Outage { what, labels: labels.clone(), start: from, end: to });
    if let Some(ratio) = Ratio::find(&expressions, rules, &of_series, &series.store) {
        for (place, (share, length)) in FAILURES.into_iter().enumerate() {
            if let Some(period) = calm_period(instance, part_of(prepared.span(), place, FAILURES.len()), length) {
                ratio.fail(share, period, &mut series.store);
                add(format!("{}% errors", 100.0 * share), period);
            }
        }
    } else {
        let windows = expressions.iter().flat_map(Expr::descendants).filter_map(Expr::window);
        let model = Period { from: longest.from - windows.min().unwrap_or(history.steps.step), to: longest.from };
        for (place, length) in REPEATS.into_iter().enumerate() {
            if let Some(period) = calm_period(instance, part_of(prepared.span(), place, REPEATS.len()), length) {
                repeat(&expressions, &of_series, model, period, &mut series.store);
                add(format!("as bad as at {}", prepared.zone.exact(longest.from)), period);
            }
        }
    }
    series.store = series.store.shareable();
    Some(MadeUp { series, outages })
}

fn part_of(span: Period, place: usize, count: usize) -> Period {
    let length = Duration(span.length().millis() / count as i64);
    Period { from: span.from + length.times(place), to: span.from + length.times(place + 1) }
}

/// A time of up to `length` in the longest calm within `part`. A quarter of that calm is left on each side, so that the
/// outage is not detected by a false firing, nor joined to one.
fn calm_period(instance: &InstanceHistory, part: Period, length: Duration) -> Option<Period> {
    let by_state: Vec<_> = instance.stretches.chunk_by(|a, b| a.state == b.state).map(|alike| alike[0]).collect();
    let ends = by_state.iter().skip(1).map(|next| next.start).chain([Timestamp::MAX]);
    let calm = by_state.iter().zip(ends).filter(|(stretch, _)| stretch.state == State::Inactive);
    let within = calm.filter_map(|(stretch, to)| Period { from: stretch.start, to }.overlap(part));
    let longest = within.max_by_key(|period| period.length())?;
    let from = part_of(longest, 1, 4).from.floor_to(Duration::minutes(1));
    Some(Period { from, to: from + length.min(part_of(longest, 0, 2).length()) })
}
