//! A group's alerts as one integration gets them.

use super::alerts::{AlertId, Alerts};
use super::config::{Integration, Receiver};
use super::log::Contents;
use super::outcome::{Notification, NotificationReason, TemplateFailure};
use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::syntax::template::{Library, ListedAlert, Message};

pub struct Offer<'a> {
    pub now: Timestamp,
    pub receiver: &'a Receiver,
    pub group_labels: &'a Labels,
    pub contents: &'a Contents,
    pub alerts: &'a Alerts,
}

impl Offer<'_> {
    fn resolved(&self, integration: &Integration) -> &[AlertId] {
        if integration.sends_resolved { &self.contents.resolved } else { &[] }
    }

    /// The integrations that send it are still to be added.
    pub fn notification(&self, reason: NotificationReason, integration: &Integration) -> Notification {
        let labels = |ids: &[AlertId]| ids.iter().map(|id| self.alerts.0[*id].labels.clone()).collect();
        Notification {
            time: self.now,
            receiver: self.receiver.name.clone(),
            group_labels: self.group_labels.clone(),
            reason,
            firing: labels(&self.contents.firing),
            resolved: labels(self.resolved(integration)),
            integrations: Vec::new(),
        }
    }

    /// If one of the integration's templates fails, the index of that failure in `known`, to which a new one is added.
    pub fn failure(
        &self,
        integration: &Integration,
        library: &Library,
        known: &mut Vec<TemplateFailure>,
    ) -> Option<usize> {
        if integration.templates.is_empty() {
            return None;
        }
        let mut alerts = Vec::new();
        for (ids, is_firing) in [(&self.contents.firing[..], true), (self.resolved(integration), false)] {
            for alert in ids.iter().map(|id| &self.alerts.0[*id]) {
                alerts.push(ListedAlert { is_firing, labels: &alert.labels, annotations: &alert.annotations });
            }
        }
        let message =
            Message { time: self.now, receiver: &self.receiver.name, group_labels: self.group_labels, alerts };
        let mut fields = integration.templates.iter();
        let (field, error) = fields.find_map(|field| Some((field, field.failure(&message, library)?)))?;
        let is_same = |it: &TemplateFailure| it.location.is_same(&field.location) && it.receiver == self.receiver.name;
        if let Some(place) = known.iter().position(is_same) {
            return Some(place);
        }
        known.push(TemplateFailure {
            time: self.now,
            receiver: self.receiver.name.clone(),
            integration: integration.kind,
            key: field.key.clone(),
            location: field.location.clone(),
            error,
        });
        Some(known.len() - 1)
    }
}
