//! What a check found, and what every format says of it.

use std::collections::BTreeMap;

use crate::base::diagnostic::{Diagnostic, Level, Location};
use crate::commands::check::describe::Description;
use crate::commands::check::routing::Destinations;

#[derive(Default)]
pub struct Report {
    pub files: Vec<FileReport>,
    /// `None` unless they were asked for.
    pub descriptions: Option<Vec<Description>>,
    /// `None` unless Alertmanager's configuration was given, and is valid.
    pub destinations: Option<Vec<Destinations>>,
    /// What is about the run as a whole.
    pub remarks: Vec<Diagnostic>,
    /// How many findings a baseline knew, if there is one.
    pub excused: Option<usize>,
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
        self.files.iter().flat_map(|file| &file.diagnostics).chain(&self.remarks)
    }

    /// Gives a finding to the file that it is in.
    pub fn add(&mut self, found: Diagnostic) {
        match self.files.iter_mut().find(|file| found.file() == Some(&file.name)) {
            Some(file) => file.diagnostics.push(found),
            None => self.remarks.push(found),
        }
    }

    /// How many findings each lint has.
    pub fn counts_by_lint(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for lint in self.diagnostics().filter_map(|diagnostic| diagnostic.code) {
            *counts.entry(lint).or_default() += 1;
        }
        counts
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
