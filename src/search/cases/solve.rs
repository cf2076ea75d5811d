//! Turns dials until every goal is met.

use super::boundary::Finding;
use super::layout::Layout;
use super::setting::{Dial, Part, Phase, Setting, Slot};
use super::sketch::{Goal, GoalId};
use super::timings::timings;
use super::trial::Trial;

/// Where the search ended, with goals unmet.
pub struct Stuck {
    pub setting: Setting,
    pub goal: GoalId,
    /// A goal that was lost whenever this one was met.
    pub rival: Option<GoalId>,
}

/// What the search has to leave as it is: a dial, and the goal that it has been set to miss or to meet.
#[derive(Clone, Copy)]
pub struct Pinned {
    pub dial: Dial,
    pub goal: GoalId,
}

struct Move {
    dial: Dial,
    setting: Setting,
    unmet: Vec<GoalId>,
}

/// The settings to start from, the likeliest first.
pub fn starts(trial: &Trial<'_>) -> Vec<Setting> {
    let mut all = Vec::new();
    for timing in timings(trial) {
        all.push(Setting::new(timing));
        if !trial.layout.dimensions.is_empty() && timing.change.is_none() {
            all.push(with_unlike_members(&trial.layout, Setting::new(timing)));
        }
    }
    all
}

/// Deviations, outliers and counts of values need several members that differ, which no single dial gives.
fn with_unlike_members(layout: &Layout, mut setting: Setting) -> Setting {
    for dimension in layout.dimensions.indices() {
        setting = setting.with(Dial::Members(dimension), 2.0);
    }
    for source in layout.sources.indices() {
        let slot = Slot { source, part: Part::Others, phase: Phase::Initial };
        for dial in [Dial::Level(slot), Dial::Slope(slot)] {
            setting = setting.with(dial, 2.0 * setting.get(layout, dial));
        }
    }
    setting
}

pub fn solve(trial: &Trial<'_>, mut setting: Setting, pinned: Option<Pinned>) -> Result<Setting, Stuck> {
    let unmet_goals = |setting: &Setting| {
        let mut unmet = trial.unmet_goals(setting);
        unmet.retain(|goal| pinned.is_none_or(|pinned| pinned.goal != *goal));
        unmet
    };
    let mut unmet = unmet_goals(&setting);
    let mut rounds_left = 2 * trial.layout.sketch.goals.len() + 4;
    // The last goal that was met, and the dial that met it. To turn that back would go in a circle.
    let mut last: Option<Pinned> = None;
    let mut rival = None;
    while let Some(&id) = unmet.first() {
        let mut dials = setting.dials(&trial.layout, trial.goal(id));
        dials.retain(|dial| pinned.is_none_or(|pinned| pinned.dial != *dial));
        if let Some(last) = last {
            dials.sort_by_key(|dial| *dial == last.dial);
        }
        let found = if rounds_left == 0 { None } else { best_move(trial, &setting, &unmet, dials, &unmet_goals) };
        let Some(found) = found else { return Err(Stuck { setting, goal: id, rival }) };
        let next = found.unmet.first().copied();
        rival = next.is_some_and(|next| !unmet.contains(&next)).then_some(id);
        last = Some(Pinned { dial: found.dial, goal: id });
        setting = found.setting;
        unmet = found.unmet;
        rounds_left -= 1;
    }
    Ok(setting)
}

/// The first that meets the first unmet goal and loses no other. Else the one that loses least, or comes closer.
fn best_move(
    trial: &Trial<'_>,
    setting: &Setting,
    unmet: &[GoalId],
    dials: Vec<Dial>,
    unmet_goals: &impl Fn(&Setting) -> Vec<GoalId>,
) -> Option<Move> {
    let goal = trial.goal(unmet[0]);
    let mut best: Option<Move> = None;
    for dial in dials {
        if trial.budget.is_spent() {
            return None;
        }
        let Some(value) = value_for(goal, trial.turn(setting, goal, dial)) else { continue };
        let setting = setting.with(dial, value);
        let found = Move { dial, unmet: unmet_goals(&setting), setting };
        if found.unmet.iter().all(|id| unmet[1..].contains(id)) {
            return Some(found);
        }
        let cost = |it: &Move| (it.unmet.contains(&unmet[0]), it.unmet.len());
        if best.as_ref().is_none_or(|best| cost(&found) < cost(best)) {
            best = Some(found);
        }
    }
    best
}

fn value_for(goal: &Goal, finding: Finding) -> Option<f64> {
    match (finding, goal.must_hold) {
        (Finding::Boundary { passing, .. } | Finding::OnlyPassing(passing) | Finding::Closer(passing), true) => {
            Some(passing)
        }
        (Finding::Boundary { failing, .. }, false) => Some(failing),
        (Finding::OnlyPassing(_) | Finding::Closer(_), false) | (Finding::Nothing, _) => None,
    }
}
