//! The result of a check, for people and for machines.

mod github;
mod json;
mod sarif;
mod text;

pub use github::github;
pub use json::json;
pub use sarif::sarif;
pub use text::text;

use super::Description;
use crate::diagnostic::{Diagnostic, Level, Location};

pub struct Report {
    pub files: Vec<FileReport>,
    /// `None` unless they were asked for.
    pub descriptions: Option<Vec<Description>>,
}

pub struct FileReport {
    pub name: String,
    pub rules: usize,
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.files.iter().flat_map(|file| &file.diagnostics)
    }

    pub fn count(&self, level: Level) -> usize {
        self.diagnostics().filter(|diagnostic| diagnostic.level == level).count()
    }
}

pub(super) fn level_name(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    }
}

/// The line and column just after a location.
fn end_of(location: &Location) -> (usize, usize) {
    location.source.position(location.span.end.max(location.span.start))
}

/// The message, why it matters and the fix, a line each.
fn full_message(diagnostic: &Diagnostic) -> String {
    let why = diagnostic.why.iter().map(|why| format!("\nnote: {why}"));
    let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
    std::iter::once(diagnostic.message.clone()).chain(why).chain(help).collect()
}
