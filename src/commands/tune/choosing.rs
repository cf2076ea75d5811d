//! Chooses the best version of a rule over some series, and those that are best by other criteria.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::goal::{Goal, Measure};
use super::holdout::{self, Holdout, hold_out};
use super::knob::{Choice, KnobKind};
use super::search::{Measurements, Search};
use super::space::Space;
use super::trials::Trials;
use crate::base::diagnostic::InputError;
use crate::base::time::Duration;

/// How often the search starts again without the versions that fail as deployed.
const MOST_RETRIES: usize = 6;

/// Why a version is shown.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Merit {
    Present,
    Best,
    OneChange,
    NoLater,
    NoLatch,
    CatchesMore,
    /// The version detects later than `max_delay` allows.
    Later,
}

pub struct Chosen {
    pub merit: Merit,
    pub choice: Choice,
    /// The most by which it is later than the present rule.
    pub delay: Duration,
}

pub struct Choices {
    pub best: Option<Chosen>,
    pub trade_offs: Vec<Chosen>,
    pub holdout: Option<Holdout>,
    pub variants: usize,
}

pub struct Chooser<'a> {
    pub space: &'a Space<'a>,
    pub trials: &'a Trials<'a>,
    /// The same trials with `increase()`'s counting, if the rule is deployed with that and was replayed without.
    pub deployed: Option<&'a Trials<'a>>,
    pub max_delay: Duration,
    pub progress: &'a dyn Fn(usize),
}

impl Chooser<'_> {
    pub fn choose(&self) -> Result<Choices, InputError> {
        let Self { space, trials, progress, .. } = *self;
        let first = trials.run_one(&space.rule(&space.present())?)?;
        let parts = holdout::parts(&first.score);
        let present = Measure::of(&first, &parts);
        let goal = Goal::new(&present, &first.score, self.max_delay);
        let mut measurements = Measurements {
            space,
            trials,
            parts: &parts,
            measures: BTreeMap::new(),
            refused: BTreeSet::new(),
            progress,
        };
        let best = self.best(&mut measurements, &goal)?;
        let is_better = best != space.present();
        let holdout = if is_better { hold_out(&mut measurements, &goal, &first.score)? } else { None };
        let mut others = trade_offs(&measurements, &goal, &best);
        let failing =
            self.failing_as_deployed(others.iter().filter(|(merit, _)| *merit != Merit::Later).map(|(_, it)| it))?;
        others.retain(|(_, choice)| !failing.contains(choice));
        let chosen = |(merit, choice): (Merit, Choice)| Chosen {
            merit,
            delay: goal.delay(&measurements.measures[&choice]).unwrap_or_default(),
            choice,
        };
        Ok(Choices {
            best: is_better.then(|| chosen((Merit::Best, best))),
            trade_offs: others.into_iter().map(chosen).collect(),
            holdout,
            variants: measurements.measures.len(),
        })
    }

    fn best(&self, measurements: &mut Measurements<'_>, goal: &Goal<'_>) -> Result<Choice, InputError> {
        for _ in 0..MOST_RETRIES {
            let best = Search::best(measurements, goal)?;
            if self.failing_as_deployed([&best].into_iter())?.is_empty() {
                return Ok(best);
            }
            // Its neighbours are likely to fail too, so all that could win are tried at once.
            let could_win = |(choice, measure): &(&Choice, &Measure)| {
                goal.admits(measure)
                    && goal.cost(measure) < goal.cost(goal.present)
                    && !measurements.refused.contains(*choice)
            };
            let failing = self.failing_as_deployed(measurements.measures.iter().filter(could_win).map(|(it, _)| it))?;
            measurements.refused.extend(failing);
        }
        Ok(self.space.present())
    }

    /// Those of `choices` that, as deployed, lose or delay an incident, or are noisier than the present rule is then.
    fn failing_as_deployed<'c>(&self, choices: impl Iterator<Item = &'c Choice>) -> Result<Vec<Choice>, InputError> {
        let Some(deployed) = self.deployed else { return Ok(Vec::new()) };
        let first = deployed.run_one(&self.space.rule(&self.space.present())?)?;
        let parts = holdout::parts(&first.score);
        let present = Measure::of(&first, &parts);
        let goal = Goal::new(&present, &first.score, self.max_delay);
        let choices: Vec<_> = choices.collect();
        let rules: Vec<_> = choices.iter().map(|choice| self.space.rule(choice)).collect::<Result<_, _>>()?;
        let keeps_promise = deployed.run(&rules, |trial| {
            let measure = Measure::of(&trial, &parts);
            goal.admits(&measure) && goal.cost(&measure) <= goal.cost(&present)
        })?;
        Ok(choices
            .into_iter()
            .zip(keeps_promise)
            .filter(|(_, keeps)| !keeps)
            .map(|(choice, _)| choice.clone())
            .collect())
    }
}

/// The best of the versions that were tried, by other criteria than the goal. None loses an incident.
fn trade_offs(measurements: &Measurements<'_>, goal: &Goal<'_>, best: &Choice) -> Vec<(Merit, Choice)> {
    let space = measurements.space;
    let is_latched = |choice: &Choice| space.changed(choice).iter().any(|id| space.knobs[*id].kind == KnobKind::Latch);
    let of_best = &measurements.measures[best];
    let mut found: Vec<(Merit, Choice)> = Vec::new();
    for merit in [Merit::OneChange, Merit::NoLater, Merit::NoLatch, Merit::CatchesMore, Merit::Later] {
        let has_merit = |choice: &Choice, measure: &Measure| match merit {
            Merit::OneChange => space.changed(choice).len() <= 1,
            Merit::NoLater => goal.delay(measure) == Some(Duration::ZERO),
            Merit::NoLatch => !is_latched(choice),
            Merit::CatchesMore => measure.caught() > of_best.caught(),
            Merit::Later => 4 * goal.cost(measure) < 3 * goal.cost(of_best),
            Merit::Present | Merit::Best => false,
        };
        let is_allowed = |measure: &Measure| match merit {
            Merit::Later => goal.delay(measure).is_some(),
            Merit::CatchesMore => goal.admits(measure) && goal.cost(measure) <= goal.cost(goal.present),
            _ => goal.admits(measure) && goal.cost(measure) < goal.cost(goal.present),
        };
        let rank = |(choice, measure): &(&Choice, &Measure)| {
            let caught = if merit == Merit::CatchesMore { measure.caught() } else { 0 };
            let delay = if merit == Merit::Later { goal.delay(measure) } else { None };
            (Reverse(caught), delay, goal.cost(measure), space.changed(choice).len(), space.distance(choice))
        };
        let fitting = measurements.measures.iter().filter(|(choice, measure)| {
            !measurements.refused.contains(*choice) && is_allowed(measure) && has_merit(choice, measure)
        });
        if !has_merit(best, of_best)
            && let Some((choice, _)) = fitting.min_by_key(rank)
            && found.iter().all(|(_, shown)| shown != choice)
        {
            found.push((merit, choice.clone()));
        }
    }
    found
}
