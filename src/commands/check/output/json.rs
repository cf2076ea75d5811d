use std::collections::BTreeMap;

use serde::Serialize;

use super::report::{CheckReport, Contents};
use crate::base::diagnostic::{Diagnostic, Level};
use crate::commands::check::describe::Description;
use crate::commands::check::routing::Destinations;
use crate::input::skipped::SkippedFile;
use crate::render::diagnostic::Region;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    errors: usize,
    warnings: usize,
    notes: usize,
    lints: BTreeMap<&'static str, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    in_baseline: Option<usize>,
    files: Vec<FileJson<'a>>,
    skipped: &'a [SkippedFile],
    diagnostics: Vec<DiagnosticJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    burn_alerts: Option<&'a [Description]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    routing: Option<&'a [Destinations]>,
}

#[derive(Serialize)]
struct FileJson<'a> {
    file: &'a str,
    rules: usize,
}

#[derive(Serialize)]
pub struct DiagnosticJson<'a> {
    level: Level,
    lint: Option<&'a str>,
    message: &'a str,
    file: &'a str,
    line: Option<usize>,
    column: Option<usize>,
    end_line: Option<usize>,
    end_column: Option<usize>,
    why: Option<&'a str>,
    help: Option<&'a str>,
}

pub fn json(report: &CheckReport) -> impl Serialize {
    let mut files = Vec::new();
    let mut diagnostics = Vec::new();
    for file in &report.files {
        let rules = match file.contents {
            Contents::Rules(rules) => rules,
            Contents::Alertmanager { .. } => 0,
        };
        files.push(FileJson { file: &file.name, rules });
        for diagnostic in &file.diagnostics {
            diagnostics.push(DiagnosticJson::new(&file.name, diagnostic));
        }
    }
    diagnostics.extend(report.remarks.iter().map(|remark| DiagnosticJson::new("", remark)));
    Document {
        version: 1,
        lints: report.counts_by_lint(),
        in_baseline: report.excused,
        errors: report.count(Level::Error),
        warnings: report.count(Level::Warning),
        notes: report.count(Level::Note),
        files,
        skipped: &report.skipped,
        diagnostics,
        burn_alerts: report.descriptions.as_deref(),
        routing: report.destinations.as_deref(),
    }
}

impl<'a> DiagnosticJson<'a> {
    pub fn new(file: &'a str, diagnostic: &'a Diagnostic) -> Self {
        let region = diagnostic.location.as_ref().map(Region::of);
        Self {
            level: diagnostic.level,
            lint: diagnostic.code,
            message: &diagnostic.message,
            file,
            line: region.map(|region| region.start_line),
            column: region.map(|region| region.start_column),
            end_line: region.map(|region| region.end_line),
            end_column: region.map(|region| region.end_column),
            why: diagnostic.why.as_deref(),
            help: diagnostic.help.as_deref(),
        }
    }
}
