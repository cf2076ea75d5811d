//! Keeps the candidate tests that show something new, and picks the times that each test checks.

use super::environment::{MAX_OPTIONAL_STEPS, TestEnvironment};
use super::observations::Observations;
use super::scenario::Scenario;
use super::test::{ANYONE, Test, TestSubject, Timeline};
use crate::base::time::Timestamp;
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;
use crate::run::engine::{Outcome, Reset};
use crate::search::mutants::{Mutant, Target};

pub struct TestCollector<'a> {
    pub env: &'a TestEnvironment<'a>,
    pub subject: TestSubject,
    id: RuleId,
    /// The rule, and those that it reads. Others of its name matter only to what a kept test expects.
    rules: Analysis<'a>,
    /// The rivals that no test kills yet.
    survivors: Vec<Rival<'a>>,
    pub tests: Vec<Test>,
    /// A suffix for the claim of each test that is kept from now on.
    pub circumstance: &'static str,
}

/// Rules that tests should tell from those under test: a mutant, or another version.
pub struct Rival<'a> {
    /// Its index among the rivals.
    pub index: usize,
    pub targets: Vec<Target>,
    pub rules: Analysis<'a>,
}

impl<'a> Rival<'a> {
    pub fn of_mutants(env: &'a TestEnvironment<'a>, id: RuleId, mutants: &[&'a Mutant]) -> Vec<Self> {
        let rival = |(index, mutant): (usize, &&'a Mutant)| Self {
            index,
            targets: vec![mutant.target.clone()],
            rules: env.rules.narrowed(&[], Some((id, &mutant.rule))),
        };
        mutants.iter().enumerate().map(rival).collect()
    }
}

/// A scenario that may become a test. Its `steps` and `timeline` are asserted even if they kill no mutant.
pub struct Candidate {
    pub claim: String,
    pub scenario: Scenario,
    pub steps: Vec<usize>,
    pub timeline: Option<Timeline>,
}

impl Candidate {
    /// A candidate that is kept only if it kills a mutant.
    pub fn optional(claim: impl Into<String>, scenario: Scenario) -> Self {
        Self { claim: claim.into(), scenario, steps: Vec::new(), timeline: None }
    }
}

impl<'a> TestCollector<'a> {
    pub fn new(env: &'a TestEnvironment<'a>, id: RuleId, subject: TestSubject, survivors: Vec<Rival<'a>>) -> Self {
        Self {
            env,
            subject,
            id,
            rules: env.rules.narrowed(&[id], None),
            survivors,
            tests: Vec::new(),
            circumstance: "",
        }
    }

    /// The parts of the rule that the surviving mutants change.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets = Vec::new();
        for target in self.survivors.iter().flat_map(|survivor| &survivor.targets) {
            if !targets.contains(target) {
                targets.push(target.clone());
            }
        }
        targets
    }

    pub fn has_killed_all(&self) -> bool {
        self.survivors.is_empty()
    }

    pub fn outcome(&self, scenario: &Scenario) -> Outcome {
        let resets = self.resets(scenario);
        self.env.run(&self.rules, &scenario.store(), &self.env.options(scenario, &resets), self.subject.wanted())
    }

    pub fn observations(&self, scenario: &Scenario) -> Observations {
        self.subject.observations(&self.outcome(scenario), self.env.steps(scenario))
    }

    /// What the rule fires or records, without resets.
    pub fn output_of(&self, scenario: &Scenario) -> Observations {
        let outcome =
            self.env.run(&self.rules, &scenario.store(), &self.env.options(scenario, &[]), self.subject.wanted());
        self.subject.observations(&outcome, self.env.steps(scenario))
    }

    fn resets(&self, scenario: &Scenario) -> Vec<Reset> {
        let (Some(at), TestSubject::Alert { name, owner }) = (scenario.reset, &self.subject) else { return Vec::new() };
        vec![Reset::new(Timestamp::EPOCH + at, name, owner.as_deref().unwrap_or(ANYONE))]
    }

    /// Makes the candidate a test if it asserts something and no rule fails on it. Returns whether the candidate was
    /// kept.
    pub fn offer(&mut self, Candidate { claim, scenario, mut steps, timeline }: Candidate) -> bool {
        let is_optional = steps.is_empty() && timeline.is_none();
        let is_too_long = self.env.steps(&scenario).len > MAX_OPTIONAL_STEPS && !self.tests.is_empty();
        if is_optional && (self.has_killed_all() || is_too_long) {
            return false;
        }
        let kills = self.kill(&scenario, &mut steps);
        steps.sort_unstable();
        steps.dedup();
        let scenario = match (&timeline, steps.last()) {
            (Some(_), _) => scenario,
            (None, Some(last)) => scenario.until(self.env.step.times(*last)),
            (None, None) => return false,
        };
        if self.env.failure_on(&scenario).is_some() {
            return false;
        }
        let times: Vec<_> = steps.iter().map(|step| Timestamp::EPOCH + self.env.step.times(*step)).collect();
        let resets = self.resets(&scenario);
        let options = self.env.options(&scenario, &resets);
        let mut roots = self.env.rules.may_have_result_on(scenario.label_sets().iter());
        roots.retain(|id| self.subject.is_written_by(self.env.rules.rule(*id)));
        roots.push(self.id);
        let checks = self.subject.checks(
            &self.env.rules.narrowed(&roots, None),
            &scenario.store(),
            &options,
            &times,
            Timestamp::EPOCH,
        );
        self.survivors.retain(|survivor| !kills.contains(&survivor.index));
        let claim = claim + self.circumstance;
        self.tests.push(Test { claim, subject: self.subject.clone(), scenario, checks, timeline, kills, is_optional });
        true
    }

    /// Returns the indices of the mutants that the scenario kills, and adds to `steps` a few steps that expose them
    /// all.
    fn kill(&self, scenario: &Scenario, steps: &mut Vec<usize>) -> Vec<usize> {
        let (store, resets) = (scenario.store(), self.resets(scenario));
        let options = self.env.options(scenario, &resets);
        let observations = |rules| {
            let outcome = self.env.run(rules, &store, &options, self.subject.wanted());
            self.subject.observations(&outcome, self.env.steps(scenario))
        };
        let own = observations(&self.rules);
        let mut kills = Vec::new();
        let mut all_differences = Vec::new();
        for survivor in &self.survivors {
            let differences = own.differences(&observations(&survivor.rules));
            if !differences.is_empty() {
                kills.push(survivor.index);
                all_differences.push(differences);
            }
        }
        // Start with the mutant that differs last, because its step often exposes the other mutants too.
        all_differences.sort_by_key(|differences| std::cmp::Reverse(differences[0]));
        for differences in all_differences {
            if !steps.iter().any(|step| differences.binary_search(step).is_ok()) {
                steps.push(differences[0]);
            }
        }
        kills
    }
}
