//! A file's lines in batches, and what its two ends show. A stream is never held whole, and its end comes last.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;

use super::catalog::Catalog;
use super::ending::{self, TAIL_LEN};
use super::line::Unit;
use super::part::Part;
use super::writer::{Tiebreak, Writer};
use crate::base::diagnostic::InputError;
use crate::input::series::bytes::{HEAD_LEN, Input};
use crate::input::series::series_text::Escapes;
use crate::input::series::stream::{BATCH_LEN, Stream};

const SHORTEST_PART: usize = 256 << 10;
const LONGEST_PART: usize = 4 << 20;
const MOST_PARTS_IN_BATCH: usize = 32;

/// The lines that start in a stretch of an input.
pub struct Batch {
    input: Input,
    stretch: Range<usize>,
}

impl Batch {
    pub fn read(&self, unit: Unit, catalog: &Catalog) -> Vec<Result<Part, InputError>> {
        let part_len = self.stretch.len().div_ceil(parts_in_batch()).max(SHORTEST_PART);
        let starts: Vec<_> = self.stretch.clone().step_by(part_len).collect();
        let read =
            |start: &usize| Part::read(&self.input, *start..self.stretch.end.min(start + part_len), unit, catalog);
        starts.par_iter().with_max_len(1).map(read).collect()
    }
}

fn parts_in_batch() -> usize {
    (4 * rayon::current_num_threads()).min(MOST_PARTS_IN_BATCH)
}

pub struct Source<'a, 's> {
    pub head: String,
    body: Body<'a, 's>,
}

enum Body<'a, 's> {
    Whole { input: &'a Input, position: usize },
    Streamed(Streamed<'a, 's>),
}

struct Streamed<'a, 's> {
    stream: &'a mut Stream<'s>,
    /// Whole lines that have been read, and not asked for yet.
    ready: VecDeque<Vec<u8>>,
    /// The start of the line after those.
    unfinished: Vec<u8>,
    /// The last `TAIL_LEN` bytes before that.
    tail: Vec<u8>,
    /// Kept only if it may be needed to tell which program wrote the file.
    tiebreak: Option<Tiebreak>,
    has_failed: bool,
}

impl<'a, 's> Source<'a, 's> {
    pub fn whole(input: &'a Input, head: String) -> Self {
        Self { head, body: Body::Whole { input, position: 0 } }
    }

    /// `start` is the stream's first batch.
    pub fn streamed(stream: &'a mut Stream<'s>, head: String, start: Vec<u8>) -> Self {
        let needs_tiebreak = Writer::of(whole_lines(&head), true) == Writer::Unknown;
        let mut streamed = Streamed {
            stream,
            ready: VecDeque::new(),
            unfinished: Vec::new(),
            tail: Vec::new(),
            tiebreak: needs_tiebreak.then(Tiebreak::default),
            has_failed: false,
        };
        streamed.enqueue(start);
        Self { head, body: Body::Streamed(streamed) }
    }

    pub fn name(&self) -> &str {
        match &self.body {
            Body::Whole { input, .. } => &input.name,
            Body::Streamed(streamed) => &streamed.stream.name,
        }
    }

    pub fn is_streamed(&self) -> bool {
        matches!(self.body, Body::Streamed(_))
    }

    /// How many bytes have been taken, before decompression.
    pub fn position(&self) -> u64 {
        match &self.body {
            Body::Whole { position, .. } => *position as u64,
            Body::Streamed(streamed) => streamed.stream.position(),
        }
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>, InputError> {
        match &mut self.body {
            Body::Whole { input, position } => {
                // What one batch shows of the order of series helps only the next, so the first ones are short.
                let len = (*position).clamp(BATCH_LEN, parts_in_batch() * LONGEST_PART);
                let stretch = *position..input.len.min(*position + len);
                *position = stretch.end;
                Ok((!stretch.is_empty()).then(|| Batch { input: input.clone(), stretch }))
            }
            Body::Streamed(streamed) => {
                while streamed.ready.is_empty() && !streamed.stream.has_ended {
                    streamed.read_more()?;
                }
                let Some(bytes) = streamed.ready.pop_front() else { return Ok(None) };
                Ok(Some(Batch { stretch: 0..bytes.len(), input: Input::in_memory(&streamed.stream.name, bytes) }))
            }
        }
    }

    /// Fails if the input was cut short. For a stream, this skips the batches that are left.
    pub fn refuse_cut(&mut self) -> Result<(), InputError> {
        match &mut self.body {
            Body::Whole { input, .. } => {
                let tail = input.bytes(input.len.saturating_sub(TAIL_LEN), TAIL_LEN)?;
                ending::refuse_cut(&input.name, &tail, input.len <= TAIL_LEN, || line_breaks(input))
            }
            Body::Streamed(streamed) if streamed.has_failed => Ok(()),
            Body::Streamed(streamed) => {
                while !streamed.stream.has_ended {
                    streamed.ready.clear();
                    streamed.read_more()?;
                }
                ending::refuse_cut(&streamed.stream.name, &streamed.tail, false, || Ok(streamed.stream.line_breaks))
            }
        }
    }

    /// Whether the input ends with `# EOF`. For a stream, this holds the remaining batches in memory.
    pub fn has_eof(&mut self) -> Result<bool, InputError> {
        match &mut self.body {
            Body::Whole { input, .. } => {
                Ok(ending::has_eof(&input.bytes(input.len.saturating_sub(TAIL_LEN), TAIL_LEN)?))
            }
            Body::Streamed(streamed) => {
                while !streamed.stream.has_ended {
                    streamed.read_more()?;
                }
                Ok(ending::has_eof(&streamed.tail))
            }
        }
    }

    /// May read the whole file, so ask only when the answer matters.
    pub fn writer(&mut self) -> Result<Writer, InputError> {
        let has_eof = self.has_eof()?;
        let writer = Writer::of(self.first_lines(), has_eof);
        match &self.body {
            _ if writer != Writer::Unknown => Ok(writer),
            Body::Whole { input, .. } => Tiebreak::of(input),
            Body::Streamed(streamed) => Ok(streamed.tiebreak.as_ref().map_or(writer, Tiebreak::writer)),
        }
    }

    /// May read the whole file, so ask only when the answer matters.
    pub fn escapes(&mut self) -> Result<Escapes, InputError> {
        // `# EOF` never makes a file promtool's that would not be without it.
        if Writer::of(self.first_lines(), false) != Writer::Promtool {
            return Ok(Escapes::Exposition);
        }
        Ok(self.writer()?.escapes())
    }

    fn first_lines(&self) -> &str {
        match &self.body {
            Body::Whole { input, .. } if input.len <= HEAD_LEN => &self.head,
            Body::Whole { .. } | Body::Streamed(_) => whole_lines(&self.head),
        }
    }
}

impl Streamed<'_, '_> {
    fn read_more(&mut self) -> Result<(), InputError> {
        let mut bytes = Vec::with_capacity(self.unfinished.len() + BATCH_LEN);
        bytes.append(&mut self.unfinished);
        self.stream.read_batch(&mut bytes).inspect_err(|_| self.has_failed = true)?;
        self.enqueue(bytes);
        Ok(())
    }

    fn enqueue(&mut self, mut bytes: Vec<u8>) {
        // A batch without a line break is passed on as it is, to be refused as too long a line.
        if !self.stream.has_ended
            && let Some(last_break) = memchr::memrchr(b'\n', &bytes)
        {
            self.unfinished = bytes.split_off(last_break + 1);
        }
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_LEN)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_LEN));
        if let Some(tiebreak) = &mut self.tiebreak {
            tiebreak.read(&bytes);
        }
        if !bytes.is_empty() {
            self.ready.push_back(bytes);
        }
    }
}

/// Drops the last line of `head`, which may be incomplete.
fn whole_lines(head: &str) -> &str {
    head.rsplit_once('\n').map_or(head, |(lines, _)| lines)
}

fn line_breaks(input: &Input) -> Result<usize, InputError> {
    let mut count = 0;
    for start in (0..input.len).step_by(BATCH_LEN) {
        count += memchr::memchr_iter(b'\n', &input.bytes(start, BATCH_LEN)?).count();
    }
    Ok(count)
}
