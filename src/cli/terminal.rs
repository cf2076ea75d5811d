//! Standard output and standard error. Colour codes reach only a terminal.

use std::io::{ErrorKind, Write};

use serde::Serialize;

use super::exit::Stop;
use crate::base::characters::{changes_direction, printable_json};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::render::diagnostic::{render, spelled_out};

/// Writes results. A closed pipe is no error, and leaves the exit code as it is.
pub fn print(text: &str) -> Result<(), Stop> {
    let mut out = anstream::stdout().lock();
    // A compiled file keeps its source's text as it is, which only a terminal must not be given.
    let text = if out.is_terminal() { spelled_out(text, changes_direction) } else { text.into() };
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(InputError::new(format!("cannot write the output: {error}")).into())
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<(), Stop> {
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
