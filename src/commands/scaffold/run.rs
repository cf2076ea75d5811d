//! Finds each rule's tests, and then runs the file that they make.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::entry::Entry;
use super::file::{Head, text};
use super::too_long::is_too_long;
use crate::base::diagnostic::{Diagnostic, InputError, Source};
use crate::base::number::{counted, out_of};
use crate::base::progress::Progress;
use crate::base::time::Duration;
use crate::commands::test::{self, DEFAULT_INTERVAL, TestOptions};
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{Counting, GroupMaker, LoadOptions, RuleId, RuleSet};
use crate::search::cases::{Purpose, Test, TestEnvironment, find_tests};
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
    /// Where the test file belongs, if that is known.
    pub path: Option<PathBuf>,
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
    scaffold_files(rule_set, options, None)
}

/// Only the rules of the file `only` get tests, if that is given.
pub fn scaffold_files(
    rule_set: &RuleSet,
    options: &ScaffoldOptions,
    only: Option<&Arc<Source>>,
) -> Result<Scaffold, InputError> {
    let rule_files = test::rule_files_in_test(rule_set, options.path.as_deref())?;
    let meter = options.progress.start("searching");
    // A test file orders groups by their names, so groups of the same name run together.
    let mut names: Vec<&str> = Vec::new();
    let mut places = FxHashMap::default();
    for group in rule_set.groups() {
        places.entry(&*group.name).or_insert_with(|| {
            names.push(&group.name);
            names.len()
        });
    }
    let mut groups: Vec<_> = rule_set.groups().collect();
    groups.sort_by_cached_key(|group| places[&*group.name]);
    let rules = Analysis::new(groups, Deployment::OneServer);
    let step = step(&rules);
    let environment = TestEnvironment::new(&rules, step, Counting::default());

    let chosen: Vec<_> = rules
        .ids()
        .filter(|id| {
            is_chosen(&rules, *id, &options.alerts)
                && only.is_none_or(|file| Arc::ptr_eq(file, &rules.rule(*id).name.location.source))
        })
        .collect();
    let done = AtomicUsize::new(0);
    let entry = |id: &RuleId| {
        let mutants = mutants(&rules.facts(*id), Pace { evaluations: step, samples: DEFAULT_INTERVAL });
        let mut found = find_tests(&environment, *id, &Vec::from_iter(&mutants), Purpose::Describe);
        meter.share((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / chosen.len() as f64);
        let long_tests = found.tests.extract_if(.., |test| is_too_long(&environment, test)).collect();
        Entry { rule: rules.rule(*id), found, long_tests }
    };
    let mut entries: Vec<_> = chosen.par_iter().map(entry).collect();

    let group_order = if has_order_that_matters(&rules) { names } else { Vec::new() };
    // The trial starts from the current directory, as the file's own may not exist yet.
    let for_trial = Head { rule_files: &test::rule_files_in_test(rule_set, None)?, step, group_order };
    drop_failing_tests(&for_trial, &mut entries)?;
    let head = Head { rule_files: &rule_files, ..for_trial };
    let shortfalls = entries.iter().filter_map(Entry::shortfall).collect();
    Ok(Scaffold { path: options.path.clone(), text: text(&head, &entries), shortfalls, summary: summary(&entries) })
}

fn is_chosen(rules: &Analysis<'_>, id: RuleId, alerts: &[String]) -> bool {
    if alerts.is_empty() {
        rules.group(id).maker != GroupMaker::SloRecord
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
fn drop_failing_tests(head: &Head<'_>, entries: &mut [Entry<'_>]) -> Result<(), InputError> {
    let testing = TestOptions { loading: LoadOptions::lenient(), ..TestOptions::default() };
    let report = test::run_file(Arc::new(Source::new("-", text(head, entries))), &testing);
    if !report.errors.is_empty() {
        return Err(InputError(report.errors));
    }
    let mut results = report.tests.iter();
    let mut keep_passing = |tests: &mut Vec<Test>, omissions: &mut Vec<String>| {
        tests.retain(|_| {
            let failure = results.next().and_then(|result| result.failures.first());
            omissions.extend(failure.map(|failure| format!("a test was left out, as {}", failure.message())));
            failure.is_none()
        });
    };
    for Entry { found, .. } in entries.iter_mut() {
        keep_passing(&mut found.tests, &mut found.omissions);
    }
    for Entry { found, long_tests, .. } in entries {
        keep_passing(long_tests, &mut found.omissions);
    }
    Ok(())
}

fn summary(entries: &[Entry<'_>]) -> String {
    let share = |is_alert: bool, noun: &str| {
        let all: Vec<_> = entries.iter().filter(|entry| entry.is_alert() == is_alert).collect();
        let tested = all.iter().filter(|entry| entry.test_count() > 0).count();
        (!all.is_empty()).then(|| out_of(tested, all.len(), noun))
    };
    let shares: Vec<_> = [share(true, "alert"), share(false, "recording rule")].into_iter().flatten().collect();
    let tests = counted(entries.iter().map(Entry::test_count).sum(), "test");
    let long: usize = entries.iter().map(|entry| entry.long_tests.len()).sum();
    let tests =
        if long == 0 { tests } else { format!("{tests} ({long} too long for promtool, under `{}`)", test::LONG_TESTS) };
    if shares.is_empty() { tests } else { format!("{tests}, for {}", shares.join(" and ")) }
}
