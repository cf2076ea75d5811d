//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.

use super::{Report, end_of, full_message, level_name, text::closing};
use crate::diagnostic::render::printable;
use crate::diagnostic::{Diagnostic, Level};

pub fn github(report: &Report) -> String {
    // An alert's name starts a line of its description, where the runner would obey a command.
    let closing = closing(report).replace("::", ": :").replace("##[", "## [");
    report.diagnostics().map(annotation).chain([closing]).collect()
}

fn annotation(diagnostic: &Diagnostic) -> String {
    let command = if diagnostic.level == Level::Note { "notice" } else { level_name(diagnostic.level) };
    let mut place = String::new();
    if let Some(location) = &diagnostic.location {
        let ((line, column), (end_line, end_column)) = (location.position(), end_of(location));
        let file = escaped(&location.source.name).replace(':', "%3A").replace(',', "%2C");
        place = format!("file={file},line={line},endLine={end_line},");
        // GitHub drops the columns of an annotation that spans lines.
        if line == end_line {
            place += &format!("col={column},endColumn={end_column},");
        }
    }
    let title = diagnostic.code.unwrap_or("burnlatch");
    format!("::{command} {place}title={title}::{}\n", escaped(&full_message(diagnostic)))
}

fn escaped(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
