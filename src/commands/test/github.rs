//! How tests went, as workflow commands for GitHub Actions.

use super::outcome::TestReport;
use crate::base::diagnostic::{Diagnostic, Level};
use crate::render::github::annotation;

/// An annotation for each error, warning and failure. A failure's title is its test's name.
pub fn annotations(files: &[TestReport]) -> String {
    let mut out = String::new();
    for file in files {
        for error in &file.errors {
            out += &annotation(error, &file.path);
        }
        for warning in &file.warnings {
            let level = if file.is_failed_by(warning) { Level::Error } else { warning.level };
            out += &annotation(&Diagnostic { level, ..warning.clone() }, &file.path);
        }
        for test in &file.tests {
            for failure in &test.failures {
                out += &annotation(failure, &test.name);
            }
        }
    }
    out
}
