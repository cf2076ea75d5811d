//! Finds test files.

use std::path::PathBuf;
use std::sync::Arc;

use super::files::{Found, Outcome, Selection, Wanted};
use super::skipped::SkipReason;
use crate::base::diagnostic::{Origin, Source, nearest};
use crate::model::rules::has_key;
use crate::syntax::yaml::{self, Node};

/// Only a test of rules has these. Helm's and dbt's files have `tests` too.
const KEYS_OF_A_TEST: [&str; 6] =
    ["input_series", "series_files", "alert_rule_test", "promql_expr_test", "alert_timeline_test", "notification_test"];

const TEST_FILES: Wanted = Wanted {
    name: "a test file",
    words: &["test", "Test", "input_series"],
    looks_like: |text| {
        KEYS_OF_A_TEST.iter().any(|key| has_key(text, key)) || (has_key(text, "rule_files") && has_key(text, "tests"))
    },
};

pub fn looks_like_one(text: &str) -> bool {
    (TEST_FILES.looks_like)(text)
}

pub fn find(paths: &[PathBuf]) -> Found<Arc<Source>> {
    TEST_FILES.find(paths, Selection::default(), &classify)
}

fn classify(source: Source) -> Outcome<Arc<Source>> {
    let source = Arc::new(source);
    if source.origin == Origin::Named {
        return Outcome::Read(source);
    }
    let reason = match yaml::parse(&source) {
        Ok(documents) if documents.iter().any(is_test_file) => None,
        Ok(_) => Some(SkipReason::OtherContent),
        Err(_) => TEST_FILES.excuse_for_not_parsing(&source.name, &source.text),
    };
    match reason {
        Some(reason) => Outcome::skipped(&source.name, reason),
        None => Outcome::Read(source),
    }
}

/// A misspelt key must not hide a test file, and Prometheus's configuration has `rule_files` too.
fn is_test_file(document: &Node) -> bool {
    let keys: Vec<_> = document.entries().iter().filter_map(|(key, _)| key.as_str()).collect();
    let has = |wanted: &str| keys.iter().any(|key| nearest(key, [wanted]).is_some());
    let is_test = |node: &Node| KEYS_OF_A_TEST.iter().any(|key| node.key(key).is_some());
    let lists_tests = |node: &Node| node.items().iter().any(is_test);
    let has_tests = lists_tests(document) || document.entries().iter().any(|(_, value)| lists_tests(value));
    has_tests || keys == ["tests"] || (has("tests") && (has("rule_files") || has("evaluation_interval")))
}
