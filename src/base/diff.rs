//! What differs between two texts, line by line.

use diffy::{DiffOptions, Line};

/// A unified diff with these names in its header. It is empty if the texts are equal.
pub fn unified(old_name: &str, old: &str, new_name: &str, new: &str) -> String {
    if old == new {
        return String::new();
    }
    let patch = diffy::create_patch(old, new);
    let text = diffy::PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string();
    let hunks = text.splitn(3, '\n').nth(2).unwrap_or_default();
    format!("--- {old_name}\n+++ {new_name}\n{hunks}")
}

/// Every line of both texts, with its line break, after `-` if only the old text has it, `+` if only the new one, and
/// else a space.
pub fn marked_lines(old: &str, new: &str) -> Vec<(char, String)> {
    if old == new {
        return old.split_inclusive('\n').map(|line| (' ', line.to_owned())).collect();
    }
    let patch = DiffOptions::new().set_context_len(old.len() + new.len()).create_patch(old, new);
    let lines = patch.hunks().iter().flat_map(|hunk| hunk.lines());
    let marked = lines.map(|line| match *line {
        Line::Context(text) => (' ', text.to_owned()),
        Line::Delete(text) => ('-', text.to_owned()),
        Line::Insert(text) => ('+', text.to_owned()),
    });
    marked.collect()
}
