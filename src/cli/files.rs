//! Finding input files, and writing output files safely.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::exit::Stop;
use crate::diagnostic::{InputError, Source, decode};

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

/// Reads each path. A directory stands for the YAML files below it that have one of `keys`, in order of name.
pub fn read_sources(paths: &[PathBuf], keys: &[&str]) -> Vec<Result<Source, InputError>> {
    let mut sources = Vec::new();
    for path in paths {
        if is_stdin(path) {
            sources.push(read_source(path));
        } else {
            sources.extend(Source::read_yaml(path, keys));
        }
    }
    sources
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// One name for all the names of a file, which need not exist yet.
fn resolved(path: &Path) -> Option<PathBuf> {
    if let Ok(existing) = path.canonicalize() {
        return Some(existing);
    }
    let folder = folder_of(path).canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}

/// Refuses an output that is one of the inputs, under any name.
pub fn protect_inputs(
    flag: &str,
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Stop> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    if !target.is_file() {
        return Ok(());
    }
    for input in inputs {
        let mut input = input.as_ref();
        if is_stdin(input) || input == Path::new(STDIN_NAME) {
            // Standard input may be redirected from the file.
            input = Path::new("/dev/stdin");
        }
        if resolved(input).is_some_and(|input| input == target) {
            return Err(Stop::Usage(format!("{flag} would overwrite the input {}", output.display())));
        }
    }
    Ok(())
}

/// Refuses two flags that name one file.
pub fn keep_apart(outputs: &[(&str, &Path)]) -> Result<(), Stop> {
    let mut flags = HashMap::new();
    for (flag, path) in outputs {
        let Some(file) = resolved(path) else { continue };
        if let Some(earlier) = flags.insert(file, flag) {
            return Err(Stop::Usage(format!("{earlier} and {flag} would both write {}", path.display())));
        }
    }
    Ok(())
}

/// Replaces `path` only once all of its new content is on disk.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> Result<(), InputError> {
    replace(path, write).map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> std::io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe, such as /dev/stdout, cannot be replaced.
        return write(&mut std::fs::File::create(path)?);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = folder_of(&target);
    let mut draft =
        tempfile::Builder::new().prefix(".burnlatch").make_in(folder, |draft| std::fs::File::create_new(draft))?;
    let mut buffered = std::io::BufWriter::new(&mut draft);
    write(&mut buffered)?;
    buffered.into_inner()?.as_file().sync_all()?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.persist(&target)?;
    Ok(())
}
