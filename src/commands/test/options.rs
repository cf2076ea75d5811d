use crate::base::labels::Pattern;
use crate::commands::compile::CompileOptions;
use crate::input::series::ReadOptions;
use crate::model::rules::LoadOptions;
use crate::syntax::promql::{Feature, Features};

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
    pub(crate) loading: LoadOptions,
    /// List every series after each test has run.
    pub(crate) dumps_series: bool,
    /// Show whole results beside what differs.
    pub(crate) shows_diff: bool,
    /// How to read `series_files`, where a test does not say.
    pub(crate) reading: ReadOptions,
}

impl TestOptions {
    /// Lets the rules and the tests' expressions use this experimental PromQL.
    pub fn enable_features(&mut self, features: &[Feature]) {
        self.loading.features = Features::evaluated_with(features);
    }

    pub(super) fn includes(&self, test_name: &str) -> bool {
        self.run.is_empty() || self.run.iter().any(|pattern| pattern.is_match(test_name))
    }
}
