//! Finds the best version for a goal: among all of them if they are few, and otherwise by improving on the best so far.

use std::collections::{BTreeMap, BTreeSet};

use super::goal::{Goal, Measure};
use super::knob::{Choice, KnobId};
use super::space::Space;
use super::trials::Trials;
use crate::base::diagnostic::InputError;
use crate::base::period::Period;

/// If there are at most this many versions, all are tried.
const FEW: usize = 8_000;
/// How many of the best versions are improved on at once.
const BEAM: usize = 4;
const MOST_ROUNDS: usize = 16;
/// The most versions of equal rank whose margins are compared.
const MOST_FINALISTS: usize = 40;

/// Measures versions of the rule, and remembers the results so that none runs twice.
pub struct Measurements<'a> {
    pub space: &'a Space<'a>,
    pub trials: &'a Trials<'a>,
    /// The parts of the span. Costs are kept for each part.
    pub parts: &'a [Period],
    pub measures: BTreeMap<Choice, Measure>,
    /// The versions that may not win, however well they measure.
    pub refused: BTreeSet<Choice>,
    /// Called with the number of versions tried so far.
    pub progress: &'a dyn Fn(usize),
}

/// A search sees only the versions that it has asked for, so that one which leaves incidents out learns nothing of them
/// from another.
pub struct Search<'s, 'a> {
    measurements: &'s mut Measurements<'a>,
    goal: &'s Goal<'s>,
    seen: BTreeSet<Choice>,
}

impl Measurements<'_> {
    fn measure(&mut self, choices: &BTreeSet<Choice>) -> Result<(), InputError> {
        // In this order, versions with the same windows run together, and share them.
        let new: Vec<_> = choices.iter().filter(|choice| !self.measures.contains_key(*choice)).collect();
        for some in new.chunks(1024) {
            let rules: Vec<_> = some.iter().map(|choice| self.space.rule(choice)).collect::<Result<_, _>>()?;
            let parts = self.parts;
            let measures = self.trials.run(&rules, |trial| Measure::of(&trial, parts))?;
            self.measures.extend(some.iter().map(|choice| (*choice).clone()).zip(measures));
            (self.progress)(self.measures.len());
        }
        Ok(())
    }
}

fn with(choice: &Choice, knob: KnobId, place: usize) -> Choice {
    let mut changed = choice.clone();
    changed[knob] = place;
    changed
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn best(measurements: &'s mut Measurements<'a>, goal: &'s Goal<'s>) -> Result<Choice, InputError> {
        let mut search = Self { measurements, goal, seen: BTreeSet::new() };
        let space = search.measurements.space;
        let mut start = vec![space.present()];
        if space.size() <= FEW {
            for (id, knob) in space.knobs.iter_enumerated() {
                start =
                    start.iter().flat_map(|it| (0..knob.values.len()).map(move |place| with(it, id, place))).collect();
            }
        }
        search.look_at(start)?;
        if space.size() > FEW {
            search.improve()?;
        }
        search.widest_margin()
    }

    fn look_at(&mut self, choices: Vec<Choice>) -> Result<(), InputError> {
        let sensible = choices.into_iter().filter(|choice| self.measurements.space.is_sensible(choice)).collect();
        self.measurements.measure(&sensible)?;
        self.seen.extend(sensible);
        Ok(())
    }

    /// The less, the better.
    fn rank(&self, choice: &Choice) -> (usize, usize) {
        (self.goal.cost(&self.measurements.measures[choice]), self.measurements.space.changed(choice).len())
    }

    /// The best first. The present rule is always among them.
    fn admitted(&self) -> Vec<Choice> {
        let mut all: Vec<_> = self
            .seen
            .difference(&self.measurements.refused)
            .filter(|it| self.goal.admits(&self.measurements.measures[*it]))
            .cloned()
            .collect();
        all.sort_by_cached_key(|choice| (self.rank(choice), self.measurements.space.distance(choice)));
        all
    }

    /// The best for each of several sets of changed knobs, so that one plateau does not take the whole beam.
    fn beam(&self) -> Vec<Choice> {
        let mut kinds = BTreeSet::new();
        self.admitted()
            .into_iter()
            .filter(|choice| kinds.insert(self.measurements.space.changed(choice)))
            .take(BEAM)
            .collect()
    }

    fn improve(&mut self) -> Result<(), InputError> {
        for _ in 0..MOST_ROUNDS {
            let known = self.seen.len();
            let beam = self.beam();
            self.look_at(beam.iter().flat_map(|choice| self.turning_one(choice)).collect())?;
            if self.seen.len() == known {
                self.look_at(beam.iter().take(1).flat_map(|best| self.turning_two(best)).collect())?;
            }
            if self.seen.len() == known {
                break;
            }
        }
        Ok(())
    }

    fn turning_one(&self, choice: &Choice) -> Vec<Choice> {
        let knobs = self.measurements.space.knobs.iter_enumerated();
        knobs.flat_map(|(id, knob)| (0..knob.values.len()).map(move |place| with(choice, id, place))).collect()
    }

    fn nudged(&self, choice: &Choice, knob: KnobId, reach: usize) -> Vec<Choice> {
        let near = choice[knob].saturating_sub(reach)
            ..(choice[knob] + reach + 1).min(self.measurements.space.knobs[knob].values.len());
        near.filter(|place| *place != choice[knob]).map(|place| with(choice, knob, place)).collect()
    }

    /// Two knobs a little, as a longer `for` with a lower threshold; or one change given up for another.
    fn turning_two(&self, choice: &Choice) -> Vec<Choice> {
        let space = self.measurements.space;
        let mut all = Vec::new();
        for first in space.knobs.indices() {
            for once in self.nudged(choice, first, 2) {
                all.extend(
                    space.knobs.indices().filter(|it| *it > first).flat_map(|second| self.nudged(&once, second, 2)),
                );
            }
        }
        for knob in space.changed(choice) {
            all.extend(self.turning_one(&with(choice, knob, space.knobs[knob].present)));
        }
        all
    }

    fn neighbours(&self, choice: &Choice) -> Vec<Choice> {
        self.measurements.space.changed(choice).into_iter().flat_map(|knob| self.nudged(choice, knob, 1)).collect()
    }

    /// How many of the next values of its changed knobs break the goal, and how many cost more.
    fn fragility(&self, choice: &Choice) -> (usize, usize) {
        let cost = self.goal.cost(&self.measurements.measures[choice]);
        let neighbours = self.neighbours(choice);
        let measures = neighbours.iter().filter_map(|neighbour| self.measurements.measures.get(neighbour));
        let (admitted, refused): (Vec<_>, Vec<_>) = measures.partition(|measure| self.goal.admits(measure));
        (refused.len(), admitted.iter().filter(|measure| self.goal.cost(measure) > cost).count())
    }

    fn widest_margin(&mut self) -> Result<Choice, InputError> {
        let mut best = self.measurements.space.present();
        for _ in 0..MOST_ROUNDS {
            let admitted = self.admitted();
            let equals = admitted.iter().take_while(|it| self.rank(it) == self.rank(&admitted[0]));
            let finalists: Vec<_> = equals.take(MOST_FINALISTS).collect();
            let known = self.seen.len();
            self.look_at(finalists.iter().flat_map(|choice| self.neighbours(choice)).collect())?;
            let preference = |choice: &&Choice| {
                let measure = &self.measurements.measures[*choice];
                (
                    self.fragility(choice),
                    self.goal.delay(measure),
                    self.measurements.space.distance(choice),
                    measure.time_firing,
                )
            };
            best = finalists.into_iter().min_by_key(preference).cloned().unwrap_or(best);
            if self.seen.len() == known {
                break;
            }
        }
        Ok(best)
    }
}
