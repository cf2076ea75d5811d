//! Finding and reading input files.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{InputError, Source, decode};
use crate::input::walk::FileId;

pub const STDIN_NAME: &str = "<stdin>";

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn read_source(path: &Path) -> Result<Source, InputError> {
    if !is_stdin(path) {
        return Source::read(path);
    }
    Ok(Source::new(STDIN_NAME, decode(&read_stdin()?)))
}

pub fn read_stdin() -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(|error| InputError::unreadable(Path::new(STDIN_NAME), error))?;
    Ok(bytes)
}

/// Reads each path. A directory stands for the YAML files below it that have one of `keys`, in order of name, less
/// those that another path has brought or names.
pub fn read_sources(paths: &[PathBuf], keys: &[&str]) -> Vec<Result<Source, InputError>> {
    let mut seen: HashSet<_> = paths.iter().filter_map(|path| FileId::of(path)).collect();
    let mut sources = Vec::new();
    for path in paths {
        if is_stdin(path) {
            sources.push(read_source(path));
            continue;
        }
        let mut found = Source::read_yaml(path, keys);
        if path.is_dir() {
            found.retain(|source| file_of(source).is_none_or(|file| seen.insert(file)));
        }
        sources.extend(found);
    }
    sources
}

fn file_of(source: &Result<Source, InputError>) -> Option<FileId> {
    FileId::of(Path::new(&source.as_ref().ok()?.name))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
