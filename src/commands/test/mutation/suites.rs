//! The test files that have run, loaded again, and the rules that each test asks about.

use std::sync::Arc;

use crate::base::diagnostic::Source;
use crate::base::labels::Labels;
use crate::commands::test::file::{TestFile, TestGroup};
use crate::commands::test::inputs::Inputs;
use crate::commands::test::options::TestOptions;
use crate::commands::test::outcome::{TestReport, TestResult};
use crate::commands::test::rule_key::{Keys, RuleKey};
use crate::commands::test::runner::{folder_of, load_rules, rule_paths};
use crate::commands::test::suite::{Suite, TestedRules};
use crate::commands::test::{load, samples};
use crate::model::analysis::{Reads, writes};
use crate::model::rules::RuleId;
use crate::syntax::promql::Selector;

pub struct Loaded<'r> {
    report: &'r TestReport,
    source: &'r Arc<Source>,
    file: TestFile,
    rules: TestedRules,
    keys: Keys,
}

/// One test that has run.
pub struct RanTest<'a> {
    pub suite: &'a Suite<'a>,
    pub path: &'a str,
    pub test: &'a TestGroup,
    pub result: &'a TestResult,
    /// The rules that its cases name, or read directly.
    pub roots: Vec<RuleId>,
    /// The label sets of its series.
    given: Vec<Labels>,
    /// The rules that may have a result on those, in order.
    live: Vec<RuleId>,
}

impl<'r> Loaded<'r> {
    /// Nothing for a file that has tests, of which none ran.
    pub fn new(report: &'r TestReport, options: &TestOptions) -> Option<Self> {
        let source = report.source.as_ref()?;
        let file = load::load(source).ok()?;
        if report.tests.is_empty() && !file.groups.is_empty() {
            return None;
        }
        let written = load_rules(&rule_paths(&file, folder_of(source), &mut Vec::new()), options).ok()?;
        let keys = Keys::of(&written);
        Some(Self { report, source, file, rules: TestedRules { written, compiled: None }, keys })
    }

    pub fn suite<'a>(&'a self, options: &'a TestOptions) -> Suite<'a> {
        Suite::new(&self.file, folder_of(self.source), &self.rules, options)
    }

    pub fn key(&self, suite: &Suite<'_>, id: RuleId) -> Option<&RuleKey> {
        self.keys.get(suite.rules.rule(id))
    }

    pub fn ran_tests<'a>(&'a self, suite: &'a Suite<'a>) -> Vec<RanTest<'a>> {
        let mut ran_tests = Vec::new();
        for result in &self.report.tests {
            let test = &self.file.groups[result.place];
            let inputs = Inputs::read(suite, test, test.last_time(), &mut Vec::new());
            let given: Vec<_> = inputs.iter().flat_map(|it| it.series.label_sets()).cloned().collect();
            let live = suite.rules.may_have_result_on(given.iter());
            ran_tests.push(RanTest {
                suite,
                path: &self.report.path,
                test,
                result,
                roots: roots(suite, test),
                given,
                live,
            });
        }
        ran_tests
    }
}

fn roots(suite: &Suite<'_>, test: &TestGroup) -> Vec<RuleId> {
    let mut reads = Reads::default();
    for query in test.expr_cases.iter().filter_map(|case| samples::parse(suite, test, case).ok()) {
        reads.add(&query);
    }
    let mut roots = reads.writers(suite.rules.writers());
    roots.extend(suite.asked_about(test));
    // Any alert can inhibit another, or share its notification.
    if !test.notification_cases.is_empty() {
        roots.extend(suite.rules.alerts());
    }
    roots.sort_unstable();
    roots.dedup();
    roots
}

impl RanTest<'_> {
    pub fn has_passed(&self) -> bool {
        self.result.failures.is_empty()
    }

    pub fn is_live(&self, id: RuleId) -> bool {
        self.live.binary_search(&id).is_ok()
    }

    /// Whether a changed rule reads any of its series, or anything that is recorded of them.
    pub fn reaches(&self, reads: &Reads) -> bool {
        let is_given = |selector: &Selector| self.given.iter().any(|labels| selector.matches(labels));
        let is_recorded =
            |selector: &Selector| self.live.iter().any(|id| writes(self.suite.rules.rule(*id), selector).is_possible());
        reads.selectors.iter().any(|selector| is_given(selector) || is_recorded(selector))
    }

    /// The rules that must run to judge a mutant of the rule `id`: those that may have a result with it, and those that
    /// a case would miss. `new_reads` are given if the mutant reads anything that the rule does not.
    pub fn roots_for(&self, id: RuleId, new_reads: Option<&Reads>) -> Vec<RuleId> {
        let rules = &self.suite.rules;
        let live = [&self.live[..], &rules.dependencies().downstream([id])].concat();
        let mut roots = self.suite.worth_asking(self.test, &live);
        roots.extend(live.iter().filter(|id| self.roots.binary_search(id).is_ok()));
        for selector in new_reads.iter().flat_map(|reads| &reads.selectors) {
            roots.extend(live.iter().filter(|id| writes(rules.rule(**id), selector).is_possible()));
        }
        roots
    }

    /// The rules whose mutants it may notice.
    pub fn bearing_rules(&self) -> Vec<RuleId> {
        self.suite.rules.dependencies().closure(self.roots.iter().copied())
    }
}
