//! The files below a directory, each once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::paths::FileId;
use crate::base::diagnostic::InputError;

/// All of it is in order of name.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// The files and directories whose names start with a dot. Such a directory is not entered.
    pub hidden: Vec<PathBuf>,
    /// Broken links, and directories that cannot be listed.
    pub unreadable: Vec<(PathBuf, InputError)>,
}

/// Follows links. A file that has several names goes by the one without a link, since a test's paths are relative to it.
pub fn files_below(folder: &Path) -> Listing {
    let direct: HashSet<_> = walk(WalkDir::new(folder)).files.into_iter().collect();
    let reached_directly: HashSet<_> = direct.iter().filter_map(|path| FileId::of(path)).collect();
    let mut seen = HashSet::new();
    let mut listing = walk(WalkDir::new(folder).follow_links(true));
    listing.files.retain(|path| {
        let Some(id) = FileId::of(path) else { return true };
        let is_best_name = direct.contains(path) || !reached_directly.contains(&id);
        is_best_name && seen.insert(id)
    });
    listing
}

fn walk(folder: WalkDir) -> Listing {
    let mut listing = Listing::default();
    let mut entries = folder.sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) if entry.depth() > 0 && is_hidden(entry.path()) => {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
                listing.hidden.push(entry.into_path());
            }
            Ok(entry) if entry.file_type().is_file() => listing.files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => {
                // A link back to a directory above has no I/O error.
                let (Some(path), Some(cause)) = (error.path(), error.io_error()) else { continue };
                if error.depth() > 0 && is_hidden(path) {
                    listing.hidden.push(path.to_owned());
                } else {
                    listing.unreadable.push((path.to_owned(), InputError::unreadable(path, cause)));
                }
            }
        }
    }
    listing
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The files directly in `folder`, without the hidden ones. The empty path is the current directory.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    entries.map(|entry| folder.join(entry.file_name())).filter(|path| path.is_file() && !is_hidden(path)).collect()
}
