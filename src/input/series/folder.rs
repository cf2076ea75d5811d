//! The series files below a directory.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::bytes::HEAD_LEN;
use super::foreign;
use super::stream::Stream;
use crate::base::diagnostic::InputError;
use crate::base::number::counted;
use crate::input::paths::has_extension;
use crate::input::walk::files_below;

const SERIES_EXTENSIONS: [&str; 9] = ["csv", "tsv", "om", "openmetrics", "prom", "txt", "json", "jsonl", "ndjson"];
/// What lies beside an incident's series, and is known to hold none.
const OTHER_EXTENSIONS: [&str; 6] = ["yaml", "yml", "md", "html", "xml", "png"];

pub struct Folder {
    pub files: Vec<PathBuf>,
    /// A note on the files that were left out, but may hold series.
    pub note: Option<String>,
}

impl Folder {
    pub fn list(path: &Path) -> Result<Self, InputError> {
        foreign::refuse_folder(path)?;
        let listing = files_below(path);
        if let Some((_, error)) = listing.unreadable.into_iter().find(|(it, _)| it.is_dir() || is_series_file(it)) {
            return Err(error);
        }
        let (files, mut skipped): (Vec<_>, Vec<_>) = listing.files.into_iter().partition(|file| is_series_file(file));
        skipped.retain(|file| !has_extension(file, &OTHER_EXTENSIONS));
        if files.is_empty() {
            if let Some(first) = skipped.first().filter(|first| first.is_file()) {
                refuse_foreign(first)?;
            }
            let extensions = SERIES_EXTENSIONS.join(", .");
            return Err(InputError::new(format!("no file under {} ends in .{extensions}", path.display())));
        }
        let note = skipped.first().map(|first| {
            let count = counted(skipped.len(), "file");
            format!("{}: skipped {count} not named as series files are, such as {}", path.display(), first.display())
        });
        Ok(Self { files, note })
    }
}

fn refuse_foreign(path: &Path) -> Result<(), InputError> {
    let file = File::open(path).map_err(|error| InputError::unreadable(path, error))?;
    let mut stream = Stream::new(&path.display().to_string(), file, None)?;
    let mut start = Vec::new();
    stream.read_batch(&mut start)?;
    foreign::refuse_file(&stream.name, &start[..start.len().min(HEAD_LEN)])
}

/// The files that are read for `path`.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        files_below(path).files.into_iter().filter(|file| is_series_file(file)).collect()
    } else {
        vec![path.into()]
    }
}

fn is_series_file(path: &Path) -> bool {
    let plain = if has_extension(path, &["gz"]) { &path.with_extension("") } else { path };
    has_extension(plain, &SERIES_EXTENSIONS)
}
