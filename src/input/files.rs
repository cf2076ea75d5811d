//! Sources read from files and directories.

use std::path::Path;

use super::walk::files_below;
use crate::base::diagnostic::{InputError, Origin, Source, decode};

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
        for file in files_below(path, is_yaml) {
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

    /// The YAML files directly in `folder` that can be read and have one of `keys`.
    pub fn read_yaml_in(folder: &Path, keys: &[&str]) -> Vec<Self> {
        let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
        let files = entries.map(|entry| folder.join(entry.file_name())).filter(|file| is_yaml(file) && file.is_file());
        files.filter_map(|file| Self::read(&file).ok()).filter(|source| has_key(&source.text, keys)).collect()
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

fn is_yaml(path: &Path) -> bool {
    let Some(extension) = path.extension() else { return false };
    YAML_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
