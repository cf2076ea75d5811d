//! Firings as Alertmanager gets them.

use std::collections::BTreeMap;

use index_vec::IndexVec;

use super::sender::{Known, Resend, Sender, Sent};
use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::run::engine::History;

index_vec::define_index_type! {
    pub struct AlertId = u32;
}

/// Alertmanager knows an alert only by its labels, whichever rule sent it.
pub struct Alert {
    pub labels: Labels,
    /// The alert's firings, in order. A firing that has not ended lasts until `Timestamp::MAX`.
    pub firings: Vec<Known>,
    pub resends: Vec<Resend>,
}

/// The alerts that Alertmanager gets, sorted by labels.
pub struct Alerts(pub(super) IndexVec<AlertId, Alert>);

impl Alerts {
    pub fn of<'h>(histories: impl IntoIterator<Item = &'h History>, sender: &Sender) -> Self {
        let mut by_labels = BTreeMap::<Labels, Sent>::new();
        for history in histories {
            for instance in &history.instances {
                let Sent { known, resends } = sender.sent(history, instance);
                if !(known.is_empty() && resends.is_empty())
                    && let Some(labels) = sender.labels_if_sent(&instance.labels)
                {
                    let all = by_labels.entry(labels).or_default();
                    all.known.extend(known);
                    all.resends.extend(resends);
                }
            }
        }
        let alert = |(labels, Sent { known, resends })| Alert { labels, firings: joined(known), resends };
        Self(by_labels.into_iter().map(alert).collect())
    }

    /// The labels of those that are firing at `time`.
    pub fn firing_at(&self, time: Timestamp) -> impl Iterator<Item = &Labels> {
        let is_firing = move |alert: &&Alert| alert.firings.iter().any(|it| it.period.contains(time));
        self.0.iter().filter(is_firing).map(|alert| &alert.labels)
    }
}

/// Makes one of the times that overlap or touch.
fn joined(mut all: Vec<Known>) -> Vec<Known> {
    all.sort_unstable();
    let mut joined: Vec<Known> = Vec::new();
    for known in all {
        match joined.last_mut() {
            Some(last) if known.period.from <= last.period.to => last.period = last.period.hull(known.period),
            Some(_) | None => joined.push(known),
        }
    }
    joined
}
