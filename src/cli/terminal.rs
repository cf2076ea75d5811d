//! Standard output and standard error. Colour codes reach only a terminal.

use std::io::{ErrorKind, Write};

use serde::Serialize;

use super::Stop;
use crate::diagnostic::{Diagnostic, InputError, render::render};

/// Writes results. A closed pipe is no error, and leaves the exit code as it is.
pub fn print(text: &str) -> Result<(), Stop> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(InputError::new(format!("cannot write the output: {error}")).into())
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<(), Stop> {
    let json = serde_json::to_string_pretty(value).map_err(InputError::new)?;
    // JSON escapes only the first range of control characters; terminals obey the second too.
    let escape = |c: char| if c.is_control() && c != '\n' { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    let has_controls = json.contains(|c| ('\x7f'..='\u{9f}').contains(&c));
    print(&(if has_controls { json.chars().map(escape).collect() } else { json } + "\n"))
}

/// Writes to standard error, where a failure to write has nowhere to be reported.
pub fn inform(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}

pub fn diagnose(diagnostics: &[Diagnostic]) {
    diagnostics.iter().for_each(|diagnostic| inform(&format!("{}\n\n", render(diagnostic))));
}
