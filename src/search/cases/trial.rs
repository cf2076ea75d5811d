//! Asks the evaluator how a setting fares.

use std::cell::Cell;

use super::boundary::{BoundarySearch, Finding, slack};
use super::lab::Lab;
use super::layout::Layout;
use super::scenario::Scenario;
use super::setting::{Dial, Setting};
use super::sketch::{Goal, GoalId, Way};
use super::walk::sketch;
use crate::base::time::{Duration, Timestamp};
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;
use crate::model::series::Store;
use crate::run::engine::Wanted;
use crate::run::eval::{QueryResult, Viewpoint, instant_query};
use crate::syntax::promql::{Expr, ExprKind};

/// About how many samples, and how many series, cost as much as planning a small query.
const SAMPLES_PER_QUERY: usize = 1000;
const SERIES_PER_QUERY: usize = 8;

/// How many more queries a search may make. It is no clock, so that the same rules always give the same cases.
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

/// One way for one rule.
pub struct Trial<'a> {
    pub lab: &'a Lab<'a>,
    pub id: RuleId,
    pub way: Way,
    pub layout: Layout,
    pub budget: Budget,
    /// How long the expression has to stay as wanted, in whole evaluations.
    pub pending_for: Duration,
    /// The recording rules that have to run before the expression can be asked.
    recordings: Analysis<'a>,
    /// A subquery costs this many, however short the series are.
    subquery_steps: usize,
}

/// The given and the recorded series of one setting.
pub struct Simulated {
    store: Store,
    scenario: Scenario,
    /// The first and the last at which the expression has to come out as wanted.
    times: Vec<Duration>,
    /// Of one query, in those of the budget.
    cost: usize,
}

impl<'a> Trial<'a> {
    pub fn new(lab: &'a Lab<'a>, id: RuleId, root: &Expr, way: Way, budget: Budget, pending_for: Duration) -> Self {
        let layout = Layout::new(sketch(lab, id, root, &way));
        let recordings = lab.rules.narrowed(&layout.sketch.followed, None);
        let expressions = layout.sketch.followed.iter().map(|id| lab.expr(*id)).chain([root]);
        let subqueries =
            expressions.flat_map(Expr::descendants).filter(|node| matches!(node.kind(), ExprKind::Subquery(_)));
        let subquery_steps =
            subqueries.filter_map(Expr::window).map(|window| window.steps_of(lab.step)).max().unwrap_or(0);
        Self { lab, id, way, layout, budget, pending_for, recordings, subquery_steps }
    }

    pub fn goal(&self, id: GoalId) -> &Goal {
        &self.layout.sketch.goals[id]
    }

    /// Long enough to see the rule fire, though each recording rule before it be a step behind.
    pub fn scenario(&self, setting: &Setting) -> Scenario {
        let depth = self.recordings.dependencies().stages.last().map_or(0, |stage| stage.level);
        let delay = self.lab.step.times(depth + 2) + self.lab.step_from(self.lab.rules.group(self.id).query_offset);
        setting.scenario(&self.layout, setting.timing.onset + self.pending_for + delay)
    }

    pub fn sample(&self, setting: &Setting) -> Simulated {
        let mut times = vec![setting.timing.onset, setting.timing.onset + self.pending_for];
        let scenario = setting.scenario(&self.layout, times[1]);
        times.dedup();
        let mut store = scenario.store();
        let recordings = self.recordings.ids().count();
        if recordings > 0 {
            store = self.lab.run(&self.recordings, &store, &self.lab.options(&scenario, &[]), Wanted::default()).store;
        }
        let samples = scenario.series.len().max(1) * (scenario.sample_count() + self.subquery_steps);
        let cost = 1 + samples / SAMPLES_PER_QUERY + scenario.series.len() / SERIES_PER_QUERY;
        self.budget.spend((1 + recordings) * cost);
        Simulated { store, scenario, times, cost }
    }

    /// The values of an expression's elements at each of the sample's times. One that fails has none.
    pub fn values(&self, sample: &Simulated, expr: &Expr) -> Vec<Vec<f64>> {
        let settings = self.lab.options(&sample.scenario, &[]).settings;
        let mut all = Vec::new();
        for time in &sample.times {
            let result = instant_query(&sample.store, expr, Timestamp::EPOCH + *time, Viewpoint::HINDSIGHT, settings);
            let elements = result.and_then(QueryResult::into_floats).unwrap_or_default();
            all.push(elements.into_iter().map(|(_, value)| value).collect());
        }
        self.budget.spend(all.len() * sample.cost);
        all
    }

    /// Of the element that passes best, at the time that is worst for the goal.
    pub fn margin(&self, sample: &Simulated, goal: &Goal) -> Option<f64> {
        let by_slack = |one: &f64, other: &f64| slack(goal.comparison, *one).total_cmp(&slack(goal.comparison, *other));
        let mut margins = Vec::new();
        for values in self.values(sample, &goal.margin) {
            match values.into_iter().filter(|value| !value.is_nan()).max_by(by_slack) {
                Some(best) => margins.push(best),
                None if goal.must_hold => return None,
                None => {}
            }
        }
        if goal.must_hold { margins.into_iter().min_by(by_slack) } else { margins.into_iter().max_by(by_slack) }
    }

    pub fn unmet_goals(&self, setting: &Setting) -> Vec<GoalId> {
        let sample = self.sample(setting);
        let goals = self.layout.sketch.goals.iter_enumerated();
        goals.filter(|(_, goal)| !goal.is_met_by(self.margin(&sample, goal))).map(|(id, _)| id).collect()
    }

    /// Where the goal's comparison turns as one dial does.
    pub fn turn(&self, setting: &Setting, goal: &Goal, dial: Dial) -> Finding {
        let measure = |value| {
            if self.budget.is_spent() { None } else { self.margin(&self.sample(&setting.with(dial, value)), goal) }
        };
        BoundarySearch::new(measure, goal.comparison, goal.limit, setting.ladder(&self.layout, dial), dial.numbers())
            .run(setting.get(&self.layout, dial))
    }
}
