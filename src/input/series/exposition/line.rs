//! One line: where its series ends, and its value and timestamp.

use crate::base::histogram::{Histogram, Outline};
use crate::base::time::Timestamp;
use crate::model::series::STALE;

/// The unit of a file's timestamps.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Seconds,
    Milliseconds,
}

/// The length of the name and labels that a line starts with.
pub fn series_len(line: &[u8]) -> usize {
    let name_len = line.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'{')).unwrap_or(line.len());
    let after_name = line[name_len..].trim_ascii_start();
    let is_native_histogram = after_name.starts_with(b"{count:") || after_name.starts_with(b"{{");
    if is_native_histogram || !(after_name.starts_with(b"{") || name_goes_on(after_name)) {
        return name_len;
    }
    let mut is_quoted = false;
    let mut is_escaped = false;
    for (at, &byte) in line.iter().enumerate() {
        match byte {
            b'"' if !is_escaped => is_quoted = !is_quoted,
            b'}' if !is_quoted => return at + 1,
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    line.len()
}

/// promtool writes a name that has spaces without quotes, and always with braces after it.
fn name_goes_on(rest: &[u8]) -> bool {
    let word = rest.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    let is_value = word == b"stale" || fast_float2::parse::<f64, _>(word).is_ok();
    !is_value && rest.iter().find(|byte| matches!(byte, b'{' | b'#')) == Some(&b'{')
}

/// The lines that are not blank or comments.
pub fn samples(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn series(line: &str) -> &str {
    &line[..series_len(line.as_bytes())]
}

/// The value and the timestamp, as text.
pub fn fields(line: &str) -> impl Iterator<Item = &str> {
    let fields = line[series_len(line.as_bytes())..].trim_start();
    let (histogram, rest) = fields.split_at(histogram_len(fields.as_bytes()));
    [histogram].into_iter().filter(|text| !text.is_empty()).chain(rest.split_whitespace())
}

/// The length of the native histogram that `fields` start with, or 0.
fn histogram_len(fields: &[u8]) -> usize {
    if !fields.starts_with(b"{") {
        return 0;
    }
    match memchr::memchr(b'}', fields) {
        Some(at) if fields.get(at + 1) == Some(&b'}') => at + 2,
        Some(at) => at + 1,
        None => fields.len(),
    }
}

/// Parses a histogram sample as `--save` writes it, or as `promtool tsdb dump` does.
pub fn histogram_sample(fields: &str, unit: Unit) -> Result<(Timestamp, Outline), String> {
    let (outline, rest) = if fields.starts_with("{{") {
        let (histogram, rest) = Histogram::from_notation(fields)?;
        (histogram.into(), rest)
    } else {
        Outline::from_text(fields)?
    };
    Ok((timestamp(words(rest.as_bytes()), unit)?, outline))
}

fn words(fields: &[u8]) -> impl Iterator<Item = &[u8]> {
    fields.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).take_while(|field| field[0] != b'#')
}

pub fn sample(fields: &[u8], unit: Unit) -> Result<(Timestamp, f64), &'static str> {
    let mut fields = words(fields);
    let value = match fields.next().ok_or("this line has no value")? {
        b"stale" => STALE,
        text => fast_float2::parse(text).map_err(|_| "this sample's value is not a number")?,
    };
    Ok((timestamp(fields, unit)?, value))
}

/// `fields` are those after the value.
fn timestamp<'a>(mut fields: impl Iterator<Item = &'a [u8]>, unit: Unit) -> Result<Timestamp, &'static str> {
    let written: f64 = fast_float2::parse(fields.next().ok_or("this sample has no timestamp")?).unwrap_or(f64::NAN);
    let seconds = match unit {
        Unit::Seconds => written,
        Unit::Milliseconds => written / 1000.0,
    };
    let time = Timestamp::from_seconds(seconds).ok_or("this sample's timestamp is not a Unix time")?;
    if fields.next().is_some() {
        return Err("expected only a value and a timestamp");
    }
    Ok(time)
}

/// The commonest shape, ` value 1767225600\n`, and what follows it. Any other is left to `sample`.
#[inline(always)]
pub fn plain_sample(fields: &[u8], unit: Unit) -> Option<(&[u8], Timestamp, f64)> {
    let fields = fields.strip_prefix(b" ")?;
    let (value, rest) = match whole_number(fields) {
        Some((whole, [b' ', rest @ ..])) => (whole as f64, rest),
        _ => {
            let (value, len) = fast_float2::parse_partial(fields).ok()?;
            (value, fields[len..].strip_prefix(b" ")?)
        }
    };
    let (whole, rest) = whole_number(rest)?;
    let (millis, rest) = match (unit, rest) {
        (Unit::Milliseconds, _) => (whole, rest),
        (Unit::Seconds, [b'.', decimals @ ..]) => {
            let (fraction, rest) = whole_number(decimals)?;
            let scale = [100, 10, 1].get(decimals.len() - rest.len() - 1)?;
            (whole * 1000 + fraction * scale, rest)
        }
        (Unit::Seconds, _) => (whole * 1000, rest),
    };
    match rest {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => Some((rest, Timestamp(millis), value)),
        _ => None,
    }
}

/// One to fifteen digits, which a float holds exactly, read eight at a time.
#[inline(always)]
fn whole_number(bytes: &[u8]) -> Option<(i64, &[u8])> {
    let (high, high_len) = leading_digits(*bytes.first_chunk()?);
    if high_len == 0 {
        return None;
    }
    if high_len < 8 {
        return Some((high, &bytes[high_len..]));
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
