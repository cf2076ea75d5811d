//! What one cell holds.

use crate::input::series::options::DecimalMark;
use crate::model::series::STALE;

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
    match text.parse::<u64>() {
        Ok(count) => Cell::Number(count as f64),
        Err(_) => read_spelled(text, mark),
    }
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
    match (with_mark(text, DecimalMark::Point), with_mark(text, DecimalMark::Comma)) {
        (None, None) => Cell::Text,
        (Some(value), None) | (None, Some(value)) => Cell::Number(value),
        (Some(with_point), Some(with_comma)) => match mark {
            None if with_point != with_comma => Cell::Ambiguous,
            None | Some(DecimalMark::Point) => Cell::Number(with_point),
            Some(DecimalMark::Comma) => Cell::Number(with_comma),
        },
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
    let (decimal, grouping) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let text = text.replace('−', "-");
    let (whole, fraction) = match text.split_once(decimal) {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (text.as_str(), None),
    };
    let groups: Vec<_> = whole.split(|c| c == grouping || GROUP_SPACES.contains(&c)).collect();
    if groups.len() > 1 && !are_thousands(&groups) {
        return None;
    }
    let mut plain = groups.concat();
    if let Some(digits) = fraction {
        plain.push('.');
        plain.push_str(digits);
    }
    plain.parse().ok()
}

/// Whether the groups are those of a number such as `12,345,678`.
fn are_thousands(groups: &[&str]) -> bool {
    let lead = groups[0].trim_start_matches(['-', '+']);
    let is_three_digits = |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&lead.len()) && !lead.starts_with('0') && groups[1..].iter().all(is_three_digits)
}
