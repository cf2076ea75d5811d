//! Opens files and pipes, and hands each to the reader of its format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::bytes::{HEAD_LEN, Input};
use super::exposition::{self, KnownSeries, Source};
use super::folder::Folder;
use super::options::ReadOptions;
use super::stream::{GZIP_MAGIC, Stream};
use super::{csv, foreign, grafana, json};
use crate::base::diagnostic::{Diagnostic, InputError, may_hold_secrets};
use crate::input::paths::{STDIN_NAME, is_stdin};
use crate::input::text::{decode, decode_lossily, has_byte_order_mark};
use crate::model::series::Builder;

/// Reads one file after another into one builder.
pub struct SeriesReader<'a> {
    builder: Builder,
    known: KnownSeries,
    options: &'a ReadOptions,
    /// Called with the number of bytes read so far, before decompression.
    progress: &'a dyn Fn(u64),
    /// The total size of the files that have been read to the end.
    bytes_read: u64,
}

impl<'a> SeriesReader<'a> {
    pub fn new(options: &'a ReadOptions, progress: &'a dyn Fn(u64)) -> Self {
        Self { builder: Builder::default(), known: KnownSeries::default(), options, progress, bytes_read: 0 }
    }

    /// A file, a directory of them, or `-` for standard input.
    pub fn add_path(&mut self, path: &Path) -> Result<(), InputError> {
        if is_stdin(path) {
            return self.add_bytes(STDIN_NAME, std::io::stdin(), None);
        }
        if !path.is_dir() {
            return self.add_file(path);
        }
        let folder = Folder::list(path)?;
        self.builder.notes.extend(folder.note);
        for file in folder.files {
            self.add_file(&file)?;
        }
        Ok(())
    }

    /// `len` is how many bytes there are, if that is known.
    pub fn add_bytes(&mut self, name: &str, bytes: impl Read + Send, len: Option<u64>) -> Result<(), InputError> {
        let mut stream = Stream::new(name, bytes, len)?;
        self.read_stream(&mut stream)?;
        self.advance(stream.position());
        Ok(())
    }

    pub fn into_builder(self) -> Builder {
        self.builder
    }

    fn add_file(&mut self, path: &Path) -> Result<(), InputError> {
        let unreadable = |error| InputError::unreadable(path, error);
        let metadata = path.metadata().map_err(unreadable)?;
        let input = Input::on_disk(path, metadata.len() as usize);
        if input.len > HEAD_LEN {
            let start = input.bytes(0, 3)?;
            if !has_byte_order_mark(&start) && !start.starts_with(&GZIP_MAGIC) {
                self.read_whole(&input)?;
                self.advance(metadata.len());
                return Ok(());
            }
        }
        let len = metadata.is_file().then_some(metadata.len());
        self.add_bytes(&input.name, File::open(path).map_err(unreadable)?, len)
    }

    fn advance(&mut self, bytes: u64) {
        self.bytes_read += bytes;
        (self.progress)(self.bytes_read);
    }

    fn read_stream(&mut self, stream: &mut Stream<'_>) -> Result<(), InputError> {
        let mut bytes = Vec::new();
        stream.read_batch(&mut bytes)?;
        if !stream.has_ended && !has_byte_order_mark(&bytes) {
            let head = decode_lossily(&bytes[..HEAD_LEN]).into_owned();
            if !json::recognises(&head) && exposition::can_stream(&head) {
                foreign::refuse_file(&stream.name, &bytes[..HEAD_LEN])?;
                return self.read_exposition(Source::streamed(stream, head, bytes));
            }
        }
        stream.read_rest(&mut bytes)?;
        if has_byte_order_mark(&bytes) {
            bytes = decode(&stream.name, &bytes)?.into_owned().into_bytes();
        }
        self.read_whole(&Input::in_memory(&stream.name, bytes))
    }

    fn read_whole(&mut self, input: &Input) -> Result<(), InputError> {
        let head = input.bytes(0, HEAD_LEN)?;
        foreign::refuse_file(&input.name, &head)?;
        let head = decode_lossily(&head);
        if !json::recognises(&head) && exposition::recognises(&head) {
            return self.read_exposition(Source::whole(input, head.into_owned()));
        }
        let outcome = if !json::recognises(&head) {
            csv::read(&input.name, &decode(&input.name, &input.bytes(0, input.len)?)?, &mut self.builder, self.options)
        } else if grafana::recognises(&head) {
            grafana::read(&input.name, &decode(&input.name, &input.bytes(0, input.len)?)?, &mut self.builder)
        } else {
            json::read(input, &head, &mut self.builder, self.options)
        };
        // These readers quote what they cannot read, and take almost any text for a table.
        if outcome.is_err() && may_hold_secrets(&head) {
            let error = Diagnostic::error(format!("{} cannot be read as series", input.name));
            return Err(error.why("it seems to hold passwords or tokens, so none of it is quoted").into());
        }
        outcome
    }

    fn read_exposition(&mut self, source: Source<'_, '_>) -> Result<(), InputError> {
        let progress = |bytes| (self.progress)(self.bytes_read + bytes);
        exposition::read(source, &mut self.known, &mut self.builder, self.options, &progress)
    }
}
