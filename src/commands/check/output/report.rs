//! What a check found, and what every format says of it.

use std::collections::BTreeMap;

use crate::base::diagnostic::{Diagnostic, Level};
use crate::commands::check::describe::Description;
use crate::commands::check::fix::Fix;
use crate::commands::check::routing::Destinations;
use crate::input::skipped::SkippedFile;
use crate::model::rules::{RuleFile, RuleSet};

/// The result of a check. It serialises to the command's JSON.
#[derive(Default)]
#[non_exhaustive]
pub struct CheckReport {
    /// Whether the check passed.
    pub outcome: CheckOutcome,
    /// The rules that are valid.
    pub rules: RuleSet,
    /// The files below the given directories that were not read as rules.
    pub skipped: Vec<SkippedFile>,
    /// The files that have fixes, if those were asked for.
    pub fixes: Vec<Fix>,
    /// A note on each finding whose fix is not among them, as it would not be safe.
    pub unfixed: Vec<Diagnostic>,
    /// The text of a baseline with every finding, if one was asked for.
    pub new_baseline: Option<String>,
    /// The reports of the files. The list starts with one report for each file of `rules`.
    pub(in crate::commands::check) files: Vec<FileReport>,
    /// `None` unless they were asked for.
    pub(in crate::commands::check) descriptions: Option<Vec<Description>>,
    /// `None` unless Alertmanager's configuration was given, and is valid.
    pub(in crate::commands::check) destinations: Option<Vec<Destinations>>,
    /// Whether the text shows the destinations.
    pub(crate) lists_destinations: bool,
    /// What is about the run as a whole.
    pub(in crate::commands::check) remarks: Vec<Diagnostic>,
    /// How many findings a baseline knew, if there is one.
    pub(in crate::commands::check) excused: Option<usize>,
}

/// Whether a check passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckOutcome {
    /// There are no errors, and no warnings that are fatal.
    #[default]
    Passed,
    /// A file is invalid, or the settings make an error of a finding.
    Errors,
    /// There are only warnings, but they are fatal.
    FatalWarnings,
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

impl CheckReport {
    /// Every error, warning and note, file by file.
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.files.iter().flat_map(|file| &file.diagnostics).chain(&self.remarks)
    }

    pub(crate) fn add_rule_file(&mut self, file: RuleFile, errors: Vec<Diagnostic>) {
        let contents = Contents::Rules(file.rule_count());
        self.files.push(FileReport { name: file.source.name.clone(), contents, diagnostics: errors });
        self.rules.files.push(file);
    }

    /// Gives a finding to the file that it is in.
    pub(crate) fn add(&mut self, found: Diagnostic) {
        match self.files.iter_mut().find(|file| found.file() == Some(&file.name)) {
            Some(file) => file.diagnostics.push(found),
            None => self.remarks.push(found),
        }
    }

    /// How many findings each lint has.
    pub(crate) fn counts_by_lint(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for lint in self.diagnostics().filter_map(|diagnostic| diagnostic.code) {
            *counts.entry(lint).or_default() += 1;
        }
        counts
    }

    pub(crate) fn count(&self, level: Level) -> usize {
        self.diagnostics().filter(|diagnostic| diagnostic.level == level).count()
    }
}
