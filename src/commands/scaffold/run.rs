//! Finds each rule's tests, and then runs the file that they make.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::entry::Entry;
use super::file::{Head, text};
use crate::base::diagnostic::{Diagnostic, InputError, Source};
use crate::base::number::{counted, out_of};
use crate::base::time::Duration;
use crate::commands::test::{self, DEFAULT_INTERVAL, TestOptions};
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{Counting, RuleId, RuleSet};
use crate::search::cases::{Aim, Lab, find};
use crate::search::mutants::{Pace, mutants};
use crate::syntax::promql::DEFAULT_LOOKBACK;

/// Beyond the lookback, a group sees nothing of what a slower one records.
const LONGEST_STEP: Duration = DEFAULT_LOOKBACK;

pub struct Request<'a> {
    pub rules: &'a RuleSet,
    /// As the test file has to spell them.
    pub rule_files: Vec<String>,
    /// Where the test file will be.
    pub path: String,
    /// The alerts to write tests for. If there are none, then every rule, recording rules too.
    pub alerts: &'a [String],
    pub testing: TestOptions,
}

pub struct Scaffold {
    pub text: String,
    /// About the rules that have no tests, or fewer than they should.
    pub shortfalls: Vec<Diagnostic>,
    pub summary: String,
}

/// `progress` is told the share of the rules that are done.
pub fn scaffold(request: &Request<'_>, progress: &(dyn Fn(f64) + Sync)) -> Result<Scaffold, InputError> {
    // A test file orders groups by their names, so namesakes run together.
    let mut names: Vec<&str> = Vec::new();
    for group in request.rules.groups() {
        if !names.contains(&&*group.name) {
            names.push(&group.name);
        }
    }
    let mut groups: Vec<_> = request.rules.groups().collect();
    groups.sort_by_cached_key(|group| names.iter().position(|name| *name == &*group.name));
    let rules = Analysis::new(groups, Deployment::OneServer);
    let step = step(&rules);
    let lab = Lab::new(&rules, step, Counting::default());

    let chosen: Vec<_> = rules.ids().filter(|id| is_chosen(&rules, *id, request.alerts)).collect();
    let done = AtomicUsize::new(0);
    let entry = |id: &RuleId| {
        let mutants = mutants(&rules.facts(*id), Pace { evaluations: step, samples: DEFAULT_INTERVAL });
        let found = find(&lab, *id, &Vec::from_iter(&mutants), Aim::Describe);
        progress((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / chosen.len() as f64);
        Entry { rule: rules.rule(*id), found }
    };
    let mut entries: Vec<_> = chosen.par_iter().map(entry).collect();

    let group_order = if has_order_that_matters(&rules) { names } else { Vec::new() };
    let head = Head { rule_files: &request.rule_files, step, group_order };
    drop_failing_tests(request, &head, &mut entries)?;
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
fn drop_failing_tests(request: &Request<'_>, head: &Head<'_>, entries: &mut [Entry<'_>]) -> Result<(), InputError> {
    let report = test::run_file(Source::new(&request.path, text(head, entries)), &request.testing);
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
