//! Changes one parameter at a time until every goal is met.

use super::boundary::BoundaryResult;
use super::layout::Layout;
use super::parameters::{Assignment, Parameter, Part, Phase, Slot};
use super::requirements::{Goal, GoalId};
use super::simulator::Simulator;
use super::timings::timings;
use crate::base::number::tidy;

/// Where the search ended, with goals unmet.
pub struct Stuck {
    pub assignment: Assignment,
    pub goal: GoalId,
    /// The goal that the last move met at the cost of `goal`.
    pub conflicting_goal: Option<GoalId>,
}

/// A parameter that the search must not change, and the goal that the parameter was set to miss or to meet.
#[derive(Clone, Copy)]
pub struct Pinned {
    pub parameter: Parameter,
    pub goal: GoalId,
}

struct Move {
    parameter: Parameter,
    assignment: Assignment,
    unmet: Vec<GoalId>,
}

/// The assignments to start from, the likeliest first.
pub fn starting_points(simulator: &Simulator<'_>) -> Vec<Assignment> {
    let mut all = Vec::new();
    for timing in timings(simulator) {
        all.push(Assignment::new(timing));
        if !simulator.layout.dimensions.is_empty() && timing.change.is_none() {
            all.push(with_two_members(&simulator.layout, Assignment::new(timing), 2.0));
            if simulator.layout.requirements.histograms.len() > 1 {
                all.push(with_one_slow_member(&simulator.layout, Assignment::new(timing)));
            }
        }
    }
    all
}

/// Gives each aggregation a second member, whose values are `factor` times those of the first. Deviations, outliers and
/// `count_values` need that, and no single parameter provides it.
pub fn with_two_members(layout: &Layout, mut assignment: Assignment, factor: f64) -> Assignment {
    for dimension in layout.dimensions.indices() {
        let members = Parameter::Members(dimension);
        assignment = assignment.with(members, assignment.get(layout, members).max(2.0));
    }
    for source in layout.sources.indices() {
        for part in [Part::Others, Part::OthersFirstBucket] {
            let slot = Slot { source, part, phase: Phase::Initial };
            for parameter in [Parameter::Level(slot), Parameter::Slope(slot)] {
                assignment = assignment.with(parameter, tidy(factor * assignment.get(layout, parameter)));
            }
        }
    }
    assignment
}

/// One member's quantile can differ from that of all only if the others are many, and fast.
fn with_one_slow_member(layout: &Layout, assignment: Assignment) -> Assignment {
    let mut assignment = with_two_members(layout, assignment, 100.0);
    for source in layout.sources.indices() {
        let slope = |part| Parameter::Slope(Slot { source, part, phase: Phase::Initial });
        assignment = assignment.with(slope(Part::OthersFirstBucket), assignment.get(layout, slope(Part::Others)));
    }
    assignment
}

pub fn solve(
    simulator: &Simulator<'_>,
    mut assignment: Assignment,
    pinned: Option<Pinned>,
) -> Result<Assignment, Stuck> {
    let unmet_goals = |assignment: &Assignment| {
        let mut unmet = simulator.unmet_goals(assignment);
        unmet.retain(|goal| pinned.is_none_or(|pinned| pinned.goal != *goal));
        unmet
    };
    let mut unmet = unmet_goals(&assignment);
    let mut rounds_left = 2 * simulator.layout.requirements.goals.len() + 4;
    // The parameter that the last move changed. It is tried last, because changing it back would go in a circle.
    let mut last_changed: Option<Parameter> = None;
    let mut conflicting_goal = None;
    while let Some(&id) = unmet.first() {
        let mut parameters = assignment.parameters(&simulator.layout, simulator.goal(id));
        parameters.retain(|parameter| pinned.is_none_or(|pinned| pinned.parameter != *parameter));
        if let Some(last_changed) = last_changed {
            parameters.sort_by_key(|parameter| *parameter == last_changed);
        }
        let found =
            if rounds_left == 0 { None } else { best_move(simulator, &assignment, &unmet, parameters, &unmet_goals) };
        let Some(found) = found else { return Err(Stuck { assignment, goal: id, conflicting_goal }) };
        let broke_a_goal = found.unmet.first().is_some_and(|next| !unmet.contains(next));
        conflicting_goal = if broke_a_goal { Some(id) } else { None };
        last_changed = Some(found.parameter);
        assignment = found.assignment;
        unmet = found.unmet;
        rounds_left -= 1;
    }
    Ok(assignment)
}

/// Returns the first move that meets the first unmet goal and breaks no other goal. Failing that, prefers a move that
/// meets that goal, and then the move that leaves the fewest goals unmet.
fn best_move(
    simulator: &Simulator<'_>,
    assignment: &Assignment,
    unmet: &[GoalId],
    parameters: Vec<Parameter>,
    unmet_goals: &impl Fn(&Assignment) -> Vec<GoalId>,
) -> Option<Move> {
    let goal = simulator.goal(unmet[0]);
    let mut best: Option<Move> = None;
    for parameter in parameters {
        if simulator.budget.is_spent() {
            return None;
        }
        let Some(value) = value_for(goal, simulator.find_boundary(assignment, goal, parameter)) else { continue };
        let assignment = assignment.with(parameter, value);
        let found = Move { parameter, unmet: unmet_goals(&assignment), assignment };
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

fn value_for(goal: &Goal, result: BoundaryResult) -> Option<f64> {
    match (result, goal.must_hold) {
        (
            BoundaryResult::Boundary { passing, .. }
            | BoundaryResult::OnlyPassing(passing)
            | BoundaryResult::Closer(passing),
            true,
        ) => Some(passing),
        (BoundaryResult::Boundary { failing, .. }, false) => Some(failing),
        (BoundaryResult::OnlyPassing(_) | BoundaryResult::Closer(_), false) | (BoundaryResult::Nothing, _) => None,
    }
}
