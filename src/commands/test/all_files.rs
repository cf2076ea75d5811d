//! Runs many test files, and judges them together.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::coverage::Coverage;
use super::mutation::{self, Mutation};
use super::not_loaded::not_loaded;
use super::options::TestOptions;
use super::outcome::TestReport;
use super::runner::run_file;
use super::{github, junit, output};
use crate::base::diagnostic::{Diagnostic, InputError, Level, Source};
use crate::base::number::{counted, first_few};
use crate::base::option_name::OptionName;
use crate::input::skipped::{SkippedFile, near_misses};
use crate::input::{self, paths, rule_files};
use crate::model::rules::RuleSet;
use crate::render::github::{annotation, without_commands};
use crate::render::style::plain;

/// How the tests of several files went. It serialises to the command's JSON.
#[non_exhaustive]
pub struct TestRun {
    /// Each test file.
    pub files: Vec<TestReport>,
    /// The files below the given directories that were not run.
    pub skipped: Vec<SkippedFile>,
    /// What is about the run as a whole, such as coverage that is too low.
    pub remarks: Vec<Diagnostic>,
    is_strict: bool,
    coverage: Option<Coverage>,
    mutation: Option<Mutation>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mutating {
    Yes,
    No,
}

/// Runs test files, and those below directories.
///
/// What is wrong with a test file is in the result. It fails only if the `rules` of `options` cannot be loaded.
pub fn test_files(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &TestOptions,
) -> Result<TestRun, InputError> {
    run(&paths::owned(paths), options, if options.min_killed.is_some() { Mutating::Yes } else { Mutating::No })
}

/// As [`test_files`], and then changes each rule in small ways, to find the changes that no test notices.
pub fn mutate(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &TestOptions) -> Result<TestRun, InputError> {
    run(&paths::owned(paths), options, Mutating::Yes)
}

fn run(paths: &[PathBuf], options: &TestOptions, mutating: Mutating) -> Result<TestRun, InputError> {
    if mutating == Mutating::Yes && options.compiled.is_some() {
        return Err(InputError::of_options("only the rules as they are written can be mutated, not compiled ones"));
    }
    let within = rules_to_cover(options)?;
    let found = input::test_files::find(paths);
    let mut files = run_all(found.read, options);
    for (path, error) in found.failed {
        files.push(TestReport { path, errors: error.0, ..TestReport::default() });
    }
    let mut remarks = near_misses(&found.skipped, "tests");
    remarks.extend(within.iter().flat_map(|rules| &rules.remarks).cloned());
    if !options.run.is_empty() && files.iter().all(|file| file.tests.is_empty() && file.errors.is_empty()) {
        let message = format!("no test's name matches {}, so nothing was tested", OptionName::TestNames);
        remarks.push(Diagnostic::warning(message));
    }

    let shows_coverage =
        options.coverage || options.min_coverage.is_some() || (within.is_some() && mutating == Mutating::No);
    let mut coverage = Coverage::default();
    for file in &mut files {
        coverage.merge(std::mem::take(&mut file.coverage));
    }
    if let Some(rules) = &within {
        coverage = coverage.within(rules);
    } else if shows_coverage || mutating == Mutating::Yes {
        coverage.not_loaded = not_loaded(paths, &coverage);
        remarks.extend(note_on_not_loaded(&coverage.not_loaded));
    }
    remarks.extend(shortfall("coverage is below", coverage.percent(), options.min_coverage, OptionName::MinCoverage));

    let mut mutation = None;
    if mutating == Mutating::Yes {
        let meter = options.progress.start("mutating");
        let result = mutation::mutate(&files, within.as_ref(), options, &|share| meter.share(share));
        let what = "fewer mutants were killed than";
        remarks.extend(shortfall(what, result.percent(), options.min_killed, OptionName::MinKilled));
        mutation = Some(result);
    }
    let coverage = shows_coverage.then_some(coverage);
    Ok(TestRun { files, skipped: found.skipped, remarks, is_strict: options.strict, coverage, mutation })
}

fn rules_to_cover(options: &TestOptions) -> Result<Option<RuleSet>, InputError> {
    if options.rules.is_empty() {
        return Ok(None);
    }
    let rules = rule_files::load(&options.rules, &options.loading)?;
    // Against no rules at all, any threshold would mean nothing.
    if rules.rules().next().is_none() {
        return Err(InputError::new(format!("{} names no file that has rules", OptionName::RulesToCover)));
    }
    Ok(Some(rules))
}

fn run_all(sources: Vec<Arc<Source>>, options: &TestOptions) -> Vec<TestReport> {
    let meter = options.progress.start("testing");
    let done = AtomicUsize::new(0);
    let total = sources.len();
    let run = |source| {
        let report = run_file(source, options);
        meter.share((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / total as f64);
        report
    };
    if total > 1 { sources.into_par_iter().map(run).collect() } else { sources.into_iter().map(run).collect() }
}

/// An error if `percent` is under the minimum, and a note if the minimum looks like a fraction.
fn shortfall(what: &str, percent: f64, minimum: Option<f64>, option: OptionName) -> Vec<Diagnostic> {
    let Some(least) = minimum else { return Vec::new() };
    let mut remarks = Vec::new();
    if 0.0 < least && least < 1.0 {
        remarks.push(Diagnostic::note(format!("a minimum of {least} is a percentage, and asks for less than 1%")));
    }
    if percent < least {
        remarks.push(Diagnostic::error(format!("{what} {option} {least}%")));
    }
    remarks
}

fn note_on_not_loaded(files: &[String]) -> Option<Diagnostic> {
    const MOST_LISTED: usize = 20;
    if files.is_empty() {
        return None;
    }
    let count = counted(files.len(), "rule file");
    let note = Diagnostic::note(format!("not counted: {count} beside the tests that no test has loaded"));
    let help = format!("say what should be covered with {}", OptionName::RulesToCover);
    Some(note.why(first_few(files, MOST_LISTED)).with_help(help))
}

impl TestRun {
    /// Whether every file passed, and every minimum was met.
    pub fn passed(&self) -> bool {
        let fails =
            |remark: &Diagnostic| remark.level == Level::Error || (self.is_strict && remark.level == Level::Warning);
        self.files.iter().all(TestReport::passed) && !self.remarks.iter().any(fails)
    }

    /// The percentage of the alerts that some test asserts firing, if coverage was asked for.
    pub fn coverage_percent(&self) -> Option<f64> {
        self.coverage.as_ref().map(Coverage::percent)
    }

    /// The percentage of the mutants that some test notices, if the rules were mutated.
    pub fn killed_percent(&self) -> Option<f64> {
        self.mutation.as_ref().map(Mutation::percent)
    }

    /// A warning for each change of a rule that no test notices.
    pub fn surviving_mutants(&self) -> Vec<Diagnostic> {
        self.mutation.as_ref().map(Mutation::warnings).unwrap_or_default()
    }

    /// The text that the command prints. The files' warnings and the run's remarks are not part of it.
    pub fn to_text(&self) -> String {
        plain(&self.styled())
    }

    pub(crate) fn styled(&self) -> String {
        let mut parts = vec![output::text(&self.files, &self.skipped)];
        parts.extend(self.coverage.as_ref().map(Coverage::text));
        parts.extend(self.mutation.as_ref().map(Mutation::text));
        parts.join("\n")
    }

    /// Workflow commands for GitHub Actions, and then the text.
    pub fn to_github(&self) -> String {
        let mut commands = github::annotations(&self.files);
        commands.extend(self.surviving_mutants().iter().map(|warning| annotation(warning, "mutant")));
        commands += &without_commands(&self.styled());
        commands.extend(self.remarks.iter().map(|remark| annotation(remark, "burnlatch")));
        commands
    }

    /// The results as JUnit XML.
    pub fn to_junit(&self) -> String {
        junit::junit(&self.files)
    }
}

impl Serialize for TestRun {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (coverage, mutation) = (self.coverage.as_ref(), self.mutation.as_ref());
        output::json(&self.files, &self.skipped, coverage, mutation, self.passed()).serialize(serializer)
    }
}
