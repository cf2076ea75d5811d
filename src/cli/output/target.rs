//! What an output's path leads to, and how to write there.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::input::paths;
use crate::input::paths::FileId;

pub enum Target {
    Stdout,
    Stderr,
    /// A device, a pipe, or a descriptor that the shell opened. It is added to, never replaced.
    Stream(PathBuf),
    /// A regular file, which need not exist yet, by its one name that has no link in it.
    File(PathBuf),
}

impl Target {
    pub fn of(path: &Path) -> io::Result<Self> {
        // These two may be redirected to a file, which must keep what else is written to it.
        if paths::is_stdin(path) || is_same_file(path, "/dev/stdout") {
            return Ok(Self::Stdout);
        }
        if is_same_file(path, "/dev/stderr") {
            return Ok(Self::Stderr);
        }
        let is_descriptor = path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd");
        match path.metadata() {
            Ok(existing) if existing.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(existing) if existing.is_file() && !is_descriptor => Ok(Self::File(path.canonicalize()?)),
            Ok(_) => Ok(Self::Stream(path.to_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::File(future_name(path)?)),
            Err(error) => Err(error),
        }
    }

    /// Fails now if the folder takes no new file. A stream is left alone: to open a pipe is to use it.
    pub fn try_out(&self) -> io::Result<()> {
        match self {
            Self::File(file) => AtomicWriteFile::open(file)?.discard(),
            Self::Stdout | Self::Stderr | Self::Stream(_) => Ok(()),
        }
    }

    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match self {
            Self::Stdout => stream(io::stdout().lock(), content),
            Self::Stderr => stream(io::stderr().lock(), content),
            Self::Stream(path) => stream(File::options().append(true).open(path)?, content),
            Self::File(file) => {
                // On Linux the draft has no name until it is whole, so not even a killed process leaves one.
                let mut draft = BufWriter::new(AtomicWriteFile::open(file)?);
                content(&mut draft)?;
                draft.into_inner()?.commit()
            }
        }
    }
}

fn is_same_file(path: &Path, other: &str) -> bool {
    FileId::of(path).is_some_and(|file| FileId::of(Path::new(other)) == Some(file))
}

/// Where a file that does not exist would be made. A link to it stays a link.
fn future_name(path: &Path) -> io::Result<PathBuf> {
    let folder = paths::folder_of(path).canonicalize()?;
    if let Ok(linked) = path.read_link() {
        // A loop of links does not get here: it is another error than a missing file.
        return future_name(&folder.join(linked));
    }
    let ends_as_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match path.file_name() {
        Some(name) if !ends_as_folder => Ok(folder.join(name)),
        _ => Err(ErrorKind::NotFound.into()),
    }
}

/// A closed pipe is no error: its reader has all that it wants.
fn stream(out: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    match content(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
