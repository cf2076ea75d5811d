//! When each alert is inhibited or silenced, and each route muted. None of that depends on what is sent, so it is
//! worked out beforehand as periods.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::alerts::{AlertId, Alerts};
use super::config::{Config, InhibitRule, IntervalId, Route, RouteId, all_match};
use super::load::Alertmanager;
use super::outcome::Hold;
use crate::base::labels::Labels;
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Timestamp};

/// A hold, and when it applies, in order.
struct Muter {
    hold: Hold,
    periods: Arc<[Period]>,
}

/// What holds an alert back at some time, and a later time before which that stays so.
pub struct Status {
    pub hold: Option<Hold>,
    pub until: Timestamp,
}

pub struct Muting {
    of_alerts: IndexVec<AlertId, Vec<Muter>>,
    of_routes: IndexVec<RouteId, Vec<Muter>>,
}

impl Muting {
    pub fn new(alertmanager: &Alertmanager, alerts: &Alerts, span: Period) -> Self {
        let config = &alertmanager.config;
        let mut of_alerts: IndexVec<AlertId, Vec<Muter>> = alerts.0.iter().map(|_| Vec::new()).collect();
        for (place, rule) in config.inhibit_rules.iter().enumerate() {
            let of_any_source = source_periods(rule, alerts, |_| true);
            let of_pure_sources = source_periods(rule, alerts, |labels| !all_match(&rule.target, labels));
            for (id, alert) in alerts.0.iter_enumerated().filter(|(_, alert)| all_match(&rule.target, &alert.labels)) {
                let sources = if all_match(&rule.source, &alert.labels) { &of_pure_sources } else { &of_any_source };
                if let Some(periods) = sources.get(&rule.key(&alert.labels)) {
                    of_alerts[id].push(Muter { hold: Hold::Inhibited(place), periods: periods.clone() });
                }
            }
        }
        for (place, silence) in alertmanager.silences.iter().enumerate() {
            let periods = Arc::from([silence.period]);
            for (id, alert) in alerts.0.iter_enumerated() {
                if silence.period.to > span.from && all_match(&silence.matchers, &alert.labels) {
                    of_alerts[id].push(Muter { hold: Hold::Silenced(place), periods: Arc::clone(&periods) });
                }
            }
        }
        let intervals = interval_periods(config, span);
        Self { of_alerts, of_routes: config.routes.iter().map(|route| of_route(route, &intervals)).collect() }
    }

    pub fn status(&self, alert: AlertId, route: RouteId, now: Timestamp) -> Status {
        let mut status = Status { hold: None, until: Timestamp::MAX };
        for Muter { hold, periods } in self.of_alerts[alert].iter().chain(&self.of_routes[route]) {
            match periods.get(periods.partition_point(|period| period.to <= now)) {
                Some(period) if period.from <= now => {
                    status.hold = status.hold.or(Some(*hold));
                    status.until = status.until.min(period.to);
                }
                Some(period) => status.until = status.until.min(period.from),
                None => {}
            }
        }
        status
    }
}

/// For each set of values of the rule's `equal`, when one of the sources that count is firing.
fn source_periods(
    rule: &InhibitRule,
    alerts: &Alerts,
    counts: impl Fn(&Labels) -> bool,
) -> FxHashMap<Labels, Arc<[Period]>> {
    let mut by_key = FxHashMap::<Labels, Vec<Period>>::default();
    for alert in alerts.0.iter().filter(|alert| all_match(&rule.source, &alert.labels) && counts(&alert.labels)) {
        by_key.entry(rule.key(&alert.labels)).or_default().extend(alert.firings.iter().map(|it| it.period));
    }
    by_key.into_iter().map(|(key, periods)| (key, merged(periods, Duration::MILLISECOND).into())).collect()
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

fn of_route(route: &Route, intervals: &IndexVec<IntervalId, Arc<[Period]>>) -> Vec<Muter> {
    let mut muters = Vec::new();
    if !route.active_in.is_empty() {
        let active = route.active_in.iter().flat_map(|id| intervals[*id].iter().copied()).collect();
        let always = Period { from: Timestamp::MIN, to: Timestamp::MAX };
        let periods = always.without(&merged(active, Duration::MILLISECOND)).into();
        muters.push(Muter { hold: Hold::NotActive, periods });
    }
    muters.extend(route.muted_in.iter().map(|id| Muter { hold: Hold::MutedIn(*id), periods: intervals[*id].clone() }));
    muters
}
