//! The smallest pieces of PromQL. Every token parser skips the white space and comments before it.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{char, multispace1, one_of};
use nom::combinator::{opt, recognize, verify};
use nom::error::{ErrorKind, ParseError};
use nom::multi::many0_count;
use nom::sequence::preceded;
use nom::{Err, IResult, Parser};

use crate::diagnostic::{Span, TextError};
use crate::time::Duration;

/// Parsers see only the rest of the input, so positions count bytes from its end.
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

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn fail<'a, T>(self) -> Parsed<'a, T> {
        Err(Err::Failure(self))
    }
}

pub fn finish<'a, T>(text: &str, parsed: Parsed<'a, T>) -> Result<(&'a str, T), TextError> {
    parsed.map_err(|error| {
        let fault = if let Err::Error(fault) | Err::Failure(fault) = error { fault } else { Fault::default() };
        let start = text.len() - fault.from_end;
        TextError::new(Span::new(start, start + fault.len), fault.message).help(fault.help)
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
    let bare = text.replace('_', "").to_ascii_lowercase();
    let in_radix = |digits: &str, radix| i64::from_str_radix(digits, radix).ok().map(|whole| whole as f64);
    let value = (bare.strip_prefix("0x").and_then(|digits| in_radix(digits, 16)))
        .or_else(|| bare.strip_prefix('0').and_then(|digits| in_radix(digits, 8)))
        .or_else(|| bare.parse().ok().filter(|value: &f64| value.is_finite()))
        .filter(|_| !text.ends_with('_') && !["__", "._", "_."].iter().any(|misplaced| text.contains(misplaced)));
    match value.map_or_else(|| text.parse().map(Duration::seconds), Ok) {
        Ok(value) => Ok((rest, value)),
        Err(error) => {
            Fault::between(input, rest, error.to_string().replacen("a duration", "a number or a duration", 1)).fail()
        }
    }
}

pub fn string(input: &str) -> Parsed<'_, String> {
    let start = skip(input);
    one_of("\"'`")(start)?;
    match unquote(start) {
        Ok((rest, text)) => Ok((rest, text)),
        Err(message) => Fault::between(start, &start[1..], message).fail(),
    }
}

/// Reads the Go string literal at the start of `input`, and returns what follows it too.
pub fn unquote(input: &str) -> Result<(&str, String), &'static str> {
    const UNCLOSED: &str = "this string is never closed";
    const BAD_ESCAPE: &str = "this string has an unknown escape; for a backslash write `\\\\`, or quote with backticks";
    let mut chars = input.chars();
    let quote = chars.next().ok_or(UNCLOSED)?;
    let mut bytes = Vec::new();
    loop {
        let c = match chars.next().ok_or(UNCLOSED)? {
            c if c == quote => break,
            c if quote == '`' => c,
            '\n' => return Err(UNCLOSED),
            '\\' => {
                let escaped = chars.as_str();
                let kind = chars.next().ok_or(UNCLOSED)?;
                let (skipped, len, radix) = match kind {
                    'x' => (1, 2, 16),
                    'u' => (1, 4, 16),
                    'U' => (1, 8, 16),
                    '0'..='7' => (0, 3, 8),
                    _ => {
                        let named = "abfnrtv".find(kind).map(|index| b"\x07\x08\x0c\n\r\t\x0b"[index]);
                        bytes.push(named.or((kind == '\\' || kind == quote).then_some(kind as u8)).ok_or(BAD_ESCAPE)?);
                        continue;
                    }
                };
                let digits = escaped.get(skipped..skipped + len).filter(|digits| !digits.starts_with('+'));
                let code = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok()).ok_or(BAD_ESCAPE)?;
                chars = escaped[skipped + len..].chars();
                if len < 4 {
                    bytes.push(u8::try_from(code).map_err(|_| BAD_ESCAPE)?);
                    continue;
                }
                char::from_u32(code).ok_or(BAD_ESCAPE)?
            }
            c => c,
        };
        bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
    Ok((chars.as_str(), String::from_utf8(bytes).map_err(|_| "this string is not valid UTF-8")?))
}
