//! Bytes that can be read in any order, on disk or in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diagnostic::InputError;

/// How much of a file its format is told from.
pub const HEAD_LEN: usize = 64 << 10;

/// Plain bytes without a byte order mark. A large file stays on disk, and is read in parts.
#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub len: usize,
    content: Content,
}

#[derive(Clone)]
enum Content {
    File(PathBuf),
    Memory(Arc<Vec<u8>>),
}

impl Input {
    pub fn on_disk(path: &Path, len: usize) -> Self {
        Self { name: path.display().to_string(), len, content: Content::File(path.to_owned()) }
    }

    pub fn in_memory(name: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.to_owned(), len: bytes.len(), content: Content::Memory(Arc::new(bytes)) }
    }

    /// Up to `len` bytes from `start`, read into `buffer` if they are on disk.
    pub fn read_at<'a>(&'a self, start: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], InputError> {
        let start = start.min(self.len);
        let len = len.min(self.len - start);
        match &self.content {
            Content::Memory(bytes) => Ok(&bytes[start..start + len]),
            Content::File(path) => {
                read_exactly(path, start, len, buffer).map_err(|error| InputError::unreadable(path, error))?;
                Ok(buffer)
            }
        }
    }

    /// All the bytes, in order.
    pub fn reader(&self) -> Result<BufReader<Box<dyn Read + '_>>, InputError> {
        let bytes: Box<dyn Read> = match &self.content {
            Content::Memory(bytes) => Box::new(&bytes[..]),
            Content::File(path) => Box::new(File::open(path).map_err(|error| InputError::unreadable(path, error))?),
        };
        Ok(BufReader::with_capacity(HEAD_LEN, bytes))
    }

    /// Up to `len` bytes from `start`.
    pub fn bytes(&self, start: usize, len: usize) -> Result<Cow<'_, [u8]>, InputError> {
        if let Content::Memory(bytes) = &self.content {
            return Ok(bytes[start.min(self.len)..(start + len).min(self.len)].into());
        }
        let mut buffer = Vec::new();
        self.read_at(start, len, &mut buffer)?;
        Ok(buffer.into())
    }
}

fn read_exactly(path: &Path, start: usize, len: usize, buffer: &mut Vec<u8>) -> io::Result<()> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start as u64))?;
    buffer.try_reserve(len.saturating_sub(buffer.len()))?;
    buffer.resize(len, 0);
    file.read_exact(buffer)
}
