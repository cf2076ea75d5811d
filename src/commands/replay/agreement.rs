//! Compares a replay's firings with the `ALERTS` that the server stored.

use std::collections::{BTreeMap, BTreeSet};

use super::prepared::{Prepared, fixed_labels_of};
use super::report::{Agreement, Difference};
use super::stored_firings::{StoredFiring, stored_firings};
use crate::base::labels::{ALERT_NAME, ALERT_STATE, ALERTS, Labels, METRIC_NAME, Matcher};
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Timestamp};
use crate::input::series::usual_spacing;
use crate::model::series::Series;
use crate::render::times::rough;
use crate::run::engine::{AlertKind, Firing, History, Standing};
use crate::syntax::promql::Selector;

/// A ruler that is not the server itself, such as vmalert, writes its `ALERTS` up to this late.
const RULER_LAG: Duration = Duration::minutes(1);

/// What the two sides say of one instance.
#[derive(Default)]
struct Sides {
    /// The index of the instance's alert among those of its name.
    history: usize,
    replayed: Vec<Period>,
    stored: Vec<StoredFiring>,
}

/// The comparison of the alerts of one name.
struct Comparing<'a> {
    replay: &'a Prepared<'a>,
    history: &'a History,
    /// When the server wrote no `ALERTS`, although the alert may have been firing.
    unwritten: Vec<Period>,
    /// How far apart the two sides may begin or end.
    tolerance: Duration,
    has_stored_series: bool,
    has_markers: bool,
}

/// `None` if no alert can be compared.
pub fn agreement(replay: &Prepared<'_>, histories: &[History]) -> Option<Agreement> {
    let store = &replay.series.store;
    let knows_rules = replay.engine.server.is_some_and(|server| !server.groups.is_empty());
    if !knows_rules && !store.has_metric(ALERTS) {
        return None;
    }
    let stored_as = |name: &str| -> Vec<&Series> {
        let selector = Selector(vec![Matcher::equal(METRIC_NAME, ALERTS), Matcher::equal(ALERT_NAME, name)]);
        store.select(&selector).into_iter().map(|id| &**store.get(id)).collect()
    };
    let mut agreement = Agreement::default();
    let mut by_name = BTreeMap::<&str, Vec<&History>>::new();
    for history in histories.iter().filter(|history| history.kind == AlertKind::Own) {
        let is_comparable = if knows_rules {
            replay.running.standings[history.rule] == Standing::Loaded
        } else {
            !history.policy.holds() && !stored_as(&history.name).is_empty()
        };
        if is_comparable {
            by_name.entry(&history.name).or_default().push(history);
        } else {
            agreement.alerts_not_compared += 1;
        }
    }
    if by_name.is_empty() {
        return None;
    }
    let scraped: Vec<&Series> =
        store.iter().map(AsRef::as_ref).filter(|it: &&Series| it.labels.metric_name() != ALERTS).collect();
    let scrape_interval = usual_spacing(&scraped).unwrap_or_default();
    let has_markers = replay.series.fetch.is_some() || store.iter().any(|it| it.stale_markers.times.len() > 0);
    for (name, histories) in by_name {
        let stored = stored_as(name);
        let spacing = if knows_rules { None } else { usual_spacing(&stored) };
        let comparings: Vec<_> = histories
            .iter()
            .map(|history| {
                let step = history.steps.step.max(spacing.unwrap_or_default());
                Comparing {
                    replay,
                    history,
                    unwritten: unwritten(replay, history),
                    // A removed target's markers come a scrape late, and a scrape may end just after an evaluation.
                    tolerance: step.times(if has_phase(replay, history) { 1 } else { 2 }) + scrape_interval.times(2),
                    has_stored_series: !stored.is_empty(),
                    has_markers,
                }
            })
            .collect();
        for (labels, sides) in sides(replay, &histories, &stored, spacing) {
            comparings[sides.history].compare(&labels, &sides, &mut agreement);
        }
    }
    agreement.firings = agreement.same + agreement.only_server + agreement.only_replay;
    agreement.differences.sort_by_key(|it| it.server.into_iter().chain(it.replay).min());
    Some(agreement)
}

fn has_phase(replay: &Prepared<'_>, history: &History) -> bool {
    replay.engine.phase(replay.running.rules.group(history.rule)).is_some()
}

fn unwritten(replay: &Prepared<'_>, history: &History) -> Vec<Period> {
    let steps = history.steps;
    // A server writes none at its first two evaluations.
    let restarts =
        replay.series.outages.iter().map(|it| Period { to: steps.next_from(it.to) + steps.step.times(2), ..*it });
    merged(history.silent.iter().copied().chain(restarts).collect(), Duration::MILLISECOND)
}

/// `spacing` is that of the stored samples, where the rule's interval may not be the server's.
fn sides(
    replay: &Prepared<'_>,
    histories: &[&History],
    stored: &[&Series],
    spacing: Option<Duration>,
) -> BTreeMap<Labels, Sides> {
    let mut all = BTreeMap::<Labels, Sides>::new();
    let mut known_names = BTreeSet::new();
    for (place, history) in histories.iter().enumerate() {
        for instance in &history.instances {
            known_names.extend(instance.labels.iter().map(|(name, _)| name));
            for firing in Firing::all(&instance.stretches) {
                let sides = all.entry(instance.labels.without(ALERT_STATE)).or_default();
                sides.history = place;
                sides.replayed.push(firing.period(Timestamp::MAX));
            }
        }
    }
    let rules = &replay.running.rules;
    let fixed: Vec<_> = histories.iter().map(|history| fixed_labels_of(rules, history)).collect();
    for series in stored.iter().filter(|series| series.labels.value(ALERT_STATE) == "firing") {
        let mut labels = series.labels.without_name().without(ALERT_STATE);
        // The series may be that of another rule of this name.
        let Some(place) = fixed.iter().position(|fixed| labels.includes(fixed)) else { continue };
        if !replay.filter.selects(&labels) {
            continue;
        }
        // Thanos and remote write add the server's external labels, and vmalert adds `alertgroup`.
        let without_added = labels.filtered(|name| known_names.contains(name));
        if all.contains_key(&without_added) {
            labels = without_added;
        }
        let history = histories[place];
        let offset = replay.engine.query_offset(rules.group(history.rule));
        let sides = all.entry(labels).or_insert_with(|| Sides { history: place, ..Sides::default() });
        sides.stored.extend(stored_firings(series, spacing.unwrap_or(history.steps.step), offset));
    }
    for sides in all.values_mut() {
        sides.replayed.sort_unstable();
        sides.stored.sort_by_key(|stored| stored.period);
    }
    all
}

impl Comparing<'_> {
    fn compare(&self, labels: &Labels, sides: &Sides, agreement: &mut Agreement) {
        let mut span = self.replay.span();
        if self.replay.engine.server.is_some_and(|server| server.groups.is_empty()) {
            span.to = (span.to - RULER_LAG).max(span.from);
        }
        let written = |firing: &Period| firing.overlap(span)?.without(&self.unwritten).into_iter().reduce(Period::hull);
        let mut replayed = sides.replayed.iter().filter_map(written).peekable();
        let mut stored = self.joined(sides).into_iter().filter_map(|period| period.overlap(span)).peekable();
        let is_near = |one: Timestamp, other: Timestamp| (one - other).abs() <= self.tolerance;
        loop {
            let (server, replay) = match (stored.peek().copied(), replayed.peek().copied()) {
                (None, None) => return,
                (Some(one), Some(other)) if is_near(one.from, other.from) && is_near(one.to, other.to) => {
                    stored.next();
                    replayed.next();
                    agreement.same += 1;
                    continue;
                }
                (Some(one), Some(other)) if one.overlap(other).is_some() => (stored.next(), replayed.next()),
                (Some(one), other) if other.is_none_or(|other| one < other) => (stored.next(), None),
                (_, _) => (None, replayed.next()),
            };
            // The other side may have it just outside the span.
            let is_at_edge = |period: Period| is_near(period.to, span.from) || is_near(period.from, span.to);
            if server.xor(replay).is_some_and(is_at_edge) {
                continue;
            }
            agreement.only_server += usize::from(server.is_some());
            agreement.only_replay += usize::from(replay.is_some());
            let cause = self.likely_cause(labels, server, replay);
            let alert = self.history.name.clone();
            agreement.differences.push(Difference { alert, labels: labels.without(ALERT_NAME), server, replay, cause });
        }
    }

    /// The stored firings. Two are one where the server only failed to write what the replay has firing throughout.
    fn joined(&self, sides: &Sides) -> Vec<Period> {
        let mut joined: Vec<StoredFiring> = Vec::new();
        for &next in &sides.stored {
            let goes_on = |last: &&mut StoredFiring| {
                let gap = Period { from: last.period.to, to: next.period.from };
                let covering = sides.replayed.get(sides.replayed.partition_point(|firing| firing.to <= gap.to));
                !last.is_resolved
                    && covering.is_some_and(|firing| firing.from < gap.from)
                    && gap.without(&self.unwritten).iter().all(|piece| piece.length() <= self.tolerance)
            };
            match joined.last_mut().filter(goes_on) {
                Some(last) => *last = StoredFiring { period: last.period.hull(next.period), ..next },
                None => joined.push(next),
            }
        }
        joined.into_iter().map(|stored| stored.period).collect()
    }

    fn likely_cause(&self, labels: &Labels, server: Option<Period>, replayed: Option<Period>) -> String {
        let Self { replay, history, .. } = *self;
        let whole = server.into_iter().chain(replayed).reduce(Period::hull).unwrap_or(replay.span());
        let lead_up =
            Period { from: whole.from - history.policy.pending_for - self.tolerance, to: whole.to + self.tolerance };
        let touches = |periods: &[Period]| periods.iter().any(|period| period.overlap(lead_up).is_some());
        let own = labels.without(ALERT_NAME);
        let is_doubtful =
            history.transitions.iter().any(|it| it.doubtful.is_some() && it.labels == own && lead_up.contains(it.time));
        let loaded_since = replay.engine.server.and_then(|server| server.reloaded).filter(|time| *time > whole.from);
        let is_lookback_assumed = replay.options.given_lookback().is_none()
            && replay.engine.server.is_some_and(|server| server.lookback.is_none() && !server.groups.is_empty());
        let shift = server.zip(replayed).and_then(|(server, replayed)| {
            let is_even = (server.length() - replayed.length()).abs() <= self.tolerance;
            (is_even && server.from > replayed.from).then(|| server.from - replayed.from)
        });
        if let (Some(time), false) = (loaded_since, self.has_stored_series) {
            format!(
                "the rule may have been added since, as the server last loaded its rules at {}",
                replay.zone.exact(time)
            )
        } else if touches(&replay.outages()) {
            "the server restarted about then".to_owned()
        } else if touches(&history.silent) {
            "the rule failed in the replay about then".to_owned()
        } else if let Some(shift) = shift {
            format!(
                "its group, or one that it reads, has a query_offset of about {}, which no server lists",
                rough(shift)
            )
        } else if is_lookback_assumed {
            "the server may have another lookback, which could not be learned".to_owned()
        } else if is_doubtful || lead_up.from < replay.start {
            "the server had more history than the replay".to_owned()
        } else if server.xor(replayed).is_some() && whole.length() <= self.tolerance {
            format!("it lasts only {}, so one scrape or marker that came late can decide it", rough(whole.length()))
        } else if let Some(time) = loaded_since {
            let time = replay.zone.exact(time);
            format!("the rule may have been edited since, as the server last loaded its rules at {time}")
        } else if replay.engine.server.is_none_or(|server| server.groups.is_empty()) {
            let markers = if self.has_markers { "" } else { ", or the series lack the server's staleness markers" };
            format!("the server may run another version of the rule, or at another interval{markers}")
        } else if !has_phase(replay, history) {
            "the server runs the group at other moments, which could not be learned".to_owned()
        } else {
            "samples reached the server after it had evaluated, or it missed evaluations".to_owned()
        }
    }
}
