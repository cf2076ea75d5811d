//! The samples of the lines that start in one stretch of a file. Stretches are read side by side.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::line::{Unit, plain_sample, sample, series_len};
use super::metric_type::MetricType;
use crate::diagnostic::{InputError, decode};
use crate::series::builder::{Column, Origin};
use crate::series::read::input::Input;

/// Small enough to stay in a core's cache between being read and being parsed. No line may be longer.
const PIECE_LEN: usize = 256 << 10;

pub struct NamedColumn {
    /// The name and labels, as they are written.
    pub series: Box<[u8]>,
    pub column: Column,
    /// From the last `# TYPE` above the series' first sample, if that is in this part.
    pub metric_type: Option<MetricType>,
}

/// The line at which reading stopped, and why.
pub struct Fault {
    pub line: String,
    pub message: &'static str,
}

#[derive(Default)]
pub struct Part {
    pub columns: Vec<NamedColumn>,
    pub lines: usize,
    pub fault: Option<Fault>,
    /// From the last `# TYPE` so far.
    pub metric_type: Option<MetricType>,
    /// Each series' place in `columns`.
    places: FxHashMap<Box<[u8]>, usize>,
    /// The column of the latest sample.
    latest: usize,
}

impl Part {
    pub fn read(input: &Input, stretch: Range<usize>, unit: Unit) -> Result<Self, InputError> {
        let too_long =
            || InputError::new(format!("{} has a line longer than the limit of {} KiB", input.name, PIECE_LEN >> 10));
        let mut part = Self::default();
        let mut buffer = Vec::new();
        let mut start = stretch.start;
        if start > 0 {
            // A line that has no end in sight is the earlier part's to refuse.
            let before = input.read_at(start - 1, PIECE_LEN, &mut buffer)?;
            start = memchr::memchr(b'\n', before).map_or(stretch.end, |at| start + at);
        }
        while start < stretch.end && part.fault.is_none() {
            let bytes = input.read_at(start, PIECE_LEN, &mut buffer)?;
            let last_own = stretch.end - start - 1;
            let closing = bytes.get(last_own..).and_then(|rest| Some(last_own + memchr::memchr(b'\n', rest)?));
            let len = match closing {
                Some(at) => at + 1,
                None if start + bytes.len() == input.len => bytes.len(),
                None => memchr::memrchr(b'\n', bytes).ok_or_else(too_long)? + 1,
            };
            part.parse(&bytes[..len], unit);
            start += len;
        }
        Ok(part)
    }

    fn parse(&mut self, mut rest: &[u8], unit: Unit) {
        while !rest.is_empty() {
            // An export lists a series' samples together, and each scrape lists the series in one order.
            let before = rest.len();
            rest = self.take_run(rest, self.latest, unit);
            rest = self.take_run(rest, self.latest + 1, unit);
            if rest.len() < before {
                continue;
            }
            let (line, tail) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
            rest = tail;
            self.lines += 1;
            let line = line.trim_ascii();
            if line.is_empty() || line[0] == b'#' {
                self.metric_type = MetricType::declared_by(line).or(self.metric_type);
                continue;
            }
            let (series, fields) = line.split_at(series_len(line));
            match sample(fields, unit) {
                Ok((time, value)) => {
                    self.latest = self.places.get(series).copied().unwrap_or_else(|| self.add_column(series));
                    self.columns[self.latest].column.push(time, value, Origin { file: 0, line: self.lines });
                }
                Err(message) => {
                    self.fault = Some(Fault { line: decode(line).into_owned(), message });
                    return;
                }
            }
        }
    }

    /// Takes the leading lines that are plain samples of one column's series, without looking into their labels.
    fn take_run<'a>(&mut self, mut rest: &'a [u8], place: usize, unit: Unit) -> &'a [u8] {
        let Some(NamedColumn { series, column, .. }) = self.columns.get_mut(place) else { return rest };
        while let Some((tail, time, value)) = rest.strip_prefix(&**series).and_then(|fields| plain_sample(fields, unit))
        {
            rest = tail;
            self.lines += 1;
            self.latest = place;
            column.push(time, value, Origin { file: 0, line: self.lines });
        }
        rest
    }

    fn add_column(&mut self, series: &[u8]) -> usize {
        let column = match self.columns.last() {
            Some(before) => before.column.with_room_for_as_many(),
            None => Column::default(),
        };
        let place = self.columns.len();
        self.columns.push(NamedColumn { series: series.into(), column, metric_type: self.metric_type });
        self.places.insert(series.into(), place);
        place
    }
}
