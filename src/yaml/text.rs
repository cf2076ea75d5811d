//! A scalar's value, with the way back from a place in the value to a place in the file.

use std::ops::Deref;
use std::sync::Arc;

use super::Style;
use crate::diagnostic::{Diagnostic, Location, Span, TextError};

#[derive(Clone, Debug)]
pub struct Text {
    pub(super) value: Arc<str>,
    pub(super) style: Style,
    pub location: Location,
}

impl Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        &self.value
    }
}

impl Text {
    pub fn diagnose(&self, error: TextError) -> Diagnostic {
        error.located(|span| self.locate(span))
    }

    /// Folding and indentation only change white space, so the n-th visible character of the value
    /// is the n-th visible character that the file spells.
    pub fn locate(&self, span: Span) -> Location {
        let visible_before = |offset| self.get(..offset).map_or(0, |text| text.chars().filter(is_visible).count());
        let spelled = self.spelled_characters();
        let (first, end) = (visible_before(span.start), visible_before(span.end));
        let span = match (spelled.get(first), spelled.get(end.saturating_sub(1).max(first)), spelled.last()) {
            (Some(first), Some(last), _) => first.to(*last),
            (None, _, Some(last)) => Span::new(last.end, last.end),
            _ => self.location.span,
        };
        Location { source: self.location.source.clone(), span }
    }

    fn spelled_characters(&self) -> Vec<Span> {
        let whole = self.location.span;
        let raw = self.location.source.text.get(whole.range()).unwrap_or("");
        let mut body = raw;
        while body.starts_with(['&', '!']) {
            body = body.trim_start_matches(|c| is_visible(&c)).trim_start();
        }
        body = match self.style {
            Style::Block => body.split_once('\n').map_or("", |(_, lines)| lines),
            _ => body,
        };
        let mut start = whole.start + raw.len() - body.len();
        if let Some(inner) =
            body.strip_prefix(['"', '\'']).filter(|_| !matches!(self.style, Style::Plain | Style::Block))
        {
            (start, body) = (start + 1, inner.strip_suffix(['"', '\'']).unwrap_or(inner));
        }
        let (mut spans, mut at) = (Vec::new(), 0);
        while let Some(c) = body.get(at..).and_then(|rest| rest.chars().next()) {
            let next = body[at + c.len_utf8()..].chars().next().unwrap_or(' ');
            let (len, visible) = match (self.style, c, next) {
                (Style::SingleQuoted, '\'', _) => (2, true),
                (Style::DoubleQuoted, '\\', 'x') => (4, true),
                (Style::DoubleQuoted, '\\', 'u') => (6, true),
                (Style::DoubleQuoted, '\\', 'U') => (10, true),
                (Style::DoubleQuoted, '\\', _) => (2, is_visible(&next) && !"nrtvfN_LP".contains(next)),
                _ => (c.len_utf8(), is_visible(&c)),
            };
            spans.extend(visible.then_some(Span::new(start + at, start + at + len)));
            at += len;
        }
        spans
    }
}

fn is_visible(c: &char) -> bool {
    !c.is_whitespace()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Source;
    use crate::yaml::{Reader, UnknownFields, parse};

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
