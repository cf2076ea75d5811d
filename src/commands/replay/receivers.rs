//! What one receiver got over the reported span, and what it did not.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::Timelike;
use serde::Serialize;

use crate::base::labels::{Labels, Matcher};
use crate::base::time::Timestamp;
use crate::base::zone::Zone;
use crate::run::engine::Firing;
use crate::run::notify::{Fate, HeldBack, Notification, NotificationReason};

/// The hours of the day that are not night.
pub const DAYTIME: Range<u32> = 7..22;

/// Why a firing has no route.
pub const NEVER_ARRIVED: &str =
    "Alertmanager never got it, as the server's alert_relabel_configs drop it or it had just started";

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
    /// The notifications that tell of something firing, and not of something resolved.
    pub of_firing: usize,
    pub of_firing_at_night: usize,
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
    /// `root > {severity="page"}`
    pub route: String,
    /// The route's file and line.
    pub route_location: String,
    /// When its group was first looked at.
    #[serde(skip)]
    pub due: Timestamp,
    /// Everything that held it back, in order.
    #[serde(skip)]
    pub holds: Vec<HeldBack>,
    /// A route that only the operator's matcher on `namespace` kept it from: its file and line, and that matcher.
    #[serde(skip)]
    pub shut_out_of: Option<(String, Matcher)>,
}

/// Something that went otherwise than whoever wrote the configuration is likely to have meant.
#[derive(Clone, Debug, Serialize)]
pub struct Mishap {
    pub kind: MishapKind,
    pub time: Timestamp,
    pub receiver: String,
    /// The alert that it befell. Empty for a template, which may fail for many.
    pub labels: Labels,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MishapKind {
    TemplateFailed,
    SwallowedResolve,
    LateInhibitor,
    PagedAgain,
}

impl RoutedFiring {
    /// Why the receiver was not told, as a clause.
    pub fn why_not_told(&self) -> String {
        let clause = match (self.outcome, &self.held_back) {
            (Fate::NoIntegration, _) => {
                return match &self.shut_out_of {
                    Some((place, matcher)) => format!(
                        "the operator adds {matcher} to the route at {place}, so it went to a receiver that has no integration"
                    ),
                    None => format!("its route at {} leads to a receiver that has no integration", self.route_location),
                };
            }
            (_, Some(held)) => &held.clause,
            (Fate::OverBeforeGroupWait, None) => "it was over before its route's group_wait was",
            (Fate::OverBeforeGroupInterval, None) => "it was over before its group's next turn, by group_interval",
            (Fate::KnownAlready, None) => "the receiver had not heard that its last firing had ended",
            (_, None) => "its group's turn had not come when the replay ended",
        };
        clause.to_owned()
    }
}

pub fn is_at_night(time: Timestamp, zone: Zone) -> bool {
    zone.local(time).is_some_and(|local| !DAYTIME.contains(&local.hour()))
}

impl Counts {
    pub fn add(&mut self, notification: &Notification, zone: Zone) {
        self.notifications += 1;
        let (is_night, is_of_firing) = (is_at_night(notification.time, zone), notification.reason.is_of_firing());
        self.at_night += usize::from(is_night);
        self.of_firing += usize::from(is_of_firing);
        self.of_firing_at_night += usize::from(is_of_firing && is_night);
        *self.reasons.entry(notification.reason).or_default() += 1;
    }

    /// The counts of notifications: those of something firing, those of them at night, and for each of `NotificationReason::ALL`.
    pub fn columns(&self) -> Vec<usize> {
        let by_reason = NotificationReason::ALL.iter().map(|reason| self.reasons.get(reason).copied().unwrap_or(0));
        [self.of_firing, self.of_firing_at_night].into_iter().chain(by_reason).collect()
    }
}
