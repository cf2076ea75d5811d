//! How tests went, as data, as text and as JSON.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Coverage;
use super::coverage::Evidence;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::render::{printable, render};
use crate::number::counted;
use crate::report::style::{BAD, BOLD, GOOD, paint};

#[derive(Default)]
pub struct FileOutcome {
    pub path: String,
    /// The rule and series files that it names.
    pub inputs: Vec<PathBuf>,
    /// What kept the file from running.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub is_strict: bool,
    pub groups: Vec<GroupOutcome>,
    pub coverage: Coverage,
}

#[derive(Default)]
pub struct GroupOutcome {
    pub name: String,
    pub cases: usize,
    pub failures: Vec<Diagnostic>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) evidence: Vec<Evidence>,
    /// Every series, if that was asked for.
    pub series: String,
    pub seconds: f64,
}

impl FileOutcome {
    /// What fails the file apart from its groups.
    pub(super) fn faults(&self) -> impl Iterator<Item = &Diagnostic> {
        self.errors.iter().chain(self.warnings.iter().filter(|_| self.is_strict))
    }

    pub fn passed(&self) -> bool {
        self.faults().next().is_none() && self.groups.iter().all(|group| group.failures.is_empty())
    }
}

/// Two lists of results, each sorted, as a unified diff.
pub(super) fn line_diff(mut expected: Vec<String>, mut actual: Vec<String>) -> String {
    [&mut expected, &mut actual].into_iter().for_each(|lines| lines.sort());
    let (expected, actual) = (expected.concat(), actual.concat());
    let diff = similar::TextDiff::from_lines(&expected, &actual);
    format!(
        "expected (-) against actual (+):\n{}",
        diff.iter_all_changes().map(|change| format!("{} {change}", change.tag())).collect::<String>()
    )
}

pub fn text(files: &[FileOutcome]) -> String {
    let mut out = String::new();
    for file in files {
        let verdict = if file.passed() { paint(GOOD, "SUCCESS") } else { paint(BAD, "FAILED ") };
        let size = match file.faults().next().filter(|_| file.errors.is_empty()) {
            Some(_) => "warnings fail under --strict".to_owned(),
            None if file.errors.is_empty() => format!(
                "{}, {}",
                counted(file.groups.len(), "test"),
                counted(file.groups.iter().map(|group| group.cases).sum(), "case")
            ),
            None => "did not run".to_owned(),
        };
        out += &format!("{verdict} {} ({size})\n", printable(&file.path));
        file.errors.iter().for_each(|error| out += &format!("\n{}\n\n", render(error)));
        for group in file.groups.iter().filter(|group| !group.failures.is_empty() || !group.series.is_empty()) {
            out += &format!("\n{}\n{}", paint(BOLD, format!("test: {}", group.name)), group.series);
            group.failures.iter().for_each(|failure| out += &format!("{}\n\n", render(failure)));
        }
    }
    if files.len() > 1 {
        let passed = files.iter().filter(|file| file.passed()).count();
        out += &format!("\n{passed} of {} passed\n", counted(files.len(), "file"));
    }
    out
}

pub fn json(files: &[FileOutcome], coverage: Option<&Coverage>, passed: bool) -> Value {
    let list = |diagnostics: &[Diagnostic]| {
        let one = |it: &Diagnostic| json!({"message": it.message, "file": it.file(), "line": it.position().map(|(line, _)| line), "detail": it.why, "help": it.help});
        diagnostics.iter().map(one).collect::<Value>()
    };
    let group = |group: &GroupOutcome| json!({"name": group.name, "passed": group.failures.is_empty(), "cases": group.cases, "failures": list(&group.failures)});
    let file = |file: &FileOutcome| {
        let tests: Value = file.groups.iter().map(group).collect();
        json!({"path": file.path, "passed": file.passed(), "errors": list(&file.errors), "warnings": list(&file.warnings), "tests": tests})
    };
    json!({"version": 1, "passed": passed, "files": files.iter().map(file).collect::<Value>(), "coverage": coverage.map(Coverage::json)})
}
