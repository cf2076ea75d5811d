//! Hands a replay's firings to Alertmanager, and adds to the report what came of them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::mishaps::mishaps;
use super::prepared::Prepared;
use super::receivers::{Counts, NEVER_ARRIVED, ReceiverSummary, RoutedFiring};
use super::report::{Note, NoteKind, Report};
use crate::base::diagnostic::InputError;
use crate::base::labels::ALERT_NAME;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::run::engine::{Firing, History};
use crate::run::notify::{Alertmanager, Alerts, Delivery, HeldBack, Outcome, line_of, simulate};
use crate::run::score::{IncidentOutcome, Score, Subject};

/// Simulates Alertmanager, if the replay has one. `histories` must cover every alert, even those that are not
/// reported, because alerts are grouped with and inhibited by one another.
pub fn notify<'h>(
    replay: &Prepared<'_>,
    histories: impl IntoIterator<Item = &'h History>,
) -> Result<Option<Outcome>, InputError> {
    let Some(alertmanager) = replay.alertmanager else { return Ok(None) };
    simulate(alertmanager, &Alerts::of(histories, &[], &replay.sender), replay.to).map(Some)
}

/// Keeps, whole, each notification of the reported span that lists one of `subjects`.
pub fn narrow_notifications(replay: &Prepared<'_>, sent: &mut Outcome, subjects: &[Subject]) {
    sent.notifications.retain(|notification| notification.time >= replay.from);
    if !replay.filter.is_empty() || replay.scope.alerts.is_some() {
        let reported: FxHashSet<_> = subjects.iter().map(|subject| &subject.labels).collect();
        sent.notifications.retain(|notification| notification.alerts().any(|labels| reported.contains(labels)));
        sent.deliveries.retain(|delivery| reported.contains(&delivery.labels));
    }
}

pub fn add_notifications(replay: &Prepared<'_>, sent: Option<Outcome>, report: &mut Report) {
    let Some((alertmanager, sent)) = replay.alertmanager.zip(sent) else { return };
    report.mishaps = mishaps(&sent, alertmanager, report);
    let config = &alertmanager.config;
    let mut places = FxHashMap::default();
    for (id, receiver) in config.receivers.iter_enumerated() {
        if config.routes.iter().any(|route| route.options.receiver == id) {
            places.insert(receiver.name.as_str(), report.receivers.len());
            report.receivers.push(ReceiverSummary {
                receiver: receiver.name.clone(),
                integrations: receiver.integrations.iter().map(|integration| integration.kind).collect(),
                counts: Counts::default(),
                firings: Vec::new(),
            });
        }
    }
    for notification in &sent.notifications {
        report.receivers[places[notification.receiver.as_str()]].counts.add(notification, replay.zone);
    }
    for delivery in sent.deliveries.iter().filter(|delivery| delivery.firing.to > replay.from) {
        let receiver = &mut report.receivers[places[config.receiver(delivery.route).name.as_str()]];
        add_firing(&mut receiver.firings, routed(delivery, &sent, alertmanager));
    }
    report.notifications = Some(sent.notifications);
    report
        .notes
        .extend(doubts_of(replay.span(), alertmanager).into_iter().map(|text| Note::new(NoteKind::Input, text)));
}

fn doubts_of(span: Period, alertmanager: &Alertmanager) -> Vec<String> {
    let mut doubts = alertmanager.config.remarks.clone();
    for interval in alertmanager.config.intervals.iter().filter(|it| it.times.iter().any(|times| times.is_local)) {
        doubts.push(format!(
            "The time interval `{}` ({}) is in the server's own zone, which is taken to be UTC.",
            interval.name, interval.location
        ));
    }
    let silences = &alertmanager.silences;
    if !silences.is_empty() && !silences.iter().any(|it| it.period.from <= span.to && it.period.to > span.from) {
        doubts.push("No silence lies within this replay. amtool lists past ones only with --expired.".to_owned());
    }
    doubts
}

/// Adds to each incident of which nobody was told why that was.
pub fn explain_not_told(replay: &Prepared<'_>, sent: Option<&Outcome>, score: &mut Score) {
    let Some((alertmanager, sent)) = replay.alertmanager.zip(sent) else { return };
    for incident in score.incidents.iter_mut().filter(|incident| incident.outcome == IncidentOutcome::NotTold) {
        let delivery = incident.told.and_then(|told| told.unheard).map(|index| &sent.deliveries[index]);
        incident.not_told_because = Some(match delivery {
            Some(it) => {
                format!("{} fired, but {}", it.labels.value(ALERT_NAME), routed(it, sent, alertmanager).why_not_told())
            }
            None => NEVER_ARRIVED.to_owned(),
        });
    }
}

fn routed(delivery: &Delivery, sent: &Outcome, alertmanager: &Alertmanager) -> RoutedFiring {
    let config = &alertmanager.config;
    let ended = (delivery.firing.to < Timestamp::MAX).then_some(delivery.firing.to);
    let held_back = |held| HeldBack::new(held, alertmanager, &sent.template_failures);
    RoutedFiring {
        labels: delivery.labels.clone(),
        firing: Firing { began: delivery.firing.from, ended },
        outcome: delivery.fate(),
        told: delivery.told,
        held_back: delivery.first_hold().map(held_back),
        route: config.path(delivery.route),
        route_location: line_of(&config.routes[delivery.route].location),
        due: delivery.due,
        holds: delivery.holds.iter().map(held_back).collect(),
        shut_out_of: config.routes.iter().filter(|route| route.is_confined).find_map(|route| {
            let (added, written) = route.matchers.split_last()?;
            let is_shut_out = !added.matches(&delivery.labels) && written.iter().all(|it| it.matches(&delivery.labels));
            is_shut_out.then(|| (line_of(&route.location), added.clone()))
        }),
    }
}

/// A firing that reaches a receiver by several routes counts once, for the route that did most with it.
fn add_firing(firings: &mut Vec<RoutedFiring>, new: RoutedFiring) {
    match firings.last_mut() {
        Some(last) if last.labels == new.labels && last.firing == new.firing => {
            if (new.outcome, new.told) < (last.outcome, last.told) {
                *last = new;
            }
        }
        Some(_) | None => firings.push(new),
    }
}
