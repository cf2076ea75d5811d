//! When each alert is inhibited or silenced, and each route muted. None of that depends on what is sent, so it is
//! worked out beforehand as periods.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::alerts::{AlertId, Alerts};
use super::config::{Config, InhibitRule, IntervalId, Route, RouteId, all_match};
use super::load::Alertmanager;
use super::outcome::{Held, Hold, Inhibitor};
use crate::base::labels::Labels;
use crate::base::period::{Period, containing, merged};
use crate::base::time::{Duration, Timestamp};

/// A hold, and when it applies, in order.
struct Muter {
    hold: Hold,
    periods: Arc<[Period]>,
    /// For an inhibition, the source in each of the periods, and its whole firing.
    sources: Option<Arc<[(AlertId, Period)]>>,
}

/// When some source of an inhibition is firing. Where several are, the one that began first is named.
#[derive(Clone)]
struct Sources {
    periods: Arc<[Period]>,
    firings: Arc<[(AlertId, Period)]>,
}

impl Muter {
    fn new(hold: Hold, periods: Arc<[Period]>) -> Self {
        Self { hold, periods, sources: None }
    }

    /// The index of the first period that is not over at `now`.
    fn next(&self, now: Timestamp) -> usize {
        self.periods.partition_point(|period| period.to <= now)
    }

    fn held(&self, index: usize, since: Timestamp, alerts: &Alerts) -> Held {
        let inhibitor = self.sources.as_ref().map(|sources| {
            let (source, firing) = sources[index];
            Inhibitor { labels: alerts.0[source].labels.clone(), firing }
        });
        Held { since, hold: self.hold, inhibitor }
    }
}

/// What holds an alert back at some time, and a later time before which that stays so.
pub struct Status {
    pub held: Option<Held>,
    pub until: Timestamp,
}

pub struct Muting<'a> {
    alerts: &'a Alerts,
    of_alerts: IndexVec<AlertId, Vec<Muter>>,
    of_routes: IndexVec<RouteId, Vec<Muter>>,
}

impl<'a> Muting<'a> {
    pub fn new(alertmanager: &Alertmanager, alerts: &'a Alerts, span: Period) -> Self {
        let config = &alertmanager.config;
        let mut of_alerts: IndexVec<AlertId, Vec<Muter>> = alerts.0.iter().map(|_| Vec::new()).collect();
        for (place, rule) in config.inhibit_rules.iter().enumerate() {
            let of_any_source = source_periods(rule, alerts, |_| true);
            let of_pure_sources = source_periods(rule, alerts, |labels| !all_match(&rule.target, labels));
            for (id, alert) in alerts.0.iter_enumerated().filter(|(_, alert)| all_match(&rule.target, &alert.labels)) {
                // An alert that is on both sides is not inhibited by another such, nor by itself.
                let sources = if all_match(&rule.source, &alert.labels) { &of_pure_sources } else { &of_any_source };
                if let Some(Sources { periods, firings }) = sources.get(&rule.key(&alert.labels)).cloned() {
                    of_alerts[id].push(Muter { hold: Hold::Inhibited(place), periods, sources: Some(firings) });
                }
            }
        }
        for (place, silence) in alertmanager.silences.iter().enumerate() {
            let periods = Arc::from([silence.period]);
            for (id, alert) in alerts.0.iter_enumerated() {
                if silence.period.to > span.from && all_match(&silence.matchers, &alert.labels) {
                    of_alerts[id].push(Muter::new(Hold::Silenced(place), Arc::clone(&periods)));
                }
            }
        }
        let intervals = interval_periods(config, span);
        let of_routes = config.routes.iter_enumerated().map(|(id, route)| of_route(id, route, &intervals)).collect();
        Self { alerts, of_alerts, of_routes }
    }

    pub fn status(&self, alert: AlertId, route: RouteId, now: Timestamp) -> Status {
        let mut status = Status { held: None, until: Timestamp::MAX };
        for muter in self.of_alerts[alert].iter().chain(&self.of_routes[route]) {
            let index = muter.next(now);
            match muter.periods.get(index) {
                Some(period) if period.from <= now => {
                    status.held.get_or_insert_with(|| muter.held(index, now, self.alerts));
                    status.until = status.until.min(period.to);
                }
                Some(period) => status.until = status.until.min(period.from),
                None => {}
            }
        }
        status
    }

    /// The first inhibition of `alert` to begin after `now` whose source is pending at `now`.
    pub fn pending_inhibition(&self, alert: AlertId, now: Timestamp) -> Option<Held> {
        let coming = self.of_alerts[alert].iter().filter_map(|muter| {
            let index = muter.next(now);
            let (source, firing) = *muter.sources.as_ref()?.get(index)?;
            let pending = containing(&self.alerts.0[source].pending, now)?;
            (pending.to >= firing.from).then(|| muter.held(index, firing.from, self.alerts))
        });
        coming.min_by_key(|held| held.since)
    }
}

/// For each set of values of the rule's `equal`, when one of the sources that count is firing.
fn source_periods(rule: &InhibitRule, alerts: &Alerts, counts: impl Fn(&Labels) -> bool) -> FxHashMap<Labels, Sources> {
    let mut by_key = FxHashMap::<Labels, Vec<(Period, AlertId)>>::default();
    for (id, alert) in alerts.0.iter_enumerated() {
        if all_match(&rule.source, &alert.labels) && counts(&alert.labels) {
            by_key.entry(rule.key(&alert.labels)).or_default().extend(alert.firings.iter().map(|it| (it.period, id)));
        }
    }
    by_key.into_iter().map(|(key, firings)| (key, one_at_a_time(firings))).collect()
}

fn one_at_a_time(mut all: Vec<(Period, AlertId)>) -> Sources {
    all.sort_unstable();
    let mut periods: Vec<Period> = Vec::new();
    let mut firings = Vec::new();
    for (firing, source) in all {
        let from = periods.last().map_or(firing.from, |last| last.to.max(firing.from));
        if from < firing.to {
            periods.push(Period { from, to: firing.to });
            firings.push((source, firing));
        }
    }
    Sources { periods: periods.into(), firings: firings.into() }
}

/// When each time interval is on, through the end of `span`.
fn interval_periods(config: &Config, span: Period) -> IndexVec<IntervalId, Arc<[Period]>> {
    let mut all = IndexVec::new();
    for interval in &config.intervals {
        let mut periods = Vec::new();
        let mut from = span.from;
        while from <= span.to {
            let to = interval.times.iter().map(|times| times.steady_until(from)).min().unwrap_or(Timestamp::MAX);
            if interval.contains(from) {
                periods.push(Period { from, to });
            }
            from = to;
        }
        all.push(merged(periods, Duration::MILLISECOND).into());
    }
    all
}

fn of_route(id: RouteId, route: &Route, intervals: &IndexVec<IntervalId, Arc<[Period]>>) -> Vec<Muter> {
    let mut muters = Vec::new();
    if !route.active_in.is_empty() {
        let active = route.active_in.iter().flat_map(|id| intervals[*id].iter().copied()).collect();
        let always = Period { from: Timestamp::MIN, to: Timestamp::MAX };
        let periods = always.without(&merged(active, Duration::MILLISECOND)).into();
        muters.push(Muter::new(Hold::NotActive(id), periods));
    }
    muters.extend(route.muted_in.iter().map(|id| Muter::new(Hold::MutedIn(*id), intervals[*id].clone())));
    muters
}
