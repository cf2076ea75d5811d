//! Varies an assignment that makes the rule fire: just past each threshold, just short of it, and far short.

use super::boundary::BoundaryResult;
use super::parameters::{Assignment, Parameter};
use super::requirements::GoalId;
use super::simulator::Simulator;
use super::solve::{Pinned, solve};
use crate::base::number::tidy;

/// How many parameters are tried in search of a value that lies exactly on a threshold.
const PARAMETERS_FOR_AN_EXACT_HIT: usize = 3;

/// An assignment on each side of one goal's threshold. Both meet the other goals as far as possible.
pub struct Sides {
    pub goal: GoalId,
    pub parameter: Parameter,
    pub just_met: Assignment,
    pub just_missed: Assignment,
    /// The parameter's value in `just_missed`.
    pub missed_at: f64,
}

/// Changes the assignment so that each goal is only just met, where that does not disturb the earlier goals.
pub fn tightened(simulator: &Simulator<'_>, mut assignment: Assignment) -> Assignment {
    let mut used = Vec::new();
    for goal in &simulator.layout.requirements.goals {
        let mut parameters = assignment.parameters(&simulator.layout, goal);
        parameters.truncate(PARAMETERS_FOR_AN_EXACT_HIT);
        // A test reads better where a guard such as `total > 0` is met with room to spare.
        let is_guard = goal.limit == Some(0.0) && !used.is_empty();
        if is_guard || parameters.iter().any(|parameter| used.contains(parameter)) {
            continue;
        }
        for parameter in parameters {
            let BoundaryResult::Boundary { passing, failing } = simulator.find_boundary(&assignment, goal, parameter)
            else {
                continue;
            };
            let tighter = assignment.with(parameter, if goal.must_hold { passing } else { failing });
            if simulator.unmet_goals(&tighter).is_empty() {
                assignment = tighter;
                used.push(parameter);
            }
            break;
        }
    }
    assignment
}

/// Finds both sides of a goal's threshold, for up to two parameters. A parameter that hits the threshold exactly comes
/// first. The first parameter that crosses the threshold comes last.
pub fn sides(simulator: &Simulator<'_>, assignment: &Assignment, id: GoalId) -> Vec<Sides> {
    let goal = simulator.goal(id);
    let mut all: Vec<Sides> = Vec::new();
    let mut tries = 0;
    for parameter in assignment.parameters(&simulator.layout, goal) {
        if tries == PARAMETERS_FOR_AN_EXACT_HIT || simulator.budget.is_spent() {
            break;
        }
        let BoundaryResult::Boundary { passing, failing } = simulator.find_boundary(assignment, goal, parameter) else {
            continue;
        };
        tries += 1;
        let is_exact =
            |value| simulator.margin(&simulator.simulate(&assignment.with(parameter, value)), goal) == Some(0.0);
        let hits_exactly = is_exact(passing) || is_exact(failing);
        if all.is_empty() || hits_exactly {
            let (met, missed) = if goal.must_hold { (passing, failing) } else { (failing, passing) };
            let around =
                |value| with_the_rest_met(simulator, assignment.with(parameter, value), Pinned { parameter, goal: id });
            all.insert(
                0,
                Sides { goal: id, parameter, just_met: around(met), just_missed: around(missed), missed_at: missed },
            );
        }
        if hits_exactly {
            break;
        }
    }
    all
}

/// Tries to meet the other goals. Returns the assignment unchanged if meeting them would move the pinned goal's margin.
fn with_the_rest_met(simulator: &Simulator<'_>, assignment: Assignment, pinned: Pinned) -> Assignment {
    let goal = simulator.goal(pinned.goal);
    // If this comparison fails, an enclosing comparison has no element, and so cannot be met.
    let is_enclosed = simulator.layout.requirements.goals[pinned.goal + 1..]
        .iter()
        .any(|outer| outer.leaves.start <= goal.leaves.start);
    let margin = simulator.margin(&simulator.simulate(&assignment), goal);
    if is_enclosed && !goal.is_met_by(margin) {
        return assignment;
    }
    match solve(simulator, assignment.clone(), Some(pinned)) {
        Ok(solved) if simulator.margin(&simulator.simulate(&solved), goal) == margin => solved,
        Ok(_) | Err(_) => assignment,
    }
}

/// Finds an assignment that misses the goal by far. A window takes time to notice a change from there to just past the
/// threshold, and that delay reveals the window's length.
pub fn far_short(simulator: &Simulator<'_>, assignment: &Assignment, sides: &Sides) -> Option<Assignment> {
    let goal = simulator.goal(sides.goal);
    let size = sides.missed_at.abs().max(1.0);
    let probe_values = assignment.probe_values(&simulator.layout, sides.parameter);
    let (least, most) = (*probe_values.first()?, *probe_values.last()?);
    let values = [0.0, sides.missed_at + size, sides.missed_at - size];
    let values = values.into_iter().map(|value| value.max(least).min(most));
    values.map(|value| assignment.with(sides.parameter, tidy(value))).find(|far| {
        let margin = simulator.margin(&simulator.simulate(far), goal);
        margin.is_some() && !goal.is_met_by(margin)
    })
}
