//! Runs one test file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::file::{TestFile, TestGroup};
use super::outcome::{FileOutcome, GroupOutcome};
use super::{Coverage, group, load};
use crate::diagnostic::{Diagnostic, InputError, Level, Source, did_you_mean};
use crate::labels::Pattern;
use crate::rules::{Group, LoadOptions, RuleSet};

#[derive(Default)]
pub struct TestOptions {
    /// Run only the groups whose name matches one of these.
    pub run: Vec<Pattern>,
    pub loading: LoadOptions,
    /// Warnings fail the file.
    pub is_strict: bool,
    /// List every series after each group has run.
    pub dumps_series: bool,
    /// Show whole results beside what differs.
    pub shows_diff: bool,
}

/// What the groups of one file share.
pub struct Suite<'a> {
    pub file: &'a TestFile,
    pub folder: &'a Path,
    pub rules: &'a RuleSet,
    /// In order of evaluation.
    pub groups: Vec<&'a Group>,
    pub options: &'a TestOptions,
}

pub fn warning(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Level::Warning, message)
}

pub fn run_file(source: Source, options: &TestOptions) -> FileOutcome {
    let source = Arc::new(source);
    let mut outcome = FileOutcome { path: source.name.clone(), is_strict: options.is_strict, ..FileOutcome::default() };
    if let Err(error) = run(&source, options, &mut outcome) {
        outcome.errors = error.0;
    }
    outcome
}

fn run(source: &Arc<Source>, options: &TestOptions, outcome: &mut FileOutcome) -> Result<(), InputError> {
    let file = load::load(source)?;
    let folder = Path::new(&source.name).parent().unwrap_or(Path::new(""));
    let rule_files = rule_paths(&file, folder, &mut outcome.warnings);
    let series_files = file.groups.iter().flat_map(|group| &group.series_files).map(|file| folder.join(&*file.path));
    outcome.inputs = rule_files.iter().cloned().chain(series_files).collect();
    let is_chosen = |(_, group): &(usize, &TestGroup)| {
        options.run.is_empty() || options.run.iter().any(|pattern| pattern.is_match(&group.name))
    };
    let chosen: Vec<_> = file.groups.iter().enumerate().filter(is_chosen).collect();
    if file.groups.is_empty() {
        outcome.warnings.push(warning(format!("{} has no tests", source.name)));
    }
    if chosen.is_empty() {
        return Ok(());
    }
    let rules = RuleSet::from_sources(
        rule_files.iter().flat_map(|path| Source::read_yaml(path, &["groups"])),
        &options.loading,
    )?;
    let mut groups: Vec<_> = rules.groups().collect();
    // As in promtool, a group that is not listed ranks with the first one that is.
    groups.sort_by_key(|group| file.group_eval_order.iter().position(|name| **name == *group.name).unwrap_or(0));
    let suite = Suite { file: &file, folder, rules: &rules, groups, options };

    let run_group = |(index, test): &(usize, &TestGroup)| {
        let (started, name) =
            (Instant::now(), if test.name.is_empty() { format!("unnamed#{index}") } else { test.name.clone() });
        let mut outcome = GroupOutcome { name, cases: test.case_count(), ..GroupOutcome::default() };
        if let Err(error) = group::run(&suite, test, &mut outcome) {
            outcome.failures.extend(error.0);
        }
        GroupOutcome { seconds: started.elapsed().as_secs_f64(), ..outcome }
    };
    outcome.groups =
        if let [only] = &chosen[..] { vec![run_group(only)] } else { chosen.par_iter().map(run_group).collect() };
    outcome.coverage = Coverage::of(&rules, outcome.groups.iter().flat_map(|group| &group.evidence));
    outcome.warnings.extend(outcome.groups.iter_mut().flat_map(|group| std::mem::take(&mut group.warnings)));
    outcome.warnings.extend(chosen.iter().flat_map(|(_, test)| empty_assertions(test, &rules)));
    Ok(())
}

fn rule_paths(file: &TestFile, folder: &Path, warnings: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in &file.rule_files {
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(&**entry);
        // Go has no `**`, and negates a class with `^`.
        let pattern = pattern.to_string_lossy().replace("**", "*").replace("[^", "[!");
        let found: Vec<_> = glob::glob(&pattern).into_iter().flatten().flatten().collect();
        if found.is_empty() {
            let help = "paths are relative to the test file".to_owned();
            warnings.push(warning(format!("no file matches `{}`", &**entry)).at(entry.location.clone()).help(help));
        }
        for path in found {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}

/// Warnings for what would pass whatever the rules did.
fn empty_assertions(test: &TestGroup, rules: &RuleSet) -> Vec<Diagnostic> {
    let names: Vec<_> = rules.rules().flat_map(|rule| rule.alert_names()).collect();
    let silent =
        test.alert_cases.iter().filter(|case| case.expected.is_empty()).filter_map(|case| case.alertname.as_ref());
    let named = silent.chain(test.timeline_cases.iter().map(|case| &case.alertname));
    let unknown = |name: &str, consequence: &str| {
        let message = format!("no rule has the alert `{name}`, so {consequence}");
        names
            .iter()
            .all(|known| known != name)
            .then(|| warning(message).help(did_you_mean(name, names.iter().map(String::as_str))))
    };
    let mut warnings: Vec<_> =
        named.filter_map(|name| Some(unknown(name, "this asserts nothing")?.at(name.location.clone()))).collect();
    warnings.extend(
        test.resets
            .iter()
            .filter_map(|reset| Some(unknown(&reset.alertname, "its reset does nothing")?.at(test.location.clone()))),
    );
    warnings.extend((test.case_count() == 0).then(|| warning("this test asserts nothing").at(test.location.clone())));
    warnings
}
