//! JUnit XML: a suite for each file, and a case for each test group.

use super::outcome::TestReport;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::render::{printable, render};
use crate::report::style;

/// XML 1.0 cannot hold control characters even as references, so they are spelled out.
fn escaped(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    lines
        .join("\n")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// A `failure` or an `error` element, or nothing if there are no problems.
fn problems_element(tag: &str, problems: &[&Diagnostic]) -> String {
    let Some(first) = problems.first() else { return String::new() };
    let details: Vec<_> = problems.iter().map(|problem| style::plain(&render(problem))).collect();
    format!("<{tag} message=\"{}\">{}</{tag}>", escaped(&first.message), escaped(&details.join("\n\n")))
}

fn case(file: &str, name: &str, seconds: f64, body: &str) -> String {
    let file = escaped(file);
    let name = escaped(name);
    format!("    <testcase classname=\"{file}\" name=\"{name}\" time=\"{seconds:.6}\">{body}</testcase>\n")
}

fn suite(file: &TestReport) -> String {
    let mut cases = Vec::new();
    for group in &file.tests {
        let failures: Vec<_> = group.failures.iter().collect();
        cases.push(case(&file.path, &group.name, group.seconds, &problems_element("failure", &failures)));
    }
    let faults: Vec<_> = file.faults().collect();
    let mut errors = 0;
    if !faults.is_empty() {
        cases.push(case(&file.path, "file", 0.0, &problems_element("error", &faults)));
        errors = 1;
    }
    let failures = file.tests.iter().filter(|group| !group.failures.is_empty()).count();
    let counts = format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", cases.len());
    format!("  <testsuite name=\"{}\" {counts}>\n{}  </testsuite>\n", escaped(&file.path), cases.concat())
}

pub fn junit(files: &[TestReport]) -> String {
    let suites: String = files.iter().map(suite).collect();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{suites}</testsuites>\n")
}
