//! Whether a file's last line is whole. Only `# EOF` proves it, and most of these formats have none.

use super::line;
use crate::base::diagnostic::{InputError, Location, Span};
use crate::input::series::cut::{self, Sign};
use crate::input::text::decode_lossily;

/// How much of a file shows what a whole line looks like.
pub const TAIL_LEN: usize = 64 << 10;

const METRIC_TYPES: [&str; 9] =
    ["counter", "gauge", "histogram", "gaugehistogram", "summary", "info", "stateset", "unknown", "untyped"];

pub fn has_eof(tail: &[u8]) -> bool {
    decode_lossily(&tail[tail.len().saturating_sub(64)..]).contains("# EOF")
}

/// `tail` is the file's last `TAIL_LEN` bytes, and `line_breaks` counts those of the whole file.
pub fn refuse_cut(
    name: &str,
    tail: &[u8],
    is_whole_file: bool,
    line_breaks: impl FnOnce() -> Result<usize, InputError>,
) -> Result<(), InputError> {
    let text = decode_lossily(tail);
    // The tail may start in the middle of a line.
    let text = if is_whole_file { &text } else { text.split_once('\n').map_or("", |(_, rest)| rest) };
    let (written, space) = text.split_at(text.trim_end().len());
    let (above, last) = written.rsplit_once('\n').unwrap_or(("", written));
    let tail = Tail { above, last: last.trim(), has_line_break: space.contains(['\n', '\r']) };
    let Some(sign) = sign_of_cut(&tail) else { return Ok(()) };
    let number = line_breaks()? - space.matches('\n').count() + 1;
    Err(sign.error().at(Location::in_line(name, number, last, Span::new(0, last.len()))).into())
}

struct Tail<'a> {
    above: &'a str,
    /// The last line that is not blank.
    last: &'a str,
    has_line_break: bool,
}

fn sign_of_cut(&Tail { above, last, has_line_break }: &Tail<'_>) -> Option<Sign> {
    if last.is_empty() || last.starts_with('#') {
        return (!has_line_break && is_unfinished_comment(last)).then_some(Sign::Unfinished);
    }
    let time = line::fields(last).nth(1).unwrap_or("");
    let times = timestamps(line::samples(above));
    if times.last().is_some_and(|above| cut::is_start_of_date(time, above)) {
        return Some(Sign::StartOfDate);
    }
    // A file of one line, or one that has no timestamps, is better served by the error for what it lacks.
    if has_line_break || times.is_empty() {
        return None;
    }
    let own_times = timestamps(line::samples(above).filter(|line| line::series(line) == line::series(last)));
    let is_unfinished = time.is_empty()
        || cut::lacks_decimals(time, &times)
        || cut::is_start_of_next(time, &own_times)
        || has_unfinished_exemplar(last);
    is_unfinished.then_some(Sign::Unfinished)
}

fn timestamps<'a>(samples: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    samples.filter_map(|line| line::fields(line).nth(1)).collect()
}

fn is_unfinished_comment(line: &str) -> bool {
    if line.is_empty() || line == "# EOF" {
        return false;
    }
    if line.starts_with("# TYPE ") {
        return !line.rsplit(' ').next().is_some_and(|word| METRIC_TYPES.contains(&word));
    }
    // Help is about what comes next.
    line.starts_with("# HELP ") || ["# EOF", "# TYPE", "# HELP", "# UNIT"].iter().any(|whole| whole.starts_with(line))
}

/// `# {trace_id="a"} 0.5`, after the timestamp, without its value.
fn has_unfinished_exemplar(line: &str) -> bool {
    let Some((_, exemplar)) = line[line::series(line).len()..].split_once('#') else { return false };
    let exemplar = exemplar.trim();
    exemplar.is_empty() || (exemplar.starts_with('{') && line::fields(exemplar).next().is_none())
}
