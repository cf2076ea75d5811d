//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.

use std::path::{Component, MAIN_SEPARATOR, Path};

use super::diagnostic::{Region, full_message, level_name};
use crate::base::characters::printable;
use crate::base::diagnostic::{Diagnostic, Level};

/// Text in which the runner finds nothing to obey, even where a user's name starts a line.
pub fn without_commands(text: &str) -> String {
    // Replacing pairs would leave one behind in a run of three colons.
    let mut inert = String::new();
    for c in text.chars() {
        if (c == ':' && inert.ends_with(':')) || (c == '[' && inert.ends_with("##")) {
            inert.push(' ');
        }
        inert.push(c);
    }
    inert
}

pub fn annotation(diagnostic: &Diagnostic, title: &str) -> String {
    annotation_from(Path::new(""), diagnostic, title)
}

/// `folder` is the current directory, from the top of the repository. GitHub's paths start there.
pub fn annotation_from(folder: &Path, diagnostic: &Diagnostic, title: &str) -> String {
    let command = match diagnostic.level {
        Level::Note => "notice",
        Level::Error | Level::Warning => level_name(diagnostic.level),
    };
    let mut place = String::new();
    if let Some(location) = &diagnostic.location {
        let Region { start_line, start_column, end_line, end_column } = Region::of(location);
        let mut path = folder.to_owned();
        for part in Path::new(&location.source.name).components().filter(|part| *part != Component::CurDir) {
            if part != Component::ParentDir || path.file_name().is_none() || !path.pop() {
                path.push(part);
            }
        }
        let file = property(&path.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
        place = format!("file={file},line={start_line},endLine={end_line},");
        // GitHub drops the columns of an annotation that spans lines.
        if start_line == end_line {
            place += &format!("col={start_column},endColumn={end_column},");
        }
    }
    let title = property(title);
    format!("::{command} {place}title={title}::{}\n", escaped(&full_message(diagnostic)))
}

fn property(text: &str) -> String {
    escaped(text).replace(':', "%3A").replace(',', "%2C")
}

fn escaped(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
