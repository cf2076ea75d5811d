//! The characters with which users' text could drive a terminal, or make a line read as another.

use std::borrow::Cow;

/// Unicode's `Bidi_Control`: these reorder the text around them, and show nothing themselves.
pub fn changes_direction(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn is_unprintable(c: char) -> bool {
    c.is_control() || changes_direction(c)
}

/// The same JSON with all of them escaped. Its writers escape only the first range of control characters.
pub fn printable_json(json: String) -> String {
    json_escaping(json, is_unprintable)
}

/// `needs_escape` must hold only for characters of the basic plane.
pub fn json_escaping(json: String, needs_escape: fn(char) -> bool) -> String {
    let is_left_unescaped = |c: char| c >= '\x7f' && needs_escape(c);
    if !json.contains(is_left_unescaped) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_left_unescaped(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Users' text with control and direction-changing characters spelled out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    spelled_out(text, is_unprintable)
}

/// The same, as a string of its own.
pub fn printable_text(text: &str) -> String {
    printable(text).into_owned()
}

/// `text` with an escape for each character that `is_hidden`.
pub fn spelled_out(text: &str, is_hidden: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut spelled = String::new();
    for c in text.chars() {
        if is_hidden(c) {
            spelled.extend(c.escape_default());
        } else {
            spelled.push(c);
        }
    }
    spelled.into()
}
