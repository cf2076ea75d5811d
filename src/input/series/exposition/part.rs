//! The samples of the lines that start in one stretch of a file. Stretches are read side by side.

use std::ops::Range;

use super::catalog::{Catalog, TextId};
use super::line::{Unit, histogram_sample, plain_sample, sample, series_len};
use super::metric_type::MetricType;
use crate::base::diagnostic::InputError;
use crate::base::histogram::Outline;
use crate::base::time::Timestamp;
use crate::input::series::bytes::Input;
use crate::input::text::decode_lossily;
use crate::model::series::has_nan;

/// Small enough to stay in a core's cache between being read and being parsed. No line may be longer.
const PIECE_LEN: usize = 256 << 10;
/// How far past a stretch its last line is first looked for.
const USUAL_LINE_LEN: usize = 4 << 10;

/// Consecutive lines of one series. A part is too short for these numbers to overflow.
#[derive(Clone, Copy)]
pub struct LineRun {
    pub series: TextId,
    pub first_line: u32,
    pub len: u32,
}

/// A `# TYPE` line.
pub struct Declaration {
    pub line: u32,
    pub metric_type: MetricType,
}

/// The line at which reading stopped, and why.
pub struct Fault {
    pub line: String,
    pub message: String,
}

/// A line whose value is a native histogram.
pub struct HistogramLine {
    pub series: TextId,
    pub line: u32,
    pub time: Timestamp,
    pub outline: Outline,
}

/// A series that came after another one than the catalog said.
struct Surprise {
    before: TextId,
    series: TextId,
}

#[derive(Default)]
pub struct Part {
    pub runs: Vec<LineRun>,
    /// The times of the samples, one run after another.
    pub times: Vec<Timestamp>,
    pub values: Vec<f64>,
    pub has_nan: bool,
    pub histograms: Vec<HistogramLine>,
    pub declarations: Vec<Declaration>,
    pub lines: u32,
    pub fault: Option<Fault>,
    /// The series that the shared catalog lacks. Until `teach`, their ids in `runs` follow that catalog's.
    unknown: Catalog,
    /// The places in `runs` of those series.
    unknown_runs: Vec<usize>,
    /// The shared catalog's length when this was read.
    known_count: usize,
    surprises: Vec<Surprise>,
}

impl Part {
    pub fn read(input: &Input, stretch: Range<usize>, unit: Unit, catalog: &Catalog) -> Result<Self, InputError> {
        let too_long =
            || InputError::new(format!("{} has a line longer than the limit of {} KiB", input.name, PIECE_LEN >> 10));
        let mut parser = Parser { part: Self { known_count: catalog.len(), ..Self::default() }, catalog, unit };
        let mut buffer = Vec::new();
        let mut start = stretch.start;
        if start > 0 {
            // A line that has no end in sight is the earlier part's to refuse.
            start = line_end(input, start - 1, &mut buffer)?.unwrap_or(stretch.end);
        }
        let end = line_end(input, stretch.end - 1, &mut buffer)?.unwrap_or(input.len);
        while start < end.min(stretch.end) && parser.part.fault.is_none() {
            let bytes = input.read_at(start, PIECE_LEN.min(end - start), &mut buffer)?;
            let is_last = start + bytes.len() == end;
            let len = if is_last { bytes.len() } else { memchr::memrchr(b'\n', bytes).ok_or_else(too_long)? + 1 };
            let is_first = parser.part.lines == 0;
            parser.parse(&bytes[..len]);
            start += len;
            if is_first && start < stretch.end {
                parser.part.reserve_for((stretch.end - start).div_ceil(PIECE_LEN));
            }
        }
        parser.part.has_nan = has_nan(&parser.part.values);
        Ok(parser.part)
    }

    /// Makes room for so many more pieces like the first, and a little more: to fall short costs a copy of all.
    fn reserve_for(&mut self, pieces: usize) {
        let room = |len: usize| len * pieces * 9 / 8;
        self.runs.reserve(room(self.runs.len()));
        self.times.reserve(room(self.times.len()));
        self.values.reserve(room(self.values.len()));
    }

    /// Adds this part's new series and their order to the catalog that it was read with, and takes on its ids.
    pub fn teach(&mut self, catalog: &mut Catalog) {
        let unknown = std::mem::take(&mut self.unknown);
        let new_ids: Vec<_> = unknown.texts_after(0).map(|text| catalog.intern(text)).collect();
        let lasting = |id: TextId| id.index().checked_sub(self.known_count).map_or(id, |index| new_ids[index]);
        for Surprise { before, series } in std::mem::take(&mut self.surprises) {
            catalog.set_successor(lasting(before), lasting(series));
        }
        for place in std::mem::take(&mut self.unknown_runs) {
            self.runs[place].series = lasting(self.runs[place].series);
        }
        for histogram in &mut self.histograms {
            histogram.series = lasting(histogram.series);
        }
    }

    /// Adds the sample of the next line.
    #[inline(always)]
    fn add(&mut self, series: TextId, time: Timestamp, value: f64) {
        self.lines += 1;
        self.times.push(time);
        self.values.push(value);
        match self.runs.last_mut() {
            Some(run) if run.series == series && run.first_line + run.len == self.lines => run.len += 1,
            _ => self.runs.push(LineRun { series, first_line: self.lines, len: 1 }),
        }
    }
}

/// Where the next line starts after the one that holds the byte `at`, unless that is too far or there is none.
fn line_end(input: &Input, at: usize, buffer: &mut Vec<u8>) -> Result<Option<usize>, InputError> {
    for len in [USUAL_LINE_LEN, PIECE_LEN] {
        if let Some(found) = memchr::memchr(b'\n', input.read_at(at, len, buffer)?) {
            return Ok(Some(at + found + 1));
        }
    }
    Ok(None)
}

/// A line that is a known series' text and then a plain sample is of that series, so it needs no look into its labels.
struct Parser<'a> {
    part: Part,
    catalog: &'a Catalog,
    unit: Unit,
}

impl Parser<'_> {
    fn parse(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() && self.part.fault.is_none() {
            let before = rest.len();
            rest = self.take_repeats(rest);
            rest = self.take_successors(rest);
            if rest.len() == before {
                rest = self.take_line(rest);
            }
        }
    }

    /// An export lists a series' samples together.
    fn take_repeats<'b>(&mut self, mut rest: &'b [u8]) -> &'b [u8] {
        let part = &mut self.part;
        let Some(run) = part.runs.last_mut().filter(|run| run.first_line + run.len == part.lines + 1) else {
            return rest;
        };
        let text = match run.series.index().checked_sub(part.known_count) {
            Some(index) => part.unknown.text(TextId::new(index)),
            None => self.catalog.text(run.series),
        };
        while let Some((tail, time, value)) = rest.strip_prefix(text).and_then(|it| plain_sample(it, self.unit)) {
            rest = tail;
            part.times.push(time);
            part.values.push(value);
            part.lines += 1;
            run.len += 1;
        }
        rest
    }

    /// A recorder lists each scrape's series in one order.
    fn take_successors<'b>(&mut self, mut rest: &'b [u8]) -> &'b [u8] {
        let Some(mut latest) = self.part.runs.last().map(|run| run.series) else { return rest };
        while let Some(next) = self.catalog.successor(latest)
            && let Some(fields) = rest.strip_prefix(self.catalog.text(next))
            && let Some((tail, time, value)) = plain_sample(fields, self.unit)
        {
            rest = tail;
            latest = next;
            self.part.add(next, time, value);
        }
        rest
    }

    /// Any line at all.
    fn take_line<'b>(&mut self, rest: &'b [u8]) -> &'b [u8] {
        let (line, tail) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
        let line = line.trim_ascii();
        if line.is_empty() || line[0] == b'#' {
            self.part.lines += 1;
            if let Some(metric_type) = MetricType::declared_by(line) {
                self.part.declarations.push(Declaration { line: self.part.lines, metric_type });
            }
            return tail;
        }
        // A known text that ends in a brace has closed its labels there, whatever follows.
        let through_brace = memchr::memrchr(b'}', line).map(|at| &line[..=at]);
        let known = through_brace.and_then(|text| Some((text, self.find(text)?)));
        let text = known.map_or_else(|| &line[..series_len(line)], |(text, _)| text);
        let fields = &line[text.len()..];
        if fields.trim_ascii_start().starts_with(b"{") {
            self.take_histogram(line, text);
            return tail;
        }
        let plain = rest.strip_prefix(text).and_then(|fields| plain_sample(fields, self.unit));
        match plain.map_or_else(|| sample(fields, self.unit), |(_, time, value)| Ok((time, value))) {
            Ok((time, value)) => {
                let series = known.map_or_else(|| self.intern(text), |(_, id)| id);
                if let Some(before) = self.part.runs.last().filter(|before| before.series != series) {
                    self.part.surprises.push(Surprise { before: before.series, series });
                }
                let place = self.part.runs.len();
                self.part.add(series, time, value);
                if series >= self.part.known_count && place < self.part.runs.len() {
                    self.part.unknown_runs.push(place);
                }
            }
            Err(message) => self.stop_at(line, message.to_owned()),
        }
        tail
    }

    /// `text` is the series that the line starts with.
    fn take_histogram(&mut self, line: &[u8], text: &[u8]) {
        match histogram_sample(decode_lossily(&line[text.len()..]).trim_start(), self.unit) {
            Ok((time, outline)) => {
                let series = self.intern(text);
                self.part.lines += 1;
                self.part.histograms.push(HistogramLine { series, line: self.part.lines, time, outline });
            }
            Err(message) => self.stop_at(line, message),
        }
    }

    fn stop_at(&mut self, line: &[u8], message: String) {
        self.part.lines += 1;
        self.part.fault = Some(Fault { line: decode_lossily(line).into_owned(), message });
    }

    fn find(&self, text: &[u8]) -> Option<TextId> {
        self.catalog.find(text).or_else(|| Some(self.part.unknown.find(text)? + self.part.known_count))
    }

    fn intern(&mut self, text: &[u8]) -> TextId {
        self.find(text).unwrap_or_else(|| self.part.unknown.intern(text) + self.part.known_count)
    }
}
