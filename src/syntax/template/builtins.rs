//! The functions that Go's `text/template` itself provides.

use std::cmp::Ordering;
use std::sync::Arc;

use super::value::Value;
use crate::base::characters::is_unprintable;

/// `None` where a NaN leaves two floats unordered.
pub fn order(a: &Value, b: &Value) -> Result<Option<Ordering>, String> {
    match (a, b) {
        (Value::Int(a) | Value::Typed(_, a), Value::Int(b) | Value::Typed(_, b)) => Ok(Some(a.cmp(b))),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b)),
        (Value::Text(a), Value::Text(b)) => Ok(Some(a.cmp(b))),
        _ => Err(format!("incompatible types for comparison: {} and {}", a.type_name(), b.type_name())),
    }
}

pub fn equal(a: &Value, b: &Value) -> Result<bool, String> {
    match (a, b) {
        (Value::Nil, _) | (_, Value::Nil) | (Value::Bool(_), Value::Bool(_)) => Ok(a == b),
        (Value::Time(_), Value::Time(_)) | (Value::Location, Value::Location) => Ok(a == b),
        (Value::Pointer(a), Value::Pointer(b)) => Ok(Arc::ptr_eq(a, b)),
        _ => Ok(order(a, b)? == Some(Ordering::Equal)),
    }
}

fn position(index: &Value) -> Result<usize, String> {
    let Some(index) = index.as_integer() else {
        return Err(format!("cannot index slice/array with type {}", index.type_name()));
    };
    usize::try_from(index).map_err(|_| format!("index out of range: {index}"))
}

pub fn index(collection: Value, key: &Value) -> Result<Value, String> {
    let found = match &collection {
        Value::Labels(_) | Value::Map(_) => return collection.field(key.as_text()?),
        Value::List(_, items) => items.get(position(key)?).cloned(),
        Value::Text(text) => text.as_bytes().get(position(key)?).map(|byte| Value::Int((*byte).into())),
        Value::Nil
        | Value::Bool(_)
        | Value::Int(_)
        | Value::Float(_)
        | Value::Histogram { .. }
        | Value::Record(_)
        | Value::Time(_)
        | Value::Typed(..)
        | Value::Location
        | Value::Pointer(_) => {
            return Err(format!("can't index item of type {}", collection.type_name()));
        }
    };
    found.ok_or_else(|| format!("index out of range: {key}"))
}

pub fn slice(whole: &Value, bounds: &[Value]) -> Result<Value, String> {
    let start = match bounds.first() {
        Some(bound) => position(bound)?,
        None => 0,
    };
    let end = match bounds.get(1) {
        Some(bound) => position(bound)?,
        None => whole.len().unwrap_or(0),
    };
    let part = if let Value::Text(text) = whole {
        text.as_bytes().get(start..end).map(|bytes| Value::Text(String::from_utf8_lossy(bytes).into()))
    } else if let Value::List(kind, items) = whole {
        items.get(start..end).map(|items| Value::List(*kind, items.into()))
    } else {
        return Err(format!("can't slice item of type {}", whole.type_name()));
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
    let mut escaped = text.to_owned();
    for (c, entity) in entities {
        escaped = escaped.replace(c, entity);
    }
    escaped
}

pub fn js_escape(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '\'' | '"' => format!("\\{c}"),
        _ if is_unprintable(c) || "<>&=".contains(c) || (c.is_whitespace() && c != ' ') => {
            format!("\\u{:04X}", c as u32)
        }
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
