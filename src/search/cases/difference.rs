//! Finds small series on which two versions of a rule differ.

use std::collections::BTreeSet;

use super::collector::Rival;
use super::environment::{MAX_OPTIONAL_STEPS, TestEnvironment};
use super::scenario::Scenario;
use super::search::{FoundTests, Purpose, find_against};
use super::test::TestSubject;
use crate::base::labels::{Labels, METRIC_NAME, Matcher};
use crate::base::time::{Duration, Grid};
use crate::model::analysis::{Analysis, reaches};
use crate::model::rules::{Counting, Rule, RuleId};
use crate::run::engine::Outcome;
use crate::search::mutants::Target;
use crate::syntax::promql::{Expr, ExprKind};

const STEP: Duration = Duration::minutes(1);

/// One rule, with only the rules that it reads.
pub struct Contender<'a> {
    pub rules: Analysis<'a>,
    pub id: RuleId,
}

/// Series on which two versions differ, and what each makes of them.
pub struct Difference {
    pub scenario: Scenario,
    pub steps: Grid,
    /// Of the old version, and of the new.
    pub outcomes: [Outcome; 2],
    pub subject: TestSubject,
    /// Whether the series run for so long that nothing more can happen.
    pub has_settled: bool,
}

pub struct Contest {
    pub difference: Option<Difference>,
    /// Set if the old version could be made to fire, and the new one could not: why.
    pub obstacle: Option<String>,
}

impl<'a> Contender<'a> {
    /// `rule` takes the place of the rule `id`, if it is given.
    pub fn new(all: &'a Analysis<'a>, id: RuleId, rule: Option<&'a Rule>) -> Self {
        let rule = rule.unwrap_or(all.rule(id));
        let rules = all.narrowed(&[id], Some((id, rule)));
        let id = rules.ids().find(|own| std::ptr::eq(rules.rule(*own), rule)).expect("a root is kept");
        Self { rules, id }
    }

    fn records(&self, series: &Labels) -> bool {
        !self.rules.writers().recording(series.metric_name()).is_empty()
    }

    fn expressions(&self) -> Vec<Expr> {
        self.rules.ids().map(|id| self.rules.rule(id).expr.as_written(Counting::Exact)).collect()
    }

    /// How long it takes until steady series have had all their effect.
    fn time_to_settle(&self) -> Duration {
        let reach = |id| {
            let expr = self.rules.rule(id).expr.as_written(Counting::Exact);
            reaches(&expr).into_iter().map(|(_, reach)| reach.total()).max().unwrap_or_default()
        };
        let mut longest = vec![Duration::ZERO; self.rules.ids().count()];
        for &id in self.rules.dependencies().stages.iter().flat_map(|stage| &stage.rules) {
            let read = self.rules.dependencies().read_by(id).iter().map(|read| longest[read.index()]).max();
            longest[id.index()] = reach(id) + read.unwrap_or_default() + STEP;
        }
        longest[self.id.index()] + self.rules.rule(self.id).policy().map(|it| it.memory()).unwrap_or_default()
    }

    /// The matchers and the labels of groupings that its rules have.
    fn parts(&self) -> (Vec<Matcher>, BTreeSet<String>) {
        let expressions = self.expressions();
        let matchers = expressions.iter().flat_map(Expr::selectors).flat_map(|selector| &selector.0);
        let mut labels = BTreeSet::new();
        for node in expressions.iter().flat_map(Expr::descendants) {
            match node.kind() {
                ExprKind::Aggregate(aggregate) => labels.extend(aggregate.grouping.names().iter().cloned()),
                ExprKind::Binary(binary) => labels.extend(binary.matching.labels.names().iter().cloned()),
                _ => {}
            }
        }
        (matchers.filter(|matcher| matcher.name != METRIC_NAME).cloned().collect(), labels)
    }

    /// What to vary in the series that make this fire. The matchers that only one version has come first.
    fn targets(&self, other: &Self) -> Vec<Target> {
        let ((own, labels), (others, _)) = (self.parts(), other.parts());
        let mut matchers = own.clone();
        matchers.extend(others.iter().filter(|matcher| !own.contains(matcher)).cloned());
        matchers.sort_by_key(|matcher| own.contains(matcher) && others.contains(matcher));
        let mut targets = vec![Target::Comparison, Target::Window, Target::Hold];
        targets.extend(matchers.into_iter().map(Target::Matcher));
        targets.extend(labels.into_iter().map(Target::GroupingLabel));
        targets
    }

    fn search(&self, other: &Self) -> FoundTests {
        let env = TestEnvironment::new(&self.rules, STEP, Counting::Exact);
        let rival = Rival { index: 0, targets: self.targets(other), rules: other.rules.narrowed(&[other.id], None) };
        find_against(&env, self.id, vec![rival], Purpose::Kill)
    }

    fn run(&self, scenario: &Scenario, subject: &TestSubject) -> Outcome {
        let env = TestEnvironment::new(&self.rules, STEP, Counting::Exact);
        env.run(&self.rules, &scenario.store(), &env.options(scenario, &[]), subject.wanted())
    }
}

/// The two rules have one name.
pub fn contest(old: &Contender<'_>, new: &Contender<'_>) -> Contest {
    let found = [old.search(new), new.search(old)];
    let [of_old, of_new] = &found;
    // Series that stand in for a record say nothing if only one version has that record.
    let is_fair = |scenario: &&Scenario| scenario.series.keys().all(|it| old.records(it) == new.records(it));
    let scenarios =
        found.iter().flat_map(|found| &found.tests).filter(|test| !test.kills.is_empty()).map(|test| &test.scenario);
    let mut differences: Vec<_> =
        scenarios.filter(is_fair).filter_map(|scenario| played_out(scenario, old, new)).collect();
    let fires = |difference: &Difference, side: usize| {
        difference.subject.observations(&difference.outcomes[side], difference.steps).first_nonempty().is_some()
    };
    let doubt = if of_old.doubt.is_none() { of_new.doubt.clone() } else { None };
    let fires_when_scraped = |found: &FoundTests| found.has_fired && found.obstacle.is_none();
    let shows_life =
        |it: &Difference| fires(it, 1) && doubt.is_none() && !it.scenario.series.keys().any(|it| new.records(it));
    let is_dead = fires_when_scraped(of_old)
        && (!fires_when_scraped(of_new) || doubt.is_some())
        && !differences.iter().any(shows_life);
    if is_dead {
        differences.retain(|it| !fires(it, 1));
    }
    // That only one version fires says more than that one fires later.
    differences.sort_by_key(|it| fires(it, 0) == fires(it, 1));
    let obstacle =
        is_dead.then(|| of_new.obstacle.clone().or(doubt).unwrap_or_else(|| "the search found no way".to_owned()));
    Contest { difference: differences.into_iter().next(), obstacle }
}

/// Runs both versions until the series have had their effect, or as long as is cheap. `None` if they do not differ.
fn played_out(found: &Scenario, old: &Contender<'_>, new: &Contender<'_>) -> Option<Difference> {
    let wanted = found.last_change() + old.time_to_settle().max(new.time_to_settle()) + STEP.times(3);
    let most = STEP.times(MAX_OPTIONAL_STEPS).max(found.end);
    let scenario = found.until(wanted.max(found.end).min(most));
    let subject = TestSubject::of_any_labels(new.rules.rule(new.id));
    let steps = TestEnvironment::new(&new.rules, STEP, Counting::Exact).steps(&scenario);
    let outcomes = [old, new].map(|contender| contender.run(&scenario, &subject));
    let [was, is] = outcomes.each_ref().map(|outcome| subject.observations(outcome, steps));
    let differ = !was.differences(&is).is_empty() || !is.differences(&was).is_empty();
    differ.then_some(Difference { scenario, steps, outcomes, subject, has_settled: wanted <= most })
}
