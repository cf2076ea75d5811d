//! Finding input files, and writing output files safely.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::Stop;
use crate::diagnostic::{InputError, Source, decode};

pub const STDIN_NAME: &str = "<stdin>";

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn read_source(path: &Path) -> Result<Source, InputError> {
    if !is_stdin(path) {
        return Source::read(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(|error| InputError::unreadable(Path::new(STDIN_NAME), error))?;
    Ok(Source::new(STDIN_NAME, decode(&bytes)))
}

/// Reads each path. A directory stands for the YAML files below it that have one of `keys`, in order of name.
pub fn read_sources(paths: &[PathBuf], keys: &[&str]) -> Vec<Result<Source, InputError>> {
    let has_key = |source: &Source| {
        let starts_with_key = |line: &str| {
            let line = line.trim_start_matches([' ', '{', '"', '\'']);
            keys.iter().any(|key| {
                line.strip_prefix(key).is_some_and(|rest| rest.trim_start_matches(['"', '\'']).starts_with(':'))
            })
        };
        source.text.lines().any(starts_with_key)
    };
    let read = |path: &PathBuf| {
        if !path.is_dir() {
            return vec![read_source(path)];
        }
        let pattern =
            format!("{}/**/*.[yY]*[mM][lL]", glob::Pattern::escape(path.to_string_lossy().trim_end_matches('/')));
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let found: Vec<_> = (glob::glob_with(&pattern, options).into_iter().flatten())
            .map(|entry| Source::read(&entry.map_err(|error| InputError::unreadable(error.path(), error.error()))?))
            .filter(|source| source.as_ref().map_or(true, has_key))
            .collect();
        let nothing =
            || InputError::new(format!("no YAML file under {} has `{}:`", path.display(), keys.join(":` or `")));
        if found.is_empty() { vec![Err(nothing())] } else { found }
    };
    paths.iter().flat_map(read).collect()
}

/// Refuses an output that is one of the inputs, under any name.
pub fn protect_inputs(
    flag: &str,
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Stop> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    match inputs.into_iter().find(|input| input.as_ref().canonicalize().is_ok_and(|input| input == target)) {
        Some(input) => Err(Stop::Usage(format!("{flag} would overwrite the input {}", input.as_ref().display()))),
        None => Ok(()),
    }
}

/// Replaces `path` only once all of its new content is on disk.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> Result<(), InputError> {
    let attempt = || {
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A device or a pipe, such as /dev/stdout, cannot be replaced.
            return write(&mut std::fs::File::create(path)?);
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut draft =
            tempfile::Builder::new().prefix(".burnlatch").make_in(folder, |draft| std::fs::File::create_new(draft))?;
        let mut buffered = std::io::BufWriter::new(&mut draft);
        write(&mut buffered)?;
        buffered.into_inner()?.as_file().sync_all()?;
        existing.map_or(Ok(()), |existing| draft.as_file().set_permissions(existing.permissions()))?;
        draft.persist(&target).map(drop).map_err(|error| error.error)
    };
    attempt().map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
}
