//! How tests went.

use std::sync::Arc;

use super::coverage::{Coverage, Evidence};
use crate::base::diagnostic::{Diagnostic, Level, Source};

/// How the tests of one file went.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct TestReport {
    /// The test file.
    pub path: String,
    /// What kept it from running.
    pub errors: Vec<Diagnostic>,
    /// What is doubtful about it, such as a test that asserts nothing. Notes on its rule and series files are here too.
    pub warnings: Vec<Diagnostic>,
    /// Each entry of its `tests` that ran.
    pub tests: Vec<TestResult>,
    pub(crate) source: Option<Arc<Source>>,
    pub(crate) is_strict: bool,
    pub(crate) coverage: Coverage,
}

/// How one test went.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct TestResult {
    /// The test's name, or `unnamed#` and its position.
    pub name: String,
    /// How many assertions it has.
    pub cases: usize,
    /// Empty if it passed.
    pub failures: Vec<Diagnostic>,
    /// The test's index in its file.
    pub(super) place: usize,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) about_intervals: Option<Diagnostic>,
    pub(super) evidence: Vec<Evidence>,
    /// Every series, if that was asked for.
    pub(super) series: String,
    pub(super) seconds: f64,
}

impl TestReport {
    /// What fails the file apart from its tests.
    pub(super) fn faults(&self) -> impl Iterator<Item = &Diagnostic> {
        self.errors.iter().chain(self.warnings.iter().filter(|warning| self.is_failed_by(warning)))
    }

    pub(super) fn is_failed_by(&self, warning: &Diagnostic) -> bool {
        self.is_strict && warning.level != Level::Note
    }

    /// Whether the file ran and every test passed.
    pub fn passed(&self) -> bool {
        self.faults().next().is_none() && self.tests.iter().all(|test| test.failures.is_empty())
    }
}
