//! Rule files that coverage does not count, because no test names them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::coverage::Coverage;
use super::rule_key::real_path;
use crate::input::paths::relative_path;
use crate::input::rule_files::{self, Selection};
use crate::input::walk::files_in;
use crate::model::rules::LoadOptions;

/// The files with rules that lie below the `given` directories, or beside a given file or a loaded rule file.
pub fn not_loaded(given: &[PathBuf], coverage: &Coverage) -> Vec<String> {
    let mut paths = Vec::new();
    let mut folders = BTreeSet::new();
    for path in given.iter().chain(coverage.files()) {
        if path.is_dir() {
            paths.push(path.clone());
        } else if path.is_file() {
            folders.extend(path.parent().map(|folder| relative_path(folder, Path::new(""))));
        }
    }
    paths.extend(folders.iter().flat_map(|folder| files_in(folder)));

    let is_loaded = |path: &Path| coverage.files().contains(&real_path(&path.to_string_lossy()));
    let selection = Selection { is_lenient: true, excludes: Some(&is_loaded) };
    let mut seen = BTreeSet::new();
    let mut names = Vec::new();
    for loaded in rule_files::find(&paths, selection, &LoadOptions::lenient()).read {
        let name = &loaded.file.source.name;
        if loaded.file.rule_count() > 0 && seen.insert(real_path(name)) {
            names.push(name.clone());
        }
    }
    names.sort();
    names
}
