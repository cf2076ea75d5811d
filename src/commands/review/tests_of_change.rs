//! Runs the tests that load a changed rule, and says which changes they notice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::options::{Harm, ReviewOptions};
use super::reach::Both;
use super::report::{Break, TestSummary};
use super::versions::{Past, Versions};
use crate::base::diagnostic::{InputError, Source};
use crate::commands::test::{TestOptions, TestReport, rule_files_of, run_file};
use crate::input::git::resolved;
use crate::input::paths::relative_path;
use crate::input::test_files;
use crate::model::changes::{ChangeKind, RuleChange};
use crate::model::rules::{Rule, RuleFile, RuleSet};

/// A test file that has changed, or that loads a rule which the change reaches.
struct Covering {
    source: Arc<Source>,
    rule_files: Vec<PathBuf>,
    report: TestReport,
}

pub struct Tests<'a> {
    versions: &'a Versions,
    options: TestOptions,
    files: Vec<Covering>,
}

fn path_of(rule: &Rule) -> PathBuf {
    resolved(Path::new(&rule.name.location.source.name))
}

/// Whether the file ran, and whether each of its tests passed.
fn verdicts(report: &TestReport) -> (bool, Vec<bool>) {
    (report.errors.is_empty(), report.tests.iter().map(|test| test.failures.is_empty()).collect())
}

fn sources(paths: &[PathBuf], past: &Past, options: &ReviewOptions) -> Result<Vec<Arc<Source>>, InputError> {
    let places = match past {
        _ if !options.tests.is_empty() => options.tests.clone(),
        Past::Git(revision) => vec![Path::new(".").join(relative_path(&revision.repository.top, Path::new(".")))],
        Past::Directory { .. } => paths.iter().filter(|path| path.is_dir()).cloned().collect(),
    };
    let found = test_files::find(&places);
    if !options.tests.is_empty() && !found.failed.is_empty() {
        return Err(InputError(found.failed.into_iter().flat_map(|(_, error)| error.0).collect()));
    }
    Ok(found.read)
}

impl<'a> Tests<'a> {
    pub fn run(
        paths: &[PathBuf],
        versions: &'a Versions,
        both: &Both<'_>,
        review: &ReviewOptions,
    ) -> Result<Self, InputError> {
        let options = TestOptions { loading: review.check.loading(), ..TestOptions::default() };
        let mut names = BTreeSet::new();
        for change in &both.changes.all {
            let rules = both.reached(change).into_iter().chain(change.new).map(|id| both.new.rule(id));
            let rules = rules.chain(change.old.map(|id| both.old.rule(id)));
            names.extend(rules.map(|rule| &rule.name.location.source.name));
        }
        let mut touched: BTreeSet<_> = names.into_iter().map(|name| resolved(Path::new(name))).collect();
        touched.extend(touched.iter().map(|path| versions.past.in_work_tree(path)).collect::<Vec<_>>());
        let all = sources(paths, &versions.past, review)?;
        let covering = |source: Arc<Source>| {
            let is_covering = match rule_files_of(&source) {
                Some(files)
                    if files.iter().any(|file| touched.contains(file)) || !versions.past.has_unchanged(&source) =>
                {
                    Some(files)
                }
                // A file that is gone is still named.
                Some(files) => touched.iter().any(|path| !path.exists() && names_file(&source, path)).then_some(files),
                None => (!versions.past.has_unchanged(&source)).then(Vec::new),
            };
            is_covering.map(|rule_files| Covering { report: run_file(source.clone(), &options), source, rule_files })
        };
        Ok(Self { versions, files: all.into_par_iter().filter_map(covering).collect(), options })
    }

    fn rerun(&self, file: &Covering, replacements: Vec<(PathBuf, RuleFile)>) -> TestReport {
        run_file(file.source.clone(), &TestOptions { replacements, ..self.options.clone() })
    }

    /// Adds to `breaks` each test that fails, unless it is as it was and fails with the old rules too.
    pub fn summary(&self, breaks: &mut Vec<Break>) -> TestSummary {
        let mut summary = TestSummary::default();
        for file in &self.files {
            let report = &file.report;
            summary.files.push(report.path.trim_start_matches("./").to_owned());
            let lacking = report.warnings.iter().find(|warning| warning.message().starts_with("no file matches"));
            let lacks_a_file = lacking.is_some();
            let before =
                (!report.passed() && !lacks_a_file && self.versions.past.has_unchanged(&file.source)).then(|| {
                    let at_its_place = |old: &RuleFile| {
                        (self.versions.past.in_work_tree(&resolved(Path::new(&old.source.name))), old.clone())
                    };
                    verdicts(&self.rerun(file, self.versions.old.files.iter().map(at_its_place).collect()))
                });
            if let Some(error) = report.errors.first() {
                if before.is_some_and(|(has_run, _)| !has_run) {
                    summary.failed_before += 1;
                } else {
                    summary.failed += 1;
                    let message = format!("{} cannot be run: {}", report.path, error.message());
                    breaks.push(Break::new(Harm::TestFails, error.location.as_ref(), message));
                }
                continue;
            }
            for (place, test) in report.tests.iter().enumerate() {
                let Some(failure) = test.failures.first() else {
                    summary.passed += 1;
                    continue;
                };
                if before.as_ref().is_some_and(|(_, passed)| passed.get(place) == Some(&false)) {
                    summary.failed_before += 1;
                } else {
                    summary.failed += 1;
                    let message = format!("the test `{}` fails: {}", test.name, lacking.unwrap_or(failure).message());
                    breaks.push(Break::new(Harm::TestFails, failure.location.as_ref(), message));
                }
            }
        }
        summary
    }

    /// Whether some test ends otherwise once this change alone is taken back. `None` for one that no test could see.
    pub fn notice(&self, both: &Both<'_>, change: &RuleChange) -> Option<bool> {
        if !change.alters_behaviour && change.kind != ChangeKind::Added {
            return None;
        }
        let rule = both.new.rule(change.new?);
        let path = path_of(rule);
        let loading: Vec<_> = self.files.iter().filter(|file| file.rule_files.contains(&path)).collect();
        if loading.is_empty() {
            return Some(false);
        }
        let earlier = change.old.map(|id| Rule { name: rule.name.clone(), ..both.old.rule(id).clone() });
        let reverted = with_other_rule(&self.versions.new, rule, earlier)?;
        let differs = |file: &&Covering| {
            verdicts(&self.rerun(file, vec![(path.clone(), reverted.clone())])) != verdicts(&file.report)
        };
        Some(loading.iter().any(differs))
    }
}

fn names_file(test: &Source, path: &Path) -> bool {
    path.file_name().is_some_and(|name| test.text.contains(&*name.to_string_lossy()))
}

/// A copy of the file that has `rule`, with `other` in its place, or with nothing.
fn with_other_rule(rules: &RuleSet, rule: &Rule, other: Option<Rule>) -> Option<RuleFile> {
    for file in &rules.files {
        for (group, own) in file.groups.iter().enumerate() {
            if let Some(place) = own.rules.iter().position(|own| std::ptr::eq(own, rule)) {
                let mut copy = file.clone();
                copy.groups[group].rules.splice(place..=place, other);
                return Some(copy);
            }
        }
    }
    None
}
