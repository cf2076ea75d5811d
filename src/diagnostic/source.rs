use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::InputError;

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

/// Bytes as text: UTF-8, or what a byte order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A named text that diagnostics can quote: a whole file, or one line of a large one.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    first_line: usize,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), first_line: 1, line_starts: OnceLock::new() }
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        let bytes = std::fs::read(path).map_err(|error| InputError::unreadable(path, error))?;
        Ok(Self::new(path.display().to_string(), decode(&bytes)))
    }

    fn line_starts(&self) -> &[usize] {
        let after_breaks = || memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_breaks()).collect())
    }

    /// The number and extent, line break aside, of the line that holds `offset`.
    pub fn line_at(&self, offset: usize) -> (usize, Span) {
        let starts = self.line_starts();
        let index = starts.partition_point(|start| *start <= offset) - 1;
        let end = starts.get(index + 1).map_or(self.text.len(), |next| next - 1);
        (self.first_line + index, Span::new(starts[index], end))
    }

    pub fn position(&self, offset: usize) -> (usize, usize) {
        let (number, line) = self.line_at(offset);
        (number, self.text.get(line.start..offset).map_or(0, |before| before.chars().count()) + 1)
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Location {
    /// A place in one line of a file that is too large to keep.
    pub fn in_line(file: &str, number: usize, line: &str, span: Span) -> Self {
        Self { source: Arc::new(Source { first_line: number, ..Source::new(file, line) }), span }
    }

    pub fn position(&self) -> (usize, usize) {
        self.source.position(self.span.start)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.position();
        write!(f, "{}:{line}:{column}", self.source.name)
    }
}
