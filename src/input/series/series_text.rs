//! A series as files spell it. Unlike PromQL, exports leave names such as `http.server.duration` unquoted.

use std::borrow::Cow;

use crate::base::diagnostic::{Span, TextError};
use crate::base::labels::{Interner, Labels, METRIC_NAME};
use crate::syntax::promql::unquote;

const USUAL_LABEL_COUNT: usize = 16;
const EXPECTED_SERIES: &str = "expected a series such as `name{label=\"value\"}`";

/// What a backslash means between double quotes. In either case an unknown escape stays as it is written.
#[derive(Clone, Copy)]
pub enum Escapes {
    /// `\\`, `\"` and `\n`.
    Exposition,
    /// Also `\t`, `\x1b`, `\u00e9` and the like.
    Go,
}

/// Whether `text` has an escape that only Go may know.
pub fn depends_on_escapes(mut text: &[u8]) -> bool {
    while let Some(at) = memchr::memchr(b'\\', text) {
        let [b'\\' | b'"' | b'n', rest @ ..] = &text[at + 1..] else { return true };
        text = rest;
    }
    false
}

pub fn parse(text: &str, escapes: Escapes) -> Result<Labels, TextError> {
    parse_interned(text, escapes, &mut Interner::default())
}

pub fn parse_interned(text: &str, escapes: Escapes, strings: &mut Interner) -> Result<Labels, TextError> {
    let mut parser = Parser { text, rest: text, escapes };
    let mut pairs = Vec::with_capacity(USUAL_LABEL_COUNT);
    if let Some(metric) = parser.bare_name() {
        pairs.push((METRIC_NAME.into(), metric));
    }
    if parser.take('{') {
        while !parser.take('}') {
            pairs.push(parser.pair()?);
            if !parser.take(',') && !parser.rest.starts_with('}') {
                return Err(parser.error("expected `,` or `}`"));
            }
        }
    }
    let whole = Span::new(0, text.len());
    if pairs.iter().filter(|(name, _)| name == METRIC_NAME).count() > 1 {
        return Err(TextError::new(whole, "the metric name is given twice"));
    }
    let labels = Labels::interned(&pairs, strings);
    if !parser.rest.trim_ascii().is_empty() || labels.is_empty() {
        return Err(TextError::new(whole, EXPECTED_SERIES));
    }
    Ok(labels)
}

/// Invisible characters are left out, so that none makes a new series unseen.
fn is_name_character(character: char) -> bool {
    let is_syntax = matches!(character, '{' | '}' | '=' | '!' | ',' | '"' | '\'' | '`');
    character.is_alphanumeric() || character == ' ' || (character.is_ascii_punctuation() && !is_syntax)
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    escapes: Escapes,
}

impl<'a> Parser<'a> {
    fn error(&self, message: &str) -> TextError {
        let start = self.text.len() - self.rest.len();
        let len = self.rest.chars().next().map_or(0, char::len_utf8);
        TextError::new(Span::new(start, start + len), message)
    }

    /// Takes any white space, and then `wanted` if it is next.
    fn take(&mut self, wanted: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let Some(rest) = self.rest.strip_prefix(wanted) else { return false };
        self.rest = rest;
        true
    }

    fn bare_name(&mut self) -> Option<Cow<'a, str>> {
        let start = self.rest.trim_ascii_start();
        let (name, rest) = start.split_at(start.find(|it| !is_name_character(it)).unwrap_or(start.len()));
        self.rest = rest;
        if name.is_empty() { None } else { Some(name.trim_ascii_end().into()) }
    }

    /// `name="value"`, `"name"="value"`, or `"metric"` alone.
    fn pair(&mut self) -> Result<(Cow<'a, str>, Cow<'a, str>), TextError> {
        if let Some(name) = self.bare_name() {
            if !self.take('=') {
                return Err(self.error("expected `=`"));
            }
            return Ok((name, self.quoted("expected a quoted label value")?));
        }
        let name = self.quoted("expected a label name")?;
        if !self.take('=') {
            return Ok((METRIC_NAME.into(), name));
        }
        Ok((name, self.quoted("expected a quoted label value")?))
    }

    fn quoted(&mut self, otherwise: &str) -> Result<Cow<'a, str>, TextError> {
        self.rest = self.rest.trim_ascii_start();
        // Without a backslash, a string is what stands between its quotes.
        if let Some(inside) = self.rest.strip_prefix('"')
            && let Some(end) = memchr::memchr2(b'"', b'\\', inside.as_bytes())
            && let Some(rest) = inside[end..].strip_prefix('"')
        {
            self.rest = rest;
            return Ok(inside[..end].into());
        }
        let unquoted = match (self.rest.chars().next(), self.escapes) {
            (Some('"'), Escapes::Exposition) => unquote_exposition(self.rest),
            (Some('"'), Escapes::Go) => unquote(self.rest).or_else(|_| unquote_exposition(self.rest)),
            (Some('\'' | '`'), _) => unquote(self.rest),
            _ => Err(otherwise),
        };
        let (rest, text) = unquoted.map_err(|message| self.error(message))?;
        self.rest = rest;
        Ok(text.into())
    }
}

/// Reads the string in double quotes at the start of `input`, and returns what follows it too.
fn unquote_exposition(input: &str) -> Result<(&str, String), &'static str> {
    let mut characters = input[1..].chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        match character {
            '"' => return Ok((characters.as_str(), text)),
            '\\' => match characters.next() {
                Some('n') => text.push('\n'),
                Some(escaped @ ('\\' | '"')) => text.push(escaped),
                Some(unknown) => text.extend(['\\', unknown]),
                None => break,
            },
            _ => text.push(character),
        }
    }
    Err("this string is never closed")
}
