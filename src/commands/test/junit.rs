//! JUnit XML: a suite for each file, and a case for each test group.
//!
//! It fits two schemas. Ant's requires every attribute and empty element here, and Jenkins's allows a time no more
//! than three decimals.

use super::outcome::TestReport;
use crate::base::characters::printable;
use crate::base::diagnostic::Diagnostic;
use crate::render::diagnostic::render;
use crate::render::style;

const PACKAGE: &str = "burnlatch";
/// A suite must have a name, and the report of a file that could not be read has none.
const UNNAMED: &str = "unreadable file";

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
fn problems_element(tag: &str, kind: &str, problems: &[&Diagnostic]) -> String {
    let Some(first) = problems.first() else { return String::new() };
    let details: Vec<_> = problems.iter().map(|problem| style::plain(&render(problem))).collect();
    format!("<{tag} message=\"{}\" type=\"{kind}\">{}</{tag}>", escaped(&first.message), escaped(&details.join("\n\n")))
}

fn case(file: &str, name: &str, seconds: f64, body: &str) -> String {
    format!("    <testcase classname=\"{file}\" name=\"{}\" time=\"{seconds:.3}\">{body}</testcase>\n", escaped(name))
}

fn suite(id: usize, file: &TestReport, timestamp: &str) -> String {
    let name = if file.path.trim().is_empty() { UNNAMED.to_owned() } else { escaped(&file.path) };
    let mut cases = Vec::new();
    for group in &file.tests {
        let failures: Vec<_> = group.failures.iter().collect();
        cases.push(case(&name, &group.name, group.seconds, &problems_element("failure", "assertion", &failures)));
    }
    let faults: Vec<_> = file.faults().collect();
    let mut errors = 0;
    if !faults.is_empty() {
        cases.push(case(&name, "file", 0.0, &problems_element("error", "input", &faults)));
        errors = 1;
    }
    let failures = file.tests.iter().filter(|group| !group.failures.is_empty()).count();
    // An empty sum is negative zero.
    let seconds = file.tests.iter().map(|group| group.seconds).sum::<f64>().abs();
    let identity = format!("name=\"{name}\" package=\"{PACKAGE}\" id=\"{id}\"");
    let counts = format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", cases.len());
    let run = format!("time=\"{seconds:.3}\" timestamp=\"{timestamp}\" hostname=\"localhost\"");
    let body = format!("    <properties/>\n{}    <system-out/>\n    <system-err/>\n", cases.concat());
    format!("  <testsuite {identity} {counts} {run}>\n{body}  </testsuite>\n")
}

pub fn junit(files: &[TestReport]) -> String {
    let timestamp = chrono::Utc::now().format("%Y-%m-%dT%H:%M:%S").to_string();
    let suites: String = files.iter().enumerate().map(|(id, file)| suite(id, file, &timestamp)).collect();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{suites}</testsuites>\n")
}
