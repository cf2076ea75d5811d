//! Times and durations as Go writes them. Every time is in UTC.

use chrono::{DateTime, Datelike, Timelike, Utc};

/// Go describes a format by how its reference time would be written. This table maps each part of that time to chrono's
/// code. A part comes before any shorter part that it starts with.
#[rustfmt::skip]
const PARTS: [(&str, &str); 31] = [
    ("January", "%B"), ("Jan", "%b"), ("Monday", "%A"), ("Mon", "%a"),
    ("002", "%j"), ("__2", "%_j"), ("_2", "%e"),
    ("01", "%m"), ("02", "%d"), ("03", "%I"), ("04", "%M"), ("05", "%S"), ("15", "%H"),
    ("1", "%-m"), ("2", "%-d"), ("3", "%-I"), ("4", "%-M"), ("5", "%-S"),
    ("PM", "%p"), ("pm", "%P"), ("MST", "UTC"),
    ("Z07:00:00", "Z"), ("Z070000", "Z"), ("Z07:00", "Z"), ("Z0700", "Z"), ("Z07", "Z"),
    ("-07:00:00", "+00:00:00"), ("-070000", "+000000"), ("-07:00", "+00:00"), ("-0700", "+0000"), ("-07", "+00"),
];

/// A part of a layout, written out.
struct Written {
    text: String,
    /// How many bytes of the layout it stands for.
    used: usize,
}

/// Go's `Time.String`.
pub fn time(time: DateTime<Utc>) -> String {
    format_time(time, "2006-01-02 15:04:05.999999999 -0700 MST")
}

/// Go's `Time.Format`.
pub fn format_time(time: DateTime<Utc>, mut layout: &str) -> String {
    let mut out = String::new();
    while let Some(c) = layout.chars().next() {
        let part = year(time, layout).or_else(|| fraction(time, layout)).or_else(|| listed_part(time, layout));
        let Written { text, used } = part.unwrap_or_else(|| Written { text: c.into(), used: c.len_utf8() });
        out += &text;
        layout = &layout[used..];
    }
    out
}

fn year(time: DateTime<Utc>, layout: &str) -> Option<Written> {
    if layout.starts_with("06") {
        return Some(Written { text: format!("{:02}", time.year().abs() % 100), used: 2 });
    }
    // `_2006` is an underscore and a year, not a padded day.
    let prefix = ["", "_"].into_iter().find(|it| layout.strip_prefix(it).is_some_and(|it| it.starts_with("2006")))?;
    let sign = if time.year() < 0 { "-" } else { "" };
    Some(Written { text: format!("{prefix}{sign}{:04}", time.year().abs()), used: prefix.len() + 4 })
}

/// `.000` keeps its trailing zeros and `.999` drops them. A comma may stand for the point.
fn fraction(time: DateTime<Utc>, layout: &str) -> Option<Written> {
    let after_mark = layout.strip_prefix(['.', ','])?;
    let digit = after_mark.chars().next().filter(|digit| matches!(digit, '0' | '9'))?;
    let rest = after_mark.trim_start_matches(digit);
    if rest.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let used = layout.len() - rest.len();
    let mut text = format!("{}{:09}", &layout[..1], time.nanosecond());
    text.truncate(used);
    if digit == '9' {
        text.truncate(text.trim_end_matches('0').trim_end_matches(['.', ',']).len());
    }
    Some(Written { text, used })
}

fn listed_part(time: DateTime<Utc>, layout: &str) -> Option<Written> {
    let (reference, code) = PARTS.into_iter().find(|(reference, _)| layout.starts_with(reference))?;
    let used = reference.len();
    // `Month` and `Janet` are words.
    if matches!(reference, "Jan" | "Mon") && layout[used..].starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    Some(Written { text: time.format(code).to_string(), used })
}

/// Go's `Duration.String`.
pub fn duration(nanos: i64) -> String {
    const MINUTE: u64 = 60_000_000_000;
    let sign = if nanos < 0 { "-" } else { "" };
    let nanos = nanos.unsigned_abs();
    let minutes = nanos / MINUTE;
    let seconds = decimal(nanos % MINUTE, 1_000_000_000);
    match nanos {
        1..1000 => format!("{sign}{nanos}ns"),
        1000..1_000_000 => format!("{sign}{}µs", decimal(nanos, 1000)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(nanos, 1_000_000)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

/// `whole.fraction` of `amount / unit`, without trailing zeros.
fn decimal(amount: u64, unit: u64) -> String {
    let text = format!("{}.{:02$}", amount / unit, amount % unit, unit.ilog10() as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
