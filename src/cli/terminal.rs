//! Standard output and standard error. Colour codes reach only a terminal.

use std::io::{ErrorKind, Write};

use serde::Serialize;

use crate::base::characters::{changes_direction, printable, printable_json, spelled_out};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::render::diagnostic::render;

/// Writes results. A closed pipe is no error, and leaves the exit code as it is.
pub fn print(text: &str) -> Result<(), InputError> {
    let mut out = anstream::stdout().lock();
    // A compiled file keeps its source's text as it is, which only a terminal must not be given.
    let text = if out.is_terminal() { spelled_out(text, changes_direction) } else { text.into() };
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(InputError::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// A diff has users' text on every line.
pub fn print_diff(diff: &str) -> Result<(), InputError> {
    let mut text = String::new();
    for line in diff.split_inclusive('\n') {
        let (content, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
        text += &(printable(content) + ending);
    }
    print(&text)
}

pub fn print_json(value: &impl Serialize) -> Result<(), InputError> {
    let json = serde_json::to_string_pretty(value).map_err(InputError::new)?;
    print(&(printable_json(json) + "\n"))
}

/// Writes to standard error, where a failure to write has nowhere to be reported.
pub fn inform(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}

pub fn warn(messages: &[String]) {
    diagnose(&messages.iter().map(Diagnostic::warning).collect::<Vec<_>>());
}

pub fn diagnose(diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        inform(&format!("{}\n\n", render(diagnostic)));
    }
}
