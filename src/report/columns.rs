//! Keeps text within the columns and the lines that a summary has.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::diagnostic::render::printable;

/// Of a section's lines, which are indented by two in a terminal of 120 columns.
const WIDTH: usize = 118;

/// Whether a summary leaves anything out to stay short.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Bounded,
    Whole,
}

impl Length {
    pub fn at_most(self, bound: usize) -> usize {
        match self {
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
    let columns = WIDTH - width(head);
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

/// After the last space, or within a list of values that is too long for a line of its own.
fn line_end(fitting: &str, rest: &str, columns: usize) -> usize {
    let word_fits = |start: &usize| rest[*start..].split(' ').next().is_some_and(|word| width(word) <= columns);
    let after_space = fitting.rfind(' ').map(|at| at + 1).filter(word_fits);
    after_space.or(fitting.rfind([' ', '|']).map(|at| at + 1)).unwrap_or(fitting.len())
}
