//! Opens files and pipes, and hands each to the reader of its format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::exposition::{self, KnownSeries, Source};
use super::folder::Folder;
use super::input::{HEAD_LEN, Input};
use super::options::ReadOptions;
use super::stream::{GZIP_MAGIC, Stream};
use super::{csv, foreign, json};
use crate::base::diagnostic::{InputError, decode};
use crate::model::series::Builder;

/// Reads one file after another into one builder.
pub struct SeriesReader<'a> {
    builder: Builder,
    known: KnownSeries,
    options: &'a ReadOptions,
    /// Is told how many bytes have been read, before decompression.
    progress: &'a dyn Fn(u64),
    /// Of the files that are done.
    bytes_read: u64,
}

impl<'a> SeriesReader<'a> {
    pub fn new(options: &'a ReadOptions, progress: &'a dyn Fn(u64)) -> Self {
        Self { builder: Builder::default(), known: KnownSeries::default(), options, progress, bytes_read: 0 }
    }

    /// A file, or a directory of them.
    pub fn add_path(&mut self, path: &Path) -> Result<(), InputError> {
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
            let head = decode(&bytes[..HEAD_LEN]).into_owned();
            if !json::recognises(&head) && exposition::can_stream(&head) {
                foreign::refuse_file(&stream.name, &bytes[..HEAD_LEN])?;
                return self.read_exposition(Source::streamed(stream, head, bytes));
            }
        }
        stream.read_rest(&mut bytes)?;
        if has_byte_order_mark(&bytes) {
            bytes = decode(&bytes).into_owned().into_bytes();
        }
        self.read_whole(&Input::in_memory(&stream.name, bytes))
    }

    fn read_whole(&mut self, input: &Input) -> Result<(), InputError> {
        let head = input.bytes(0, HEAD_LEN)?;
        foreign::refuse_file(&input.name, &head)?;
        let head = decode(&head);
        if json::recognises(&head) {
            json::read(&input.name, &decode(&input.bytes(0, input.len)?), &mut self.builder, self.options)
        } else if exposition::recognises(&head) {
            self.read_exposition(Source::whole(input, head.into_owned()))
        } else {
            csv::read(&input.name, &decode(&input.bytes(0, input.len)?), &mut self.builder, self.options)
        }
    }

    fn read_exposition(&mut self, source: Source<'_, '_>) -> Result<(), InputError> {
        let progress = |bytes| (self.progress)(self.bytes_read + bytes);
        exposition::read(source, &mut self.known, &mut self.builder, self.options, &progress)
    }
}

fn has_byte_order_mark(start: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(start).is_some()
}
