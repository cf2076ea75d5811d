//! Loads the two versions of the rules, and of Alertmanager's configuration.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::options::{Base, ReviewOptions};
use crate::base::diagnostic::{Diagnostic, InputError, Origin, Source};
use crate::base::number::counted;
use crate::input::alertmanager::template_files;
use crate::input::git::{Repository, Revision, resolved};
use crate::input::paths::{has_extension, is_stdin, relative_path};
use crate::input::rule_files::{self, Loaded, Selection};
use crate::input::skipped::near_misses;
use crate::input::{test_files, text};
use crate::model::rules::RuleSet;
use crate::run::notify::Alertmanager;

/// Where the old files are.
pub enum Past {
    Git(Revision),
    Directory {
        /// It takes the place of `new_root`.
        old_root: PathBuf,
        new_root: PathBuf,
    },
}

pub struct Versions {
    pub old: RuleSet,
    pub new: RuleSet,
    pub past: Past,
    pub notes: Vec<String>,
}

impl Past {
    fn find(paths: &[PathBuf], base: &Base) -> Result<Self, InputError> {
        let repository = || Repository::around(&paths[0]);
        Ok(match base {
            Base::DefaultBranch => Self::Git(repository()?.merge_base(None)?),
            Base::Branch(branch) => Self::Git(repository()?.merge_base(Some(branch))?),
            Base::Revision(name) => Self::Git(repository()?.revision(name)?),
            Base::Directory(folder) => {
                let is_mirrored =
                    |path: &PathBuf| path.is_relative() && !path.starts_with("..") && folder.join(path).exists();
                let new_root = match paths {
                    _ if paths.iter().any(is_mirrored) => PathBuf::new(),
                    [only] if only.is_dir() || folder.is_file() => only.clone(),
                    [first, ..] => first.parent().unwrap_or(first).to_owned(),
                    [] => PathBuf::new(),
                };
                Self::Directory { old_root: folder.clone(), new_root }
            }
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Git(revision) => revision.name.clone(),
            Self::Directory { old_root, .. } => old_root.display().to_string(),
        }
    }

    /// What the names of the old files begin with, and what those of the new ones do.
    pub fn roots(&self) -> [String; 2] {
        match self {
            Self::Git(_) => [String::new(), String::new()],
            Self::Directory { old_root, new_root } => [old_root, new_root].map(|root| root.display().to_string()),
        }
    }

    /// Where a directory of old files would have the counterpart of `path`.
    fn counterpart(old_root: &Path, new_root: &Path, path: &Path) -> PathBuf {
        match path.strip_prefix(new_root).unwrap_or(path) {
            rest if rest.as_os_str().is_empty() => old_root.to_owned(),
            rest => old_root.join(rest),
        }
    }

    /// Where the work tree has, or had, the old file at this resolved path.
    pub fn in_work_tree(&self, path: &Path) -> PathBuf {
        match self {
            Self::Git(_) => path.to_owned(),
            Self::Directory { old_root, new_root } => Self::counterpart(&resolved(new_root), &resolved(old_root), path),
        }
    }

    /// Whether the old version has a file of the work tree with this very text.
    pub fn has_unchanged(&self, source: &Source) -> bool {
        let path = Path::new(&source.name);
        let is_same = |bytes: Vec<u8>| text::decode(&source.name, &bytes).is_ok_and(|old| old == source.text);
        match self {
            Self::Git(revision) => revision.path_of(path).filter(|path| revision.has(path)).is_some_and(|path| {
                !revision.changed.contains(&path) || revision.read(&path).ok().flatten().is_some_and(is_same)
            }),
            Self::Directory { old_root, new_root } => {
                // Tests that are kept apart from rendered rules have only one version.
                let old = Self::counterpart(old_root, new_root, path);
                if old.exists() { std::fs::read(old).is_ok_and(is_same) } else { !path.starts_with(new_root) }
            }
        }
    }

    /// The test files that the change deletes.
    pub fn deleted_tests(&self) -> Vec<String> {
        let Self::Git(revision) = self else { return Vec::new() };
        let is_deleted_test = |path: &&PathBuf| {
            has_extension(path, &["yaml", "yml"])
                && !revision.repository.top.join(path).exists()
                && revision
                    .read(path)
                    .ok()
                    .flatten()
                    .is_some_and(|bytes| test_files::looks_like_one(&text::decode_lossily(&bytes)))
        };
        revision.changed.iter().filter(is_deleted_test).map(|path| shown(revision, path)).collect()
    }

    /// What a path from the current directory lacks to start at the top of the repository.
    pub fn working_directory(&self) -> PathBuf {
        match self {
            Self::Git(revision) => revision.path_of(Path::new(".")).unwrap_or_default(),
            Self::Directory { .. } => PathBuf::new(),
        }
    }

    /// The old version of the configuration at `path`. `None` if there was none.
    pub fn alertmanager(&self, path: &Path) -> Result<Option<Alertmanager>, InputError> {
        let revision = match self {
            Self::Git(revision) => revision,
            Self::Directory { old_root, new_root } => {
                let old = Self::counterpart(old_root, new_root, path);
                return (old.exists() && old != path).then(|| Alertmanager::load(old)).transpose();
            }
        };
        let Some(place) = revision.path_of(path) else { return Ok(None) };
        let mut sources = Vec::new();
        for file in
            revision.files_below(&place).into_iter().filter(|it| **it == place || has_extension(it, &["yaml", "yml"]))
        {
            let name = shown(revision, file);
            if let Some(bytes) = revision.read(file)? {
                sources.push(Source::new(&name, text::decode(&name, &bytes)?));
            }
        }
        (!sources.is_empty()).then(|| Alertmanager::from_sources(sources, &template_files)).transpose()
    }
}

fn shown(revision: &Revision, path: &Path) -> String {
    relative_path(&revision.repository.top.join(path), Path::new(".")).display().to_string()
}

fn find(
    paths: &[PathBuf],
    left_out: Option<&Path>,
    options: &ReviewOptions,
) -> Result<(Vec<Loaded>, Vec<String>), InputError> {
    let excludes =
        |file: &Path| options.check.config.excludes(file) || left_out.is_some_and(|it| resolved(file).starts_with(it));
    // A change may take the last rule file out of a directory.
    let selection = Selection { is_lenient: paths.iter().all(|path| path.is_dir()), excludes: Some(&excludes) };
    let found = rule_files::find(paths, selection, &options.check.loading());
    if !found.failed.is_empty() {
        return Err(InputError(found.failed.into_iter().flat_map(|(_, error)| error.0).collect()));
    }
    Ok((found.read, near_misses(&found.skipped, "rules").into_iter().map(|it| it.message).collect()))
}

impl Versions {
    pub fn load(paths: &[PathBuf], options: &ReviewOptions) -> Result<Self, InputError> {
        if paths.iter().any(|path| is_stdin(path)) {
            return Err(InputError::of_options("a review needs the rules in files; render them into a directory"));
        }
        let past = Past::find(paths, &options.base)?;
        let was_there = |path: &Path| match &past {
            Past::Git(revision) => revision.path_of(path).is_some_and(|it| !revision.files_below(&it).is_empty()),
            Past::Directory { old_root, new_root } => {
                Past::counterpart(old_root, new_root, path).exists() && path != new_root
            }
        };
        let present: Vec<_> = paths.iter().filter(|path| path.exists() || !was_there(path)).cloned().collect();
        let (new, old) = match &past {
            Past::Git(revision) => {
                let (new, changed) =
                    rayon::join(|| find(&present, None, options), || changed_files(revision, paths, options));
                let (new, notes) = new?;
                let old = old_files(revision, &new, changed?, options)?;
                ((new, notes), old)
            }
            Past::Directory { old_root, new_root } => {
                let mut old_paths: Vec<_> =
                    paths.iter().map(|path| Past::counterpart(old_root, new_root, path)).collect();
                old_paths.retain(|path| path.exists());
                if old_paths.is_empty() {
                    old_paths.push(old_root.clone());
                }
                let within =
                    Some(resolved(old_root)).filter(|old| paths.iter().all(|new| !resolved(new).starts_with(old)));
                let (new, old) =
                    rayon::join(|| find(&present, within.as_deref(), options), || find(&old_paths, None, options));
                (new?, old?.0)
            }
        };
        let (mut new, mut notes) = new;
        read_again_by_name(&past, &old, &mut new, options);
        if old.is_empty() && new.is_empty() {
            return Err(InputError::new(format!("neither version has a rule file at {}", paths[0].display())));
        }
        notes.extend(check_errors(&old, &new)?);
        let features = options.check.loading().features;
        let [old, new] = [old, new].map(|files| RuleSet {
            files: files.into_iter().map(|it| it.file).collect(),
            features,
            ..RuleSet::default()
        });
        Ok(Self { old, new, past, notes })
    }
}

/// A search of a directory passes over what does not look like rules. An old rule file that is still there, and has
/// no rules now, is read as if it were named, so that its errors show.
fn read_again_by_name(past: &Past, old: &[Loaded], new: &mut Vec<Loaded>, options: &ReviewOptions) {
    let place = |loaded: &Loaded| resolved(Path::new(&loaded.file.source.name));
    let has_rules = |loaded: &&Loaded| loaded.file.rule_count() > 0 || !loaded.errors.is_empty();
    let found: HashSet<_> = new.iter().filter(has_rules).map(place).collect();
    let mut lost: Vec<_> = old.iter().filter(has_rules).map(|it| past.in_work_tree(&place(it))).collect();
    lost.retain(|path| path.is_file() && !found.contains(path) && !options.check.config.excludes(path));
    new.retain(|loaded| !lost.contains(&place(loaded)));
    let named: Vec<_> = lost.iter().map(|path| relative_path(path, Path::new("."))).collect();
    new.extend(rule_files::find(&named, Selection::default(), &options.check.loading()).read);
}

/// The rule files below `paths` that the revision has otherwise than the work tree, by their paths in the repository.
fn changed_files(
    revision: &Revision,
    paths: &[PathBuf],
    options: &ReviewOptions,
) -> Result<BTreeMap<PathBuf, Loaded>, InputError> {
    let mut places = Vec::new();
    for path in paths {
        let outside = || {
            InputError::new(format!(
                "{} is not in the repository at {}",
                path.display(),
                revision.repository.top.display()
            ))
        };
        places.push(revision.path_of(path).ok_or_else(outside)?);
    }
    let is_found_below = |file: &Path, place: &PathBuf| {
        file.strip_prefix(place).is_ok_and(|rest| !rest.iter().any(|name| name.as_encoded_bytes().starts_with(b".")))
    };
    let wanted: Vec<_> =
        revision.changed.iter().filter(|file| places.iter().any(|place| is_found_below(file, place))).collect();
    let load = |file: &&PathBuf| {
        let origin = if places.contains(file) { Origin::Named } else { Origin::Found };
        Ok(old_file(revision, file, origin, options)?.map(|loaded| ((*file).clone(), loaded)))
    };
    wanted.par_iter().map(load).filter_map(Result::transpose).collect()
}

fn old_file(
    revision: &Revision,
    file: &Path,
    origin: Origin,
    options: &ReviewOptions,
) -> Result<Option<Loaded>, InputError> {
    let name = shown(revision, file);
    if origin == Origin::Found && options.check.config.excludes(Path::new(&name)) {
        return Ok(None);
    }
    Ok(revision.read(file)?.and_then(|bytes| rule_files::of_bytes(&name, &bytes, origin, &options.check.loading())))
}

/// In the order of the new files, and then those that are gone.
fn old_files(
    revision: &Revision,
    new: &[Loaded],
    mut changed: BTreeMap<PathBuf, Loaded>,
    options: &ReviewOptions,
) -> Result<Vec<Loaded>, InputError> {
    let mut old = Vec::new();
    for loaded in new {
        let source = &loaded.file.source;
        // What a link leads to outside the repository has only one version.
        let Some(path) = revision.path_of(Path::new(&source.name)) else {
            old.push(loaded.clone());
            continue;
        };
        match revision.submodule_of(&path) {
            Some(module) if revision.changed.contains(module) => {
                return Err(InputError::new(format!(
                    "the submodule {} has changed: review its rules inside it",
                    module.display()
                )));
            }
            Some(_) => old.push(loaded.clone()),
            None if !revision.has(&path) => {}
            None if !revision.changed.contains(&path) => old.push(loaded.clone()),
            None => match changed.remove(&path) {
                Some(earlier) => old.push(earlier),
                None => old.extend(old_file(revision, &path, source.origin, options)?),
            },
        }
    }
    old.extend(changed.into_values());
    Ok(old)
}

/// Fails for the errors that only the new files have, and gives a note on the others.
fn check_errors(old: &[Loaded], new: &[Loaded]) -> Result<Option<String>, InputError> {
    fn gist(error: &Diagnostic) -> (Option<&std::ffi::OsStr>, &str) {
        (error.file().and_then(|file| Path::new(file).file_name()), error.message())
    }
    let mut known: Vec<_> = old.iter().flat_map(|it| &it.errors).map(gist).collect();
    let old_count = known.len();
    let mut fresh = Vec::new();
    for error in new.iter().flat_map(|it| &it.errors) {
        match known.iter().position(|it| *it == gist(error)) {
            Some(place) => drop(known.swap_remove(place)),
            None => fresh.push(error.clone()),
        }
    }
    if !fresh.is_empty() {
        return Err(InputError(fresh));
    }
    let remaining = old_count - known.len();
    Ok((old_count > 0).then(|| {
        format!(
            "The old files have {}, and the new ones {remaining} of them. Rules that are not valid are left out.",
            counted(old_count, "error")
        )
    }))
}
