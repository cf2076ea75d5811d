//! How tests went, as text and as JSON.

use serde::Serialize;

use super::coverage::{Coverage, CoverageJson};
use super::mutation::{Mutation, MutationJson};
use super::outcome::{TestReport, TestResult};
use crate::base::characters::printable;
use crate::base::diagnostic::Diagnostic;
use crate::base::number::{counted, out_of};
use crate::base::option_name::OptionName;
use crate::input::skipped::{SkippedFile, count_in_words};
use crate::render::diagnostic::render;
use crate::render::style::{BAD, BOLD, GOOD, paint};

pub fn text(files: &[TestReport], skipped: &[SkippedFile]) -> String {
    let mut out = String::new();
    for file in files {
        let verdict = if file.passed() { paint(GOOD, "SUCCESS") } else { paint(BAD, "FAILED ") };
        out += &format!("{verdict} {} ({})\n", printable(&file.path), extent(file));
        for error in &file.errors {
            out += &format!("\n{}\n\n", render(error));
        }
        for test in file.tests.iter().filter(|test| !test.failures.is_empty() || !test.series.is_empty()) {
            out += &format!("\n{}\n{}", paint(BOLD, format!("test: {}", test.name)), test.series);
            for failure in &test.failures {
                out += &format!("{}\n\n", render(failure));
            }
        }
    }
    if files.len() > 1 || !skipped.is_empty() {
        let passed = files.iter().filter(|file| file.passed()).count();
        out += &format!("\n{} passed{}\n", out_of(passed, files.len(), "file"), count_in_words(skipped));
    }
    out
}

fn extent(file: &TestReport) -> String {
    if !file.errors.is_empty() {
        return "did not run".to_owned();
    }
    if file.faults().next().is_some() {
        return format!("warnings fail under {}", OptionName::Strict);
    }
    let cases = file.tests.iter().map(|test| test.cases).sum();
    format!("{}, {}", counted(file.tests.len(), "test"), counted(cases, "case"))
}

#[derive(Serialize)]
struct RunJson<'a> {
    version: u32,
    passed: bool,
    files: Vec<FileJson<'a>>,
    skipped: &'a [SkippedFile],
    coverage: Option<CoverageJson<'a>>,
    #[serde(flatten)]
    mutation: Option<MutationJson<'a>>,
}

#[derive(Serialize)]
struct FileJson<'a> {
    path: &'a str,
    passed: bool,
    errors: Vec<ProblemJson<'a>>,
    warnings: Vec<ProblemJson<'a>>,
    tests: Vec<TestJson<'a>>,
}

#[derive(Serialize)]
struct TestJson<'a> {
    name: &'a str,
    passed: bool,
    cases: usize,
    failures: Vec<ProblemJson<'a>>,
}

#[derive(Serialize)]
struct ProblemJson<'a> {
    message: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    detail: Option<&'a str>,
    help: Option<&'a str>,
}

pub fn json<'a>(
    files: &'a [TestReport],
    skipped: &'a [SkippedFile],
    coverage: Option<&'a Coverage>,
    mutation: Option<&'a Mutation>,
    passed: bool,
) -> impl Serialize {
    let files = files.iter().map(file_json).collect();
    RunJson {
        version: 1,
        passed,
        files,
        skipped,
        coverage: coverage.map(Coverage::json),
        mutation: mutation.map(Mutation::json),
    }
}

fn file_json(file: &TestReport) -> FileJson<'_> {
    FileJson {
        path: &file.path,
        passed: file.passed(),
        errors: file.errors.iter().map(problem_json).collect(),
        warnings: file.warnings.iter().map(problem_json).collect(),
        tests: file.tests.iter().map(test_json).collect(),
    }
}

fn test_json(test: &TestResult) -> TestJson<'_> {
    TestJson {
        name: &test.name,
        passed: test.failures.is_empty(),
        cases: test.cases,
        failures: test.failures.iter().map(problem_json).collect(),
    }
}

fn problem_json(problem: &Diagnostic) -> ProblemJson<'_> {
    ProblemJson {
        message: problem.message(),
        file: problem.file(),
        line: problem.position().map(|(line, _)| line),
        detail: problem.detail(),
        help: problem.help(),
    }
}
