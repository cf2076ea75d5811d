//! The functions that Go's `text/template` itself provides.

use std::cmp::Ordering;

use super::value::Value;

/// `None` where a NaN leaves two floats unordered.
pub fn order(a: &Value, b: &Value) -> Result<Option<Ordering>, String> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Ok(Some(a.cmp(b))),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b)),
        (Value::Text(a), Value::Text(b)) => Ok(Some(a.cmp(b))),
        _ => Err(format!("incompatible types for comparison: {} and {}", a.type_name(), b.type_name())),
    }
}

pub fn equal(a: &Value, b: &Value) -> Result<bool, String> {
    match (a, b) {
        (Value::Nil, _) | (_, Value::Nil) | (Value::Bool(_), Value::Bool(_)) => Ok(a == b),
        _ => Ok(order(a, b)? == Some(Ordering::Equal)),
    }
}

fn position(index: &Value) -> Result<usize, String> {
    match index {
        Value::Int(index) => usize::try_from(*index).map_err(|_| format!("index out of range: {index}")),
        other => Err(format!("cannot index slice/array with type {}", other.type_name())),
    }
}

pub fn index(collection: Value, key: &Value) -> Result<Value, String> {
    let found = match &collection {
        Value::Labels(_) | Value::Map(_) => return collection.member(key.as_text()?, &[]),
        Value::List(items) => items.get(position(key)?).cloned(),
        Value::Text(text) => text.as_bytes().get(position(key)?).map(|byte| Value::Int((*byte).into())),
        other => return Err(format!("can't index item of type {}", other.type_name())),
    };
    found.ok_or_else(|| format!("index out of range: {key}"))
}

pub fn slice(whole: &Value, bounds: &[Value]) -> Result<Value, String> {
    let start = bounds.first().map_or(Ok(0), position)?;
    let end = bounds.get(1).map_or(Ok(whole.len().unwrap_or(0)), position)?;
    let part = match whole {
        Value::Text(text) => {
            text.as_bytes().get(start..end).map(|bytes| Value::Text(String::from_utf8_lossy(bytes).into()))
        }
        Value::List(items) => items.get(start..end).map(|items| Value::List(items.into())),
        other => return Err(format!("can't slice item of type {}", other.type_name())),
    };
    part.ok_or_else(|| format!("index out of range: {}", start.max(end)))
}

/// Go's `Sprint`: a space goes between two operands when neither is a string.
pub fn print(values: &[Value]) -> String {
    let mut out = String::new();
    for (index, value) in values.iter().enumerate() {
        if index > 0 && value.as_text().is_err() && values[index - 1].as_text().is_err() {
            out.push(' ');
        }
        out += &value.to_string();
    }
    out
}

pub fn query_escape(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

pub fn html_escape(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;"), ('\0', "\u{fffd}")];
    entities.iter().fold(text.to_owned(), |text, (c, entity)| text.replace(*c, entity))
}

pub fn js_escape(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '\'' | '"' => format!("\\{c}"),
        _ if c.is_control() || "<>&=".contains(c) || (c.is_whitespace() && c != ' ') => format!("\\u{:04X}", c as u32),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
