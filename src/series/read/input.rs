//! The bytes of a series file, on disk or in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::diagnostic::{InputError, decode};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A gzip file may expand to the larger of these, and never past `MAX_DECOMPRESSED`.
const DECOMPRESSED_ALLOWANCE: u64 = 128 << 20;
const MAX_EXPANSION: u64 = 200;
const MAX_DECOMPRESSED: u64 = 8 << 30;
/// How much of a file its format is told from.
pub(super) const HEAD_LEN: usize = 64 << 10;

/// The bytes of one series file. A large plain file stays on disk, and is read in parts.
pub struct Input {
    pub(super) name: String,
    pub(super) len: usize,
    content: Content,
}

enum Content {
    File(PathBuf),
    Memory(Vec<u8>),
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let unreadable = |error| InputError::unreadable(path, error);
        let len = path.metadata().map_err(unreadable)?.len() as usize;
        let on_disk = Self { name: path.display().to_string(), len, content: Content::File(path.to_owned()) };
        if len > HEAD_LEN {
            let start = on_disk.bytes(0, 3)?;
            if !has_byte_order_mark(&start) && !start.starts_with(&GZIP_MAGIC) {
                return Ok(on_disk);
            }
        }
        Self::from_bytes(&on_disk.name, std::fs::read(path).map_err(unreadable)?)
    }

    pub fn from_bytes(name: &str, mut bytes: Vec<u8>) -> Result<Self, InputError> {
        if bytes.starts_with(&GZIP_MAGIC) {
            bytes = decompress(name, &bytes)?;
        }
        if has_byte_order_mark(&bytes) {
            bytes = decode(&bytes).into_owned().into_bytes();
        }
        Ok(Self { name: name.to_owned(), len: bytes.len(), content: Content::Memory(bytes) })
    }

    /// Up to `len` bytes from `start`, read into `buffer` if they are on disk.
    pub(super) fn read_at<'a>(
        &'a self,
        start: usize,
        len: usize,
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8], InputError> {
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

    /// Up to `len` bytes from `start`.
    pub(super) fn bytes(&self, start: usize, len: usize) -> Result<Cow<'_, [u8]>, InputError> {
        if let Content::Memory(bytes) = &self.content {
            return Ok(bytes[start.min(self.len)..(start + len).min(self.len)].into());
        }
        let mut buffer = Vec::new();
        self.read_at(start, len, &mut buffer)?;
        Ok(buffer.into())
    }
}

fn has_byte_order_mark(start: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(start).is_some()
}

fn decompress(name: &str, compressed: &[u8]) -> Result<Vec<u8>, InputError> {
    let limit = (compressed.len() as u64 * MAX_EXPANSION).clamp(DECOMPRESSED_ALLOWANCE, MAX_DECOMPRESSED);
    let mut decoder = flate2::read::MultiGzDecoder::new(compressed).take(limit + 1);
    let mut plain = Vec::new();
    match decoder.read_to_end(&mut plain) {
        Ok(_) => {}
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            let line = memchr::memchr_iter(b'\n', &plain).count() + 1;
            return Err(InputError::new(format!("{name}:{line}: the file was cut short: its gzip stream has no end")));
        }
        Err(error) => return Err(InputError::unreadable(Path::new(name), error)),
    }
    if plain.len() as u64 > limit {
        let mebibytes = limit >> 20;
        return Err(InputError::new(format!("{name} decompresses past the limit of {mebibytes} MiB; gunzip it first")));
    }
    Ok(plain)
}

fn read_exactly(path: &Path, start: usize, len: usize, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.try_reserve(len.saturating_sub(buffer.len()))?;
    buffer.resize(len, 0);
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start as u64))?;
    file.read_exact(buffer)
}
