//! Whether the search only fits the past: it runs again without each part of the span, and is judged on that part.

use serde::Serialize;

use super::goal::Goal;
use super::search::{Measurements, Search};
use crate::base::diagnostic::InputError;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::run::score::{IncidentScore, Score};

/// The fewest incidents in one part. With fewer than twice this many in all, none is held out.
pub const FEWEST_IN_A_PART: usize = 2;
const MOST_PARTS: usize = 3;

#[derive(Serialize)]
pub struct Holdout {
    pub parts: usize,
    /// Each that the present rule catches, under the version that was chosen without it.
    pub incidents: Vec<LeftOut>,
    /// The firings or notifications in each part under the version that was chosen without it, added up.
    pub cost: usize,
    pub present_cost: usize,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub name: String,
    pub start: Timestamp,
    /// Nothing if it is lost.
    #[serde(rename = "delay_seconds")]
    pub delay: Option<Duration>,
}

/// All of time, cut halfway between incidents so that each part has about as many that are caught.
pub fn parts(present: &Score) -> Vec<Period> {
    let mut caught: Vec<&IncidentScore> = present.incidents.iter().filter(|it| it.detection.is_some()).collect();
    caught.sort_by_key(|incident| incident.start);
    let count = (caught.len() / FEWEST_IN_A_PART).clamp(1, MOST_PARTS);
    let mut cuts = vec![Timestamp::MIN];
    for first in (1..count).map(|part| part * caught.len() / count) {
        let (before, after) = (caught[first - 1], caught[first]);
        let calm = (after.start - before.end).max(Duration::ZERO);
        cuts.push(after.start - Duration(calm.millis() / 2));
    }
    cuts.push(Timestamp::MAX);
    cuts.windows(2).map(|pair| Period { from: pair[0], to: pair[1] }).collect()
}

/// Nothing if there are too few incidents. `score` is the present rule's.
pub fn hold_out(
    measurements: &mut Measurements<'_>,
    whole: &Goal<'_>,
    score: &Score,
) -> Result<Option<Holdout>, InputError> {
    let parts = measurements.parts;
    if parts.len() < 2 {
        return Ok(None);
    }
    let mut holdout =
        Holdout { parts: parts.len(), incidents: Vec::new(), cost: 0, present_cost: whole.cost(whole.present) };
    for (place, part) in parts.iter().enumerate() {
        let is_within = |incident: &usize| (part.from..part.to).contains(&score.incidents[*incident].start);
        let (left_out, incidents): (Vec<_>, _) = whole.incidents.iter().copied().partition(is_within);
        let chosen = Search::best(measurements, &Goal { incidents, left_out: Some(place), ..*whole })?;
        let measure = &measurements.measures[&chosen];
        holdout.cost += measure.costs[place];
        for incident in left_out {
            let IncidentScore { name, start, .. } = &score.incidents[incident];
            let delay = measure.detections[incident].delay_after(whole.present.detections[incident]);
            holdout.incidents.push(LeftOut { name: name.clone(), start: *start, delay });
        }
    }
    Ok(Some(holdout))
}
