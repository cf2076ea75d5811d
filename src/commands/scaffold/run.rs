//! Finds each rule's tests, and then runs the file that they make.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::entry::Entry;
use super::file::{Head, text};
use crate::base::diagnostic::{Diagnostic, InputError, Source};
use crate::base::number::{counted, out_of};
use crate::base::progress::Progress;
use crate::base::time::Duration;
use crate::commands::test::{self, DEFAULT_INTERVAL, TestOptions};
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{Counting, LoadOptions, RuleId, RuleSet};
use crate::search::cases::{Purpose, TestEnvironment, find_tests};
use crate::search::mutants::{Pace, mutants};
use crate::syntax::promql::DEFAULT_LOOKBACK;

/// Beyond the lookback, a group sees nothing of what a slower one records.
const LONGEST_STEP: Duration = DEFAULT_LOOKBACK;

/// What to write tests for, and where they will lie.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScaffoldOptions {
    /// The alerts to write tests for. If there are none, then every rule gets tests, recording rules too.
    pub alerts: Vec<String>,
    /// Where the test file will be written. By default it is for the current directory.
    pub path: Option<PathBuf>,
    pub(crate) progress: Progress,
}

/// A first test file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scaffold {
    /// The test file's YAML.
    pub text: String,
    /// About the rules that have no tests, or fewer than they should.
    pub shortfalls: Vec<Diagnostic>,
    /// How many tests it has, and for how many rules.
    pub summary: String,
}

/// Works out series that make each alert fire, and series just short of that, and writes them as a test file.
///
/// The test names the rules' files, so they must have been loaded from files.
pub fn scaffold(rule_set: &RuleSet, options: &ScaffoldOptions) -> Result<Scaffold, InputError> {
    rule_set.require_alerts(&options.alerts)?;
    let rule_files = test::rule_files_in_test(rule_set, options.path.as_deref())?;
    let meter = options.progress.start("searching");
    // A test file orders groups by their names, so groups of the same name run together.
    let mut names: Vec<&str> = Vec::new();
    for group in rule_set.groups() {
        if !names.contains(&&*group.name) {
            names.push(&group.name);
        }
    }
    let mut groups: Vec<_> = rule_set.groups().collect();
    groups.sort_by_cached_key(|group| names.iter().position(|name| *name == &*group.name));
    let rules = Analysis::new(groups, Deployment::OneServer);
    let step = step(&rules);
    let environment = TestEnvironment::new(&rules, step, Counting::default());

    let chosen: Vec<_> = rules.ids().filter(|id| is_chosen(&rules, *id, &options.alerts)).collect();
    let done = AtomicUsize::new(0);
    let entry = |id: &RuleId| {
        let mutants = mutants(&rules.facts(*id), Pace { evaluations: step, samples: DEFAULT_INTERVAL });
        let found = find_tests(&environment, *id, &Vec::from_iter(&mutants), Purpose::Describe);
        meter.share((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / chosen.len() as f64);
        Entry { rule: rules.rule(*id), found }
    };
    let mut entries: Vec<_> = chosen.par_iter().map(entry).collect();

    let group_order = if has_order_that_matters(&rules) { names } else { Vec::new() };
    let head = Head { rule_files: &rule_files, step, group_order };
    drop_failing_tests(options, &head, &mut entries)?;
    let shortfalls = entries.iter().filter_map(Entry::shortfall).collect();
    Ok(Scaffold { text: text(&head, &entries), shortfalls, summary: summary(&entries) })
}

fn is_chosen(rules: &Analysis<'_>, id: RuleId, alerts: &[String]) -> bool {
    if alerts.is_empty() {
        !rules.group(id).is_generated
    } else {
        alerts.iter().any(|name| rules.rule(id).raises(name))
    }
}

/// The groups' own, where they agree on a slow one.
fn step(rules: &Analysis<'_>) -> Duration {
    let shortest = rules.ids().map(|id| rules.group(id).interval.unwrap_or(DEFAULT_INTERVAL)).min();
    shortest.unwrap_or(DEFAULT_INTERVAL).clamp(DEFAULT_INTERVAL, LONGEST_STEP)
}

/// promtool runs the groups in a random order unless it is given one.
fn has_order_that_matters(rules: &Analysis<'_>) -> bool {
    let reads_another_group = |id: RuleId| {
        rules.dependencies().read_by(id).iter().any(|read| !std::ptr::eq(rules.group(*read), rules.group(id)))
    };
    rules.ids().any(reads_another_group)
}

/// Each case was found by running its own rule. This runs the text, with all the rules, as its reader will.
fn drop_failing_tests(options: &ScaffoldOptions, head: &Head<'_>, entries: &mut [Entry<'_>]) -> Result<(), InputError> {
    let name = options.path.as_ref().map_or("-".to_owned(), |path| path.display().to_string());
    let testing = TestOptions { loading: LoadOptions::lenient(), ..TestOptions::default() };
    let report = test::run_file(Arc::new(Source::new(name, text(head, entries))), &testing);
    if !report.errors.is_empty() {
        return Err(InputError(report.errors));
    }
    let mut results = report.tests.iter();
    for Entry { found, .. } in entries {
        for test in std::mem::take(&mut found.tests) {
            match results.next().and_then(|result| result.failures.first()) {
                Some(failure) => found.omissions.push(format!("a test was left out, as {}", failure.message())),
                None => found.tests.push(test),
            }
        }
    }
    Ok(())
}

fn summary(entries: &[Entry<'_>]) -> String {
    let share = |is_alert: bool, noun: &str| {
        let all: Vec<_> = entries.iter().filter(|entry| entry.is_alert() == is_alert).collect();
        let tested = all.iter().filter(|entry| !entry.found.tests.is_empty()).count();
        (!all.is_empty()).then(|| out_of(tested, all.len(), noun))
    };
    let shares: Vec<_> = [share(true, "alert"), share(false, "recording rule")].into_iter().flatten().collect();
    let tests = counted(entries.iter().map(|entry| entry.found.tests.len()).sum(), "test");
    if shares.is_empty() { tests } else { format!("{tests}, for {}", shares.join(" and ")) }
}
