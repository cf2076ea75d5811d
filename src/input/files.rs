//! Reads the files that some paths stand for. A named file is always read. Below a directory, every file is either
//! read or listed as skipped.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::paths::{FileId, STDIN_NAME, is_stdin};
use super::signs::{TemplateLanguage, is_meant_as_yaml, is_named_as_copy, is_named_as_yaml};
use super::skipped::{SkipReason, SkippedFile};
use super::text::{self, decode, decode_lossily, not_utf8};
use super::walk::files_below;
use crate::base::diagnostic::{InputError, Origin, Source};

const HEAD_LEN: u64 = 64 << 10;
/// A larger file, such as an export of series, is read only if its start looks like what is wanted.
const LARGE_FILE_LEN: u64 = 16 << 20;

/// A kind of YAML file to look for.
pub struct Wanted {
    /// As in "a rule file".
    pub name: &'static str,
    /// A file without any of these cannot be one, and need not be parsed.
    pub words: &'static [&'static str],
    /// For text that cannot be parsed: whether it is meant to be one.
    pub looks_like: fn(&str) -> bool,
}

/// What became of one file.
pub enum Outcome<T> {
    Read(T),
    Failed { name: String, error: InputError },
    Skipped(SkippedFile),
}

pub struct Found<T> {
    /// In the order of the paths, and within a directory in order of name.
    pub read: Vec<T>,
    /// The files that cannot be read, and the directories that have nothing of the wanted kind.
    pub failed: Vec<(String, InputError)>,
    pub skipped: Vec<SkippedFile>,
}

/// Changes which files count as having been asked for.
#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    /// Treats named files as those of a directory, so that they too may be skipped.
    pub is_lenient: bool,
    /// Is asked of the files that may be skipped.
    pub excludes: Option<&'a (dyn Fn(&Path) -> bool + Sync)>,
}

impl<T> Outcome<T> {
    pub fn skipped(file: impl AsRef<Path>, reason: SkipReason) -> Self {
        Self::Skipped(SkippedFile { file: file.as_ref().display().to_string(), reason })
    }

    /// Whether it shows that its directory was the right place to look.
    fn is_of_wanted_kind(&self) -> bool {
        match self {
            Self::Read(_) | Self::Failed { .. } => true,
            Self::Skipped(skipped) => skipped.reason.is_near_miss() || skipped.reason == SkipReason::Excluded,
        }
    }
}

impl Wanted {
    /// `classify` parses a source, and says what it is.
    pub fn find<T: Send>(
        &self,
        paths: &[PathBuf],
        selection: Selection<'_>,
        classify: &(dyn Fn(Source) -> Outcome<T> + Sync),
    ) -> Found<T> {
        let search = Search { wanted: self, selection, classify };
        let mut seen: HashSet<_> = paths.iter().filter_map(|path| FileId::of(path)).collect();
        let mut found = Found { read: Vec::new(), failed: Vec::new(), skipped: Vec::new() };
        for same_kind in paths.chunk_by(|a, b| !is_folder(a) && !is_folder(b)) {
            let outcomes = match same_kind {
                [folder] if is_folder(folder) => search.folder(folder, &mut seen),
                // Starting threads takes longer than a small file.
                [file] => vec![search.named_file(file)],
                files => files.par_iter().map(|file| search.named_file(file)).collect(),
            };
            for outcome in outcomes {
                match outcome {
                    Outcome::Read(read) => found.read.push(read),
                    Outcome::Failed { name, error } => found.failed.push((name, error)),
                    Outcome::Skipped(skipped) => found.skipped.push(skipped),
                }
            }
        }
        found
    }

    /// Why to skip a file that was come across and is not valid YAML. `None` if that is an error to report.
    pub fn excuse_for_not_parsing(&self, name: &str, text: &str) -> Option<SkipReason> {
        if !(self.looks_like)(text) {
            Some(SkipReason::OtherContent)
        } else if TemplateLanguage::of(name, text).is_some() {
            Some(SkipReason::Template)
        } else if is_meant_as_yaml(name, text) {
            None
        } else {
            Some(SkipReason::NotYaml)
        }
    }
}

fn is_folder(path: &Path) -> bool {
    !is_stdin(path) && path.is_dir()
}

struct Search<'a, T> {
    wanted: &'a Wanted,
    selection: Selection<'a>,
    classify: &'a (dyn Fn(Source) -> Outcome<T> + Sync),
}

impl<T: Send> Search<'_, T> {
    fn named_file(&self, path: &Path) -> Outcome<T> {
        if self.selection.is_lenient && !is_stdin(path) && path.is_file() {
            return self.one_of_many(path, Origin::Listed);
        }
        let origin = if self.selection.is_lenient { Origin::Listed } else { Origin::Named };
        match text::read(path) {
            Ok(source) => (self.classify)(source.with_origin(origin)),
            Err(error) if is_stdin(path) => Outcome::Failed { name: STDIN_NAME.to_owned(), error },
            Err(error) => failed(path, error),
        }
    }

    /// Leaves out the files that are in `seen`, which another path names or has brought.
    fn folder(&self, folder: &Path, seen: &mut HashSet<FileId>) -> Vec<Outcome<T>> {
        let mut listing = files_below(folder);
        let listed = listing.files.len();
        listing.files.retain(|file| FileId::of(file).is_none_or(|id| seen.insert(id)));
        let mut outcomes: Vec<_> = listing.files.par_iter().map(|file| self.one_of_many(file, Origin::Found)).collect();
        outcomes.extend(listing.unreadable.into_iter().map(|(path, error)| unreadable(&path, error)));
        outcomes.extend(listing.hidden.iter().map(|path| Outcome::skipped(path, SkipReason::Hidden)));

        let is_all_new = listing.files.len() == listed;
        if is_all_new && !self.selection.is_lenient && !outcomes.iter().any(Outcome::is_of_wanted_kind) {
            let message = format!("no file under {} is {}", folder.display(), self.wanted.name);
            outcomes.push(failed(folder, InputError::new(message)));
        }
        outcomes
    }

    fn one_of_many(&self, path: &Path, origin: Origin) -> Outcome<T> {
        if self.selection.excludes.is_some_and(|excludes| excludes(path)) {
            return Outcome::skipped(path, SkipReason::Excluded);
        }
        let bytes = match self.read_if_text(path) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Outcome::skipped(path, SkipReason::OtherContent),
            Err(error) => return unreadable(path, InputError::unreadable(path, error)),
        };
        let name = path.display().to_string();
        if bytes.contains(&0) && decode_lossily(&bytes).contains('\0') && is_named_as_yaml(path) {
            return failed(path, not_utf8(&name, 1));
        }
        let text = match decode(&name, &bytes) {
            Ok(text) => text,
            Err(error) => {
                return match self.wanted.excuse_for_not_parsing(&name, &decode_lossily(&bytes)) {
                    Some(reason) => Outcome::skipped(path, reason),
                    None => failed(path, error),
                };
            }
        };
        if !self.wanted.words.iter().any(|word| text.contains(word)) {
            return Outcome::skipped(path, SkipReason::OtherContent);
        }
        match (self.classify)(Source::of_file(name, text).with_origin(origin)) {
            Outcome::Read(_) if is_named_as_copy(path) => Outcome::skipped(path, SkipReason::Copy),
            outcome => outcome,
        }
    }

    fn read_if_text(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(HEAD_LEN).read_to_end(&mut bytes)?;
        let is_binary = bytes.contains(&0);
        let is_large = file.metadata()?.len() > LARGE_FILE_LEN;
        // Text in a wide encoding has zeros between its letters.
        if (is_binary || is_large) && !(self.wanted.looks_like)(&decode_lossily(&bytes).replace('\0', "")) {
            return Ok(None);
        }
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }
}

fn failed<T>(path: &Path, error: InputError) -> Outcome<T> {
    Outcome::Failed { name: path.display().to_string(), error }
}

/// With no content to go by, its name says whether it matters.
fn unreadable<T>(path: &Path, error: InputError) -> Outcome<T> {
    if path.is_dir() || is_named_as_yaml(path) {
        failed(path, error)
    } else {
        Outcome::skipped(path, SkipReason::Unreadable)
    }
}
