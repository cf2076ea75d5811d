//! What one receiver got over the reported span, and what it did not.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::Timelike;
use serde::Serialize;

use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::base::zone::Zone;
use crate::run::engine::Firing;
use crate::run::notify::{Fate, Notification, NotificationReason};

/// The hours of the day that are not night.
pub const DAYTIME: Range<u32> = 7..22;

#[derive(Clone, Debug, Serialize)]
pub struct ReceiverSummary {
    pub receiver: String,
    pub integrations: Vec<&'static str>,
    #[serde(flatten)]
    pub counts: Counts,
    /// The firings that were routed to the receiver, in order of their starts.
    pub firings: Vec<RoutedFiring>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub notifications: usize,
    pub at_night: usize,
    pub reasons: BTreeMap<NotificationReason, usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RoutedFiring {
    /// The instance's labels, as Alertmanager gets them.
    pub labels: Labels,
    #[serde(flatten)]
    pub firing: Firing,
    pub outcome: Fate,
    /// When the receiver was first told of it.
    pub told: Option<Timestamp>,
    /// What kept it from being sent, for good or for a while.
    pub held_back: Option<HeldBack>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HeldBack {
    pub kind: Fate,
    /// Which rule, silence or time interval, in words.
    pub cause: String,
}

pub fn is_at_night(time: Timestamp, zone: Zone) -> bool {
    zone.local(time).is_some_and(|local| !DAYTIME.contains(&local.hour()))
}

impl Counts {
    pub fn add(&mut self, notification: &Notification, zone: Zone) {
        self.notifications += 1;
        self.at_night += usize::from(is_at_night(notification.time, zone));
        *self.reasons.entry(notification.reason).or_default() += 1;
    }

    /// The counts of notifications: in all, at night, and for each of `NotificationReason::ALL`.
    pub fn columns(&self) -> Vec<usize> {
        let by_reason = NotificationReason::ALL.iter().map(|reason| self.reasons.get(reason).copied().unwrap_or(0));
        [self.notifications, self.at_night].into_iter().chain(by_reason).collect()
    }
}
