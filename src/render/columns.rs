//! Keeps text within the columns and the lines that a summary has.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::base::characters::printable;

/// The width of a section's lines, which are indented by two in a terminal of 120 columns.
const WIDTH: usize = 118;
const LEAST_FIRST_COLUMN: usize = 12;

/// Whether a summary leaves anything out to stay short.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// Half as long as `Bounded`, where several long sections would crowd out the rest.
    Tight,
    Bounded,
    Whole,
}

impl Length {
    pub fn at_most(self, bound: usize) -> usize {
        match self {
            Self::Tight => bound.div_ceil(2),
            Self::Bounded => bound,
            Self::Whole => usize::MAX,
        }
    }
}

pub fn width(text: &str) -> usize {
    text.width().max(text.chars().count())
}

/// The longest start of `text` that fits, and the rest.
fn split(text: &str, columns: usize) -> (&str, &str) {
    let mut used = 0;
    for (index, character) in text.char_indices() {
        used += character.width().unwrap_or(1).max(1);
        if used > columns {
            return text.split_at(index);
        }
    }
    (text, "")
}

/// Users' text, cut short with `…` if it is too wide.
pub fn fit(text: &str, columns: usize) -> String {
    let text = printable(text);
    if split(&text, columns).1.is_empty() { text.into() } else { format!("{}…", split(&text, columns - 1).0) }
}

pub fn padded(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

/// `head` and then users' text, on at most so many lines. The later ones are indented as far as the head goes.
pub fn wrap(head: &str, text: &str, most_lines: usize) -> Vec<String> {
    let columns = WIDTH.saturating_sub(width(head)).max(LEAST_FIRST_COLUMN);
    let text = printable(text);
    let mut rest = text.trim_end();
    let mut lines = Vec::new();
    loop {
        let start = if lines.is_empty() { head.to_owned() } else { " ".repeat(width(head)) };
        let (fitting, beyond) = split(rest, columns);
        if beyond.is_empty() || lines.len() + 1 >= most_lines {
            lines.push(start + &fit(rest, columns));
            return lines;
        }
        let end = if beyond.starts_with(' ') { fitting.len() } else { line_end(fitting, rest, columns) };
        lines.push(start + rest[..end].trim_end());
        rest = rest[end..].trim_start();
    }
}

/// Where to break a line: after the last space, or within a list of values that is too long for a line of its own.
fn line_end(fitting: &str, rest: &str, columns: usize) -> usize {
    let word_fits = |start: &usize| rest[*start..].split(' ').next().is_some_and(|word| width(word) <= columns);
    let after_space = fitting.rfind(' ').map(|at| at + 1).filter(word_fits);
    after_space.or(fitting.rfind([' ', '|']).map(|at| at + 1)).unwrap_or(fitting.len())
}

/// The lines of a table whose first column is users' text, and whose others are set to the right.
pub fn table(rows: &[Vec<String>]) -> Vec<String> {
    let widest =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| width(cell)).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    let others: usize = widths.iter().skip(1).map(|width| width + 2).sum();
    let mut lines = Vec::new();
    for row in rows {
        let first = widths[0].min(WIDTH.saturating_sub(others).max(LEAST_FIRST_COLUMN));
        let mut line = padded(&fit(&row[0], first), first);
        for (cell, columns) in row.iter().zip(&widths).skip(1) {
            line += &format!("  {}{cell}", " ".repeat(columns - width(cell)));
        }
        lines.push(line);
    }
    lines
}
