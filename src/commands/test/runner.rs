//! Runs one test file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::coverage::Coverage;
use super::file::TestFile;
use super::options::TestOptions;
use super::outcome::{TestReport, TestResult};
use super::suite::{Suite, TestedRules};
use super::warnings::{compiled_differences, empty_assertions};
use super::{group, load};
use crate::base::diagnostic::{Diagnostic, InputError, Level, Source};
use crate::input::git::resolved;
use crate::input::walk::files_below;
use crate::input::{rule_files, text};
use crate::model::rules::{RuleFile, RuleSet};

/// Runs the test file at `path`, which is in promtool's format and names its rule files.
///
/// A file that cannot be read does not pass, and the report's `errors` say why.
pub fn test(path: impl AsRef<Path>, options: &TestOptions) -> TestReport {
    match text::read(path.as_ref()) {
        Ok(source) => run_file(Arc::new(source), options),
        Err(error) => {
            TestReport { path: path.as_ref().display().to_string(), errors: error.0, ..TestReport::default() }
        }
    }
}

pub fn run_file(source: Arc<Source>, options: &TestOptions) -> TestReport {
    let mut report = TestReport {
        path: source.name.clone(),
        source: Some(Arc::clone(&source)),
        is_strict: options.strict,
        ..TestReport::default()
    };
    if let Err(error) = run(&source, options, &mut report) {
        report.errors = error.0;
    }
    report
}

/// The test files at `paths`, and the files that they name. A pipe is left alone, since it can be read only once.
#[cfg(feature = "cli")]
pub fn files_read(paths: &[PathBuf], options: &TestOptions) -> Vec<PathBuf> {
    use super::file::{Notifying, Silences};
    use crate::input::{series, test_files};

    let on_disk: Vec<_> = paths.iter().filter(|path| path.is_file() || path.is_dir()).cloned().collect();
    let mut read = rule_files::names(&options.rules);
    for source in test_files::find(&on_disk).read {
        read.push(PathBuf::from(&source.name));
        let Ok(file) = load::load(&source) else { continue };
        let folder = folder_of(&source);
        read.extend(rule_files::names(&rule_paths(&file, folder, &mut Vec::new())));
        for series_file in file.groups.iter().flat_map(|group| &group.series_files) {
            read.extend(series::files_at(&folder.join(&*series_file.path)));
        }
        for Notifying { config, silences } in file.groups.iter().map(|group| &group.notifying) {
            read.extend(config.iter().map(|path| folder.join(&**path)));
            for silences in silences {
                if let Silences::File(path) = silences {
                    read.push(folder.join(&**path));
                }
            }
        }
    }
    read
}

/// What the paths in a test file are relative to.
pub(super) fn folder_of(source: &Source) -> &Path {
    Path::new(&source.name).parent().unwrap_or(Path::new(""))
}

fn run(source: &Arc<Source>, options: &TestOptions, report: &mut TestReport) -> Result<(), InputError> {
    let file = load::load(source)?;
    let folder = folder_of(source);
    let rule_files = rule_paths(&file, folder, &mut report.warnings);
    if file.groups.is_empty() {
        report.warnings.push(Diagnostic::warning(format!("{} has no tests", source.name)));
        // promtool passes such a file without a look at its rules.
        if let Ok(written) = load_rules(&rule_files, options) {
            report.coverage = Coverage::untested(&written);
        }
    }
    let chosen: Vec<_> = (0..file.groups.len()).filter(|place| options.includes(&file.groups[*place].name)).collect();
    if chosen.is_empty() {
        return Ok(());
    }
    let written = load_rules(&rule_files, options)?;
    report.warnings.extend(written.warnings());
    report.warnings.extend(written.files.iter().filter_map(RuleFile::unapplied_eval_offset));
    let tested = TestedRules::new(written, options, &mut report.warnings)?;
    let suite = Suite::new(&file, folder, &tested, options);
    report.tests = match chosen[..] {
        // Starting threads takes longer than a small test.
        [only] => vec![run_test(&suite, only)],
        _ => chosen.par_iter().map(|place| run_test(&suite, *place)).collect(),
    };
    let evidence = report.tests.iter().flat_map(|test| &test.evidence);
    report.coverage = Coverage::of(&tested.written, evidence, |shown| suite.written(shown.rule, &shown.alert));
    for result in &mut report.tests {
        for warning in result.warnings.drain(..) {
            // Tests that read like series have the same notes, and the same warnings about a rule file.
            let repeats = |earlier: &Diagnostic| {
                earlier.message == warning.message
                    && (warning.level == Level::Note || is_at_one_place(earlier, &warning))
            };
            if !report.warnings.iter().any(repeats) {
                report.warnings.push(warning);
            }
        }
    }
    // Once for each group, and as a warning if any test has one.
    let mut about_intervals: Vec<_> = report.tests.iter_mut().filter_map(|test| test.about_intervals.take()).collect();
    about_intervals.sort_by_key(|it| (it.message.clone(), it.level == Level::Note));
    about_intervals.dedup_by(|later, earlier| later.message == earlier.message);
    report.warnings.extend(about_intervals);
    let alert_names = tested.written.alert_names();
    for (place, result) in chosen.into_iter().zip(&report.tests) {
        report.warnings.extend(empty_assertions(&file.groups[place], &alert_names));
        report.warnings.extend(compiled_differences(&suite, &file.groups[place], result));
    }
    Ok(())
}

fn is_at_one_place(one: &Diagnostic, other: &Diagnostic) -> bool {
    one.file() == other.file() && one.position() == other.position()
}

pub(super) fn load_rules(paths: &[PathBuf], options: &TestOptions) -> Result<RuleSet, InputError> {
    let mut rules = rule_files::load(paths, &options.loading)?;
    for (path, replacement) in &options.replacements {
        for file in rules.files.iter_mut().filter(|file| resolved(Path::new(&file.source.name)) == *path) {
            file.clone_from(replacement);
        }
    }
    Ok(rules)
}

/// The resolved paths of the rule files that a test file names. `None` if it is not valid.
pub fn rule_files_of(source: &Arc<Source>) -> Option<Vec<PathBuf>> {
    let paths = rule_paths(&load::load(source).ok()?, folder_of(source), &mut Vec::new());
    let files = paths.into_iter().flat_map(|path| if path.is_dir() { files_below(&path).files } else { vec![path] });
    Some(files.map(|path| resolved(&path)).collect())
}

fn run_test(suite: &Suite<'_>, place: usize) -> TestResult {
    let started = Instant::now();
    let test = &suite.file.groups[place];
    let name = if test.name.is_empty() { format!("unnamed#{place}") } else { test.name.clone() };
    let mut result = TestResult { name, place, cases: test.case_count(), ..TestResult::default() };
    if let Err(error) = group::run(suite, test, &mut result) {
        result.failures.extend(error.0);
        result.evidence.extend(test.alert_names().flat_map(|name| suite.failed(name)));
    }
    result.seconds = started.elapsed().as_secs_f64();
    result
}

pub(super) fn rule_paths(file: &TestFile, folder: &Path, warnings: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in &file.rule_files {
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(&**entry);
        // Go has no `**`, and negates a class with `^`.
        let pattern = pattern.to_string_lossy().replace("**", "*").replace("[^", "[!");
        let found: Vec<_> = glob::glob(&pattern).into_iter().flatten().flatten().collect();
        if found.is_empty() {
            let warning = Diagnostic::warning(format!("no file matches `{}`", &**entry)).at(entry.location.clone());
            warnings.push(warning.with_help("paths are relative to the test file".to_owned()));
        }
        for path in found {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}
