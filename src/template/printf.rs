//! Go's `fmt.Sprintf`, with its way of writing a misused verb into the output.

use std::iter::Peekable;
use std::str::Chars;

use super::limits::{MAX_OUTPUT, too_long};
use super::value::Value;
use crate::labels::Quoted;
use crate::number;

/// `%-08.2f`
#[derive(Default)]
struct Directive {
    flags: String,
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
        self.values.get(self.next).inspect(|_| self.next += 1)
    }

    /// A width or precision, written out or given as `*`.
    fn size(&mut self, format: &mut Peekable<Chars<'_>>) -> usize {
        self.seek(format);
        match format.next_if_eq(&'*').and_then(|_| self.take()) {
            Some(Value::Int(size)) => (size.unsigned_abs() as usize).min(MAX_WIDTH),
            _ => count(format),
        }
    }
}

fn count(format: &mut Peekable<Chars<'_>>) -> usize {
    let digits = std::iter::from_fn(|| format.next_if(char::is_ascii_digit)?.to_digit(10));
    digits.fold(0, |total, digit| (total * 10 + digit as usize).min(MAX_WIDTH))
}

pub fn sprintf(format: &str, values: &[Value]) -> Result<String, String> {
    let (mut format, mut out) = (format.chars().peekable(), String::new());
    let mut operands = Operands { values, next: 0, is_reordered: false };
    while let Some(c) = format.next() {
        if out.len() > MAX_OUTPUT {
            return Err(too_long());
        } else if c != '%' {
            out.push(c);
            continue;
        }
        let flags = std::iter::from_fn(|| format.next_if(|flag| "+-# 0".contains(*flag))).collect();
        let width = operands.size(&mut format);
        let precision = format.next_if_eq(&'.').map(|_| operands.size(&mut format));
        operands.seek(&mut format);
        out += &match format.next() {
            None => "%!(NOVERB)".to_owned(),
            Some('%') => "%".to_owned(),
            Some(verb) => match operands.take() {
                Some(value) => Directive { flags, width, precision, verb }.format(value),
                None => format!("%!{verb}({})", if operands.is_reordered { "BADINDEX" } else { "MISSING" }),
            },
        };
    }
    if !operands.is_reordered && operands.next < values.len() {
        let extra: Vec<_> =
            values[operands.next..].iter().map(|value| format!("{}={value}", value.type_name())).collect();
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Ok(out)
}

impl Directive {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn format(&self, value: &Value) -> String {
        let formatted = match (value, self.verb) {
            (_, 'T') => Some(self.padded("", value.type_name())),
            (Value::Nil, 'v') | (Value::Bool(_), 'v' | 't') => Some(self.padded("", &value.to_string())),
            (Value::Nil, verb) => Some(format!("%!{verb}(<nil>)")),
            (Value::Int(whole), _) => self.integer(*whole),
            (Value::Float(value), _) => self.float(*value),
            (Value::Text(_) | Value::Time(_) | Value::Duration(_), _) => self.text(&value.to_string()),
            _ => value.collection(|item| self.format(item)),
        };
        formatted.unwrap_or_else(|| {
            let plain = Self { flags: self.flags.clone(), verb: 'v', ..*self }.format(value);
            format!("%!{}({}={plain})", self.verb, value.type_name())
        })
    }

    fn padded(&self, sign: &str, body: &str) -> String {
        let missing = self.width.saturating_sub(sign.len() + body.chars().count());
        match (self.has('-'), self.has('0') && !matches!(body, "Inf" | "NaN")) {
            (true, _) => format!("{sign}{body}{}", " ".repeat(missing)),
            (_, true) => format!("{sign}{}{body}", "0".repeat(missing)),
            _ => format!("{}{sign}{body}", " ".repeat(missing)),
        }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.has('+') && self.verb != 'v', self.has(' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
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
        let prefix = if self.has('#') { prefix } else { "" };
        Some(self.padded(self.sign(whole < 0), &format!("{prefix}{digits:0>0$}", self.precision.unwrap_or(0))))
    }

    fn float(&self, value: f64) -> Option<String> {
        let (size, decimals) = (value.abs(), self.precision.unwrap_or(6));
        let body = match self.verb {
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'v' if !value.is_finite() => {
                let sign = if value == f64::INFINITY && !self.has(' ') { "+" } else { self.sign(value < 0.0) };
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
            'v' if self.has('#') => Quoted(&text).to_string(),
            's' | 'v' => text,
            'q' => Quoted(&text).to_string(),
            'x' => text.bytes().map(|byte| format!("{byte:02x}")).collect(),
            'X' => text.bytes().map(|byte| format!("{byte:02X}")).collect(),
            _ => return None,
        };
        Some(self.padded("", &body))
    }
}
