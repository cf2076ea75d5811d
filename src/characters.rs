//! The characters with which users' text could drive a terminal, or make a line read as another.

/// Unicode's `Bidi_Control`: these reorder the text around them, and show nothing themselves.
pub fn changes_direction(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn is_unprintable(c: char) -> bool {
    c.is_control() || changes_direction(c)
}
