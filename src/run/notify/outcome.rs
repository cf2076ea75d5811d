//! Who was notified of what, and what became of each firing.

use serde::Serialize;

use super::config::{IntervalId, RouteId};
use crate::base::diagnostic::Location;
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::Timestamp;

/// One message about a group of alerts, to one receiver.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Notification {
    /// When the notification is sent.
    pub time: Timestamp,
    /// The receiver's name.
    pub receiver: String,
    /// What the group's alerts have in common, by the route's `group_by`.
    pub group_labels: Labels,
    /// Why the notification is sent.
    pub reason: NotificationReason,
    /// The alerts that it lists as firing, with `alertname`.
    pub firing: Vec<Labels>,
    /// The alerts that the notification lists as resolved.
    pub resolved: Vec<Labels>,
    /// The kinds of the receiver's integrations that send it.
    pub(crate) integrations: Vec<&'static str>,
}

impl Notification {
    pub(crate) fn alerts(&self) -> impl Iterator<Item = &Labels> + Clone {
        self.firing.iter().chain(&self.resolved)
    }
}

/// Why Alertmanager sends a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NotificationReason {
    /// The receiver knew of no firing alert in the group.
    First,
    /// The group has a firing alert that the last notification did not.
    NewAlerts,
    /// Some of its alerts have resolved.
    NewResolved,
    /// No alert of the group is firing any more.
    AllResolved,
    /// `repeat_interval` has passed.
    Repeat,
}

impl NotificationReason {
    pub(crate) const ALL: [Self; 5] =
        [Self::First, Self::NewAlerts, Self::Repeat, Self::NewResolved, Self::AllResolved];

    /// Whether it tells that something is firing, and not that something is over.
    pub(crate) fn is_of_firing(self) -> bool {
        matches!(self, Self::First | Self::NewAlerts | Self::Repeat)
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::NewAlerts => "new_alerts",
            Self::NewResolved => "new_resolved",
            Self::AllResolved => "all_resolved",
            Self::Repeat => "repeat",
        }
    }
}

/// What keeps an alert out of a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// Held back by the inhibit rule with this index.
    Inhibited(usize),
    /// Held back by the silence with this index.
    Silenced(usize),
    MutedIn(IntervalId),
    /// None of the route's `active_time_intervals` is on.
    NotActive(RouteId),
    /// Every integration drops the notification, for the template failure with this index.
    Template(usize),
}

/// A hold, from the time at which it was first seen to apply.
#[derive(Clone, Debug)]
pub struct Held {
    pub since: Timestamp,
    pub hold: Hold,
    /// The source of an inhibition.
    pub inhibitor: Option<Inhibitor>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inhibitor {
    pub labels: Labels,
    pub firing: Period,
}

/// A template that fails, as it first did.
#[derive(Clone, Debug)]
pub struct TemplateFailure {
    pub time: Timestamp,
    pub receiver: String,
    pub integration: &'static str,
    pub key: String,
    pub location: Location,
    pub error: String,
}

/// One firing on one of its routes.
pub struct Delivery {
    pub labels: Labels,
    pub firing: Period,
    pub route: RouteId,
    pub group_labels: Labels,
    /// When the firing's group is first looked at after the firing has begun.
    pub due: Timestamp,
    /// Whether that is the end of the group's `group_wait`.
    pub(super) is_due_after_wait: bool,
    /// What held it back when its group was looked at, each time that that changed.
    pub holds: Vec<Held>,
    /// When the receiver was first told that it is firing.
    pub told: Option<Timestamp>,
    /// An inhibition whose source was still pending then, and began while this was firing.
    pub late_hold: Option<Held>,
    /// What kept the receiver from hearing that it had ended, unless it did hear so in the end.
    pub held_resolve: Option<Held>,
    /// When the receiver heard that the alert, or its whole group, was resolved.
    pub cleared: Option<Timestamp>,
    /// Whether the alert was ever looked at while firing, and not held back.
    pub(super) has_passed: bool,
    pub(super) has_integration: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Sent,
    /// The last that the receiver heard is that it was firing.
    KnownAlready,
    Inhibited,
    Silenced,
    /// Muted by a time interval.
    Muted,
    TemplateFailed,
    OverBeforeGroupWait,
    OverBeforeGroupInterval,
    NoIntegration,
    NotYetDue,
}

impl Fate {
    /// Whether the receiver knows that the alert is firing.
    pub fn is_known(self) -> bool {
        matches!(self, Self::Sent | Self::KnownAlready)
    }
}

impl Hold {
    pub fn fate(self) -> Fate {
        match self {
            Self::Inhibited(_) => Fate::Inhibited,
            Self::Silenced(_) => Fate::Silenced,
            Self::MutedIn(_) | Self::NotActive(_) => Fate::Muted,
            Self::Template(_) => Fate::TemplateFailed,
        }
    }
}

impl Delivery {
    pub fn fate(&self) -> Fate {
        if !self.has_integration {
            return Fate::NoIntegration;
        }
        if self.told.is_some() {
            return Fate::Sent;
        }
        match self.holds.first() {
            _ if self.has_passed => Fate::KnownAlready,
            Some(held) => held.hold.fate(),
            None if self.firing.to > self.due => Fate::NotYetDue,
            None if self.is_due_after_wait => Fate::OverBeforeGroupWait,
            None => Fate::OverBeforeGroupInterval,
        }
    }

    /// What first held it back, unless it had been sent by then.
    pub fn first_hold(&self) -> Option<&Held> {
        self.holds.first().filter(|held| self.told.is_none_or(|told| told > held.since))
    }

    pub(super) fn add_hold(&mut self, held: Held) {
        if self.holds.last().is_none_or(|last| last.hold != held.hold || last.inhibitor != held.inhibitor) {
            self.holds.push(held);
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    /// The notifications, in order of time.
    pub notifications: Vec<Notification>,
    /// The deliveries, in order of their firings' starts.
    pub deliveries: Vec<Delivery>,
    pub template_failures: Vec<TemplateFailure>,
}
