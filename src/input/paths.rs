//! The names of files.

use std::path::{Path, PathBuf};

/// What messages call standard input.
pub const STDIN_NAME: &str = "<stdin>";

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn owned(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| path.as_ref().to_owned()).collect()
}

/// In any letter case.
pub fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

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

/// The current directory for a bare name.
#[cfg(feature = "cli")]
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where each file goes below `directory`. It keeps its place below the folder that all of `files` and `folders` share.
pub fn mirrored(files: &[&Path], folders: &[&Path], directory: &Path) -> Vec<PathBuf> {
    let absolute = |path: &&Path| std::path::absolute(path).unwrap_or_else(|_| path.to_path_buf());
    let whole: Vec<_> = files.iter().map(absolute).collect();
    let mut shared = whole.first().and_then(|first| first.parent()).unwrap_or(Path::new(""));
    for path in whole.iter().cloned().chain(folders.iter().map(absolute)) {
        shared = shared.ancestors().find(|folder| path.starts_with(folder)).unwrap_or(Path::new(""));
    }
    // A `..` must not lead out of the directory.
    let is_name = |part: &std::path::Component<'_>| matches!(part, std::path::Component::Normal(_));
    let below =
        |path: &PathBuf| path.strip_prefix(shared).unwrap_or(path).components().filter(is_name).collect::<PathBuf>();
    whole.iter().map(|path| directory.join(below(path))).collect()
}
