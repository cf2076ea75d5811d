//! The smallest pieces of PromQL. Every token parser skips the white space and comments before it.

use std::str::Chars;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{char, multispace1, one_of};
use nom::combinator::{opt, recognize, verify};
use nom::error::{ErrorKind, ParseError};
use nom::multi::many0_count;
use nom::sequence::preceded;
use nom::{Err, IResult, Parser};

use crate::base::diagnostic::{Span, TextError};
use crate::base::time::Duration;

/// A parse error. Parsers see only the rest of the input, so the position counts bytes from the end.
#[derive(Debug, Default)]
pub struct Fault {
    from_end: usize,
    len: usize,
    message: String,
    help: Option<String>,
}

pub type Parsed<'a, T> = IResult<&'a str, T, Fault>;

impl ParseError<&str> for Fault {
    fn from_error_kind(input: &str, _: ErrorKind) -> Self {
        Self { from_end: input.len(), ..Self::default() }
    }

    fn append(_: &str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl Fault {
    /// A fault in the text from the first token of `from` up to `rest`.
    pub fn between(from: &str, rest: &str, message: impl Into<String>) -> Self {
        let from_end = skip(from).len();
        Self { from_end, len: from_end.saturating_sub(rest.len()), message: message.into(), help: None }
    }

    pub fn expected(input: &str, what: &str) -> Self {
        let input = skip(input);
        let word_len = input.find(|c: char| !is_word_char(c) && c != '.').unwrap_or(input.len());
        let (token, rest) = input.split_at(word_len.max(input.chars().next().map_or(0, char::len_utf8)));
        let found = if token.is_empty() { "the end of the expression".to_owned() } else { format!("`{token}`") };
        Self::between(input, rest, format!("expected {what}, found {found}"))
    }

    pub fn with_help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn fail<'a, T>(self) -> Parsed<'a, T> {
        Err(Err::Failure(self))
    }

    /// `text` is the whole of what was parsed.
    pub fn in_text(self, text: &str) -> TextError {
        let start = text.len() - self.from_end;
        TextError::new(Span::new(start, start + self.len), self.message).with_help(self.help)
    }
}

pub fn finish<'a, T>(text: &str, parsed: Parsed<'a, T>) -> Result<(&'a str, T), TextError> {
    parsed.map_err(|error| match error {
        Err::Error(fault) | Err::Failure(fault) => fault.in_text(text),
        Err::Incomplete(_) => Fault::default().in_text(text),
    })
}

/// Turns a mismatch into a failure that says what was expected.
pub fn expect<'a, T>(
    what: &'static str,
    mut parser: impl Parser<&'a str, Output = T, Error = Fault>,
) -> impl FnMut(&'a str) -> Parsed<'a, T> {
    move |input| match parser.parse(input) {
        Err(Err::Error(_)) => Fault::expected(input, what).fail(),
        other => other,
    }
}

pub fn skip(input: &str) -> &str {
    if !input.starts_with([' ', '\t', '\n', '\r', '#']) {
        return input;
    }
    let comment = preceded(char('#'), take_till(|c| c == '\n' || c == '\r'));
    let skipped: Parsed<'_, _> = many0_count(alt((multispace1, comment))).parse(input);
    skipped.map_or(input, |(rest, _)| rest)
}

pub fn symbol<'a>(text: &'static str) -> impl Fn(&'a str) -> Parsed<'a, &'a str> {
    move |input| tag(text)(skip(input))
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn starts_with_no_digit(word: &str) -> bool {
    !word.starts_with(|c: char| c.is_ascii_digit())
}

/// A metric name, function name or keyword.
pub fn word(input: &str) -> Parsed<'_, &str> {
    verify(take_while1(|c| is_word_char(c) || c == ':'), starts_with_no_digit).parse(skip(input))
}

pub fn plain_label_name(input: &str) -> Parsed<'_, &str> {
    verify(take_while1(is_word_char), starts_with_no_digit).parse(skip(input))
}

pub fn keyword<'a>(name: &'static str) -> impl Fn(&'a str) -> Parsed<'a, &'a str> {
    move |input| verify(word, |word: &str| word.eq_ignore_ascii_case(name)).parse(input)
}

/// A number, or a duration as its seconds.
pub fn number(input: &str) -> Parsed<'_, f64> {
    let digits = || take_while(|c: char| c.is_ascii_digit() || c == '_');
    let decimal = (digits(), opt((char('.'), digits())), opt((one_of("eE"), opt(one_of("+-")), digits())));
    let literal = recognize((decimal, take_while(|c| is_word_char(c) || c == '.')));
    let starts_like_a_number =
        |text: &str| text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit());
    let (rest, text) = verify(literal, starts_like_a_number).parse(skip(input))?;
    if let Some(value) = number_value(text) {
        return Ok((rest, value));
    }
    match text.parse::<Duration>() {
        Ok(duration) => Ok((rest, duration.seconds())),
        Err(error) => {
            let message = error.to_string().replacen("a duration", "a number or a duration", 1);
            Fault::between(input, rest, message).fail()
        }
    }
}

/// Hexadecimal, octal or decimal, with single underscores between digits.
fn number_value(text: &str) -> Option<f64> {
    if text.ends_with('_') || ["__", "._", "_."].iter().any(|misplaced| text.contains(misplaced)) {
        return None;
    }
    let bare = text.replace('_', "").to_ascii_lowercase();
    for (prefix, radix) in [("0x", 16), ("0", 8)] {
        if let Some(digits) = bare.strip_prefix(prefix)
            && let Ok(whole) = i64::from_str_radix(digits, radix)
        {
            return Some(whole as f64);
        }
    }
    bare.parse().ok().filter(|value: &f64| value.is_finite())
}

pub fn string(input: &str) -> Parsed<'_, String> {
    let start = skip(input);
    one_of("\"'`")(start)?;
    match unquote(start) {
        Ok((rest, text)) => Ok((rest, text)),
        Err(message) => Fault::between(start, &start[1..], message).fail(),
    }
}

const UNCLOSED: &str = "this string is never closed";
const BAD_ESCAPE: &str = "this string has an unknown escape; for a backslash write `\\\\`, or quote with backticks";

/// Reads the Go string literal at the start of `input`, and returns what follows it too.
pub fn unquote(input: &str) -> Result<(&str, String), &'static str> {
    let mut chars = input.chars();
    let quote = chars.next().ok_or(UNCLOSED)?;
    let mut bytes = Vec::new();
    loop {
        let piece = match chars.next().ok_or(UNCLOSED)? {
            c if c == quote => break,
            c if quote == '`' => Piece::Char(c),
            '\n' => return Err(UNCLOSED),
            '\\' if chars.as_str().is_empty() => return Err(UNCLOSED),
            '\\' => escape(&mut chars, quote).ok_or(BAD_ESCAPE)?,
            c => Piece::Char(c),
        };
        match piece {
            Piece::Byte(byte) => bytes.push(byte),
            Piece::Char(c) => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    let text = String::from_utf8(bytes).map_err(|_| "this string is not valid UTF-8")?;
    Ok((chars.as_str(), text))
}

/// Part of a string. Several escaped bytes can make up one character.
enum Piece {
    Byte(u8),
    Char(char),
}

/// Takes what follows a backslash.
fn escape(chars: &mut Chars<'_>, quote: char) -> Option<Piece> {
    if chars.as_str().starts_with(|c: char| c.is_digit(8)) {
        return Some(Piece::Byte(take_code(chars, 3, 8)?.try_into().ok()?));
    }
    let piece = match chars.next()? {
        'x' => Piece::Byte(take_code(chars, 2, 16)?.try_into().ok()?),
        'u' => Piece::Char(char::from_u32(take_code(chars, 4, 16)?)?),
        'U' => Piece::Char(char::from_u32(take_code(chars, 8, 16)?)?),
        'a' => Piece::Char('\x07'),
        'b' => Piece::Char('\x08'),
        'f' => Piece::Char('\x0c'),
        'n' => Piece::Char('\n'),
        'r' => Piece::Char('\r'),
        't' => Piece::Char('\t'),
        'v' => Piece::Char('\x0b'),
        c if c == '\\' || c == quote => Piece::Char(c),
        _ => return None,
    };
    Some(piece)
}

/// Takes a number of exactly `len` digits.
fn take_code(chars: &mut Chars<'_>, len: usize, radix: u32) -> Option<u32> {
    let mut code = 0;
    for _ in 0..len {
        code = code * radix + chars.next()?.to_digit(radix)?;
    }
    Some(code)
}
