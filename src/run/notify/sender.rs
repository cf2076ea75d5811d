//! What Prometheus sends to Alertmanager, and when.
//!
//! It sends a firing alert again and again, each time with an end a few minutes ahead. So an alert lapses in
//! Alertmanager if the sending stops. It sends a resolved alert again for a while too.

use crate::base::labels::Labels;
use crate::base::period::{Period, containing, merged};
use crate::base::time::{Duration, Timestamp};
use crate::model::server::{Relabel, ServerFacts, relabeled};
use crate::run::engine::{Firing, History, InstanceHistory};

/// For how long Prometheus remembers a resolved alert.
const RESOLVED_RETENTION: Duration = Duration::minutes(15);

#[derive(Clone, Debug)]
pub struct Sender {
    pub external_labels: Labels,
    pub relabeling: Vec<Relabel>,
    pub resend_delay: Duration,
    /// When a server that had just restarted knew of no Alertmanager, so that what it sent was lost. In order.
    pub unheard: Vec<Period>,
}

/// A time in which Alertmanager takes an alert to be firing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Known {
    pub period: Period,
    /// When the alert says that it began. After a lapse, that is before the period.
    pub starts_at: Timestamp,
}

/// A resolved alert that is sent once more.
#[derive(Clone, Copy)]
pub struct Resend {
    pub time: Timestamp,
    pub starts_at: Timestamp,
}

/// What one instance amounts to in Alertmanager.
#[derive(Default)]
pub struct Sent {
    pub known: Vec<Known>,
    pub resends: Vec<Resend>,
}

impl Sender {
    /// Prometheus's default for `--rules.alert.resend-delay`.
    pub const RESEND_DELAY: Duration = Duration::minutes(1);

    /// A server with these external labels, and otherwise the defaults.
    pub fn with_labels(external_labels: Labels) -> Self {
        Self { external_labels, relabeling: Vec::new(), resend_delay: Self::RESEND_DELAY, unheard: Vec::new() }
    }

    pub fn after_outages(self, outages: &[Period]) -> Self {
        let unheard = outages.iter().map(|it| Period { from: it.to, to: it.to + ServerFacts::DISCOVERY_DELAY });
        Self { unheard: merged(unheard.collect(), Duration::MILLISECOND), ..self }
    }

    /// An instance's labels as Alertmanager gets them. `None` if relabeling drops the alert.
    pub fn labels_if_sent(&self, labels: &Labels) -> Option<Labels> {
        relabeled(self.with_external_labels(labels), &self.relabeling)
    }

    /// The same, but an alert that is dropped keeps its labels.
    pub fn labels(&self, labels: &Labels) -> Labels {
        self.labels_if_sent(labels).unwrap_or_else(|| self.with_external_labels(labels))
    }

    /// Prometheus adds an external label only where the alert has none of that name.
    fn with_external_labels(&self, labels: &Labels) -> Labels {
        if self.external_labels.is_empty() { labels.clone() } else { self.external_labels.with(labels.iter()) }
    }

    pub fn sent(&self, history: &History, instance: &InstanceHistory) -> Sent {
        let interval = history.steps.step;
        let clock = Clock {
            history,
            unheard: &self.unheard,
            // The delay has to be over before an evaluation, not at it.
            every: interval.times((self.resend_delay.millis() / interval.millis()) as usize + 1),
            valid_for: self.resend_delay.max(interval).times(4),
        };
        let mut sent = Sent::default();
        for firing in Firing::all(&instance.stretches) {
            let first_heard = clock.next_heard(firing.began);
            let resolved = firing.ended.filter(|ended| clock.is_sending(*ended));
            // A new firing takes over from one that was dropped and has not lapsed yet.
            if let Some(last) = sent.known.last_mut() {
                let news = resolved.map_or(first_heard, |ended| clock.next_heard(ended).min(first_heard));
                last.period.to = last.period.to.min(news);
            }
            clock.add_firing(firing, first_heard, &mut sent.known);
            let Some(ended) = resolved else { continue };
            let later = &instance.stretches[instance.stretches.partition_point(|stretch| stretch.start < ended)..];
            let active_again = later.iter().find(|stretch| stretch.state.is_active()).map(|stretch| stretch.start);
            let forgotten =
                history.forgotten_at.get(history.forgotten_at.partition_point(|time| *time <= ended)).copied();
            let until = active_again.into_iter().chain(forgotten).min().unwrap_or(Timestamp::MAX);
            let mut time = clock.next_heard(if first_heard < ended { ended + clock.every } else { ended });
            while time < until && time - ended <= RESOLVED_RETENTION {
                sent.resends.push(Resend { time, starts_at: firing.began });
                time = clock.next_heard(time + clock.every);
            }
        }
        sent
    }
}

/// When one rule sends.
struct Clock<'a> {
    history: &'a History,
    unheard: &'a [Period],
    every: Duration,
    valid_for: Duration,
}

impl Clock<'_> {
    fn is_sending(&self, time: Timestamp) -> bool {
        containing(&self.history.silent, time).is_none()
    }

    /// The first evaluation from `due` on that does not fail.
    fn next_sending(&self, mut due: Timestamp) -> Timestamp {
        while let Some(silent) = containing(&self.history.silent, due) {
            due = self.history.steps.next_from(silent.to);
        }
        due
    }

    /// The first sending from `due` on that reaches Alertmanager.
    fn next_heard(&self, due: Timestamp) -> Timestamp {
        let mut time = self.next_sending(due);
        while containing(self.unheard, time).is_some() {
            time = self.next_sending(time + self.every);
        }
        time
    }

    fn add_firing(&self, firing: Firing, first_heard: Timestamp, known: &mut Vec<Known>) {
        let Period { from: starts_at, to: ended } = firing.period(Timestamp::MAX);
        if first_heard >= ended {
            return;
        }
        let mut add = |from, to| {
            if from < to {
                known.push(Known { period: Period { from, to }, starts_at });
            }
        };
        let mut since = first_heard;
        // From this sending on, the next ones come evenly until the rule falls silent.
        let mut anchor = first_heard;
        let mut last = first_heard;
        let silent = &self.history.silent[self.history.silent.partition_point(|period| period.to <= first_heard)..];
        for period in silent.iter().take_while(|period| period.from <= ended) {
            if period.from > anchor {
                let sendings = (period.from - Duration::MILLISECOND - anchor).millis() / self.every.millis();
                last = anchor + self.every.times(sendings as usize);
            }
            let lapse = last + self.valid_for;
            if period.contains(ended) {
                // The server dropped the alert, and never said that it was resolved.
                return add(since, lapse);
            }
            anchor = self.next_heard(last + self.every);
            if anchor.min(ended) > lapse {
                add(since, lapse);
                since = anchor;
            }
        }
        add(since, ended);
    }
}
