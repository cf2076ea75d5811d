//! `replay --emit-test`.

use std::path::{Component, Path, PathBuf};

use super::exit::Stop;
use super::output::Output;
use crate::base::diagnostic::{Diagnostic, Source};
use crate::commands::replay::Report;
use crate::commands::test::{self, Pin, TestOptions};

/// `path` as a test file at `output` has to spell it.
pub fn relative_to(output: &Output, path: &Path) -> String {
    let folder = output.file().and_then(Path::parent).map(Path::canonicalize);
    let (Some(Ok(folder)), Ok(target)) = (folder, path.canonicalize()) else {
        return path.display().to_string();
    };
    let shared = folder.components().zip(target.components()).take_while(|(a, b)| a == b).count();
    let mut relative = PathBuf::new();
    for _ in folder.components().skip(shared) {
        relative.push(Component::ParentDir);
    }
    relative.extend(target.components().skip(shared));
    relative.display().to_string()
}

/// Writes the test only if it passes, since a test file cannot say all that a replay's flags can.
pub fn write(pin: &Pin<'_>, report: &Report, output: &Output, options: &TestOptions) -> Result<(), Stop> {
    let text = test::emit(pin, report);
    let name = output.file().unwrap_or(Path::new("-"));
    let outcome = test::run_file(Source::new(name.display().to_string(), &text), options);
    let mut failures = outcome.errors.iter().chain(outcome.tests.iter().flat_map(|test| &test.failures));
    if let Some(failure) = failures.next() {
        let help = "a test runs every rule as written, at one interval, over files that need no flags: leave out policy, \
                    lookback and file-reading flags, and series that the rules record";
        let message = format!("a test cannot repeat this replay: {}", failure.message());
        return Err(Diagnostic::error(message).with_help(help.to_owned()).into());
    }
    Ok(output.write_text(&text)?)
}
