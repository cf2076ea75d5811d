//! Sources read from files and directories.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::InputError;
use super::source::{Origin, Source, decode};

const YAML_EXTENSIONS: [&str; 4] = ["yaml", "yml", "rules", "rule"];

impl Source {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let bytes = std::fs::read(path).map_err(|error| InputError::unreadable(path, error))?;
        Ok(Self::new(path.display().to_string(), decode(&bytes)))
    }

    /// Reads a file, or the YAML files below a directory that have one of `keys`, in order of name.
    pub fn read_yaml(path: &Path, keys: &[&str]) -> Vec<Result<Self, InputError>> {
        if !path.is_dir() {
            return vec![Self::read(path)];
        }
        let mut found = Vec::new();
        for file in yaml_files_below(path) {
            match file.and_then(|file| Self::read(&file)) {
                Ok(source) if !has_key(&source.text, keys) => {}
                source_or_error => found.push(source_or_error.map(|source| source.with_origin(Origin::Found))),
            }
        }
        if found.is_empty() {
            let message = format!("no YAML file under {} has `{}:`", path.display(), keys.join(":` or `"));
            found.push(Err(InputError::new(message)));
        }
        found
    }
}

/// The key may be in a file that is quoted within this one, as `kubectl` prints a `ConfigMap`.
fn has_key(text: &str, keys: &[&str]) -> bool {
    let mut lines = text.lines().flat_map(|line| line.split("\\n")).flat_map(|line| line.split(": \""));
    lines.any(|line| starts_with_key(line, keys))
}

fn starts_with_key(line: &str, keys: &[&str]) -> bool {
    let line = line.trim_start_matches([' ', '{', '"', '\'']);
    let mut after_keys = keys.iter().filter_map(|key| line.strip_prefix(key));
    after_keys.any(|rest| rest.trim_start_matches(['"', '\'']).starts_with(':'))
}

/// Hidden entries are skipped. Links are followed, unless they lead back to a directory above.
fn yaml_files_below(folder: &Path) -> Vec<Result<PathBuf, InputError>> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_yaml(entry.path()) => files.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => {
                // A loop of links has no I/O error.
                let (Some(path), Some(cause)) = (error.path(), error.io_error()) else { continue };
                let may_hold_rules = !is_hidden(path) && (is_yaml(path) || path.is_dir());
                if may_hold_rules {
                    files.push(Err(InputError::unreadable(path, cause)));
                }
            }
        }
    }
    files
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_yaml(path: &Path) -> bool {
    let Some(extension) = path.extension() else { return false };
    YAML_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
