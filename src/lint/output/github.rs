//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.

use super::report::{Region, Report, full_message, level_name};
use super::text::closing;
use crate::diagnostic::render::printable;
use crate::diagnostic::{Diagnostic, Level};

pub fn github(report: &Report) -> String {
    // An alert's name starts a line of its description, where the runner would obey a command.
    let closing = closing(report).replace("::", ": :").replace("##[", "## [");
    let annotations: String = report.diagnostics().map(annotation).collect();
    annotations + &closing
}

fn annotation(diagnostic: &Diagnostic) -> String {
    let command = match diagnostic.level {
        Level::Note => "notice",
        Level::Error | Level::Warning => level_name(diagnostic.level),
    };
    let mut place = String::new();
    if let Some(location) = &diagnostic.location {
        let Region { start_line, start_column, end_line, end_column } = Region::of(location);
        let file = escaped(&location.source.name).replace(':', "%3A").replace(',', "%2C");
        place = format!("file={file},line={start_line},endLine={end_line},");
        // GitHub drops the columns of an annotation that spans lines.
        if start_line == end_line {
            place += &format!("col={start_column},endColumn={end_column},");
        }
    }
    let title = diagnostic.code.unwrap_or("burnlatch");
    format!("::{command} {place}title={title}::{}\n", escaped(&full_message(diagnostic)))
}

fn escaped(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
