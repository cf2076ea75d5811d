//! The search for one rule's tests, from the first series that fire to those that kill its last mutants.

use std::collections::BTreeSet;

use super::collector::{Candidate, Rival, TestCollector};
use super::environment::TestEnvironment;
use super::parameters::Assignment;
use super::portable::make_portable;
use super::requirements::{ConflictKind, Operand, Recorded, Strategies, Strategy, Subexpression, Want};
use super::scenario::Scenario;
use super::simulator::{Budget, Simulator};
use super::solve::{solve, starting_points, with_two_members};
use super::test::{Test, TestSubject};
use super::transitions::BaseScenarios;
use super::variations::{Sides, far_short, sides, tightened};
use super::{decoys, holds, obstacle, transitions};
use crate::base::time::Duration;
use crate::model::rules::{Latch, RuleId};
use crate::search::mutants::{Mutant, Target};
use crate::syntax::promql::{Build, Expr, Grouping, SetOp};

/// How many strategies get the full budget of queries, as long as the rule has not fired.
const STRATEGIES_WITH_FULL_BUDGET: usize = 2;
const FULL_QUERY_BUDGET: usize = 20_000;
const REDUCED_QUERY_BUDGET: usize = 5000;
const VARIATION_QUERY_BUDGET: usize = 1500;
/// If waiting out `for` costs more evaluations than this, only the first test waits.
const MAX_EVALUATIONS_IN_WAIT: usize = 2500;
const MAX_NON_FIRING: usize = 6;

/// What the tests are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Show what the rule does, and kill the mutants as well.
    Describe,
    /// Only kill the mutants.
    Kill,
}

/// The tests that were found for one rule, and what the search could not do.
#[derive(Default)]
pub struct FoundTests {
    pub tests: Vec<Test>,
    /// Why no scraped series make the rule fire. Any tests that were found anyway supply recorded series as input.
    pub obstacle: Option<String>,
    /// Behaviour that the tests should show but do not.
    pub omissions: Vec<String>,
    /// Why real series are unlikely to behave like the series in the tests.
    pub doubt: Option<String>,
    /// Whether any series made the rule fire, or record.
    pub has_fired: bool,
}

struct Search<'a> {
    env: &'a TestEnvironment<'a>,
    id: RuleId,
    purpose: Purpose,
    /// The expression to make true: the rule's own, or `expr unless clear` if the rule has a `clear` condition.
    root: Expr,
    collector: TestCollector<'a>,
    /// How long each test waits for the alert.
    pending_for: Duration,
    has_fired: bool,
    /// Whether a test is still needed in which the alert is just short of firing.
    needs_silence: bool,
    found: FoundTests,
}

/// An assignment that makes the rule fire.
struct Firing<'a> {
    simulator: Simulator<'a>,
    assignment: Assignment,
    scenario: Scenario,
    /// The first step at which the rule fires.
    step: usize,
}

/// Scenarios in which the rule does not fire.
#[derive(Default)]
struct NonFiring {
    /// Scenarios that are just short of firing.
    near: Vec<Scenario>,
    /// Scenarios that are far from firing.
    far: Vec<Scenario>,
}

/// Searches for tests of the rule `id` that kill as many of `mutants` as possible.
pub fn find_tests(env: &TestEnvironment<'_>, id: RuleId, mutants: &[&Mutant], purpose: Purpose) -> FoundTests {
    find_against(env, id, Rival::of_mutants(env, id, mutants), purpose)
}

/// The same for any rivals.
pub(super) fn find_against<'a>(
    env: &'a TestEnvironment<'a>,
    id: RuleId,
    rivals: Vec<Rival<'a>>,
    purpose: Purpose,
) -> FoundTests {
    let rule = env.rules.rule(id);
    let root = env.firing_condition(id);
    let collector = TestCollector::new(env, id, TestSubject::of(rule), rivals);
    let pending_for = env.step_from(rule.policy().map(|policy| policy.pending_for).unwrap_or_default());
    let needs_silence = purpose == Purpose::Describe && rule.alert.is_some();
    let mut search = Search {
        env,
        id,
        purpose,
        root,
        collector,
        pending_for,
        has_fired: false,
        needs_silence,
        found: FoundTests::default(),
    };
    let is_impossible = search.try_strategies(Recorded::Followed);
    if search.has_fired {
        search.found.obstacle = None;
    }
    // With recorded series as input, each window of a burn-rate alert can be set separately, in a test of one step.
    if !search.is_done() && !is_impossible && !env.rules.dependencies().read_by(id).is_empty() {
        let obstacle = search.found.obstacle.take();
        search.collector.circumstance = ", with recorded series as input";
        search.try_strategies(Recorded::Given);
        search.found.obstacle = obstacle;
    }
    if search.has_fired && search.needs_silence {
        search.found.omissions.push("no series were found on which it is just short of firing".to_owned());
    }
    let mut tests = search.collector.tests;
    tests.extend(search.found.tests);
    if purpose == Purpose::Describe {
        search.found.omissions.extend(make_portable(env.rules, id, &mut tests));
    }
    FoundTests { tests, has_fired: search.has_fired, ..search.found }
}

impl<'a> Search<'a> {
    fn simulator(&self, root: &Expr, strategy: Strategy, queries: usize) -> Simulator<'a> {
        Simulator::new(self.env, self.id, root, strategy, Budget::of(queries), self.pending_for)
    }

    fn is_done(&self) -> bool {
        self.has_fired && !self.needs_silence && self.collector.has_killed_all()
    }

    /// Tries strategies until the search is done. Returns whether label conflicts rule out every strategy.
    fn try_strategies(&mut self, recorded: Recorded) -> bool {
        let mut strategies = Strategies::new(recorded);
        let mut is_impossible = true;
        let mut tried = 0;
        while let Some(strategy) = strategies.take() {
            let is_among_the_first = !self.has_fired && tried < STRATEGIES_WITH_FULL_BUDGET;
            tried += 1;
            let queries = if is_among_the_first { FULL_QUERY_BUDGET } else { REDUCED_QUERY_BUDGET };
            let simulator = self.simulator(&self.root, strategy.clone(), queries);
            strategies.add_alternatives(&strategy, &simulator.layout.requirements.forks);
            is_impossible &= simulator
                .layout
                .requirements
                .conflict
                .as_ref()
                .is_some_and(|it| !matches!(it.kind, ConflictKind::TooLarge));
            if let Some(mut firing) = self.make_fire(simulator) {
                self.stop_waiting_if_slow(&mut firing);
                self.offer_variations(&firing);
            }
            if self.is_done() {
                break;
            }
        }
        is_impossible
    }

    fn make_fire(&mut self, simulator: Simulator<'a>) -> Option<Firing<'a>> {
        if let Some(conflict) = &simulator.layout.requirements.conflict {
            self.found.obstacle.get_or_insert_with(|| obstacle::explain_conflict(&simulator, conflict));
            return None;
        }
        let mut reason = None;
        for start in starting_points(&simulator) {
            if simulator.budget.is_spent() {
                break;
            }
            // Goals are judged at two times only, so the rule may fire although one seems unmet.
            let assignments = match solve(&simulator, start, None) {
                Ok(solved) => {
                    reason.get_or_insert_with(|| obstacle::explain_silence(&simulator, &solved));
                    vec![tightened(&simulator, solved.clone()), solved]
                }
                Err(stuck) => {
                    reason.get_or_insert_with(|| obstacle::explain_stuck(&simulator, &stuck));
                    vec![stuck.assignment]
                }
            };
            for assignment in assignments {
                let scenario = simulator.scenario(&assignment);
                if let Some(step) = self.offer_firing(&simulator, &assignment, &scenario) {
                    return Some(Firing { simulator, assignment, scenario, step });
                }
            }
        }
        if self.found.obstacle.is_none() {
            self.found.obstacle = reason;
        }
        None
    }

    /// Returns the step at which the rule first fires, if it does and no rule fails.
    fn offer_firing(
        &mut self,
        simulator: &Simulator<'_>,
        assignment: &Assignment,
        scenario: &Scenario,
    ) -> Option<usize> {
        let first = self.collector.output_of(scenario).first_nonempty()?;
        let observations = self.collector.observations(scenario);
        let onset = assignment.timing.onset.steps_of(self.env.step);
        let (claim, steps) = match self.collector.subject {
            TestSubject::Alert { .. } if simulator.pending_for.is_positive() => {
                (format!("fires after {}", simulator.pending_for), vec![first.saturating_sub(1), first])
            }
            TestSubject::Alert { .. } => ("fires".to_owned(), vec![first]),
            TestSubject::Pending { .. } => ("is pending".to_owned(), vec![first]),
            // From the onset, the rule's windows are full and the recorded value is a round number.
            TestSubject::Recorded(_) => ("is recorded".to_owned(), vec![first.max(onset)]),
        };
        if !steps.iter().all(|step| observations.can_assert(*step)) {
            return None;
        }
        if self.has_fired || self.purpose == Purpose::Kill {
            let claim = if self.has_fired { format!("{claim} in another way") } else { claim };
            self.collector.offer(Candidate::optional(claim, scenario.clone()));
            return Some(first);
        }
        let is_kept = self.collector.offer(Candidate { steps, ..Candidate::optional(claim, scenario.clone()) });
        is_kept.then_some(first)
    }

    /// Stops waiting out a long `for` once one test has shown the alert fire. Later tests only look for the alert in
    /// `ALERTS`.
    fn stop_waiting_if_slow(&mut self, firing: &mut Firing<'_>) {
        let rule = self.env.rules.rule(self.id);
        let has_hold = rule.policy().is_some_and(|policy| policy.holds() || policy.keep_firing_for.is_positive());
        let is_slow = self.env.evaluations_in(self.pending_for) > MAX_EVALUATIONS_IN_WAIT;
        if is_slow && !has_hold && rule.missing_telemetry().is_none() {
            firing.step = firing.step.saturating_sub(self.pending_for.steps_of(self.env.step));
            self.pending_for = Duration::ZERO;
            self.collector.subject = TestSubject::pending(rule.name());
            firing.simulator.pending_for = Duration::ZERO;
            firing.scenario = firing.simulator.scenario(&firing.assignment);
        }
    }

    fn offer_variations(&mut self, firing: &Firing<'a>) {
        let is_first_description = self.purpose == Purpose::Describe && !self.has_fired;
        // One realistic strategy is enough to clear the doubt.
        if !self.has_fired || self.found.doubt.is_some() {
            self.found.doubt = obstacle::lacking_label(&firing.simulator);
        }
        self.has_fired = true;
        let mut non_firing = NonFiring::default();
        self.offer_threshold_tests(firing, &mut non_firing);
        self.offer_flipped_operands(firing, &mut non_firing);
        self.offer_two_members(firing, &firing.assignment);
        let Firing { simulator, assignment, scenario, .. } = firing;
        if non_firing.far.is_empty() {
            let parameters = assignment.parameters_of(&simulator.layout, simulator.layout.sources.indices().collect());
            if let Some(parameter) = parameters.first() {
                non_firing.far.push(simulator.scenario(&assignment.with(*parameter, 0.0)));
            }
        }

        let selectors: Vec<_> = simulator.layout.requirements.leaves.iter().map(|leaf| &leaf.selector).collect();
        let decoy_bases: Vec<_> = [scenario].into_iter().chain(&non_firing.near).take(2 * MAX_NON_FIRING).collect();
        decoys::offer(&mut self.collector, &selectors, &decoy_bases);

        let mut all_non_firing = [non_firing.far, non_firing.near].concat();
        all_non_firing.dedup();
        all_non_firing.truncate(MAX_NON_FIRING);
        all_non_firing.push(scenario.without_series());
        let usages = simulator.layout.requirements.leaves.iter().map(|leaf| leaf.usage);
        let windows: BTreeSet<_> =
            usages.flat_map(|it| [it.own_window, it.window, it.offset]).filter(|it| it.is_positive()).collect();
        let base = BaseScenarios {
            firing: scenario,
            non_firing: &all_non_firing,
            windows: Vec::from_iter(windows),
            windows_of_any_arm: self.root.descendants().filter_map(Expr::window).collect(),
            pending_for: simulator.pending_for,
        };
        self.offer_hold_tests(firing, &base, is_first_description);
        let has_own_window = self.collector.targets().contains(&Target::Window);
        if has_own_window || simulator.layout.requirements.followed.is_empty() {
            transitions::offer(&mut self.collector, &base);
        }
    }

    fn offer_threshold_tests(&mut self, firing: &Firing<'_>, non_firing: &mut NonFiring) {
        let Firing { simulator, assignment, .. } = firing;
        // The rule's own comparisons are the most telling, so try them before those of recording rules.
        let mut goals: Vec<_> = simulator.layout.requirements.goals.indices().collect();
        goals.sort_by_key(|id| simulator.goal(*id).subexpr.rule != self.id);
        let mut healthy_others = assignment.clone();
        for id in goals {
            let mut all = sides(simulator, assignment, id);
            if all.is_empty() {
                // Where the rule counts a share of the members, try one bad member among healthy ones.
                all = sides(simulator, &healthy_others, id);
            }
            for sides in &all {
                self.offer_sides(firing, sides, non_firing);
            }
            let Some(first) = all.last() else { continue };
            non_firing.far.extend(far_short(simulator, assignment, first).map(|far| simulator.scenario(&far)));
            if let Some(others) = first.parameter.of_others() {
                healthy_others = healthy_others.with(others, first.missed_at);
            }
        }
    }

    fn offer_sides(&mut self, firing: &Firing<'_>, sides: &Sides, non_firing: &mut NonFiring) {
        let goal = firing.simulator.goal(sides.goal);
        let quoted = obstacle::quoted(self.env, self.id, &goal.subexpr);
        let (met, missed) = if goal.must_hold { ("true", "false") } else { ("false", "true") };
        let just_missed = firing.simulator.scenario(&sides.just_missed);
        self.offer_non_firing(firing, format!("where {quoted} is just {missed}"), just_missed, non_firing);
        self.collector.offer(Candidate::optional(
            format!("where {quoted} is just {met}"),
            firing.simulator.scenario(&sides.just_met),
        ));
        for (assignment, result) in [(&sides.just_met, met), (&sides.just_missed, missed)] {
            self.offer_two_members(firing, assignment);
            if self.collector.targets().contains(&Target::Clear) {
                let to_notice = self.env.step_from(assignment.timing.onset) + self.env.step.times(3);
                let scenario = firing.scenario.then(&firing.simulator.scenario(assignment), to_notice);
                self.collector
                    .offer(Candidate::optional(format!("after it fired, where {quoted} is just {result}"), scenario));
            }
        }
    }

    /// With one member, all aggregations give the same.
    fn offer_two_members(&mut self, firing: &Firing<'_>, assignment: &Assignment) {
        for (factor, claim) in
            [(1.0, "on two equal series"), (0.0, "on two unlike series"), (2.0, "on two unlike series")]
        {
            if self.collector.targets().contains(&Target::Aggregation) {
                let two = with_two_members(&firing.simulator.layout, assignment.clone(), factor);
                self.collector.offer(Candidate::optional(claim, firing.simulator.scenario(&two)));
            }
        }
    }

    /// Offers a scenario in which the rule should not fire. The first scenario in which the alert stays silent is kept,
    /// even if it kills no mutant.
    fn offer_non_firing(
        &mut self,
        firing: &Firing<'_>,
        circumstance: String,
        scenario: Scenario,
        non_firing: &mut NonFiring,
    ) {
        let scenario = scenario.until(scenario.end.max(firing.scenario.end));
        let own = self.collector.output_of(&scenario);
        // A rate is too low while its window fills, so also look at the step where the rate has settled.
        let settled = (firing.assignment.timing.onset + firing.simulator.pending_for).steps_of(self.env.step);
        let silent_at = [firing.step, settled.max(firing.step)].into_iter().find(|step| own.is_empty_at(*step));
        let mut candidate = Candidate::optional(circumstance, scenario.clone());
        if let (Some(step), TestSubject::Alert { .. } | TestSubject::Pending { .. }) =
            (silent_at, &self.collector.subject)
        {
            candidate.claim = format!("stays silent {}", candidate.claim);
            if self.needs_silence && self.collector.observations(&scenario).can_assert(step) {
                candidate.steps.push(step);
            }
        }
        let is_assertion = !candidate.steps.is_empty();
        if self.collector.offer(candidate) && is_assertion {
            self.needs_silence = false;
        }
        non_firing.near.push(scenario);
    }

    /// Offers a scenario for each operand in which only that operand is flipped: missing for `and`, present for
    /// `unless` and `absent`.
    fn offer_flipped_operands(&mut self, firing: &Firing<'_>, non_firing: &mut NonFiring) {
        let mut operands = firing.simulator.layout.requirements.operands.clone();
        if operands.is_empty() {
            operands
                .push(Operand { subexpr: Subexpression { rule: self.id, node: self.root.clone() }, is_needed: true });
        }
        for Operand { subexpr, is_needed } in operands {
            let is_worth_it = self.needs_silence || non_firing.near.is_empty() || !self.collector.has_killed_all();
            let strategy = Strategy { flipped: Some(subexpr.node.address()), ..firing.simulator.strategy.clone() };
            if is_worth_it && let Some(scenario) = self.scenario_meeting_goals(&self.root, strategy) {
                let quoted = obstacle::quoted(self.env, self.id, &subexpr);
                let circumstance = format!("where {quoted} has {} result", if is_needed { "no" } else { "a" });
                self.offer_non_firing(firing, circumstance, scenario, non_firing);
            }
        }
        // For an alert such as `count(x) > 0`, the nearest thing to firing is to have no series.
        if self.needs_silence && non_firing.near.is_empty() {
            self.offer_non_firing(firing, "without series".to_owned(), firing.scenario.without_series(), non_firing);
        }
    }

    /// Searches for a scenario that meets all the goals of a strategy.
    fn scenario_meeting_goals(&self, root: &Expr, strategy: Strategy) -> Option<Scenario> {
        let simulator = self.simulator(root, strategy, VARIATION_QUERY_BUDGET);
        let assignment =
            starting_points(&simulator).into_iter().find_map(|start| solve(&simulator, start, None).ok())?;
        Some(simulator.scenario(&assignment))
    }

    fn offer_hold_tests(&mut self, firing: &Firing<'_>, base: &BaseScenarios<'_>, is_first_description: bool) {
        let rule = self.env.rules.rule(self.id);
        let Some(policy) = rule.policy() else { return };
        let is_hold_alive = self.collector.targets().contains(&Target::Hold);
        if policy.holds() && (is_first_description || (self.purpose == Purpose::Kill && is_hold_alive)) {
            let recorded = firing.simulator.strategy.recorded;
            let released = match (policy.latch, rule.clear()) {
                (Some(Latch::Clear), Some(clear)) => {
                    let expr = self.env.expr(self.id).clone();
                    let root = Build(expr.span).set(
                        clear.lowered(self.env.counting),
                        SetOp::Unless,
                        Grouping::default(),
                        expr,
                    );
                    self.scenario_meeting_goals(&root, Strategy::first(Want::Element, recorded))
                }
                (Some(Latch::AllClear), _) => {
                    self.scenario_meeting_goals(&self.root, Strategy::first(Want::AllClear, recorded))
                }
                (Some(Latch::Clear | Latch::Reset) | None, _) => None,
            };
            if !holds::offer_hold_and_release(&mut self.collector, base, policy, released.as_ref()) {
                self.found.omissions.push("no series were found on which it is held and then let go".to_owned());
            }
        }
        if policy.keep_firing_for.is_positive() {
            holds::offer_keep_firing_for(&mut self.collector, base, policy.keep_firing_for);
        }
        if let Some(missing) = rule.missing_telemetry()
            && is_first_description
        {
            self.offer_missing_telemetry_test(base, missing.pending_for);
        }
    }

    fn offer_missing_telemetry_test(&mut self, base: &BaseScenarios<'_>, pending_for: Duration) {
        let name = self.env.rules.rule(self.id).missing_telemetry_name();
        let mut collector =
            TestCollector::new(self.env, self.id, TestSubject::Alert { name: name.clone(), owner: None }, Vec::new());
        let window = base.windows.last().copied().unwrap_or_default();
        let before = base.non_firing.iter().find(|non_firing| !non_firing.series.is_empty()).unwrap_or(base.firing);
        let scenario =
            before.then(&before.without_series(), self.env.step_from(window + pending_for) + self.env.step.times(8));
        let observations = collector.observations(&scenario);
        let mut after_the_loss = before.end.steps_of(self.env.step) + 1..self.env.steps(&scenario).len;
        if let Some(first) =
            after_the_loss.find(|step| observations.can_assert(*step) && !observations.is_empty_at(*step))
        {
            collector.offer(Candidate {
                steps: vec![first - 1, first],
                ..Candidate::optional("fires when the series stop", scenario)
            });
        }
        if collector.tests.is_empty() {
            self.found.omissions.push(format!("no series were found that make {name} fire"));
        }
        self.found.tests.extend(collector.tests);
    }
}
