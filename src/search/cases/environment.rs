//! The rules under test, and how to run some of them as a test file would.

use std::sync::OnceLock;

use index_vec::IndexVec;

use super::scenario::Scenario;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::analysis::Analysis;
use crate::model::rules::{Counting, RuleId};
use crate::model::series::Store;
use crate::run::engine::{self, Options, Outcome, Reset, Variant, Wanted};
use crate::syntax::promql::{Build, Expr, Grouping, SetOp};

/// The most steps that an optional test may have: a little more than a day, at the usual step.
pub const MAX_OPTIONAL_STEPS: usize = 1600;

/// The rules and evaluation settings that all searches for tests share.
pub struct TestEnvironment<'a> {
    /// All the rules, in order of evaluation.
    pub rules: &'a Analysis<'a>,
    /// The test file's `evaluation_interval`.
    pub step: Duration,
    pub counting: Counting,
    /// Each rule's lowered expression. The search identifies nodes by address, so each expression is lowered only once.
    lowered: IndexVec<RuleId, OnceLock<Expr>>,
}

impl<'a> TestEnvironment<'a> {
    pub fn new(rules: &'a Analysis<'a>, step: Duration, counting: Counting) -> Self {
        Self { rules, step, counting, lowered: rules.ids().map(|_| OnceLock::new()).collect() }
    }

    pub(super) fn expr(&self, id: RuleId) -> &Expr {
        self.lowered[id].get_or_init(|| self.rules.rule(id).expr.lowered(self.counting))
    }

    /// The rule's expression, or `expr unless clear` if the rule has a `clear` condition.
    pub(super) fn firing_condition(&self, id: RuleId) -> Expr {
        let expr = self.expr(id).clone();
        match self.rules.rule(id).clear() {
            Some(clear) => Build(expr.span).set(expr, SetOp::Unless, Grouping::default(), clear.lowered(self.counting)),
            None => expr,
        }
    }

    /// The first evaluation at or after `time`.
    pub(super) fn step_from(&self, time: Duration) -> Duration {
        self.step.times(time.steps_of(self.step))
    }

    /// How many rule evaluations a test of this length costs promtool, which runs every rule at every step.
    pub fn evaluations_in(&self, length: Duration) -> usize {
        length.steps_of(self.step) * self.lowered.len()
    }

    /// Whether an optional test of this length is worth trying. The number of rules has no say, so that a rule gets the
    /// same tests in a large file as in a small one.
    pub(super) fn can_afford(&self, length: Duration) -> bool {
        length.steps_of(self.step) <= MAX_OPTIONAL_STEPS
    }

    pub(super) fn steps(&self, scenario: &Scenario) -> Grid {
        Grid::spanning(Timestamp::EPOCH, Timestamp::EPOCH + scenario.end, self.step)
    }

    pub(super) fn options<'o>(&self, scenario: &Scenario, resets: &'o [Reset]) -> Options<'o> {
        Options { counting: self.counting, resets, ..Options::of_test(self.steps(scenario)) }
    }

    pub(super) fn run(&self, rules: &Analysis<'_>, series: &Store, options: &Options<'_>, wanted: Wanted) -> Outcome {
        let wanted = Wanted { rules: rules.ids().collect(), ..wanted };
        engine::run_one(Variant { rules, series, stand_ins: &[], wanted: &wanted }, options)
    }

    /// Describes the first rule that fails on the scenario. Any failing rule fails a test, even a test about another
    /// rule.
    pub(super) fn failure_on(&self, scenario: &Scenario) -> Option<String> {
        let readers = self.rules.readers_of(scenario.label_sets().iter());
        let rules = self.rules.narrowed(&readers, None);
        let wanted = Wanted { may_fail: rules.ids().collect(), ..Wanted::default() };
        let outcome = self.run(&rules, &scenario.store(), &self.options(scenario, &[]), wanted);
        let (id, failures) = outcome.failures.first_key_value()?;
        Some(format!("the rule `{}` fails: {}", rules.rule(*id).name(), failures.message))
    }
}
