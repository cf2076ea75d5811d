//! Makes each rule's mutants once, however many test files load it, and tries the tests on them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rayon::prelude::*;

use super::outcome::{Fate, MutatedRule, Mutation, Tested};
use super::remedies::{Tester, remedies};
use super::siblings::shape;
use super::suites::{Loaded, RanTest};
use crate::base::time::Duration;
use crate::commands::test::group;
use crate::commands::test::inputs::Inputs;
use crate::commands::test::load::DEFAULT_INTERVAL;
use crate::commands::test::options::TestOptions;
use crate::commands::test::outcome::{TestReport, TestResult};
use crate::commands::test::rule_key::{RuleKey, keyed};
use crate::commands::test::run::Setup;
use crate::model::analysis::{Analysis, Deployment, Reads};
use crate::model::rules::{RuleId, RuleSet};
use crate::search::mutants::{Mutant, Pace, mutants};

/// One rule, with all the tests that ask about it.
struct Candidate<'a> {
    rules: &'a Analysis<'a>,
    id: RuleId,
    tested: Tested,
    /// The passing tests that ask about the rule.
    testers: Vec<Tester<'a>>,
    mutants: Vec<Mutant>,
    /// Whether each mutant has been killed.
    is_killed: Vec<AtomicBool>,
    /// What each mutant reads, if it reads anything that the rule does not.
    new_reads: Vec<Option<Reads>>,
}

/// `within` has the rules to mutate, if not just those that the tests load. `progress` is told the share done.
pub fn mutate(
    reports: &[TestReport],
    within: Option<&RuleSet>,
    options: &TestOptions,
    progress: &(dyn Fn(f64) + Sync),
) -> Mutation {
    let options = &TestOptions { dumps_series: false, shows_diff: false, ..options.clone() };
    let files: Vec<_> = reports.par_iter().filter_map(|report| Loaded::new(report, options)).collect();
    let suites: Vec<_> = files.iter().map(|file| file.suite(options)).collect();
    let ran_tests: Vec<_> = files.iter().zip(&suites).map(|(file, suite)| file.ran_tests(suite)).collect();
    let asked_for = within.map(|rules| Analysis::new(rules.groups(), Deployment::Unknown));

    let mut candidates = BTreeMap::new();
    for ((file, suite), ran_tests) in files.iter().zip(&suites).zip(&ran_tests) {
        for id in suite.rules.ids() {
            if let Some(key) = file.key(suite, id) {
                candidates.entry(key.clone()).or_insert_with(|| Candidate::new(&suite.rules, id));
            }
        }
        for ran in ran_tests {
            for id in ran.bearing_rules() {
                if let Some(candidate) = file.key(suite, id).and_then(|key| candidates.get_mut(key)) {
                    candidate.add_test(Tester { ran, id });
                }
            }
        }
    }
    if let (Some(rules), Some(analysis)) = (within, &asked_for) {
        restrict(&mut candidates, rules, analysis);
    }
    let mut candidates: Vec<_> = candidates.into_values().collect();
    candidates.par_iter_mut().for_each(Candidate::make_mutants);

    let mut ran_tests: Vec<_> = ran_tests.iter().flatten().collect();
    let done = AtomicUsize::new(0);
    let total = 2 * ran_tests.len() + candidates.len();
    let advance = || progress((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / total as f64);
    let by_test = candidates_by_test(&candidates);
    // A test that asks about few rules is likely to be meant for them, so it gets the first try at their mutants.
    ran_tests.sort_by_key(|ran| by_test.get(&address(ran)).map_or(0, Vec::len));
    // A test that has no series for a rule notices only a mutant that reads more, and most of those are dead by then.
    for is_live in [true, false] {
        ran_tests.iter().par_bridge().for_each(|ran| {
            let all = by_test.get(&address(ran)).into_iter().flatten();
            try_mutants(ran, all.copied().filter(|(_, id)| ran.is_live(*id) == is_live));
            advance();
        });
    }
    Mutation(candidates.into_par_iter().map(Candidate::finish).inspect(|_| advance()).collect())
}

fn restrict<'a>(candidates: &mut BTreeMap<RuleKey, Candidate<'a>>, rules: &RuleSet, analysis: &'a Analysis<'a>) {
    let mut keys = BTreeSet::new();
    for ((key, _), id) in keyed(rules).into_iter().zip(analysis.ids()) {
        candidates.entry(key.clone()).or_insert_with(|| Candidate::new(analysis, id));
        keys.insert(key);
    }
    candidates.retain(|key, _| keys.contains(key));
}

fn address(ran: &RanTest<'_>) -> usize {
    std::ptr::from_ref(ran).addr()
}

/// Each with its id in that test's file. A test's series are then read once, and held only while it runs.
fn candidates_by_test<'s, 'a>(candidates: &'s [Candidate<'a>]) -> BTreeMap<usize, Vec<(&'s Candidate<'a>, RuleId)>> {
    let mut by_test: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for candidate in candidates {
        for tester in &candidate.testers {
            by_test.entry(address(tester.ran)).or_default().push((candidate, tester.id));
        }
    }
    by_test
}

fn try_mutants<'c>(ran: &RanTest<'_>, candidates: impl Iterator<Item = (&'c Candidate<'c>, RuleId)>) {
    let RanTest { suite, test, .. } = *ran;
    let mut trials = Vec::new();
    for (candidate, id) in candidates {
        for (place, is_killed) in candidate.is_killed.iter().enumerate().filter(|(_, it)| !it.load(Ordering::Relaxed)) {
            if ran.is_live(id) || candidate.new_reads[place].as_ref().is_some_and(|reads| ran.reaches(reads)) {
                trials.push((id, &candidate.mutants[place], candidate.new_reads[place].as_ref(), is_killed));
            }
        }
    }
    if trials.is_empty() {
        return;
    }
    let Ok(inputs) = Inputs::read(suite, test, test.last_time(), &mut Vec::new()) else { return };
    let resets = test.resets_from(inputs.steps.start);
    trials.par_iter().for_each(|&(id, mutant, new_reads, is_killed)| {
        if is_killed.load(Ordering::Relaxed) {
            return;
        }
        let mutated = suite.with_rules(suite.rules.narrowed_to(ran.roots_for(id, new_reads), Some((id, &mutant.rule))));
        let mut result = TestResult::default();
        let run = group::judge(Setup::new(&mutated, test, &inputs, &resets), test, &mut result);
        if run.is_err() || !result.failures.is_empty() {
            is_killed.store(true, Ordering::Relaxed);
        }
    });
}

impl<'a> Candidate<'a> {
    fn new(rules: &'a Analysis<'a>, id: RuleId) -> Self {
        Self {
            rules,
            id,
            tested: Tested::Never,
            testers: Vec::new(),
            mutants: Vec::new(),
            is_killed: Vec::new(),
            new_reads: Vec::new(),
        }
    }

    fn add_test(&mut self, tester: Tester<'a>) {
        if tester.ran.has_passed() {
            self.tested = Tested::ByPassingTests;
            self.testers.push(tester);
        } else {
            self.tested = self.tested.max(Tested::OnlyByFailingTests);
        }
    }

    /// Makes the rule's mutants. Changes are sized to the coarsest test's intervals, so that any test could notice
    /// them.
    fn make_mutants(&mut self) {
        let coarsest = |of: fn(&RanTest<'_>) -> Duration| {
            self.testers.iter().map(|it| of(it.ran)).max().unwrap_or(DEFAULT_INTERVAL)
        };
        let pace = Pace {
            evaluations: coarsest(|it| it.suite.file.evaluation_interval),
            samples: coarsest(|it| it.test.interval),
        };
        self.mutants = mutants(&self.rules.facts(self.id), pace);
        let own = Reads::of_rule(self.rules.rule(self.id)).selectors;
        let if_new = |reads: Reads| reads.selectors.iter().any(|selector| !own.contains(selector)).then_some(reads);
        self.new_reads = self.mutants.iter().map(|mutant| if_new(Reads::of_rule(&mutant.rule))).collect();
        self.is_killed = self.mutants.iter().map(|_| AtomicBool::new(false)).collect();
    }

    fn finish(self) -> MutatedRule {
        let fate = |is_killed: &AtomicBool| match (self.tested, is_killed.load(Ordering::Relaxed)) {
            (Tested::ByPassingTests, true) => Fate::Killed,
            (Tested::ByPassingTests, false) => Fate::Survived,
            (Tested::Never | Tested::OnlyByFailingTests, _) => Fate::Untested,
        };
        let fates: Vec<_> = self.is_killed.iter().map(fate).collect();
        let survivors = (0..fates.len()).filter(|place| fates[*place] == Fate::Survived).collect();
        let remedies = remedies(&self.testers, &self.mutants, survivors);
        let rule = self.rules.rule(self.id);
        MutatedRule {
            name: rule.name().to_owned(),
            location: rule.own_location(),
            shape: shape(&rule.expr.written.to_string()),
            tested: self.tested,
            mutants: self.mutants,
            fates,
            remedies,
        }
    }
}
