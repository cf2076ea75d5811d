//! A scalar's value, with the way back from a place in the value to a place in the file.

use std::ops::Deref;
use std::sync::Arc;

use super::embedding::{Character, Embedding};
use super::node::Style;
use crate::base::diagnostic::{Diagnostic, Location, Span, TextError};

#[derive(Clone, Debug)]
pub struct Text {
    pub(super) value: Arc<str>,
    pub(super) style: Style,
    pub location: Location,
    /// The scalar that this one is inside.
    pub(super) embedding: Option<Arc<Embedding>>,
    /// Whether the file spells this value at its location, and not something that it was made from.
    pub is_written: bool,
}

impl Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        &self.value
    }
}

impl Text {
    /// Text from no file. `name` stands for one in errors.
    pub fn standalone(name: &str, text: &str) -> Self {
        let source = Arc::new(crate::base::diagnostic::Source::new(name, text));
        let location = Location { source, span: Span::new(0, text.len()) };
        Self { value: text.into(), style: Style::Plain, location, embedding: None, is_written: true }
    }

    /// Text that is written nowhere, and is reported at this one's place.
    pub fn standing_for(&self, value: &str) -> Self {
        Self { value: value.into(), is_written: false, ..self.clone() }
    }

    /// For reading the value as YAML in its turn.
    pub fn as_embedding(&self) -> Embedding {
        let visible = self.char_indices().filter(|(_, c)| is_visible(*c));
        let mut characters = Vec::new();
        for ((at, c), in_file) in visible.zip(self.spelled_characters()) {
            characters.push(Character { in_value: Span::new(at, at + c.len_utf8()), in_file });
        }
        Embedding { text: self.value.clone(), location: self.location.clone(), characters }
    }

    pub fn diagnose(&self, error: TextError) -> Diagnostic {
        error.located(|span| self.locate(span))
    }

    /// Folding and indentation only change white space, so the n-th visible character of the value
    /// is the n-th visible character that the file spells.
    pub fn locate(&self, span: Span) -> Location {
        if !self.is_written {
            return self.location.clone();
        }
        let spelled = self.spelled_characters();
        let first = self.visible_before(span.start);
        let last = self.visible_before(span.end).saturating_sub(1).max(first);
        let span = if last < spelled.len() {
            spelled[first].to(spelled[last])
        } else if first >= spelled.len()
            && let Some(final_character) = spelled.last()
        {
            Span::new(final_character.end, final_character.end)
        } else {
            self.location.span
        };
        Location { source: self.location.source.clone(), span }
    }

    fn visible_before(&self, offset: usize) -> usize {
        let before = self.get(..offset).unwrap_or("");
        before.chars().filter(|c| is_visible(*c)).count()
    }

    /// Where the file spells each visible character of the value.
    fn spelled_characters(&self) -> Vec<Span> {
        let (start, body) = self.body();
        let mut spans = Vec::new();
        let mut at = 0;
        while let Some(spelling) = body.get(at..).and_then(|rest| Spelling::first_in(rest, self.style)) {
            if spelling.is_visible {
                let span = Span::new(start + at, start + at + spelling.len);
                spans.push(self.embedding.as_ref().map_or(span, |embedding| embedding.in_file(span)));
            }
            at += spelling.len;
        }
        spans
    }

    /// The scalar as it is written, without its anchor, tag, quotes or block header, and where that starts.
    fn body(&self) -> (usize, &str) {
        let (text, whole) = match &self.embedding {
            Some(embedding) => (&*embedding.text, embedding.in_value(self.location.span)),
            None => (self.location.source.text.as_str(), self.location.span),
        };
        let raw = text.get(whole.range()).unwrap_or("");
        let mut body = raw;
        while body.starts_with(['&', '!']) {
            body = body.trim_start_matches(is_visible).trim_start();
        }
        if self.style == Style::Block {
            body = body.split_once('\n').map_or("", |(_header, lines)| lines);
        }
        let start = whole.start + raw.len() - body.len();
        if matches!(self.style, Style::SingleQuoted | Style::DoubleQuoted)
            && let Some(inner) = body.strip_prefix(['"', '\''])
        {
            return (start + 1, inner.strip_suffix(['"', '\'']).unwrap_or(inner));
        }
        (start, body)
    }
}

/// How a file writes one character.
struct Spelling {
    len: usize,
    is_visible: bool,
}

impl Spelling {
    fn first_in(text: &str, style: Style) -> Option<Self> {
        let mut chars = text.chars();
        let first = chars.next()?;
        if style == Style::SingleQuoted && first == '\'' {
            return Some(Self { len: 2, is_visible: true });
        }
        if style == Style::DoubleQuoted && first == '\\' {
            let coded = |len: usize| {
                let code = text.get(2..len).and_then(|digits| u32::from_str_radix(digits, 16).ok());
                Self { len, is_visible: code.and_then(char::from_u32).is_none_or(is_visible) }
            };
            return Some(match chars.next().unwrap_or(' ') {
                'x' => coded(4),
                'u' => coded(6),
                'U' => coded(10),
                escaped => Self { len: 2, is_visible: is_visible(escaped) && !"nrtvfN_LP".contains(escaped) },
            });
        }
        Some(Self { len: first.len_utf8(), is_visible: is_visible(first) })
    }
}

fn is_visible(c: char) -> bool {
    !c.is_whitespace()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::base::diagnostic::{Source, Span};
    use crate::syntax::yaml::{Reader, UnknownFields, parse};

    #[test]
    fn a_place_in_the_value_maps_back_through_every_style() {
        for file in [
            "a: one two\n  needle three",
            "a: &x | # needle\n  one\n    two needle\n",
            "a: >-\n  one\n\n  two\n  needle\n",
            "a: 'it''s é needle'",
            r#"a: "one\n \"two\" \u00e9 needle""#,
        ] {
            let source = Arc::new(Source::new("f", file));
            let text = Reader::new(&source, UnknownFields::Refuse).text(parse(&source).unwrap()[0].get("a").unwrap());
            let text = text.unwrap();
            let (in_value, in_file) = (text.find("needle").unwrap(), file.rfind("needle").unwrap());
            assert_eq!(text.locate(Span::new(in_value, in_value + 6)).span, Span::new(in_file, in_file + 6), "{file}");
        }
    }
}
