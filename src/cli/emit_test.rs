//! `replay --emit-test`.

use std::path::{Component, Path, PathBuf};

use super::{Stop, files, terminal};
use crate::diagnostic::{Diagnostic, InputError, Source};
use crate::replay::Report;
use crate::unittest::{self, Pin, TestOptions};

/// `path` as a test file at `output` has to spell it.
pub fn relative_to(output: &Path, path: &Path) -> String {
    let folder =
        output.parent().filter(|folder| !folder.as_os_str().is_empty()).and_then(|folder| folder.canonicalize().ok());
    let Some((folder, target)) = folder.zip(path.canonicalize().ok()) else { return path.display().to_string() };
    let shared = folder.components().zip(target.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(target.components().skip(shared)).collect::<PathBuf>().display().to_string()
}

/// Writes the test only if it passes, since a test file cannot say all that a replay's flags can.
pub fn write(pin: &Pin<'_>, report: &Report, output: &Path, options: &TestOptions) -> Result<(), Stop> {
    let text = unittest::emit(pin, report);
    let outcome = unittest::run_file(Source::new(output.display().to_string(), &text), options);
    if let Some(failure) = outcome.errors.iter().chain(outcome.groups.iter().flat_map(|group| &group.failures)).next() {
        let help = "a test runs every rule as written, at one interval, over files that need no flags: leave out policy, \
                    lookback and file-reading flags, and series that the rules record";
        return Err(InputError::from(
            Diagnostic::error(format!("a test cannot repeat this replay: {}", failure.message())).help(help.to_owned()),
        )
        .into());
    }
    if files::is_stdin(output) {
        terminal::print(&text)
    } else {
        Ok(files::write_atomically(output, |out| out.write_all(text.as_bytes()))?)
    }
}
