//! Says which firings belong to which incident.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::incident::Incident;
use crate::base::labels::{Labels, Shortlist};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::run::engine::Firing;
use crate::run::notify::Outcome;

/// The firings of a replay against its incidents.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The score of each incident, in the order in which the incidents were given.
    pub incidents: Vec<IncidentScore>,
    /// How many began in the reported span.
    pub firings: usize,
    /// The number of firings that belong to no incident.
    pub false_firings: usize,
    /// The share of firings that belong to one, if there are any firings.
    pub precision: Option<f64>,
    /// The share of incidents that were caught, if there are any incidents.
    pub recall: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notifications: Option<usize>,
    /// The number of notifications that list no firing that belongs to an incident.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) false_notifications: Option<usize>,
    /// The false firings of each instance that has some.
    #[serde(skip)]
    pub(crate) noise: Vec<Noise>,
}

/// The false firings of one instance.
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// The instance's labels, as Alertmanager gets them.
    pub labels: Labels,
    pub began: Vec<Timestamp>,
}

/// What the alerts made of one incident.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IncidentScore {
    /// The incident's name.
    pub name: String,
    /// When the incident started.
    pub start: Timestamp,
    /// When the incident ended.
    pub end: Timestamp,
    /// The incident's labels.
    pub labels: Labels,
    /// Whether the incident was caught.
    pub outcome: IncidentOutcome,
    /// The time from the incident's start to its first firing. Negative if the firing began sooner.
    #[serde(rename = "detection_seconds")]
    pub detection: Option<Duration>,
    /// The time from the incident's end until its last firing is over, if that is within the replay.
    #[serde(rename = "reset_seconds")]
    pub reset: Option<Duration>,
    /// How many firings belong to it.
    pub firings: usize,
    #[serde(flatten)]
    pub(crate) told: Option<Told>,
    /// Why nobody was told, if that is the outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) not_told_because: Option<String>,
}

/// What receivers heard of an incident.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Told {
    pub notifications: usize,
    /// The time from the incident's start until a notification first listed one of its firings.
    #[serde(rename = "notified_seconds")]
    pub after: Option<Duration>,
    /// Whether a receiver knew of a firing that was on already when the incident began.
    #[serde(skip)]
    knew_already: bool,
    /// The index of the delivery that says best why nobody heard.
    #[serde(skip)]
    pub unheard: Option<usize>,
}

/// Whether an incident was caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IncidentOutcome {
    /// A firing belongs to the incident.
    Caught,
    /// No firing belongs to the incident, but a matching alert was already on when the incident began.
    Masked,
    /// The incident was neither caught nor masked.
    Missed,
    /// An alert fired for the incident, but Alertmanager told no receiver.
    NotTold,
}

/// An instance, and all its firings, those before the reported span too.
pub struct Subject {
    /// The instance's labels, as Alertmanager gets them.
    pub labels: Labels,
    pub firings: Vec<Firing>,
}

pub struct Judge<'a> {
    pub incidents: Vec<&'a Incident>,
    pub grace: Duration,
    /// The start of the reported span.
    pub from: Timestamp,
}

impl Score {
    pub(crate) fn count(&self, outcome: IncidentOutcome) -> usize {
        self.incidents.iter().filter(|incident| incident.outcome == outcome).count()
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Judge<'_> {
    /// A firing that is over before the incident begins is not of it, however near it came.
    fn is_in_time(&self, incident: &Incident, firing: Period) -> bool {
        (incident.start - self.grace..=incident.end + self.grace).contains(&firing.from) && firing.to > incident.start
    }

    /// `sent` has the notifications of the reported span, and the deliveries of the same alerts.
    pub fn score(&self, subjects: &[Subject], sent: Option<&Outcome>) -> Score {
        let mut belonging = vec![Vec::new(); self.incidents.len()];
        let mut is_masked = vec![false; self.incidents.len()];
        let mut firings = 0;
        let mut noise = Vec::new();
        let shortlist = self.shortlist();
        for Subject { labels, firings: own } in subjects.iter().filter(|subject| !subject.firings.is_empty()) {
            let mut is_false = vec![true; own.len()];
            for place in self.matching(&shortlist, labels) {
                let incident = self.incidents[place];
                let period = |firing: &Firing| firing.period(Timestamp::MAX);
                let is_early = |it: &Firing| it.began < incident.start - self.grace || period(it).to <= incident.start;
                let first = own.partition_point(is_early);
                let count = own[first..].iter().take_while(|it| self.is_in_time(incident, period(it))).count();
                belonging[place].extend_from_slice(&own[first..first + count]);
                is_false[first..first + count].fill(false);
                is_masked[place] |= own[..first].last().is_some_and(|it| period(it).to > incident.start);
            }
            let reported = own.partition_point(|firing| firing.began < self.from)..own.len();
            firings += reported.len();
            let began: Vec<_> = reported.filter(|place| is_false[*place]).map(|place| own[place].began).collect();
            if !began.is_empty() {
                noise.push(Noise { labels: labels.clone(), began });
            }
        }
        let scored = self.incidents.iter().zip(belonging).zip(is_masked);
        let false_firings = noise.iter().map(|it| it.began.len()).sum();
        let mut score = Score {
            incidents: scored.map(|((incident, own), is_masked)| incident_score(incident, &own, is_masked)).collect(),
            firings,
            false_firings,
            precision: share(firings - false_firings, firings),
            recall: None,
            notifications: None,
            false_notifications: None,
            noise,
        };
        if let Some(sent) = sent {
            self.count_notifications(sent, subjects, &mut score);
        }
        score.recall = share(score.count(IncidentOutcome::Caught), score.incidents.len());
        score
    }

    fn shortlist(&self) -> Shortlist<&str> {
        Shortlist::of(self.incidents.iter().map(|incident| incident.labels.iter()))
    }

    /// The places of the incidents that an alert with these labels matches.
    fn matching(&self, shortlist: &Shortlist<&str>, labels: &Labels) -> Vec<usize> {
        let mut places = shortlist.agreeing(labels.iter());
        places.retain(|place| self.incidents[*place].matches(labels));
        places
    }

    fn count_notifications(&self, sent: &Outcome, subjects: &[Subject], score: &mut Score) {
        let shortlist = self.shortlist();
        let mut told = vec![Told::default(); self.incidents.len()];
        let mut by_labels: FxHashMap<&Labels, Vec<(Period, Vec<usize>)>> =
            subjects.iter().map(|subject| (&subject.labels, Vec::new())).collect();
        for (index, delivery) in sent.deliveries.iter().enumerate() {
            let Some(firings) = by_labels.get_mut(&delivery.labels) else { continue };
            let mut incidents = Vec::new();
            for place in self.matching(&shortlist, &delivery.labels) {
                let belongs = self.is_in_time(self.incidents[place], delivery.firing);
                incidents.extend(belongs.then_some(place));
                let was_on = delivery.firing.contains(self.incidents[place].start);
                told[place].knew_already |= was_on && delivery.fate().is_known();
                // What held an alert back says more than a receiver that has no integration.
                let is_better =
                    told[place].unheard.is_none_or(|so_far| delivery.fate() < sent.deliveries[so_far].fate());
                if (was_on || belongs) && is_better {
                    told[place].unheard = Some(index);
                }
            }
            if delivery.fate().is_known() {
                let is_too_late = |place: &usize| {
                    let over = self.incidents[*place].end + self.grace;
                    delivery.first_hold().is_some() && delivery.told.is_some_and(|told| told > over)
                };
                for &place in incidents.iter().filter(|place| !is_too_late(place)) {
                    let after = delivery.told.unwrap_or(delivery.firing.from) - self.incidents[place].start;
                    told[place].after = Some(told[place].after.map_or(after, |so_far| so_far.min(after)));
                }
            }
            firings.push((delivery.firing, incidents));
        }
        let mut false_notifications = 0;
        for notification in &sent.notifications {
            let mut incidents: Vec<usize> = Vec::new();
            for firings in notification.alerts().filter_map(|labels| by_labels.get(labels)) {
                let begun = &firings[..firings.partition_point(|(period, _)| period.from <= notification.time)];
                incidents.extend(begun.last().into_iter().flat_map(|(_, incidents)| incidents));
            }
            incidents.sort_unstable();
            incidents.dedup();
            false_notifications += usize::from(incidents.is_empty());
            for place in incidents {
                told[place].notifications += 1;
            }
        }
        for (incident, told) in score.incidents.iter_mut().zip(told) {
            incident.told = Some(told);
            if incident.outcome != IncidentOutcome::Missed && told.after.is_none() {
                incident.outcome = if told.knew_already { IncidentOutcome::Masked } else { IncidentOutcome::NotTold };
            }
        }
        score.notifications = Some(sent.notifications.len());
        score.false_notifications = Some(false_notifications);
    }
}

fn incident_score(incident: &Incident, firings: &[Firing], is_masked: bool) -> IncidentScore {
    let outcome = match (firings, is_masked) {
        ([_, ..], _) => IncidentOutcome::Caught,
        ([], true) => IncidentOutcome::Masked,
        ([], false) => IncidentOutcome::Missed,
    };
    let ends: Option<Vec<_>> = firings.iter().map(|firing| firing.ended).collect();
    IncidentScore {
        name: incident.name.clone(),
        start: incident.start,
        end: incident.end,
        labels: incident.labels.clone(),
        outcome,
        detection: firings.iter().map(|firing| firing.began - incident.start).min(),
        reset: ends.and_then(|ends| ends.into_iter().max()).map(|last| last - incident.end),
        firings: firings.len(),
        told: None,
        not_told_because: None,
    }
}
