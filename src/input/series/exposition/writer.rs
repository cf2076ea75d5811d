//! Which program wrote a file. They share one syntax, but differ in what NaN and a backslash mean.

use super::line::{self, Unit};
use crate::base::diagnostic::InputError;
use crate::input::series::bytes::Input;
use crate::input::series::series_text::{self, Escapes};
use crate::input::series::spelling;
use crate::input::text::decode_lossily;

#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    /// `promtool tsdb dump` or `dump-openmetrics`.
    Promtool,
    /// `/api/v1/export?format=prometheus`.
    VictoriaMetrics,
    /// `dump-openmetrics` would have written these very bytes, but so might a program that means NaN as a sample.
    Unknown,
    Other,
}

impl Writer {
    /// `head` is the file's first lines. Where the answer is `Unknown`, a `Tiebreak` may know better.
    pub fn of(head: &str, has_eof: bool) -> Self {
        let has_metadata = head.lines().any(|line| line.starts_with("# TYPE ") || line.starts_with("# HELP "));
        let all = |has_shape: fn(&str) -> bool| line::samples(head).all(has_shape);
        if has_metadata {
            Self::Other
        } else if all(is_as_dumped) && !has_eof {
            Self::Promtool
        } else if all(is_as_dumped_in_open_metrics) {
            // Only a dump that was cut or filtered lacks its end.
            if has_eof { Self::Unknown } else { Self::Promtool }
        } else if all(is_as_exported) && !has_eof {
            Self::VictoriaMetrics
        } else {
            Self::Other
        }
    }

    pub fn escapes(self) -> Escapes {
        match self {
            Self::Promtool => Escapes::Go,
            Self::VictoriaMetrics | Self::Unknown | Self::Other => Escapes::Exposition,
        }
    }
}

/// Looks for the first line that `dump-openmetrics` cannot have written, or that is padded or spelled as only it would.
#[derive(Default)]
pub struct Tiebreak {
    speller: Speller,
    settled: Option<Writer>,
}

impl Tiebreak {
    pub fn of(input: &Input) -> Result<Writer, InputError> {
        const PIECE_LEN: usize = 1 << 20;
        let mut tiebreak = Self::default();
        let mut start = 0;
        while tiebreak.settled.is_none() {
            let piece = input.bytes(start, PIECE_LEN)?;
            let Some(last_break) = memchr::memrchr(b'\n', &piece) else { break };
            tiebreak.read(&piece);
            start += last_break + 1;
        }
        Ok(tiebreak.writer())
    }

    /// Reads the whole lines among the file's next bytes.
    pub fn read(&mut self, bytes: &[u8]) {
        if self.settled.is_some() {
            return;
        }
        let Some(last_break) = memchr::memrchr(b'\n', bytes) else { return };
        for line in line::samples(&decode_lossily(&bytes[..last_break])) {
            if !is_as_dumped_in_open_metrics(line) || has_own_notation(line) {
                self.settled = Some(Writer::Other);
                return;
            }
            if !self.speller.is_plainly_spelled(line) {
                self.settled = Some(Writer::Promtool);
                return;
            }
        }
    }

    pub fn writer(&self) -> Writer {
        self.settled.unwrap_or(Writer::Unknown)
    }
}

/// A marker or a histogram, as a saved file writes them.
fn has_own_notation(line: &str) -> bool {
    line::fields(line).next().is_some_and(|value| value == "stale" || value.starts_with("{{"))
}

fn timestamp(line: &str) -> &str {
    line::fields(line).nth(1).unwrap_or("")
}

/// `{__name__="x", a="1"} 5 1767225600000`
fn is_as_dumped(line: &str) -> bool {
    line.starts_with('{') && line::series(line).contains("__name__=\"") && timestamp(line).parse::<i64>().is_ok()
}

/// `x{a="1"} 5 1767225600.000`, with braces even if they are empty.
fn is_as_dumped_in_open_metrics(line: &str) -> bool {
    let has_millis = timestamp(line).split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3);
    has_millis && line::series(line).ends_with('}')
}

/// `x{a="1"} 5 1767225600000`. Times near 1970 are from someone's own hand.
fn is_as_exported(line: &str) -> bool {
    timestamp(line).parse::<i64>().is_ok_and(|millis| millis >= 100_000_000_000)
}

/// Reads lines and writes them again in their shortest form, as a saved file has them.
#[derive(Default)]
struct Speller {
    /// The latest series, as it would be saved.
    series: String,
    line: Vec<u8>,
}

impl Speller {
    fn is_plainly_spelled(&mut self, line: &str) -> bool {
        let (series, fields) = line.split_at(line::series_len(line.as_bytes()));
        if series != self.series {
            let Ok(labels) = series_text::parse(series, Escapes::Exposition) else { return false };
            self.series = spelling::series(&labels);
        }
        let Ok((time, value)) = line::sample(fields.as_bytes(), Unit::Seconds) else { return false };
        self.line.clear();
        spelling::write_sample(&mut self.line, &self.series, time, &value.into()).is_ok()
            && self.line.strip_suffix(b"\n") == Some(line.as_bytes())
    }
}
