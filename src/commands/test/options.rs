use std::path::PathBuf;

use crate::base::diagnostic::InputError;
use crate::base::labels::{Anchoring, Pattern};
use crate::base::progress::Progress;
use crate::commands::compile::CompileOptions;
use crate::input::series::ReadOptions;
use crate::model::rules::{LoadOptions, RuleFile};
use crate::syntax::promql::Feature;

/// How to run a test file. The defaults are promtool's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TestOptions {
    /// Warnings fail the file.
    pub strict: bool,
    /// Compile the rule files in this way, and test the result in their place.
    pub compiled: Option<CompileOptions>,
    /// Run only the tests whose name matches one of these.
    pub(crate) run: Vec<Pattern>,
    /// How to read the rule files.
    pub loading: LoadOptions,
    /// List every series after each test has run.
    pub dumps_series: bool,
    /// Show whole results beside what differs.
    pub shows_diff: bool,
    /// How to read `series_files`, where a test does not say.
    pub reading: ReadOptions,
    /// The rule files, or directories of them, that coverage and mutants are about. By default they are those that the
    /// tests load. This option and those below are for [`test_files`](crate::test_files) and [`mutate`](crate::mutate).
    pub rules: Vec<PathBuf>,
    /// Say which alerts were asserted firing, asserted silent, or never tested.
    pub coverage: bool,
    /// Fail unless at least this percentage of the alerts was asserted firing.
    pub min_coverage: Option<f64>,
    /// Mutate, and fail unless the tests notice at least this percentage of the changes.
    pub min_killed: Option<f64>,
    pub(crate) progress: Progress,
    /// Rule files to use in place of those at these resolved paths.
    pub(crate) replacements: Vec<(PathBuf, RuleFile)>,
}

impl TestOptions {
    /// Lets the rules and the tests' expressions use this experimental PromQL.
    pub fn enable_features(&mut self, features: &[Feature]) {
        self.loading.enable_features(features);
    }

    /// Runs only the tests whose name has a match of `regex`, or of one that was given before.
    pub fn select_tests(&mut self, regex: &str) -> Result<(), InputError> {
        self.run.push(Pattern::new(regex, Anchoring::Anywhere).map_err(InputError::of_options)?);
        Ok(())
    }

    pub(super) fn includes(&self, test_name: &str) -> bool {
        self.run.is_empty() || self.run.iter().any(|pattern| pattern.is_match(test_name))
    }
}
