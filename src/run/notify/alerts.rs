//! Firings as Alertmanager gets them.

use std::collections::BTreeMap;

use index_vec::IndexVec;

use crate::base::labels::Labels;
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Timestamp};
use crate::run::engine::{Firing, History};

index_vec::define_index_type! {
    pub struct AlertId = u32;
}

/// Alertmanager knows an alert only by its labels, whichever rule sent it.
pub struct Alert {
    pub labels: Labels,
    /// The alert's firings, in order. A firing that has not ended lasts until `Timestamp::MAX`.
    pub firings: Vec<Period>,
}

/// The alerts that Alertmanager gets, sorted by labels.
pub struct Alerts(pub(super) IndexVec<AlertId, Alert>);

/// Prometheus adds an external label only where the alert has none of that name.
pub fn as_sent(labels: &Labels, external: &Labels) -> Labels {
    if external.is_empty() { labels.clone() } else { external.with(labels.iter()) }
}

impl Alerts {
    pub fn of<'h>(histories: impl IntoIterator<Item = &'h History>, external: &Labels) -> Self {
        let mut by_labels = BTreeMap::<Labels, Vec<Period>>::new();
        for instance in histories.into_iter().flat_map(|history| &history.instances) {
            let firings = Firing::all(&instance.stretches);
            if !firings.is_empty() {
                let periods = firings.iter().map(|firing| firing.period(Timestamp::MAX));
                by_labels.entry(as_sent(&instance.labels, external)).or_default().extend(periods);
            }
        }
        let alert = |(labels, periods)| Alert { labels, firings: merged(periods, Duration::MILLISECOND) };
        Self(by_labels.into_iter().map(alert).collect())
    }

    /// The labels of those that are firing at `time`.
    pub fn firing_at(&self, time: Timestamp) -> impl Iterator<Item = &Labels> {
        let is_firing = move |alert: &&Alert| alert.firings.iter().any(|it| (it.from..it.to).contains(&time));
        self.0.iter().filter(is_firing).map(|alert| &alert.labels)
    }
}
