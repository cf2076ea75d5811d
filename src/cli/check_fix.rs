//! `check --fix` and `check --diff`.

use std::path::Path;

use super::exit::Stop;
use super::output::Output;
use super::{files, terminal};
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::number::counted;
use crate::commands::check::fix::{Fixed, fixed};
use crate::commands::check::output::Report;
use crate::model::rules::{LoadOptions, RuleFile};
use crate::render::diagnostic::printable;

/// `report` starts with those of `files`.
fn fixes<'f>(files: &'f [RuleFile], report: &Report, options: &LoadOptions) -> Vec<(&'f RuleFile, Fixed)> {
    files
        .iter()
        .zip(&report.files)
        .filter_map(|(file, found)| Some((file, fixed(file, &found.diagnostics, options)?)))
        .collect()
}

pub fn show(files: &[RuleFile], report: &Report, options: &LoadOptions) -> Result<(), Stop> {
    let mut text = String::new();
    for (file, fixed) in fixes(files, report, options) {
        for line in file.source.diff(&fixed.text).split_inclusive('\n') {
            let (content, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            text += &(printable(content) + ending);
        }
    }
    terminal::print(&text)
}

pub fn apply(files: &[RuleFile], report: &Report, options: &LoadOptions) -> Result<(), Stop> {
    if files.iter().any(|file| file.source.name == files::STDIN_NAME) {
        return Err(Stop::Usage("--fix cannot change standard input; --diff shows what it would do".to_owned()));
    }
    for (file, fixed) in fixes(files, report, options) {
        let path = Path::new(&file.source.name);
        let bytes = std::fs::read(path).map_err(|error| InputError::unreadable(path, error))?;
        // What stands before the text is a byte order mark.
        let Some(mark) = bytes.strip_suffix(file.source.text.as_bytes()) else {
            terminal::warn(&[format!("{} is not fixed: it is not UTF-8, or has just changed", file.source.name)]);
            continue;
        };
        Output::in_place(path)?.write(|out| out.write_all(&[mark, fixed.text.as_bytes()].concat()))?;
        let done = format!("fixed {} in {}", counted(fixed.findings, "finding"), file.source.name);
        terminal::diagnose(&[Diagnostic::new(Level::Note, done)]);
    }
    Ok(())
}
