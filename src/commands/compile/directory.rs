//! Compiles directories of rule files into one that mirrors them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::file::{CompileOptions, Compiled, compile_all};
use super::stream::is_compiled;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::input::paths::{self, mirrored};
use crate::input::rule_files;
use crate::model::rules::{RuleFile, RuleSet};

/// What a directory of compiled files should hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompiledDirectory {
    /// Each result, by the path at which it belongs.
    pub files: BTreeMap<PathBuf, Compiled>,
    /// The compiled files that are in the directory now, and that none of the sources gives. They are looked for only
    /// if a source is a directory.
    pub leftovers: Vec<PathBuf>,
}

/// As [`compile`](crate::compile), with a place below `directory` for each file. `sources` are the paths from which
/// `rules` were loaded. Nothing is written. If `options` have an object name, each object is named after its path instead.
pub fn compile_directory(
    rules: &RuleSet,
    sources: impl IntoIterator<Item = impl AsRef<Path>>,
    directory: impl AsRef<Path>,
    options: &CompileOptions,
) -> Result<CompiledDirectory, InputError> {
    let directory = directory.as_ref();
    let inside = directory.canonicalize().ok();
    let is_earlier_result = |file: &RuleFile| {
        let path = Path::new(&file.source.name).canonicalize().ok();
        is_compiled(&file.source.text)
            && path.zip(inside.as_ref()).is_some_and(|(path, inside)| path.starts_with(inside))
    };
    let files: Vec<_> =
        rules.files.iter().filter(|it| !it.contents.lists.is_empty() && !is_earlier_result(it)).collect();
    if files.is_empty() {
        return Err(InputError::new("no rule file was found to compile"));
    }
    let sources = paths::owned(sources);
    let folders: Vec<_> = sources.iter().map(PathBuf::as_path).filter(|path| path.is_dir()).collect();
    let names: Vec<_> = files.iter().map(|file| Path::new(&file.source.name)).collect();
    let places = mirrored(&names, &folders, Path::new(""));
    if options.object_name.is_some() {
        refuse_equal_names(&places)?;
    }
    for (file, place) in files.iter().zip(&places) {
        refuse_to_empty(file, &directory.join(place))?;
    }
    let options_for = |place: &PathBuf| CompileOptions {
        object_name: options.object_name.as_ref().map(|_| object_name(place)),
        ..options.clone()
    };
    let compiled = compile_all(files.into_iter().zip(places.iter().map(options_for)))?;
    let files: BTreeMap<_, _> = places.iter().map(|place| directory.join(place)).zip(compiled).collect();
    let leftovers = if folders.is_empty() { Vec::new() } else { leftovers(directory, &files) };
    Ok(CompiledDirectory { files, leftovers })
}

/// Fails if `file` has lost its rules, as when a generator failed or `kubectl` looked in the wrong namespace, and its
/// result would replace `output`.
pub fn refuse_to_empty(file: &RuleFile, output: &Path) -> Result<(), InputError> {
    if !file.lacks_rules_by_mistake() || !output.exists() {
        return Ok(());
    }
    let error = Diagnostic::error(format!("{} has no rules, so the output is left as it was", file.source.name));
    Err(error.with_help("to take every rule away, write `groups: []`".to_owned()).into())
}

/// A path without its extension, as Kubernetes allows a name.
pub fn object_name(path: &Path) -> String {
    let stem = path.with_extension("").to_string_lossy().to_lowercase();
    let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "rules".to_owned() } else { words.join("-") }
}

/// Applied, one object would replace the other.
fn refuse_equal_names(places: &[PathBuf]) -> Result<(), InputError> {
    let mut named = BTreeMap::new();
    for place in places {
        if let Some(earlier) = named.insert(object_name(place), place) {
            let (earlier, name) = (earlier.display(), object_name(place));
            let error =
                Diagnostic::error(format!("{earlier} and {} would both be the object `{name}`", place.display()));
            return Err(error.with_help("rename one of the files".to_owned()).into());
        }
    }
    Ok(())
}

fn leftovers(directory: &Path, files: &BTreeMap<PathBuf, Compiled>) -> Vec<PathBuf> {
    if !directory.is_dir() {
        return Vec::new();
    }
    let current: BTreeSet<_> = files.keys().filter_map(|path| path.canonicalize().ok()).collect();
    let mut found = Vec::new();
    for source in rule_files::sources_below(directory).into_iter().filter(|source| is_compiled(&source.text)) {
        let path = PathBuf::from(&source.name);
        if path.canonicalize().is_ok_and(|path| !current.contains(&path)) {
            found.push(path);
        }
    }
    found
}
