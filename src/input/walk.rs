//! The files below a directory, each once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::diagnostic::InputError;

/// Equal for all the names of one file.
#[derive(PartialEq, Eq, Hash)]
pub struct FileId {
    #[cfg(unix)]
    device_and_inode: (u64, u64),
    #[cfg(not(unix))]
    real_path: PathBuf,
}

impl FileId {
    #[cfg(unix)]
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata().ok()?;
        Some(Self { device_and_inode: (metadata.dev(), metadata.ino()) })
    }

    #[cfg(not(unix))]
    pub fn of(path: &Path) -> Option<Self> {
        Some(Self { real_path: path.canonicalize().ok()? })
    }
}

/// In order of name. Hidden entries are skipped, and links are followed.
///
/// A file that has several names goes by the one without a link, since a test's paths are relative to it.
pub fn files_below(folder: &Path, is_wanted: fn(&Path) -> bool) -> Vec<Result<PathBuf, InputError>> {
    let direct: HashSet<_> = walk(WalkDir::new(folder), is_wanted).into_iter().flatten().collect();
    let reached_directly: HashSet<_> = direct.iter().filter_map(|path| FileId::of(path)).collect();
    let mut seen = HashSet::new();
    let mut files = walk(WalkDir::new(folder).follow_links(true), is_wanted);
    files.retain(|file| {
        let Ok(path) = file else { return true };
        let Some(id) = FileId::of(path) else { return true };
        let is_best_name = direct.contains(path) || !reached_directly.contains(&id);
        is_best_name && seen.insert(id)
    });
    files
}

fn walk(folder: WalkDir, is_wanted: fn(&Path) -> bool) -> Vec<Result<PathBuf, InputError>> {
    let entries = folder.sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => files.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => {
                // A link back to a directory above has no I/O error.
                let (Some(path), Some(cause)) = (error.path(), error.io_error()) else { continue };
                let may_matter = !is_hidden(path) && (is_wanted(path) || path.is_dir());
                if may_matter {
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

/// The way from `folder` to `path`, with links resolved where they exist.
pub fn relative_path(path: &Path, folder: &Path) -> PathBuf {
    let [path, folder] = [path, folder].map(|it| {
        let it = Path::new(".").join(it);
        it.canonicalize().or_else(|_| std::path::absolute(&it)).unwrap_or(it)
    });
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    folder
        .components()
        .skip(shared)
        .map(|_| std::path::Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}
