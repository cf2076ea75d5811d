//! What the page's script is given of notifications.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::characters::printable;
use crate::base::labels::Labels;
use crate::commands::replay::Report;
use crate::commands::replay::output::notifications::{contents, fate, reason};
use crate::commands::replay::receivers::is_at_night;
use crate::render::columns::Length;
use crate::run::notify::Fate;

#[derive(Serialize)]
pub struct Receiver {
    name: String,
    notifications: Vec<Sent>,
    unsent: Vec<Unsent>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    time: i64,
    reason: String,
    at_night: bool,
    /// Whether it tells that something is firing, and not that something is over.
    is_of_firing: bool,
    text: String,
    /// The places among the page's of those that it lists.
    instances: Vec<usize>,
}

#[derive(Serialize)]
struct Unsent {
    from: i64,
    to: i64,
    why: &'static str,
    instances: Vec<usize>,
}

/// Nothing unless Alertmanager took part.
pub fn receivers(report: &Report) -> Vec<Receiver> {
    let Some(notifications) = &report.notifications else { return Vec::new() };
    let mut places = FxHashMap::<Labels, Vec<usize>>::default();
    for (place, instance) in report.instances().enumerate() {
        places.entry(report.as_sent(instance.alert, instance.summary)).or_default().push(place);
    }
    let places_of = |labels: &Labels| places.get(labels).cloned().unwrap_or_default();
    let mut receivers = Vec::new();
    for summary in &report.receivers {
        let name = printable(&summary.receiver).into_owned();
        let mut receiver = Receiver { name, notifications: Vec::new(), unsent: Vec::new() };
        for notification in notifications.iter().filter(|it| it.receiver == summary.receiver) {
            receiver.notifications.push(Sent {
                time: notification.time.millis(),
                reason: reason(notification.reason),
                at_night: is_at_night(notification.time, report.zone),
                is_of_firing: notification.reason.is_of_firing(),
                text: printable(&contents(notification, Length::Bounded)).into_owned(),
                instances: notification.alerts().flat_map(places_of).collect(),
            });
        }
        for routed in summary.firings.iter().filter(|routed| routed.outcome != Fate::Sent) {
            let period = routed.firing.period(report.to);
            receiver.unsent.push(Unsent {
                from: period.from.millis(),
                to: period.to.millis(),
                why: fate(routed.outcome),
                instances: places_of(&routed.labels),
            });
        }
        receivers.push(receiver);
    }
    receivers
}
