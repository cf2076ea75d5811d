//! Finding input files, and writing output files safely.

use std::collections::HashMap;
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
    paths
        .iter()
        .flat_map(|path| if is_stdin(path) { vec![read_source(path)] } else { Source::read_yaml(path, keys) })
        .collect()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// One name for all the names of a file, which need not exist yet.
fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?)))
}

/// Refuses an output that is one of the inputs, under any name.
pub fn protect_inputs(
    flag: &str,
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Stop> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else { return Ok(()) };
    let is_target = |input: &Path| {
        let is_redirected = is_stdin(input) || input == Path::new(STDIN_NAME);
        resolved(if is_redirected { Path::new("/dev/stdin") } else { input }).is_some_and(|input| input == target)
    };
    match inputs.into_iter().find(|input| is_target(input.as_ref())) {
        Some(_) => Err(Stop::Usage(format!("{flag} would overwrite the input {}", output.display()))),
        None => Ok(()),
    }
}

/// Refuses two flags that name one file.
pub fn keep_apart(outputs: &[(&str, &Path)]) -> Result<(), Stop> {
    let mut flags = HashMap::new();
    outputs.iter().try_for_each(|(flag, path)| match resolved(path).and_then(|file| flags.insert(file, flag)) {
        Some(earlier) => Err(Stop::Usage(format!("{earlier} and {flag} would both write {}", path.display()))),
        None => Ok(()),
    })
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
        let folder = folder_of(&target);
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
