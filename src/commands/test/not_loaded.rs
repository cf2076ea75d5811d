//! Rule files that coverage does not count, because no test names them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::coverage::Coverage;
use super::rule_key::real_path;
use crate::base::diagnostic::Source;
use crate::input::walk::relative_path;
use crate::model::rules::{LoadOptions, load_file};
use crate::syntax::promql::{Feature, Features};

/// The files with rules that lie below the `given` directories, or beside a given file or a loaded rule file.
pub fn not_loaded(given: &[PathBuf], coverage: &Coverage) -> Vec<String> {
    let mut sources = Vec::new();
    let mut folders = BTreeSet::new();
    for path in given.iter().chain(coverage.files()) {
        if path.is_dir() {
            sources.extend(Source::read_yaml(path, &["groups"]).into_iter().flatten());
        } else if path.is_file() {
            folders.extend(path.parent().map(|folder| relative_path(folder, Path::new(""))));
        }
    }
    for folder in folders {
        sources.extend(Source::read_yaml_in(&folder, &["groups"]));
    }
    let mut seen = coverage.files().clone();
    let mut names = Vec::new();
    for source in sources {
        let name = source.name.clone();
        if seen.insert(real_path(&name))
            && load_file(
                source,
                &LoadOptions { features: Features::evaluated_with(&Feature::ALL), ..LoadOptions::default() },
            )
            .0
            .rule_count()
                > 0
        {
            names.push(name);
        }
    }
    names.sort();
    names
}
