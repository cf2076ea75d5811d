//! Markdown in which users' text stays text.

use crate::base::characters::printable;

/// Users' text with nothing left that Markdown, HTML or a mention could act on.
pub fn literal(text: &str) -> String {
    let text = printable(text);
    let mut written = String::new();
    for (place, character) in text.char_indices() {
        match character {
            '@' => written += "@\u{200b}",
            '<' => written += "&lt;",
            '>' => written += "&gt;",
            ':' if opens_link_or_emoji(&text[place + 1..]) => written += "\\:",
            _ if "\\`*_[]|&#!~$".contains(character) => written.extend(['\\', character]),
            _ => written.push(character),
        }
    }
    written
}

fn opens_link_or_emoji(after_colon: &str) -> bool {
    let after_name = after_colon.trim_start_matches(|c: char| c.is_alphanumeric() || "_+-".contains(c));
    after_colon.starts_with('/') || after_name.starts_with(':')
}

/// The first row is the header.
pub fn markdown_table(rows: &[Vec<String>]) -> String {
    let mut out = String::new();
    for (place, row) in rows.iter().enumerate() {
        out += &format!("| {} |\n", row.iter().map(|cell| literal(cell)).collect::<Vec<_>>().join(" | "));
        if place == 0 {
            out += &format!("|{}\n", "---|".repeat(row.len()));
        }
    }
    out
}

/// `text` ends with a line break. The fence is longer than any that it holds.
pub fn code_block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n")
}

/// The same as `literal`, but what stands between backticks is shown as code, in which nothing is acted on either.
pub fn with_code(text: &str) -> String {
    let parts: Vec<_> = text.split('`').collect();
    // Two backticks in a row would open another kind of span.
    if parts.len().is_multiple_of(2) || text.contains("``") {
        return literal(text);
    }
    let part =
        |(place, part): (usize, &&str)| if place % 2 == 0 { literal(part) } else { format!("`{}`", printable(part)) };
    parts.iter().enumerate().map(part).collect()
}
