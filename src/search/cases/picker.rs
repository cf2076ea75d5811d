//! Keeps those of the scenarios offered that show something new, and picks the times to check in them.

use super::lab::{Lab, MAX_OPTIONAL_STEPS};
use super::scenario::Scenario;
use super::test::{ANYONE, Subject, Test, Timeline};
use super::watch::Sightings;
use crate::base::time::Timestamp;
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;
use crate::run::engine::{Outcome, Reset};
use crate::search::mutants::{Mutant, Target};

pub struct Picker<'a> {
    pub lab: &'a Lab<'a>,
    pub subject: Subject,
    /// Those that the subject needs.
    rules: Analysis<'a>,
    alive: Vec<Alive<'a>>,
    pub tests: Vec<Test>,
    /// What is added to each claim.
    pub circumstance: &'static str,
}

struct Alive<'a> {
    place: usize,
    target: &'a Target,
    rules: Analysis<'a>,
}

/// A scenario, and what is to be asserted of it whether or not that kills a mutant.
pub struct Offer {
    pub claim: String,
    pub scenario: Scenario,
    pub steps: Vec<usize>,
    pub timeline: Option<Timeline>,
}

impl Offer {
    /// It is kept only if it kills.
    pub fn optional(claim: impl Into<String>, scenario: Scenario) -> Self {
        Self { claim: claim.into(), scenario, steps: Vec::new(), timeline: None }
    }
}

impl<'a> Picker<'a> {
    pub fn new(lab: &'a Lab<'a>, id: RuleId, subject: Subject, mutants: &[&'a Mutant]) -> Self {
        let roots = subject.rules(lab.rules);
        let mut alive = Vec::new();
        for (place, mutant) in mutants.iter().enumerate() {
            alive.push(Alive {
                place,
                target: &mutant.target,
                rules: lab.rules.narrowed(&roots, Some((id, &mutant.rule))),
            });
        }
        Self { lab, subject, rules: lab.rules.narrowed(&roots, None), alive, tests: Vec::new(), circumstance: "" }
    }

    /// What the mutants change that no test kills yet.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets = Vec::new();
        for alive in &self.alive {
            if !targets.contains(alive.target) {
                targets.push(alive.target.clone());
            }
        }
        targets
    }

    pub fn has_killed_all(&self) -> bool {
        self.alive.is_empty()
    }

    pub fn outcome(&self, scenario: &Scenario) -> Outcome {
        let resets = self.resets(scenario);
        self.lab.run(&self.rules, &scenario.store(), &self.lab.options(scenario, &resets), self.subject.wanted())
    }

    pub fn sightings(&self, scenario: &Scenario) -> Sightings {
        self.subject.sightings(&self.outcome(scenario), self.lab.steps(scenario))
    }

    /// What one rule fires or records, without its namesakes.
    pub fn output_of(&self, id: RuleId, scenario: &Scenario) -> Sightings {
        let rules = self.lab.rules.narrowed(&[id], None);
        let outcome = self.lab.run(&rules, &scenario.store(), &self.lab.options(scenario, &[]), self.subject.wanted());
        self.subject.sightings(&outcome, self.lab.steps(scenario))
    }

    fn resets(&self, scenario: &Scenario) -> Vec<Reset> {
        let (Some(at), Subject::Alert { name, owner }) = (scenario.reset, &self.subject) else { return Vec::new() };
        vec![Reset::new(Timestamp::EPOCH + at, name, owner.as_deref().unwrap_or(ANYONE))]
    }

    /// Returns whether it was kept.
    pub fn offer(&mut self, Offer { claim, scenario, mut steps, timeline }: Offer) -> bool {
        let is_optional = steps.is_empty() && timeline.is_none();
        let is_too_long = self.lab.steps(&scenario).len > MAX_OPTIONAL_STEPS && !self.tests.is_empty();
        if is_optional && (self.has_killed_all() || is_too_long) {
            return false;
        }
        let kills = self.kill(&scenario, &mut steps);
        steps.sort_unstable();
        steps.dedup();
        let scenario = match (&timeline, steps.last()) {
            (Some(_), _) => scenario,
            (None, Some(last)) => scenario.until(self.lab.step.times(*last)),
            (None, None) => return false,
        };
        if self.lab.failure_on(&scenario).is_some() {
            return false;
        }
        let times: Vec<_> = steps.iter().map(|step| Timestamp::EPOCH + self.lab.step.times(*step)).collect();
        let resets = self.resets(&scenario);
        let options = self.lab.options(&scenario, &resets);
        let checks = self.subject.checks(&self.rules, &scenario.store(), &options, &times, Timestamp::EPOCH);
        self.alive.retain(|alive| !kills.contains(&alive.place));
        let claim = claim + self.circumstance;
        self.tests.push(Test { claim, subject: self.subject.clone(), scenario, checks, timeline, kills });
        true
    }

    /// Adds as few steps as it can at which mutants differ, and returns the places of those.
    fn kill(&self, scenario: &Scenario, steps: &mut Vec<usize>) -> Vec<usize> {
        let (store, resets) = (scenario.store(), self.resets(scenario));
        let options = self.lab.options(scenario, &resets);
        let sightings = |rules| {
            let outcome = self.lab.run(rules, &store, &options, self.subject.wanted());
            self.subject.sightings(&outcome, self.lab.steps(scenario))
        };
        let own = sightings(&self.rules);
        let mut kills = Vec::new();
        let mut all_differences = Vec::new();
        for alive in &self.alive {
            let differences = own.differences(&sightings(&alive.rules));
            if !differences.is_empty() {
                kills.push(alive.place);
                all_differences.push(differences);
            }
        }
        // A mutant that differs only late often shares that step with those that differ sooner.
        all_differences.sort_by_key(|differences| std::cmp::Reverse(differences[0]));
        for differences in all_differences {
            if !steps.iter().any(|step| differences.binary_search(step).is_ok()) {
                steps.push(differences[0]);
            }
        }
        kills
    }
}
