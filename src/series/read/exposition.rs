//! OpenMetrics, the Prometheus text format and `promtool tsdb dump`: `series value timestamp` on each line.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Input;
use crate::diagnostic::{Diagnostic, InputError, Location, Span, decode};
use crate::labels::{Labels, METRIC_NAME};
use crate::promql::parse_labels_prefix;
use crate::series::builder::Column;
use crate::series::{Builder, Origin, STALE};
use crate::time::Timestamp;

/// Small enough to stay in a core's cache between being read and being parsed.
const CHUNK_LEN: usize = 512 << 10;
const CHUNKS_PER_WAVE: usize = 128;
const MAX_LINE_LEN: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Seconds,
    Milliseconds,
}

fn first_sample(head: &str) -> Option<&str> {
    head.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The value and the timestamp, as text.
fn fields(line: &str) -> impl Iterator<Item = &str> {
    line[series_len(line.as_bytes())..].split_whitespace()
}

pub fn recognises(head: &str) -> bool {
    let has_metadata =
        head.lines().take(50).any(|line| ["# TYPE ", "# HELP ", "# EOF"].iter().any(|start| line.starts_with(start)));
    let is_sample = |line: &str| {
        let is_series = series_labels(&line[..series_len(line.as_bytes())]).is_ok();
        let is_value = |value: &str| value.parse::<f64>().is_ok() || value == "stale" || value.starts_with("{count:");
        is_series && fields(line).next().is_some_and(is_value) && (line.contains('{') || fields(line).count() == 2)
    };
    has_metadata || first_sample(head).is_some_and(is_sample)
}

/// A date in this century settles the unit. Times near 1970 are seconds only in OpenMetrics.
fn unit(input: &Input, head: &str) -> Result<Unit, InputError> {
    let written = first_sample(head).and_then(|line| fields(line).nth(1)).unwrap_or("");
    let is_open_metrics = decode(&input.bytes(input.len.saturating_sub(64), 64)?).contains("# EOF");
    Ok(match written.parse::<f64>().unwrap_or(0.0).abs() {
        1e11.. => Unit::Milliseconds,
        1e9.. => Unit::Seconds,
        _ if is_open_metrics || written.contains('.') => Unit::Seconds,
        _ => Unit::Milliseconds,
    })
}

pub fn read(input: &Input, head: &str, builder: &mut Builder) -> Result<(), InputError> {
    let unit = unit(input, head)?;
    let mut origin = builder.start_file(&input.name);
    let mut ids = FxHashMap::<Box<[u8]>, usize>::default();
    let starts: Vec<_> = (0..input.len).step_by(CHUNK_LEN).collect();
    for wave in starts.chunks(CHUNKS_PER_WAVE) {
        let parse = |buffer: &mut Vec<u8>, start: &usize| Chunk::read(input, *start, unit, buffer);
        let chunks: Vec<_> = if let [only] = wave {
            vec![parse(&mut Vec::new(), only)]
        } else {
            wave.par_iter().map_init(Vec::new, parse).collect()
        };
        for chunk in chunks {
            let chunk = chunk?;
            let at = |line: usize, text: &str, span| Location::in_line(&input.name, origin.line + line, text, span);
            for (series, column) in chunk.columns {
                let id = match ids.get(&series) {
                    Some(id) => *id,
                    None => {
                        let text = decode(&series);
                        let labels = series_labels(&text)
                            .map_err(|error| error.located(|span| at(column.first_line(), &text, span)))?;
                        *ids.entry(series).or_insert(builder.series(labels))
                    }
                };
                builder.column(id).append(column, origin);
            }
            if let Some((line, message)) = chunk.fault {
                let span = Span::new(series_len(line.as_bytes()), line.len());
                return Err(Diagnostic::error(message).at(at(chunk.lines, &line, span)).into());
            }
            origin.line += chunk.lines;
        }
    }
    Ok(())
}

fn series_labels(text: &str) -> Result<Labels, crate::diagnostic::TextError> {
    match parse_labels_prefix(text)? {
        ("", labels) if labels.get(METRIC_NAME).is_some() || !labels.is_empty() => Ok(labels),
        _ => Err(crate::diagnostic::TextError::new(
            Span::new(0, text.len()),
            "expected a series such as `name{label=\"value\"}`",
        )),
    }
}

/// The length of the name and labels that a line starts with.
fn series_len(line: &[u8]) -> usize {
    let name_len = line.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'{')).unwrap_or(line.len());
    if !line[name_len..].trim_ascii_start().starts_with(b"{")
        || line[name_len..].trim_ascii_start().starts_with(b"{count:")
    {
        return name_len;
    }
    let (mut is_quoted, mut is_escaped) = (false, false);
    let closing = line.iter().position(|byte| {
        is_quoted ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        *byte == b'}' && !is_quoted
    });
    closing.map_or(line.len(), |at| at + 1)
}

/// The samples of the lines that start in one part of a file, by the text of their series.
#[derive(Default)]
struct Chunk {
    columns: Vec<(Box<[u8]>, Column)>,
    lines: usize,
    /// The line at which reading stopped, and why.
    fault: Option<(String, &'static str)>,
}

impl Chunk {
    fn read(input: &Input, start: usize, unit: Unit, buffer: &mut Vec<u8>) -> Result<Self, InputError> {
        // One byte before the chunk tells whether a line starts with it.
        let lead = usize::from(start > 0);
        let bytes = input.read_at(start - lead, lead + CHUNK_LEN + MAX_LINE_LEN, buffer)?;
        let after_break =
            |from: usize| bytes.get(from..).and_then(|rest| memchr::memchr(b'\n', rest)).map(|at| from + at + 1);
        let first = if lead == 0 { Some(0) } else { after_break(0) };
        let end =
            after_break(lead + CHUNK_LEN - 1).or((start - lead + bytes.len() == input.len).then_some(bytes.len()));
        let too_long = || {
            InputError::new(format!("{} has a line longer than the limit of {} KiB", input.name, MAX_LINE_LEN >> 10))
        };
        let end = end.ok_or_else(too_long)?;
        Ok(Self::parse(&bytes[first.unwrap_or(end).min(end)..end], unit))
    }

    fn parse(mut rest: &[u8], unit: Unit) -> Self {
        let mut chunk = Self::default();
        let mut indexes = FxHashMap::<&[u8], usize>::default();
        while !rest.is_empty() {
            let (line, tail) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
            (rest, chunk.lines) = (tail, chunk.lines + 1);
            let line = line.trim_ascii();
            if line.is_empty() || line[0] == b'#' {
                continue;
            }
            let (series, fields) = line.split_at(series_len(line));
            let (time, value) = match sample(fields, unit) {
                Ok(sample) => sample,
                Err(message) => return Self { fault: Some((decode(line).into_owned(), message)), ..chunk },
            };
            let index = *indexes.entry(series).or_insert_with(|| {
                chunk.columns.push((series.into(), Column::default()));
                chunk.columns.len() - 1
            });
            let column = &mut chunk.columns[index].1;
            column.push(time, value, Origin { file: 0, line: chunk.lines });
            // Exports list a series' samples together, so the next lines probably repeat these labels.
            while let Some((tail, time, value)) =
                rest.strip_prefix(series).and_then(|fields| plain_sample(fields, unit))
            {
                (rest, chunk.lines) = (tail, chunk.lines + 1);
                column.push(time, value, Origin { file: 0, line: chunk.lines });
            }
        }
        chunk
    }
}

fn sample(fields: &[u8], unit: Unit) -> Result<(Timestamp, f64), &'static str> {
    let mut fields =
        fields.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).take_while(|field| field[0] != b'#');
    let value = match fields.next().ok_or("this line has no value")? {
        b"stale" => STALE,
        [b'{', ..] => return Err("native histogram samples are not supported"),
        text => fast_float2::parse(text).map_err(|_| "this sample's value is not a number")?,
    };
    let time: f64 = fast_float2::parse(fields.next().ok_or("this sample has no timestamp")?).unwrap_or(f64::NAN);
    let time = Timestamp::from_seconds(if unit == Unit::Seconds { time } else { time / 1000.0 });
    match (time, fields.next()) {
        (Some(time), None) => Ok((time, value)),
        (None, _) => Err("this sample's timestamp is not a Unix time"),
        _ => Err("expected only a value and a timestamp"),
    }
}

/// The commonest shape, ` value 1767225600\n`, and what follows it. Any other is left to `sample`.
#[inline(always)]
fn plain_sample(fields: &[u8], unit: Unit) -> Option<(&[u8], Timestamp, f64)> {
    let fields = fields.strip_prefix(b" ")?;
    let (value, rest) = match whole_number(fields) {
        Some((whole, [b' ', rest @ ..])) => (whole as f64, rest),
        _ => fast_float2::parse_partial(fields)
            .ok()
            .and_then(|(value, len)| Some((value, fields[len..].strip_prefix(b" ")?)))?,
    };
    match (whole_number(rest)?, unit) {
        ((millis, [b'\n', rest @ ..]), Unit::Milliseconds) => Some((rest, Timestamp(millis), value)),
        ((seconds, [b'\n', rest @ ..]), Unit::Seconds) => Some((rest, Timestamp(seconds * 1000), value)),
        ((seconds, [b'.', fraction @ ..]), Unit::Seconds) => match whole_number(fraction)? {
            (millis, [b'\n', rest @ ..]) if fraction.len() == rest.len() + 4 => {
                Some((rest, Timestamp(seconds * 1000 + millis), value))
            }
            _ => None,
        },
        _ => None,
    }
}

/// One to fifteen digits, which a float holds exactly, read eight at a time.
#[inline(always)]
fn whole_number(bytes: &[u8]) -> Option<(i64, &[u8])> {
    let (high, high_len) = leading_digits(*bytes.first_chunk()?);
    if high_len < 8 {
        return (high_len > 0).then(|| (high, &bytes[high_len..]));
    }
    const SCALES: [i64; 8] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
    let (low, low_len) = leading_digits(*bytes[8..].first_chunk()?);
    Some((high * SCALES.get(low_len)? + low, &bytes[8 + low_len..]))
}

/// The number that the bytes start with, and its length.
#[inline(always)]
fn leading_digits(bytes: [u8; 8]) -> (i64, usize) {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(bytes) ^ (EACH_BYTE * u64::from(b'0'));
    let not_digits = (digits.wrapping_add(EACH_BYTE * 6) | digits) & (EACH_BYTE * 0xf0);
    let len = not_digits.trailing_zeros() / 8;
    let padded = digits.checked_shl(64 - 8 * len).unwrap_or(0);
    // Neighbours combine: digits into pairs, pairs into fours, fours into eight.
    let pairs = (padded.wrapping_mul(10) + (padded >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff) as i64, len as usize)
}
