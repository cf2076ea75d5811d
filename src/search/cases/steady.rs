//! Finds two steady states of an alert's series: a calm that is well short of firing, and a trouble that is well past it.
//!
//! The series of a test lie on a threshold. Any small disturbance would carry those across it.

use super::boundary::BoundaryResult;
use super::environment::TestEnvironment;
use super::obstacle;
use super::parameters::{Assignment, Parameter, Timing};
use super::real_labels;
use super::requirements::{Goal, Recorded, Role, Strategies, Strategy};
use super::scenario::Scenario;
use super::simulator::{Budget, Simulator};
use super::solve::{solve, starting_points};
use crate::base::number::tidy;
use crate::base::time::Duration;
use crate::model::rules::RuleId;
use crate::model::series::Store;
use crate::syntax::promql::{Comparison, Expr};

const QUERY_BUDGET: usize = 6000;
const USUAL_SCRAPE_INTERVAL: Duration = Duration(30_000);
/// A gauge that alerts when it is high is calm at this share of its threshold.
const CALM_SHARE: f64 = 0.6;
/// As a timestamp, this lies beyond the end of any run.
const FAR: f64 = 1e9;

#[derive(Clone)]
pub struct States {
    pub calm: Scenario,
    pub trouble: Scenario,
    /// How long the series have to run before the expression has the result that they are made for.
    pub warm_up: Duration,
    /// The longest window over them.
    pub window: Duration,
}

/// How the series are scraped.
#[derive(Clone, Copy, Default)]
pub struct Scraping<'a> {
    /// By default it is 30s, or less where a window is too short for four samples.
    pub interval: Option<Duration>,
    /// Series whose label sets and intervals to use.
    pub real: Option<&'a Store>,
}

/// Where a goal's comparison changes its result.
#[derive(Clone, Copy)]
struct Edge {
    parameter: Parameter,
    met: f64,
    missed: f64,
    /// Whether the value stands for yes or no, so that no other value makes sense.
    is_flag: bool,
}

/// Offers `accept` one pair of states after another, until it makes something of one. The error says why none served.
pub fn find_states<T>(
    env: &TestEnvironment<'_>,
    id: RuleId,
    scraping: Scraping<'_>,
    mut accept: impl FnMut(States) -> Option<T>,
) -> Result<T, String> {
    let root = env.firing_condition(id);
    let mut strategies = Strategies::new(Recorded::Followed);
    let mut reason = None;
    let mut budget = QUERY_BUDGET;
    while let Some(strategy) = strategies.take() {
        let finder = Finder::new(env, id, &root, strategy, scraping, budget);
        budget = QUERY_BUDGET / 4;
        let Some(finder) = finder else { continue };
        let simulator = &finder.simulator;
        strategies.add_alternatives(&simulator.strategy, &simulator.layout.requirements.forks);
        if let Some(conflict) = &simulator.layout.requirements.conflict {
            reason.get_or_insert_with(|| obstacle::explain_conflict(simulator, conflict));
            continue;
        }
        for start in finder.starts().into_iter().take_while(|_| !simulator.budget.is_spent()) {
            match solve(simulator, start, None) {
                Ok(solved) => {
                    if let Some(found) = finder.states(solved).into_iter().find_map(&mut accept) {
                        return Ok(found);
                    }
                    reason = Some("no steady series were found on which it is first calm and then fires".to_owned());
                }
                Err(stuck) => _ = reason.get_or_insert_with(|| obstacle::explain_stuck(simulator, &stuck)),
            }
        }
    }
    Err(reason.unwrap_or_else(|| "none of the given series is one that it reads".to_owned()))
}

struct Finder<'a> {
    simulator: Simulator<'a>,
    root: &'a Expr,
    scraping: Scraping<'a>,
}

impl<'a> Finder<'a> {
    /// `None` if real series were asked for, and there are none.
    fn new(
        env: &'a TestEnvironment<'a>,
        id: RuleId,
        root: &'a Expr,
        strategy: Strategy,
        mut scraping: Scraping<'a>,
        budget: usize,
    ) -> Option<Self> {
        // Only the expression is solved. Whoever accepts the states sees whether they outlast `for`.
        let mut simulator = Simulator::new(env, id, root, strategy, Budget::of(budget), Duration::ZERO);
        if let Some(real) = scraping.real
            && !simulator.layout.sources.is_empty()
        {
            let interval = real_labels::adopt(&mut simulator.layout, real)?;
            scraping.interval.get_or_insert(interval);
        }
        Some(Self { simulator, root, scraping })
    }

    /// Those whose series never change come first, since only their trouble lasts. Dense ones cost the most, and come last.
    fn starts(&self) -> Vec<Assignment> {
        let mut starts = starting_points(&self.simulator);
        let usual_interval = starts.first().map(|start| start.timing.interval).unwrap_or_default();
        starts.sort_by_key(|start| (start.timing.interval < usual_interval, start.timing.change.is_some()));
        for Assignment { timing, .. } in &mut starts {
            let usual = Duration(timing.interval.millis() / 2).min(USUAL_SCRAPE_INTERVAL);
            timing.interval = self.scraping.interval.unwrap_or(usual);
        }
        starts
    }

    fn scenario(&self, assignment: &Assignment) -> Scenario {
        assignment.scenario(&self.simulator.layout, assignment.timing.onset)
    }

    /// One trouble with several calms, the most natural first.
    fn states(&self, solved: Assignment) -> Vec<States> {
        let goals = &self.simulator.layout.requirements.goals;
        let edges: Vec<_> = goals.iter().filter_map(|goal| self.edge(&solved, goal)).collect();
        let trouble = edges.iter().fold(solved, |assignment, edge| self.well_past(assignment, *edge));

        let mut calms = Vec::new();
        if trouble.timing.change.is_some() {
            calms.push(self.scenario(&trouble).as_at_the_start());
        }
        for far in [false, true] {
            for edge in &edges {
                calms.push(self.scenario(&self.within_range(&trouble, edge.parameter, self.calm_value(*edge, far))));
            }
        }
        calms.extend(self.with_an_operand_flipped(trouble.timing));
        calms.push(self.scenario(&trouble).without_series());
        calms.dedup();

        let leaves = &self.simulator.layout.requirements.leaves;
        let window = leaves.iter().map(|leaf| leaf.usage.window).max().unwrap_or_default();
        let (warm_up, trouble) = (trouble.timing.onset, self.scenario(&trouble));
        calms.into_iter().map(|calm| States { calm, trouble: trouble.clone(), warm_up, window }).collect()
    }

    fn edge(&self, assignment: &Assignment, goal: &Goal) -> Option<Edge> {
        for parameter in assignment.parameters(&self.simulator.layout, goal) {
            if let BoundaryResult::Boundary { passing, failing } =
                self.simulator.find_boundary(assignment, goal, parameter)
            {
                let (met, missed) = if goal.must_hold { (passing, failing) } else { (failing, passing) };
                let is_equality = matches!(goal.comparison, Comparison::Equal | Comparison::NotEqual);
                return Some(Edge {
                    parameter,
                    met,
                    missed,
                    is_flag: is_equality || met.min(missed) == 0.0 && met.max(missed) == 1.0,
                });
            }
        }
        None
    }

    fn within_range(&self, assignment: &Assignment, parameter: Parameter, value: f64) -> Assignment {
        let range = assignment.probe_values(&self.simulator.layout, parameter);
        let value = value.max(range[0]).min(range[range.len() - 1]);
        assignment.with(parameter, if matches!(parameter, Parameter::Members(_)) { value.round() } else { tidy(value) })
    }

    /// Twice or half the threshold, or as near to that as the other goals allow.
    fn well_past(&self, assignment: Assignment, Edge { parameter, met, missed, is_flag }: Edge) -> Assignment {
        if is_flag {
            return assignment;
        }
        let way = (met - missed).signum();
        let size = if missed == 0.0 { met.abs().max(1.0) } else { met.abs() };
        let full_step = if way * met < 0.0 { size / 2.0 } else { size };
        let present = assignment.get(&self.simulator.layout, parameter);
        for step in [full_step, full_step / 5.0] {
            let value = met + way * step;
            let further = self.within_range(&assignment, parameter, value);
            if way * (value - present) > 0.0 && self.simulator.unmet_goals(&further).is_empty() {
                return further;
            }
        }
        assignment
    }

    fn calm_value(&self, Edge { parameter, met, missed, is_flag }: Edge, far: bool) -> f64 {
        let way = (missed - met).signum();
        let counts_events = matches!(parameter, Parameter::Slope(slot) if self.simulator.layout.sources[slot.source].role == Role::Counter);
        match parameter {
            _ if far => way * FAR,
            _ if counts_events && way < 0.0 => 0.0,
            _ if is_flag || missed == 0.0 => missed,
            Parameter::Members(_) => missed,
            _ if way * missed < 0.0 => missed * CALM_SHARE,
            _ => missed * 2.0,
        }
    }

    /// For `absent(x)` and `a unless x` the calm has `x`, and for `a and x` it lacks that.
    fn with_an_operand_flipped(&self, timing: Timing) -> Vec<Scenario> {
        let Simulator { env, id, strategy, layout, .. } = &self.simulator;
        let mut all = Vec::new();
        for operand in &layout.requirements.operands {
            let flipped = Strategy { flipped: Some(operand.subexpr.node.address()), ..strategy.clone() };
            let Some(finder) = Finder::new(env, *id, self.root, flipped, self.scraping, QUERY_BUDGET / 4) else {
                continue;
            };
            let start = Assignment::new(Timing { change: None, ..timing });
            // In `absent(x) == 1` the comparison has nothing left to compare, so it cannot be solved, and need not be.
            let solved = solve(&finder.simulator, start.clone(), None).unwrap_or(start);
            all.push(finder.scenario(&solved));
        }
        all
    }
}
