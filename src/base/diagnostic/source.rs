use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A range of bytes in a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

pub struct Line {
    pub number: usize,
    /// The line's span, without the line break.
    pub span: Span,
}

/// How a file came to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user asked for this one.
    Named,
    /// A hook named it among many, by its name alone, so it may be meant for something else.
    Listed,
    /// The file was found in a directory, and may be meant for something else.
    Found,
}

/// A named text that diagnostics can quote: a whole file, or one line of a large one.
pub struct Source {
    pub name: String,
    pub text: String,
    pub origin: Origin,
    /// Whether the text came from a pipe, whose writer may have failed.
    pub is_piped: bool,
    /// Whether the text has secrets. Unless set from the start, this is worked out when a diagnostic first needs it.
    pub(super) has_secrets: OnceLock<bool>,
    /// The parts that were recognised as rules or tests, which may be quoted even so.
    pub(super) public_parts: OnceLock<Vec<Span>>,
    pub(super) first_line: usize,
    pub(super) line_starts: OnceLock<Vec<usize>>,
}

/// Leaves out the text, which may be long or secret.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
            origin: Origin::Named,
            is_piped: false,
            has_secrets: OnceLock::from(false),
            public_parts: OnceLock::new(),
            first_line: 1,
            line_starts: OnceLock::new(),
        }
    }

    /// A user's file, which may be another than they meant to give, and hold secrets.
    pub fn of_file(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { has_secrets: OnceLock::new(), ..Self::new(name, text) }
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub fn with_secrets(self) -> Self {
        Self { has_secrets: OnceLock::from(true), ..self }
    }

    /// The same file with other text.
    pub fn with_text(&self, text: &str) -> Self {
        Self { origin: self.origin, is_piped: self.is_piped, ..Self::of_file(&self.name, text) }
    }

    fn line_starts(&self) -> &[usize] {
        let after_breaks = || memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_breaks()).collect())
    }

    /// The line that holds `offset`.
    pub fn line_at(&self, offset: usize) -> Line {
        let starts = self.line_starts();
        let index = starts.partition_point(|start| *start <= offset) - 1;
        let end = starts.get(index + 1).map_or(self.text.len(), |next| next - 1);
        Line { number: self.first_line + index, span: Span::new(starts[index], end) }
    }

    /// The line and column, both counted from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.line_at(offset);
        let characters_before = self.text.get(line.span.start..offset).map_or(0, |before| before.chars().count());
        (line.number, characters_before + 1)
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Location {
    pub fn is_same(&self, other: &Self) -> bool {
        self.span == other.span && Arc::ptr_eq(&self.source, &other.source)
    }

    pub fn position(&self) -> (usize, usize) {
        self.source.position(self.span.start)
    }

    /// Names a character, on this line or the one above, that text copied from a page has in place of a plain one.
    pub fn look_alike(&self) -> Option<String> {
        let line = self.source.line_at(self.span.start).span;
        let above = self.source.line_at(line.start.saturating_sub(1)).span;
        for (at, character) in self.source.text[above.start..line.end].char_indices().rev() {
            let what = match character {
                '\u{a0}' | '\u{202f}' => "a no-break space",
                '\u{200b}' | '\u{feff}' => "a zero-width space",
                '“' | '”' | '‘' | '’' => "a curly quote",
                _ => continue,
            };
            let (line, column) = self.source.position(above.start + at);
            return Some(format!("line {line} has {what} (U+{:04X}) at column {column}", u32::from(character)));
        }
        None
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.position();
        write!(f, "{}:{line}:{column}", self.source.name)
    }
}
