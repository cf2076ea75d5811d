//! Builds the series for an assignment, and asks the real evaluator whether they meet the goals.

use std::cell::Cell;

use super::boundary::{BoundaryResult, BoundarySearch, slack};
use super::environment::TestEnvironment;
use super::layout::Layout;
use super::parameters::{Assignment, Parameter};
use super::portable::depends_on_order;
use super::requirements::{Goal, GoalId, Strategy};
use super::scenario::Scenario;
use super::walk::requirements_of;
use crate::base::time::{Duration, Timestamp};
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;
use crate::model::series::Store;
use crate::run::engine::Wanted;
use crate::run::eval::{QueryResult, Viewpoint, instant_query};
use crate::syntax::promql::{Comparison, Expr, ExprKind};

/// About how many samples, and how many series, cost as much as planning a small query.
const SAMPLES_PER_QUERY: usize = 1000;
const SERIES_PER_QUERY: usize = 8;

/// How many more queries a search may make. Counting queries, not time, means that the same rules always give the same
/// tests.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn of(queries: usize) -> Self {
        Self(Cell::new(queries))
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    fn spend(&self, queries: usize) {
        self.0.set(self.0.get().saturating_sub(queries));
    }
}

/// Evaluates assignments for one strategy of one rule.
pub struct Simulator<'a> {
    pub env: &'a TestEnvironment<'a>,
    pub id: RuleId,
    pub strategy: Strategy,
    pub layout: Layout,
    pub budget: Budget,
    /// How long the expression must keep the wanted result, rounded up to whole steps.
    pub pending_for: Duration,
    /// The recording rules that must run before the expression can be evaluated.
    recordings: Analysis<'a>,
    /// The steps in the longest subquery. The evaluator visits them all, however short the series are.
    subquery_steps: usize,
    /// Whether one of the recording rules takes a deviation across series.
    has_deviation: bool,
}

/// The input series of one assignment, and the series that recording rules derive from them.
pub struct Simulation {
    store: Store,
    scenario: Scenario,
    /// The first and the last time at which the expression must have the wanted result.
    times: Vec<Duration>,
    /// How much of the budget one query on these series uses.
    cost: usize,
}

impl<'a> Simulator<'a> {
    pub fn new(
        env: &'a TestEnvironment<'a>,
        id: RuleId,
        root: &Expr,
        strategy: Strategy,
        budget: Budget,
        pending_for: Duration,
    ) -> Self {
        let layout = Layout::new(requirements_of(env, id, root, &strategy));
        let recordings = env.rules.narrowed(&layout.requirements.followed, None);
        let expressions = layout.requirements.followed.iter().map(|id| env.expr(*id)).chain([root]);
        let subqueries =
            expressions.flat_map(Expr::descendants).filter(|node| matches!(node.kind(), ExprKind::Subquery(_)));
        let subquery_steps =
            subqueries.filter_map(Expr::window).map(|window| window.steps_of(env.step)).max().unwrap_or(0);
        let has_deviation = layout.requirements.followed.iter().any(|id| depends_on_order(env.expr(*id)));
        Self { env, id, strategy, layout, budget, pending_for, recordings, subquery_steps, has_deviation }
    }

    pub fn goal(&self, id: GoalId) -> &Goal {
        &self.layout.requirements.goals[id]
    }

    /// Builds a scenario that is long enough for the rule to fire, even if each recording rule lags by one step.
    pub fn scenario(&self, assignment: &Assignment) -> Scenario {
        let depth = self.recordings.dependencies().stages.last().map_or(0, |stage| stage.level);
        let delay = self.env.step.times(depth + 2)
            + self.env.step_from(self.env.rules.group(self.id).query_offset.unwrap_or_default());
        assignment.scenario(&self.layout, assignment.timing.onset + self.pending_for + delay)
    }

    pub fn simulate(&self, assignment: &Assignment) -> Simulation {
        let start = assignment.timing.onset;
        let end = start + self.pending_for;
        let times = if start == end { vec![start] } else { vec![start, end] };
        let scenario = assignment.scenario(&self.layout, end);
        let mut store = scenario.store();
        let recordings = self.recordings.ids().count();
        if recordings > 0 {
            store = self.env.run(&self.recordings, &store, &self.env.options(&scenario, &[]), Wanted::default()).store;
        }
        let samples = scenario.series.len().max(1) * (scenario.sample_count() + self.subquery_steps);
        let cost = 1 + samples / SAMPLES_PER_QUERY + scenario.series.len() / SERIES_PER_QUERY;
        self.budget.spend((1 + recordings) * cost);
        Simulation { store, scenario, times, cost }
    }

    /// The values of an expression's elements at each of the simulation's times. A query that fails gives no values.
    pub fn values(&self, simulation: &Simulation, expr: &Expr) -> Vec<Vec<f64>> {
        let settings = self.env.options(&simulation.scenario, &[]).settings;
        let mut all = Vec::new();
        for time in &simulation.times {
            let result =
                instant_query(&simulation.store, expr, Timestamp::EPOCH + *time, Viewpoint::HINDSIGHT, settings);
            let elements = result.and_then(QueryResult::into_floats).unwrap_or_default();
            all.push(elements.into_iter().map(|(_, value)| value).collect());
        }
        self.budget.spend(all.len() * simulation.cost);
        all
    }

    /// The goal's margin for the element that passes best, at the time that is worst for the goal.
    pub fn margin(&self, simulation: &Simulation, goal: &Goal) -> Option<f64> {
        let by_slack = |one: &f64, other: &f64| slack(goal.comparison, *one).total_cmp(&slack(goal.comparison, *other));
        let mut margins = Vec::new();
        for values in self.values(simulation, &goal.margin) {
            match values.into_iter().filter(|value| !value.is_nan()).max_by(by_slack) {
                Some(best) => margins.push(best),
                None if goal.must_hold => return None,
                None => {}
            }
        }
        if goal.must_hold { margins.into_iter().min_by(by_slack) } else { margins.into_iter().max_by(by_slack) }
    }

    pub fn unmet_goals(&self, assignment: &Assignment) -> Vec<GoalId> {
        let simulation = self.simulate(assignment);
        let goals = self.layout.requirements.goals.iter_enumerated();
        goals.filter(|(_, goal)| !goal.is_met_by(self.margin(&simulation, goal))).map(|(id, _)| id).collect()
    }

    /// Searches for the value of one parameter at which the goal's comparison changes its result.
    pub fn find_boundary(&self, assignment: &Assignment, goal: &Goal, parameter: Parameter) -> BoundaryResult {
        // An exact hit that rests on the last digits of a deviation counts as a rounding error, and is avoided.
        let is_equality = matches!(goal.comparison, Comparison::Equal | Comparison::NotEqual);
        let is_inexact =
            (self.has_deviation || depends_on_order(&goal.margin)) && !is_equality && goal.limit != Some(0.0);
        let measure = |value| {
            if self.budget.is_spent() {
                return None;
            }
            let margin = self.margin(&self.simulate(&assignment.with(parameter, value)), goal)?;
            Some(if is_inexact && margin == 0.0 { f64::MIN_POSITIVE } else { margin })
        };
        BoundarySearch::new(
            measure,
            goal.comparison,
            goal.limit,
            assignment.probe_values(&self.layout, parameter),
            parameter.numbers(),
        )
        .run(assignment.get(&self.layout, parameter))
    }
}
