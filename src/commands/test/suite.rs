//! What the tests of one file share.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::coverage::{Assertion, Evidence};
use super::file::{TestFile, TestGroup};
use super::options::TestOptions;
use crate::base::diagnostic::{Diagnostic, InputError, Source};
use crate::commands::compile::{CompileOptions, compile};
use crate::model::analysis::{Analysis, Deployment, Reads};
use crate::model::rules::{LoadOptions, Rule, RuleId, RuleSet};

/// The rules that a test file names.
pub struct TestedRules {
    pub written: RuleSet,
    /// Where these run in place of the written ones. They have a file for each of those.
    pub compiled: Option<RuleSet>,
}

impl TestedRules {
    pub fn new(written: RuleSet, options: &TestOptions, warnings: &mut Vec<Diagnostic>) -> Result<Self, InputError> {
        let compiled = match &options.compiled {
            Some(compiling) => Some(through_text(&written, compiling, &options.loading, warnings)?),
            None => None,
        };
        Ok(Self { written, compiled })
    }

    fn running(&self) -> &RuleSet {
        self.compiled.as_ref().unwrap_or(&self.written)
    }

    /// The written rule that a running rule's alert stands for. Compiling keeps the order of same-named rules.
    fn origin<'a>(&'a self, running: &'a Rule, alert: &str) -> &'a Rule {
        let Some(compiled) = &self.compiled else { return running };
        let raises = |rule: &&Rule| rule.raises(alert);
        let mut pairs = compiled.rules().filter(raises).zip(self.written.rules().filter(raises));
        pairs.find(|(compiled, _)| std::ptr::eq(*compiled, running)).map_or(running, |(_, written)| written)
    }
}

/// Compiles, and reads the result back as a server would.
fn through_text(
    rules: &RuleSet,
    compiling: &CompileOptions,
    loading: &LoadOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<RuleSet, InputError> {
    let mut sources = Vec::new();
    for (file, compiled) in rules.files.iter().zip(compile(rules, compiling)?) {
        warnings.extend(compiled.warnings);
        let source = Source::new(format!("{} (compiled)", file.source.name), compiled.text);
        sources.push(source.with_origin(file.source.origin));
    }
    RuleSet::from_sources(sources, loading)
}

pub struct Suite<'a> {
    pub file: &'a TestFile,
    pub folder: &'a Path,
    pub options: &'a TestOptions,
    pub tested: &'a TestedRules,
    /// The rules that run, in order of evaluation.
    pub rules: Analysis<'a>,
    /// What the queries in annotations read.
    pub annotation_reads: Reads,
    /// Whether some group has an interval other than the file's.
    pub has_own_intervals: bool,
}

impl<'a> Suite<'a> {
    pub fn new(file: &'a TestFile, folder: &'a Path, tested: &'a TestedRules, options: &'a TestOptions) -> Self {
        let mut groups: Vec<_> = tested.running().groups().collect();
        // As in promtool, a group that is not listed ranks with the first one that is.
        let places: FxHashMap<&str, usize> = file.group_eval_order.iter().map(|name| &**name).zip(0..).collect();
        groups.sort_by_key(|group| places.get(&*group.name).copied().unwrap_or(0));
        Self::running(file, folder, tested, options, Analysis::new(groups, Deployment::OneServer))
    }

    /// The same tests over other rules.
    pub fn with_rules<'b>(&'b self, rules: Analysis<'b>) -> Suite<'b> {
        Suite::running(self.file, self.folder, self.tested, self.options, rules)
    }

    fn running(
        file: &'a TestFile,
        folder: &'a Path,
        tested: &'a TestedRules,
        options: &'a TestOptions,
        rules: Analysis<'a>,
    ) -> Self {
        let annotation_reads = Reads::of_templates(rules.ids().flat_map(|id| rules.rule(id).all_annotations()));
        let has_own_intervals =
            rules.ids().any(|id| rules.group(id).interval.is_some_and(|it| it != file.evaluation_interval));
        Self { file, folder, options, tested, rules, annotation_reads, has_own_intervals }
    }

    /// The rules whose alerts the test's cases name.
    pub fn asked_about(&self, test: &TestGroup) -> Vec<RuleId> {
        test.alert_names().flat_map(|name| self.rules.raising(name)).copied().collect()
    }

    /// The same, less those that share a name with a rule in `may_have_result` and can have none themselves. A generator
    /// gives a thousand alerts one name, and a test has series for one of them.
    pub fn worth_asking(&self, test: &TestGroup, may_have_result: &[RuleId]) -> Vec<RuleId> {
        let mut asked = Vec::new();
        for name in test.alert_names().map(|name| &**name).collect::<BTreeSet<&str>>() {
            let live: Vec<_> = may_have_result.iter().copied().filter(|id| self.rules.rule(*id).raises(name)).collect();
            // Only a plain case is sure to say nothing of the others.
            let is_plain = test.timeline_cases.is_empty() && test.notification_cases.is_empty();
            asked.extend(if is_plain && !live.is_empty() { &live } else { self.rules.raising(name) });
        }
        asked
    }

    /// The evidence that a case about this alert has failed.
    pub fn failed(&self, alert: &str) -> Vec<Evidence> {
        let evidence = |rule| Evidence { rule, alert: alert.to_owned(), assertion: Assertion::Failed };
        self.rules.raising(alert).iter().copied().map(evidence).collect()
    }

    pub fn is_compiled(&self) -> bool {
        self.tested.compiled.is_some()
    }

    /// The rule that the user wrote, for an alert of one that runs.
    pub fn written(&self, id: RuleId, alert: &str) -> &'a Rule {
        self.tested.origin(self.rules.rule(id), alert)
    }
}
