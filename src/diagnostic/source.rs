use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use walkdir::WalkDir;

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

/// Hidden entries are skipped. Links are followed, unless they lead back to a directory above.
fn yaml_files_below(folder: &Path) -> impl Iterator<Item = Result<PathBuf, InputError>> {
    let is_shown = |path: &Path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_yaml = |path: &Path| {
        path.extension()
            .is_some_and(|end| ["yaml", "yml", "rules", "rule"].iter().any(|it| end.eq_ignore_ascii_case(it)))
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(move |entry| entry.depth() == 0 || is_shown(entry.path())).filter_map(move |entry| match entry {
        Ok(entry) => (entry.file_type().is_file() && is_yaml(entry.path())).then(|| Ok(entry.into_path())),
        Err(error) => {
            let (path, cause) = (error.path()?, error.io_error()?);
            let may_hold_rules = is_shown(path) && (is_yaml(path) || path.is_dir());
            may_hold_rules.then(|| Err(InputError::unreadable(path, cause)))
        }
    })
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

    /// Reads a file, or the YAML files below a directory that have one of `keys`, in order of name.
    pub fn read_yaml(path: &Path, keys: &[&str]) -> Vec<Result<Self, InputError>> {
        if !path.is_dir() {
            return vec![Self::read(path)];
        }
        let starts_with_key = |line: &str| {
            let line = line.trim_start_matches([' ', '{', '"', '\'']);
            keys.iter().any(|key| {
                line.strip_prefix(key).is_some_and(|rest| rest.trim_start_matches(['"', '\'']).starts_with(':'))
            })
        };
        let found: Vec<_> = yaml_files_below(path)
            .map(|file| Self::read(&file?))
            .filter(|source| source.as_ref().map_or(true, |source| source.text.lines().any(starts_with_key)))
            .collect();
        let nothing =
            || InputError::new(format!("no YAML file under {} has `{}:`", path.display(), keys.join(":` or `")));
        if found.is_empty() { vec![Err(nothing())] } else { found }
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

    /// Names a character, on this line or the one above, that text copied from a page has in place of a plain one.
    pub fn look_alike(&self) -> Option<String> {
        let (_, line) = self.source.line_at(self.span.start);
        let (_, above) = self.source.line_at(line.start.saturating_sub(1));
        let mut characters = self.source.text[above.start..line.end].char_indices().rev();
        characters.find_map(|(at, character)| {
            let what = match character {
                '\u{a0}' | '\u{202f}' => "a no-break space",
                '\u{200b}' | '\u{feff}' => "a zero-width space",
                '“' | '”' | '‘' | '’' => "a curly quote",
                _ => return None,
            };
            let (line, column) = self.source.position(above.start + at);
            Some(format!("line {line} has {what} (U+{:04X}) at column {column}", u32::from(character)))
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.position();
        write!(f, "{}:{line}:{column}", self.source.name)
    }
}
