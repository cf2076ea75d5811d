//! Finds the table in a CSV file: its separator, its header row and its time column.

use csv::{ReaderBuilder, StringRecord};

use crate::base::time::Duration;
use crate::input::series::time::TimeReader;

/// How many rows may come before the header.
const MAX_PREAMBLE: usize = 50;

#[derive(Clone)]
pub struct Layout {
    pub separator: u8,
    pub header: Vec<String>,
    pub header_record: StringRecord,
    pub time_column: usize,
    /// How many rows, the header included, come before the samples.
    rows_before: usize,
}

/// The rows that are not blank or comments.
pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Text that is flexible in width and already decoded cannot fail to parse.
    reader.into_records().flatten().filter(|row| row.iter().any(|cell| !cell.trim().is_empty()))
}

/// A cell's text. After a space, the parser takes quotes for part of it.
#[inline]
pub fn cell(row: &StringRecord, index: usize) -> &str {
    let text = row.get(index).unwrap_or("");
    if let [b'0'..=b'9'] | [b'0'..=b'9', .., b'0'..=b'9'] = text.as_bytes() {
        return text;
    }
    let text = text.trim();
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

/// The unit that a header such as `minute` or `time (ms)` gives to bare numbers.
pub fn time_unit(header: &str) -> Option<Duration> {
    header.to_lowercase().rsplit(|c: char| !c.is_alphanumeric()).find_map(|word| match word {
        "ms" | "millis" | "millisecond" | "milliseconds" => Some(Duration::MILLISECOND),
        "s" | "sec" | "secs" | "second" | "seconds" => Some(Duration(1000)),
        "m" | "min" | "mins" | "minute" | "minutes" => Some(Duration::minutes(1)),
        "h" | "hour" | "hours" => Some(Duration::hours(1)),
        "day" | "days" => Some(Duration::hours(24)),
        _ => None,
    })
}

fn names_time(header: &str) -> bool {
    let lowered = header.to_lowercase();
    let mut words = lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let names = ["time", "timestamp", "date", "datetime", "ts", "t", "unix", "epoch", "utc", "elapsed", "offset"];
    !header.is_empty() && words.all(|word| names.contains(&word) || time_unit(word).is_some())
}

impl Layout {
    pub fn find(text: &str) -> Option<Self> {
        let layouts = separators(text).into_iter().filter_map(|separator| Self::with_separator(text, separator));
        layouts.max_by_key(|layout| (layout.has_named_time_column(), layout.header.len()))
    }

    fn with_separator(text: &str, separator: u8) -> Option<Self> {
        let top: Vec<_> = rows(text, separator).take(MAX_PREAMBLE).collect();
        let candidates: Vec<_> = (0..top.len()).filter_map(|index| Self::headed_by(&top, index, separator)).collect();
        let best = candidates.iter().min_by_key(|layout| (!layout.is_proper(&top), !layout.has_named_time_column()))?;
        let header = candidates.iter().find(|layout| layout.has_units_in(best)).unwrap_or(best);
        Some(Self { rows_before: best.rows_before, ..header.clone() })
    }

    /// The layout whose header is `top[index]`, if that row can be a header.
    fn headed_by(top: &[StringRecord], index: usize, separator: u8) -> Option<Self> {
        let row = &top[index];
        let header = header_cells(row, separator);
        let named_column = named_time_column(&header);
        let time_column = named_column.unwrap_or(0);
        if header.len() < 2 || has_time(row, time_column) {
            return None;
        }
        if named_column.is_none() && !top.get(index + 1).is_some_and(|next| has_time(next, time_column)) {
            return None;
        }
        Some(Self { separator, header, header_record: row.clone(), time_column, rows_before: index + 1 })
    }

    fn has_named_time_column(&self) -> bool {
        names_time(&self.header[self.time_column])
    }

    /// Rows above the header, such as `Date,2026-01-31`, can look like one. A real header has no dates, and is
    /// followed by times.
    fn is_proper(&self, top: &[StringRecord]) -> bool {
        let is_followed_by_time = top.get(self.rows_before).is_some_and(|row| has_time(row, self.time_column));
        let is_date = |name: &String| TimeReader::looks_like_time(name) && name.contains(['-', '/']);
        is_followed_by_time && !self.header.iter().any(is_date)
    }

    /// What looks like a header, directly below one that is as wide, is a row of units.
    fn has_units_in(&self, below: &Self) -> bool {
        self.rows_before + 1 == below.rows_before
            && self.header.len() >= below.header.len()
            && !self.header.iter().any(|name| TimeReader::looks_like_time(name))
    }

    /// Gives `take` each row of data in turn, while another thread parses the next ones.
    pub fn for_each_row<E: Send>(
        &self,
        text: &str,
        mut take: impl FnMut(&StringRecord) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        const CELLS_IN_BATCH: usize = 1 << 16;
        let mut rows = self.data_rows(text);
        let mut parse = || Vec::from_iter(rows.by_ref().take(CELLS_IN_BATCH.div_ceil(self.header.len())));
        let mut batch = parse();
        while batch.len() * self.header.len() >= CELLS_IN_BATCH {
            let (taken, next) = rayon::join(|| batch.iter().try_for_each(&mut take), &mut parse);
            taken?;
            batch = next;
        }
        batch.iter().try_for_each(take)
    }

    /// The rows of data from the line that starts at `start`, which must not lie between quotes.
    pub fn rows_from<'a>(&'a self, text: &'a str, start: usize) -> impl Iterator<Item = StringRecord> + 'a {
        let lines_before = memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count();
        rows(&text[start..], self.separator).filter(|row| self.is_data(row)).map(move |mut row| {
            let mut position = row.position().cloned().unwrap_or_else(csv::Position::new);
            position.set_byte(position.byte() + start as u64);
            position.set_line(position.line() + lines_before as u64);
            row.set_position(Some(position));
            row
        })
    }

    fn is_data(&self, row: &StringRecord) -> bool {
        *row != self.header_record && !cell(row, 0).starts_with("# ")
    }

    pub fn data_rows<'a>(&'a self, text: &'a str) -> impl Iterator<Item = StringRecord> + 'a {
        rows(text, self.separator).skip(self.rows_before).filter(|row| self.is_data(row))
    }
}

/// The separators that the file may use.
pub fn separators(text: &str) -> Vec<u8> {
    declared_separator(text).map_or(b",|;\t".to_vec(), |separator| vec![separator])
}

/// Excel's first line, `sep=;`.
fn declared_separator(text: &str) -> Option<u8> {
    let rest = text.trim_start_matches('"').strip_prefix("sep=")?;
    rest.bytes().next().filter(u8::is_ascii)
}

fn named_time_column(header: &[String]) -> Option<usize> {
    let plainly_named = header.iter().position(|name| {
        // VictoriaMetrics writes the format after the name, as in `__timestamp__:rfc3339`.
        matches!(name.to_lowercase().as_str(), "time" | "timestamp") || name.starts_with("__timestamp__")
    });
    plainly_named.or_else(|| header.iter().position(|name| names_time(name)))
}

fn has_time(row: &StringRecord, column: usize) -> bool {
    TimeReader::looks_like_time(cell(row, column))
}

/// The column names. One that was written without quotes and has the separator between its braces is put back together.
fn header_cells(row: &StringRecord, separator: u8) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for piece in row {
        match names.last_mut() {
            Some(open) if open.contains('{') && !open.trim_end_matches([' ', '"']).ends_with('}') => {
                open.push(char::from(separator));
                *open += piece;
            }
            _ => names.push(piece.to_owned()),
        }
    }
    let unquoted = |name: &String| match name.trim().strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => name.trim().to_owned(),
    };
    let mut names: Vec<_> = names.iter().map(unquoted).collect();
    while names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    names
}
