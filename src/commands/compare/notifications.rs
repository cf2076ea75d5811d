//! What differs between the notifications of two replays.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::Report;
use crate::commands::replay::episodes::is_severity;
use crate::commands::replay::receivers::{Counts, ReceiverSummary, RoutedFiring};
use crate::run::notify::Notification;

#[derive(Serialize)]
pub struct NotificationDifference {
    /// How many there are in all.
    pub old: usize,
    pub new: usize,
    /// Each that is notified in either version.
    pub receivers: Vec<ReceiverDifference>,
    /// The notifications that only one version has. To be equal, two must agree in their exact time and in every alert.
    pub gained: Vec<Notification>,
    pub lost: Vec<Notification>,
}

#[derive(Serialize)]
pub struct ReceiverDifference {
    pub receiver: String,
    pub old: Counts,
    pub new: Counts,
    /// The old ones and the new.
    #[serde(skip)]
    pub integrations: [Vec<&'static str>; 2],
    /// The firings that it hears of in one version, with nothing like them in the other.
    pub no_longer_told: Vec<RoutedFiring>,
    pub newly_told: Vec<RoutedFiring>,
    /// For each firing that it first hears of at another time: how much later, or if negative sooner.
    pub told_later_seconds: Vec<Duration>,
}

impl NotificationDifference {
    pub fn new(old: &Report, new: &Report) -> Option<Self> {
        let (old_sent, new_sent) = old.notifications.as_ref().zip(new.notifications.as_ref())?;
        let mut receivers: Vec<ReceiverDifference> = Vec::new();
        for summary in new.receivers.iter().chain(&old.receivers).filter(|it| it.counts.notifications > 0) {
            if receivers.iter().all(|listed| listed.receiver != summary.receiver) {
                receivers.push(ReceiverDifference::new(&summary.receiver, old, new));
            }
        }
        Some(Self {
            old: old_sent.len(),
            new: new_sent.len(),
            receivers,
            gained: beyond(new_sent, old_sent),
            lost: beyond(old_sent, new_sent),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.gained.is_empty() && self.lost.is_empty()
    }
}

/// The notifications of `all` that have no equal among `others`.
fn beyond(all: &[Notification], others: &[Notification]) -> Vec<Notification> {
    let mut unclaimed = FxHashMap::<&Notification, usize>::default();
    for other in others {
        *unclaimed.entry(other).or_default() += 1;
    }
    let mut left = Vec::new();
    for notification in all {
        match unclaimed.get_mut(notification) {
            Some(count @ 1..) => *count -= 1,
            Some(_) | None => left.push(notification.clone()),
        }
    }
    left
}

impl ReceiverDifference {
    fn new(name: &str, old: &Report, new: &Report) -> Self {
        let [old, new] = [old, new].map(|report| report.receivers.iter().find(|it| it.receiver == name));
        let [old_known, new_known] = [old, new].map(Known::of);
        let counts = |summary: Option<&ReceiverSummary>| summary.map(|it| it.counts.clone()).unwrap_or_default();
        let mut told_later_seconds = Vec::new();
        for after in &new_known.in_order {
            let Some(before) = old_known.first_beside(after) else { continue };
            let is_counterpart = new_known.first_beside(before).is_some_and(|first| std::ptr::eq(first, *after));
            if is_counterpart && let Some((was, is)) = before.told.zip(after.told).filter(|(was, is)| was != is) {
                told_later_seconds.push(is - was);
            }
        }
        let lost = old_known.unknown_to(&new_known);
        let gained = new_known.unknown_to(&old_known);
        Self {
            receiver: name.to_owned(),
            old: counts(old),
            new: counts(new),
            integrations: [old, new].map(|summary| summary.map(|it| it.integrations.clone()).unwrap_or_default()),
            no_longer_told: without_regraded(&lost, &gained),
            newly_told: without_regraded(&gained, &lost),
            told_later_seconds,
        }
    }
}

/// Drops the firings that are among `others` with another severity, because the receiver hears of them either way.
fn without_regraded(firings: &[RoutedFiring], others: &[RoutedFiring]) -> Vec<RoutedFiring> {
    let key = |routed: &RoutedFiring| (routed.labels.filtered(|name| !is_severity(name)), routed.firing.began);
    let regraded: FxHashSet<_> = others.iter().map(key).collect();
    firings.iter().filter(|routed| !regraded.contains(&key(routed))).cloned().collect()
}

/// The firings that a receiver knows of.
struct Known<'r> {
    in_order: Vec<&'r RoutedFiring>,
    by_labels: FxHashMap<&'r Labels, Vec<&'r RoutedFiring>>,
}

fn period(routed: &RoutedFiring) -> Period {
    routed.firing.period(Timestamp::MAX)
}

impl<'r> Known<'r> {
    fn of(summary: Option<&'r ReceiverSummary>) -> Self {
        let in_order: Vec<_> = summary.iter().flat_map(|it| &it.firings).filter(|it| it.outcome.is_known()).collect();
        let mut by_labels = FxHashMap::<_, Vec<_>>::default();
        for routed in &in_order {
            by_labels.entry(&routed.labels).or_default().push(*routed);
        }
        Self { in_order, by_labels }
    }

    /// The first that has the labels of `other`, and overlaps it.
    fn first_beside(&self, other: &RoutedFiring) -> Option<&'r RoutedFiring> {
        let alike = self.by_labels.get(&other.labels)?;
        let first = alike.get(alike.partition_point(|it| period(it).to <= other.firing.began))?;
        (first.firing.began < period(other).to).then_some(*first)
    }

    fn unknown_to(&self, other: &Self) -> Vec<RoutedFiring> {
        self.in_order.iter().copied().filter(|routed| other.first_beside(routed).is_none()).cloned().collect()
    }
}
