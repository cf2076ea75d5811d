//! What a version of the rule must keep, and what it should have less of.

use super::trials::Trial;
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::run::score::{IncidentOutcome, Score};

/// How long an alert may reasonably stay on after an incident, as a latch does.
const AFTERMATH: Duration = Duration(3_600_000);

/// What the search needs to know of a trial.
pub struct Measure {
    /// How each incident was detected.
    pub detections: Vec<Detection>,
    /// How many firings or notifications there are in each part of the span.
    pub costs: Vec<usize>,
    pub time_firing: Duration,
    pub has_failed: bool,
}

/// How long after an incident's start the alert fired, and a receiver knew.
#[derive(Clone, Copy)]
pub struct Detection {
    pub fired: Option<Duration>,
    pub told: Option<Duration>,
    /// The alert did not begin to fire, because it was on already.
    pub is_masked: bool,
}

impl Measure {
    pub fn of(trial: &Trial, parts: &[Period]) -> Self {
        let detections = trial.score.incidents.iter().map(|it| Detection {
            fired: it.detection,
            told: it.told.and_then(|told| told.after),
            is_masked: it.outcome != IncidentOutcome::Missed && it.detection.is_none(),
        });
        let cost = |part: &Period| trial.disturbances.iter().filter(|time| (part.from..part.to).contains(time)).count();
        Self {
            detections: detections.collect(),
            costs: parts.iter().map(cost).collect(),
            time_firing: trial.time_firing,
            has_failed: trial.failure.is_some(),
        }
    }

    pub fn caught(&self) -> usize {
        self.detections.iter().filter(|detection| detection.fired.is_some()).count()
    }
}

impl Detection {
    /// How much later than `before` it is, or nothing if the incident is lost. So it is if nobody is told any more.
    pub fn delay_after(self, before: Self) -> Option<Duration> {
        if before.is_masked {
            return if self.is_masked { Some(Duration::ZERO) } else { self.fired };
        }
        let fired = self.fired? - before.fired?;
        match before.told {
            Some(told) => Some(fired.max(self.told? - told)),
            None => Some(fired),
        }
    }
}

pub struct Goal<'a> {
    pub present: &'a Measure,
    /// The places of the incidents that must stay caught, or at least masked.
    pub incidents: Vec<usize>,
    /// The part of the span that does not count.
    pub left_out: Option<usize>,
    pub max_delay: Duration,
    /// The limit on time spent firing. Without a limit, an alert that never resolves would have the fewest firings.
    pub most_time_firing: Duration,
}

impl<'a> Goal<'a> {
    /// `score` is the present rule's.
    pub fn new(present: &'a Measure, score: &Score, max_delay: Duration) -> Self {
        let mut incidents = Vec::new();
        let mut deserved = Duration::ZERO;
        for (place, incident) in score.incidents.iter().enumerate() {
            if incident.outcome != IncidentOutcome::Missed {
                incidents.push(place);
                deserved = deserved + (incident.end - incident.start) + AFTERMATH;
            }
        }
        let most_time_firing = present.time_firing + deserved.max(present.time_firing);
        Self { present, incidents, left_out: None, max_delay, most_time_firing }
    }

    /// The greatest delay of any incident, or nothing if one is lost or the version is of no use.
    pub fn delay(&self, measure: &Measure) -> Option<Duration> {
        let mut worst = Duration::ZERO;
        for &place in &self.incidents {
            worst = worst.max(measure.detections[place].delay_after(self.present.detections[place])?);
        }
        (!measure.has_failed && measure.time_firing <= self.most_time_firing).then_some(worst)
    }

    pub fn admits(&self, measure: &Measure) -> bool {
        self.delay(measure).is_some_and(|delay| delay <= self.max_delay)
    }

    pub fn cost(&self, measure: &Measure) -> usize {
        measure.costs.iter().enumerate().filter(|(part, _)| Some(*part) != self.left_out).map(|(_, cost)| cost).sum()
    }
}
