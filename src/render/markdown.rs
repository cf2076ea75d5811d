//! Markdown in which users' text stays text.

use crate::base::characters::printable;

/// Users' text with nothing left that Markdown, HTML or a mention could act on.
pub fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '@' => "@\u{200b}".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        _ if "\\`*_[]()|&#!~$:".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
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
