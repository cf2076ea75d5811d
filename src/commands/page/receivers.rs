//! What the page's script is given of notifications.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::characters::printable_text;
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

#[derive(Serialize)]
pub struct PageMishap {
    time: i64,
    text: String,
    /// Empty for a template, which may fail for many.
    instances: Vec<usize>,
}

/// The places of the instances, by the labels that Alertmanager gets.
fn places(report: &Report) -> FxHashMap<Labels, Vec<usize>> {
    let mut places = FxHashMap::<_, Vec<_>>::default();
    for (place, instance) in report.instances().enumerate() {
        places.entry(report.as_sent(instance.alert, instance.summary)).or_default().push(place);
    }
    places
}

pub fn mishaps(report: &Report) -> Vec<PageMishap> {
    if report.mishaps.is_empty() {
        return Vec::new();
    }
    let places = places(report);
    let mut all = Vec::new();
    for mishap in &report.mishaps {
        let instances = places.get(&mishap.labels).cloned().unwrap_or_default();
        all.push(PageMishap { time: mishap.time.millis(), text: printable_text(&mishap.message), instances });
    }
    all
}

/// Nothing unless Alertmanager took part.
pub fn receivers(report: &Report) -> Vec<Receiver> {
    let Some(notifications) = &report.notifications else { return Vec::new() };
    let places = places(report);
    let places_of = |labels: &Labels| places.get(labels).cloned().unwrap_or_default();
    let mut receivers = Vec::new();
    for summary in &report.receivers {
        let name = printable_text(&summary.receiver);
        let mut receiver = Receiver { name, notifications: Vec::new(), unsent: Vec::new() };
        for notification in notifications.iter().filter(|it| it.receiver == summary.receiver) {
            receiver.notifications.push(Sent {
                time: notification.time.millis(),
                reason: reason(notification.reason),
                at_night: is_at_night(notification.time, report.zone),
                is_of_firing: notification.reason.is_of_firing(),
                text: printable_text(&contents(notification, Length::Bounded)),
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
