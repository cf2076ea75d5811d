//! JUnit XML: a suite for each file, and a case for each test group.

use super::FileOutcome;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::render::{printable, render};
use crate::report::style;

/// XML 1.0 cannot hold control characters even as references, so they are spelled out.
fn escaped(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\u{fffe}', "\u{fffd}"),
        ('\u{ffff}', "\u{fffd}"),
    ];
    entities.iter().fold(lines.join("\n"), |text, (c, entity)| text.replace(*c, entity))
}

fn case(file: &str, name: &str, seconds: f64, tag: &str, problems: &[&Diagnostic]) -> String {
    let details: Vec<_> = problems.iter().map(|problem| style::plain(&render(problem))).collect();
    let body = problems.first().map(|first| {
        format!("<{tag} message=\"{}\">{}</{tag}>", escaped(&first.message), escaped(&details.join("\n\n")))
    });
    format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{seconds:.6}\">{}</testcase>\n",
        escaped(file),
        escaped(name),
        body.unwrap_or_default()
    )
}

pub fn junit(files: &[FileOutcome]) -> String {
    let suite = |file: &FileOutcome| {
        let faults: Vec<_> = file.faults().collect();
        let groups = file.groups.iter().map(|group| {
            case(&file.path, &group.name, group.seconds, "failure", &group.failures.iter().collect::<Vec<_>>())
        });
        let cases: Vec<_> =
            groups.chain((!faults.is_empty()).then(|| case(&file.path, "file", 0.0, "error", &faults))).collect();
        let failures = file.groups.iter().filter(|group| !group.failures.is_empty()).count();
        let counts =
            format!("tests=\"{}\" failures=\"{failures}\" errors=\"{}\"", cases.len(), usize::from(!faults.is_empty()));
        format!("  <testsuite name=\"{}\" {counts}>\n{}  </testsuite>\n", escaped(&file.path), cases.concat())
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{}</testsuites>\n",
        files.iter().map(suite).collect::<String>()
    )
}
