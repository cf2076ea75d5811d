//! Firings as Alertmanager gets them.

use std::collections::BTreeMap;

use index_vec::IndexVec;

use super::sender::{Known, Resend, Sender, Sent};
use super::templates::known_annotations;
use crate::base::labels::Labels;
use crate::base::period::{Period, merged};
use crate::base::time::Duration;
use crate::run::alert::State;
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
    /// When it was pending in Prometheus, in order.
    pub pending: Vec<Period>,
    pub annotations: Labels,
}

/// The alerts that Alertmanager gets, sorted by labels.
pub struct Alerts(pub(super) IndexVec<AlertId, Alert>);

impl Alerts {
    /// `given` are alerts that no rule raises, each with the time in which it fires.
    pub fn of<'h>(
        histories: impl IntoIterator<Item = &'h History>,
        given: &[(Labels, Period)],
        sender: &Sender,
    ) -> Self {
        let mut by_labels = BTreeMap::<Labels, Alert>::new();
        let new = |labels: &Labels| Alert {
            labels: labels.clone(),
            firings: Vec::new(),
            resends: Vec::new(),
            pending: Vec::new(),
            annotations: Labels::default(),
        };
        for history in histories {
            let annotations = known_annotations(&history.annotations);
            for instance in &history.instances {
                let Sent { known, resends } = sender.sent(history, instance);
                if !(known.is_empty() && resends.is_empty())
                    && let Some(labels) = sender.labels_if_sent(&instance.labels)
                {
                    let alert = by_labels.entry(labels).or_insert_with_key(new);
                    alert.firings.extend(known);
                    alert.resends.extend(resends);
                    alert.annotations = annotations.clone();
                    for pair in instance.stretches.windows(2).filter(|pair| pair[0].state == State::Pending) {
                        alert.pending.push(Period { from: pair[0].start, to: pair[1].start });
                    }
                }
            }
        }
        for (labels, period) in given {
            let alert = by_labels.entry(sender.labels(labels)).or_insert_with_key(new);
            alert.firings.push(Known { period: *period, starts_at: period.from });
        }
        let tidied = |alert: Alert| Alert {
            firings: joined(alert.firings),
            pending: merged(alert.pending, Duration::MILLISECOND),
            ..alert
        };
        Self(by_labels.into_values().map(tidied).collect())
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
