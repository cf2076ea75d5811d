//! What a check found, and what every format says of it.

use crate::diagnostic::{Diagnostic, Level, Location};
use crate::lint::describe::Description;
use crate::lint::routing::Destinations;

pub struct Report {
    pub files: Vec<FileReport>,
    /// `None` unless they were asked for.
    pub descriptions: Option<Vec<Description>>,
    /// `None` unless Alertmanager's configuration was given, and is valid.
    pub destinations: Option<Vec<Destinations>>,
}

pub struct FileReport {
    pub name: String,
    pub contents: Contents,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy)]
pub enum Contents {
    Rules(usize),
    Alertmanager { routes: usize, receivers: usize, inhibitions: usize },
}

impl FileReport {
    pub fn unreadable(name: String, diagnostics: Vec<Diagnostic>) -> Self {
        Self { name, contents: Contents::Rules(0), diagnostics }
    }
}

impl Report {
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.files.iter().flat_map(|file| &file.diagnostics)
    }

    pub fn count(&self, level: Level) -> usize {
        self.diagnostics().filter(|diagnostic| diagnostic.level == level).count()
    }
}

pub fn level_name(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    }
}

/// Where a location starts, and the place just after it. Its fields are those of SARIF's `region`.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Region {
    pub start_line: usize,
    pub start_column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Region {
    pub fn of(location: &Location) -> Self {
        let (start_line, start_column) = location.position();
        let (end_line, end_column) = location.source.position(location.span.end.max(location.span.start));
        Self { start_line, start_column, end_line, end_column }
    }
}

/// The message, why it matters and the fix, a line each.
pub fn full_message(diagnostic: &Diagnostic) -> String {
    let mut text = diagnostic.message.clone();
    if let Some(why) = &diagnostic.why {
        text += &format!("\nnote: {why}");
    }
    if let Some(help) = &diagnostic.help {
        text += &format!("\nhelp: {help}");
    }
    text
}
