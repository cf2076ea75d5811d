//! What one cell holds.

use crate::series::{DecimalMark, STALE};

pub enum Cell {
    Blank,
    Number(f64),
    Text,
    /// `1,234`, in a file that does not show its decimal mark.
    Ambiguous,
}

const BLANKS: [&str; 10] = ["", "-", "–", "—", "null", "none", "n/a", "#n/a", "na", "undefined"];
const GROUP_SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[inline]
pub fn read(text: &str, mark: Option<DecimalMark>) -> Cell {
    // Most cells are counts, which read the same under every convention.
    text.parse::<u64>().map_or_else(|_| read_spelled(text, mark), |count| Cell::Number(count as f64))
}

fn read_spelled(text: &str, mark: Option<DecimalMark>) -> Cell {
    if let Ok(value) = fast_float2::parse(text)
        && (mark != Some(DecimalMark::Comma) || with_mark(text, DecimalMark::Comma).is_none())
    {
        return Cell::Number(value);
    }
    if BLANKS.iter().any(|blank| blank.eq_ignore_ascii_case(text)) {
        return Cell::Blank;
    }
    if text.eq_ignore_ascii_case("stale") {
        return Cell::Number(STALE);
    }
    match (with_mark(text, DecimalMark::Point), with_mark(text, DecimalMark::Comma), mark) {
        (Some(point), Some(comma), None) if point != comma => Cell::Ambiguous,
        (_, Some(value), Some(DecimalMark::Comma)) | (Some(value), _, _) | (_, Some(value), _) => Cell::Number(value),
        (None, None, _) => Cell::Text,
    }
}

/// The decimal mark, if `text` is a number under only one.
pub fn mark_shown_by(text: &str) -> Option<DecimalMark> {
    if !text.bytes().any(|byte| matches!(byte, b'.' | b',')) {
        return None;
    }
    match (with_mark(text, DecimalMark::Point), with_mark(text, DecimalMark::Comma)) {
        (Some(_), None) => Some(DecimalMark::Point),
        (None, Some(_)) => Some(DecimalMark::Comma),
        _ => None,
    }
}

fn with_mark(text: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let text = text.replace('−', "-");
    let (whole, fraction) =
        text.split_once(decimal).map_or((&*text, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<_> = whole.split(|c| c == grouping || GROUP_SPACES.contains(&c)).collect();
    let lead = groups[0].trim_start_matches(['-', '+']);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = (1..=3).contains(&lead.len())
        && !lead.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group));
    (groups.len() == 1 || is_grouped)
        .then(|| groups.concat() + &fraction.map_or(String::new(), |digits| format!(".{digits}")))?
        .parse()
        .ok()
}
