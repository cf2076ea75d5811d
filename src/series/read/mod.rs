//! Series files. The format is told from the content.

mod csv;
mod exposition;
mod json;
mod time;
mod vocabulary;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

pub use self::json::{ApiAnswer, read_api_answer};
pub use self::time::TimeReader;
pub use self::vocabulary::Vocabulary;
use super::Builder;
use crate::diagnostic::{InputError, decode};

/// How to read series files. The defaults suit files that need no guess.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Metrics that hold events per row instead of running totals.
    pub per_interval: Vec<String>,
    /// CSV columns that are labels although they hold numbers.
    pub label_columns: Vec<String>,
    /// How to read a date such as 03/04/2026.
    pub date_order: Option<DateOrder>,
    /// How to read a number such as 1,234.
    pub decimal_mark: Option<DecimalMark>,
    /// How to read a local time that occurs twice.
    pub repeated_hour: Option<RepeatedHour>,
    pub(crate) timezone: Option<chrono_tz::Tz>,
    pub(crate) vocabulary: Vocabulary,
}

/// Which comes first in a date that ends with the year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DateOrder {
    /// 31/01/2026
    DayFirst,
    /// 01/31/2026
    MonthFirst,
}

/// What separates a number from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// Which of its two moments a local time means when the clocks go back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RepeatedHour {
    /// Before the clocks change.
    Earlier,
    /// After they change.
    Later,
}

impl ReadOptions {
    /// Reads times that have no offset in the zone `name`, such as `Europe/Berlin`, instead of UTC.
    pub fn set_timezone(&mut self, name: &str) -> Result<(), InputError> {
        let zone = chrono_tz::TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(name));
        self.timezone =
            Some(*zone.ok_or_else(|| InputError::new(format!("`{name}` is not a time zone such as Europe/Berlin")))?);
        Ok(())
    }
}

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A gzip file may expand to the larger of these, and never past `MAX_DECOMPRESSED`.
const DECOMPRESSED_ALLOWANCE: u64 = 128 << 20;
const MAX_EXPANSION: u64 = 200;
const MAX_DECOMPRESSED: u64 = 8 << 30;
const HEAD_LEN: usize = 64 << 10;

/// The bytes of one series file. A large plain file stays on disk, and is read in parts.
pub struct Input {
    name: String,
    len: usize,
    content: Content,
}

enum Content {
    File(PathBuf),
    Memory(Vec<u8>),
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let (name, unreadable) = (path.display().to_string(), |error| InputError::unreadable(path, error));
        let len = path.metadata().map_err(unreadable)?.len() as usize;
        let on_disk = Self { name, len, content: Content::File(path.to_owned()) };
        if len > HEAD_LEN && on_disk.bytes(0, 1)?.is_ascii() && *on_disk.bytes(0, 2)? != GZIP_MAGIC {
            return Ok(on_disk);
        }
        Self::from_bytes(&on_disk.name, std::fs::read(path).map_err(unreadable)?)
    }

    pub fn from_bytes(name: &str, mut bytes: Vec<u8>) -> Result<Self, InputError> {
        if bytes.starts_with(&GZIP_MAGIC) {
            let limit = (bytes.len() as u64 * MAX_EXPANSION).clamp(DECOMPRESSED_ALLOWANCE, MAX_DECOMPRESSED);
            let mut plain = Vec::new();
            let read = flate2::read::MultiGzDecoder::new(&*bytes).take(limit + 1).read_to_end(&mut plain);
            if read.map_err(|error| InputError::unreadable(Path::new(name), error))? as u64 > limit {
                let limit = limit >> 20;
                return Err(InputError::new(format!(
                    "{name} decompresses past the limit of {limit} MiB; gunzip it first"
                )));
            }
            bytes = plain;
        }
        if !bytes.first().is_none_or(u8::is_ascii) {
            bytes = decode(&bytes).into_owned().into_bytes();
        }
        Ok(Self { name: name.to_owned(), len: bytes.len(), content: Content::Memory(bytes) })
    }

    /// Up to `len` bytes from `start`, read into `buffer` if they are on disk.
    fn read_at<'a>(&'a self, start: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], InputError> {
        let (start, len) = (start.min(self.len), len.min(self.len.saturating_sub(start)));
        match &self.content {
            Content::Memory(bytes) => Ok(&bytes[start..start + len]),
            Content::File(path) => {
                let mut read = || -> io::Result<()> {
                    buffer.try_reserve(len.saturating_sub(buffer.len()))?;
                    buffer.resize(len, 0);
                    let mut file = File::open(path)?;
                    file.seek(SeekFrom::Start(start as u64))?;
                    file.read_exact(buffer)
                };
                read().map_err(|error| InputError::unreadable(path, error))?;
                Ok(buffer)
            }
        }
    }

    fn bytes(&self, start: usize, len: usize) -> Result<Cow<'_, [u8]>, InputError> {
        if let Content::Memory(bytes) = &self.content {
            return Ok(bytes[start.min(self.len)..(start + len).min(self.len)].into());
        }
        let mut buffer = Vec::new();
        self.read_at(start, len, &mut buffer)?;
        Ok(buffer.into())
    }

    pub fn read_into(&self, builder: &mut Builder, options: &ReadOptions) -> Result<(), InputError> {
        let head = self.bytes(0, HEAD_LEN)?;
        let head = decode(&head);
        if json::recognises(&head) {
            json::read(&self.name, &decode(&self.bytes(0, self.len)?), builder)
        } else if exposition::recognises(&head) {
            exposition::read(self, &head, builder)
        } else {
            csv::read(&self.name, &decode(&self.bytes(0, self.len)?), builder, options)
        }
    }
}
