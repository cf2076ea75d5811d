//! Bytes that can be read only once and in order: a pipe, or what a gzip file holds.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::diagnostic::InputError;

pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A gzip file may expand to the larger of these, and never past `MAX_DECOMPRESSED`.
const DECOMPRESSED_ALLOWANCE: u64 = 128 << 20;
const MAX_EXPANSION: u64 = 200;
const MAX_DECOMPRESSED: u64 = 8 << 30;
/// How much of a stream is read at once.
pub const BATCH_LEN: usize = 2 << 20;

pub struct Stream<'a> {
    pub name: String,
    plain: Box<dyn Read + Send + 'a>,
    is_gzip: bool,
    /// The length of the input as it is stored, if that is known.
    stored_len: Option<u64>,
    stored_read: Arc<AtomicU64>,
    plain_read: u64,
    pub line_breaks: usize,
    pub has_ended: bool,
}

impl<'a> Stream<'a> {
    pub fn new(name: &str, stored: impl Read + Send + 'a, stored_len: Option<u64>) -> Result<Self, InputError> {
        let stored_read = Arc::new(AtomicU64::new(0));
        let mut stored = Counted { inner: stored, count: stored_read.clone() };
        let mut start = Vec::new();
        let read = stored.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut start);
        read.map_err(|error| InputError::unreadable(Path::new(name), error))?;
        let is_gzip = start == GZIP_MAGIC;
        let stored = Cursor::new(start).chain(stored);
        Ok(Self {
            name: name.to_owned(),
            plain: if is_gzip { Box::new(flate2::read::MultiGzDecoder::new(stored)) } else { Box::new(stored) },
            is_gzip,
            stored_len,
            stored_read,
            plain_read: 0,
            line_breaks: 0,
            has_ended: false,
        })
    }

    /// How many bytes have been read, before decompression.
    pub fn position(&self) -> u64 {
        self.stored_read.load(Ordering::Relaxed)
    }

    /// Adds the next `BATCH_LEN` bytes to `buffer`, or all that are left.
    pub fn read_batch(&mut self, buffer: &mut Vec<u8>) -> Result<(), InputError> {
        let before = buffer.len();
        let read = self.plain.by_ref().take(BATCH_LEN as u64).read_to_end(buffer);
        let added = &buffer[before..];
        self.line_breaks += memchr::memchr_iter(b'\n', added).count();
        self.plain_read += added.len() as u64;
        self.has_ended = added.len() < BATCH_LEN;
        match read {
            Ok(_) => self.refuse_expansion(),
            Err(error) if self.is_gzip && error.kind() == io::ErrorKind::UnexpectedEof => {
                let place = format!("{}:{}", self.name, self.line_breaks + 1);
                Err(InputError::new(format!("{place}: the file was cut short: its gzip stream has no end")))
            }
            Err(error) => Err(InputError::unreadable(Path::new(&self.name), error)),
        }
    }

    pub fn read_rest(&mut self, buffer: &mut Vec<u8>) -> Result<(), InputError> {
        while !self.has_ended {
            self.read_batch(buffer)?;
        }
        Ok(())
    }

    fn refuse_expansion(&self) -> Result<(), InputError> {
        let stored_len = self.stored_len.unwrap_or(self.position());
        let limit = stored_len.saturating_mul(MAX_EXPANSION).clamp(DECOMPRESSED_ALLOWANCE, MAX_DECOMPRESSED);
        if self.is_gzip && self.plain_read > limit {
            let message = format!("{} decompresses past the limit of {} MiB; gunzip it first", self.name, limit >> 20);
            return Err(InputError::new(message));
        }
        Ok(())
    }
}

struct Counted<R> {
    inner: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        self.count.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}
