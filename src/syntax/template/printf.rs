//! Go's `fmt.Sprintf`, with its way of writing a misused verb into the output.

use std::iter::Peekable;
use std::str::Chars;

use super::limits::{MAX_OUTPUT, too_long};
use super::methods::go_syntax;
use super::value::{IntType, Value};
use crate::base::labels::Quoted;
use crate::base::number;

#[derive(Clone, Copy, Default)]
struct Flags {
    /// `-`
    aligns_left: bool,
    /// `0`
    pads_with_zeros: bool,
    /// `+`
    shows_plus: bool,
    /// A space
    leaves_room_for_sign: bool,
    /// `#`
    is_alternate: bool,
}

impl Flags {
    fn read(format: &mut Peekable<Chars<'_>>) -> Self {
        let mut flags = Self::default();
        loop {
            match format.peek() {
                Some('-') => flags.aligns_left = true,
                Some('0') => flags.pads_with_zeros = true,
                Some('+') => flags.shows_plus = true,
                Some(' ') => flags.leaves_room_for_sign = true,
                Some('#') => flags.is_alternate = true,
                _ => return flags,
            }
            format.next();
        }
    }
}

/// `%-08.2f`
struct Directive {
    flags: Flags,
    width: usize,
    precision: Option<usize>,
    verb: char,
}

/// Rust's formatter takes no larger precision.
const MAX_WIDTH: usize = 10_000;

struct Operands<'a> {
    values: &'a [Value],
    next: usize,
    is_reordered: bool,
}

impl<'a> Operands<'a> {
    /// Follows an explicit index such as `[2]`.
    fn seek(&mut self, format: &mut Peekable<Chars<'_>>) {
        if format.next_if_eq(&'[').is_some() {
            self.next = count(format).wrapping_sub(1);
            self.is_reordered = true;
            format.next_if_eq(&']');
        }
    }

    fn take(&mut self) -> Option<&'a Value> {
        let value = self.values.get(self.next)?;
        self.next += 1;
        Some(value)
    }

    /// A width or precision, written out or given as `*`.
    fn size(&mut self, format: &mut Peekable<Chars<'_>>) -> usize {
        self.seek(format);
        if format.next_if_eq(&'*').is_some()
            && let Some(Value::Int(size)) = self.take()
        {
            return (size.unsigned_abs() as usize).min(MAX_WIDTH);
        }
        count(format)
    }

    /// Reads what follows a `%`, and gives the text that it stands for.
    fn expand(&mut self, format: &mut Peekable<Chars<'_>>) -> String {
        let flags = Flags::read(format);
        let width = self.size(format);
        let precision = if format.next_if_eq(&'.').is_some() { Some(self.size(format)) } else { None };
        self.seek(format);
        let Some(verb) = format.next() else { return "%!(NOVERB)".to_owned() };
        if verb == '%' {
            return "%".to_owned();
        }
        match self.take() {
            Some(value) => Directive { flags, width, precision, verb }.format(value),
            None if self.is_reordered => format!("%!{verb}(BADINDEX)"),
            None => format!("%!{verb}(MISSING)"),
        }
    }
}

fn count(format: &mut Peekable<Chars<'_>>) -> usize {
    let mut total = 0;
    while let Some(digit) = format.peek().and_then(|c| c.to_digit(10)) {
        total = (total * 10 + digit as usize).min(MAX_WIDTH);
        format.next();
    }
    total
}

pub fn sprintf(format: &str, values: &[Value]) -> Result<String, String> {
    let mut format = format.chars().peekable();
    let mut operands = Operands { values, next: 0, is_reordered: false };
    let mut out = String::new();
    while let Some(c) = format.next() {
        if out.len() > MAX_OUTPUT {
            return Err(too_long());
        }
        if c == '%' {
            out += &operands.expand(&mut format);
        } else {
            out.push(c);
        }
    }
    if !operands.is_reordered && operands.next < values.len() {
        let extra: Vec<_> =
            values[operands.next..].iter().map(|value| format!("{}={value}", value.type_name())).collect();
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Ok(out)
}

impl Directive {
    fn format(&self, value: &Value) -> String {
        if self.verb == 'T' {
            return self.padded("", value.type_name());
        }
        let formatted = match value {
            Value::Nil if self.verb == 'v' => Some(self.padded("", &value.to_string())),
            Value::Nil => Some(format!("%!{}(<nil>)", self.verb)),
            Value::Bool(flag) if matches!(self.verb, 'v' | 't') => Some(self.padded("", &flag.to_string())),
            Value::Bool(_) => None,
            Value::Int(whole) | Value::Typed(IntType::Int64, whole) => self.integer(*whole),
            Value::Typed(..) if self.takes_text() => self.text(&value.to_string()),
            Value::Typed(_, whole) => self.integer(*whole),
            Value::Time(time) if self.wants_go_syntax() => Some(self.padded("", &go_syntax(*time))),
            Value::Pointer(target) if matches!(**target, Value::Time(_)) => Some(self.format(target)),
            Value::Float(value) => self.float(*value),
            Value::Text(_) | Value::Histogram { .. } | Value::Time(_) | Value::Location | Value::Pointer(_) => {
                self.text(&value.to_string())
            }
            Value::Labels(_) | Value::List(..) | Value::Map(_) | Value::Record(_) => {
                value.collection(|item| self.format(item))
            }
        };
        formatted.unwrap_or_else(|| self.misused_on(value))
    }

    /// `%#v`
    fn wants_go_syntax(&self) -> bool {
        self.verb == 'v' && self.flags.is_alternate
    }

    /// Whether this verb prints a value through its `String` method, if it has one.
    fn takes_text(&self) -> bool {
        matches!(self.verb, 'v' | 's' | 'q' | 'x' | 'X') && !self.wants_go_syntax()
    }

    fn misused_on(&self, value: &Value) -> String {
        let bare = value.as_integer().map(Value::Int);
        let plain = Self { verb: 'v', ..*self }.format(bare.as_ref().unwrap_or(value));
        format!("%!{}({}={plain})", self.verb, value.type_name())
    }

    fn padded(&self, sign: &str, body: &str) -> String {
        let missing = self.width.saturating_sub(sign.len() + body.chars().count());
        if self.flags.aligns_left {
            format!("{sign}{body}{}", " ".repeat(missing))
        } else if self.flags.pads_with_zeros && !matches!(body, "Inf" | "NaN") {
            format!("{sign}{}{body}", "0".repeat(missing))
        } else {
            format!("{}{sign}{body}", " ".repeat(missing))
        }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative {
            "-"
        } else if self.flags.shows_plus && self.verb != 'v' {
            "+"
        } else if self.flags.leaves_room_for_sign {
            " "
        } else {
            ""
        }
    }

    fn integer(&self, whole: i64) -> Option<String> {
        let size = whole.unsigned_abs();
        let character = || u32::try_from(whole).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let (prefix, digits) = match self.verb {
            'd' | 'v' => ("", size.to_string()),
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            'c' => return Some(self.padded("", &character().to_string())),
            'q' => return Some(self.padded("", &format!("{:?}", character()))),
            'U' => return Some(self.padded("", &format!("U+{size:04X}"))),
            _ => return None,
        };
        let prefix = if self.flags.is_alternate { prefix } else { "" };
        let min_digits = self.precision.unwrap_or(0);
        Some(self.padded(self.sign(whole < 0), &format!("{prefix}{digits:0>min_digits$}")))
    }

    fn float(&self, value: f64) -> Option<String> {
        let size = value.abs();
        let decimals = self.precision.unwrap_or(6);
        let body = match self.verb {
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'v' if !value.is_finite() => {
                let sign = if value == f64::INFINITY && !self.flags.leaves_room_for_sign {
                    "+"
                } else {
                    self.sign(value < 0.0)
                };
                return Some(self.padded(sign, if value.is_nan() { "NaN" } else { "Inf" }));
            }
            'f' | 'F' => format!("{size:.decimals$}"),
            'e' | 'E' => number::scientific(size, Some(decimals)),
            'g' | 'G' | 'v' => number::general(size, self.precision),
            _ => return None,
        };
        let body = if self.verb.is_ascii_uppercase() { body.to_uppercase() } else { body };
        Some(self.padded(self.sign(value.is_sign_negative()), &body))
    }

    fn text(&self, text: &str) -> Option<String> {
        let text: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        let body = match self.verb {
            'v' if self.wants_go_syntax() => Quoted(&text).to_string(),
            's' | 'v' => text,
            'q' => Quoted(&text).to_string(),
            'x' => text.bytes().map(|byte| format!("{byte:02x}")).collect(),
            'X' => text.bytes().map(|byte| format!("{byte:02X}")).collect(),
            _ => return None,
        };
        Some(self.padded("", &body))
    }
}
