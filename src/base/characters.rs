//! The characters with which users' text could drive a terminal, or make a line read as another.

/// Unicode's `Bidi_Control`: these reorder the text around them, and show nothing themselves.
pub fn changes_direction(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn is_unprintable(c: char) -> bool {
    c.is_control() || changes_direction(c)
}

/// The same JSON with all of them escaped. Its writers escape only the first range of control characters.
pub fn printable_json(json: String) -> String {
    let is_left_unescaped = |c: char| c >= '\x7f' && is_unprintable(c);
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
