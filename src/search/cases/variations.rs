//! Settings near one in which the rule fires: just past each threshold, just short of it, and far short.

use super::boundary::Finding;
use super::setting::{Dial, Setting};
use super::sketch::GoalId;
use super::solve::{Pinned, solve};
use super::trial::Trial;
use crate::base::number::tidy;

/// How many dials are tried for a value that lies exactly on a threshold.
const DIALS_FOR_AN_EXACT_HIT: usize = 3;

/// One goal's two sides, with all other goals met as far as they can be.
pub struct Sides {
    pub goal: GoalId,
    pub dial: Dial,
    pub just_met: Setting,
    pub just_missed: Setting,
    /// The dial's value in that.
    pub missed_at: f64,
}

/// With each goal only just met, as far as that leaves those before it so.
pub fn tightened(trial: &Trial<'_>, mut setting: Setting) -> Setting {
    let mut used = Vec::new();
    for goal in &trial.layout.sketch.goals {
        let mut dials = setting.dials(&trial.layout, goal);
        dials.truncate(DIALS_FOR_AN_EXACT_HIT);
        // A test reads better where a guard such as `total > 0` is met with room to spare.
        let is_guard = goal.limit == Some(0.0) && !used.is_empty();
        if is_guard || dials.iter().any(|dial| used.contains(dial)) {
            continue;
        }
        for dial in dials {
            let Finding::Boundary { passing, failing } = trial.turn(&setting, goal, dial) else { continue };
            let tighter = setting.with(dial, if goal.must_hold { passing } else { failing });
            if trial.unmet_goals(&tighter).is_empty() {
                setting = tighter;
                used.push(dial);
            }
            break;
        }
    }
    setting
}

/// By a dial that hits the goal's threshold exactly, and then, if that is another, by the first that can miss it.
pub fn sides(trial: &Trial<'_>, setting: &Setting, id: GoalId) -> Vec<Sides> {
    let goal = trial.goal(id);
    let mut all: Vec<Sides> = Vec::new();
    let mut tries = 0;
    for dial in setting.dials(&trial.layout, goal) {
        if tries == DIALS_FOR_AN_EXACT_HIT || trial.budget.is_spent() {
            break;
        }
        let Finding::Boundary { passing, failing } = trial.turn(setting, goal, dial) else { continue };
        tries += 1;
        let is_exact = |value| trial.margin(&trial.sample(&setting.with(dial, value)), goal) == Some(0.0);
        let hits_exactly = is_exact(passing) || is_exact(failing);
        if all.is_empty() || hits_exactly {
            let (met, missed) = if goal.must_hold { (passing, failing) } else { (failing, passing) };
            let around = |value| with_the_rest_met(trial, setting.with(dial, value), Pinned { dial, goal: id });
            all.insert(
                0,
                Sides { goal: id, dial, just_met: around(met), just_missed: around(missed), missed_at: missed },
            );
        }
        if hits_exactly {
            break;
        }
    }
    all
}

/// As it is, if meeting the other goals would move this one.
fn with_the_rest_met(trial: &Trial<'_>, setting: Setting, pinned: Pinned) -> Setting {
    let goal = trial.goal(pinned.goal);
    // A comparison around this one has no element to meet its goal with.
    let is_enclosed =
        trial.layout.sketch.goals[pinned.goal + 1..].iter().any(|outer| outer.leaves.start <= goal.leaves.start);
    let margin = trial.margin(&trial.sample(&setting), goal);
    if is_enclosed && !goal.is_met_by(margin) {
        return setting;
    }
    match solve(trial, setting.clone(), Some(pinned)) {
        Ok(solved) if trial.margin(&trial.sample(&solved), goal) == margin => solved,
        Ok(_) | Err(_) => setting,
    }
}

/// A window takes time to notice a change from here to just past the threshold, and that time shows its length.
pub fn far_short(trial: &Trial<'_>, setting: &Setting, sides: &Sides) -> Option<Setting> {
    let goal = trial.goal(sides.goal);
    let size = sides.missed_at.abs().max(1.0);
    let ladder = setting.ladder(&trial.layout, sides.dial);
    let values = [0.0, sides.missed_at + size, sides.missed_at - size];
    let values = values.into_iter().map(|value| value.max(ladder[0]).min(ladder[ladder.len() - 1]));
    values.map(|value| setting.with(sides.dial, tidy(value))).find(|far| {
        let margin = trial.margin(&trial.sample(far), goal);
        margin.is_some() && !goal.is_met_by(margin)
    })
}
