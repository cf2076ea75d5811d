use super::source::{Source, Span};
use crate::base::diff;

/// Other text for a part of some text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// Insertions at one place keep their order. Returns `None` if edits overlap, or if one lies outside the text.
pub fn edited(text: &str, mut edits: Vec<Edit>) -> Option<String> {
    edits.sort_by_key(|edit| edit.span);
    let mut result = String::new();
    let mut copied = 0;
    for edit in edits {
        result += text.get(copied..edit.span.start)?;
        result += &edit.text;
        copied = edit.span.end;
    }
    Some(result + text.get(copied..)?)
}

impl Source {
    /// A unified diff from its text to `changed`.
    pub fn diff(&self, changed: &str) -> String {
        diff::unified(&self.name, &self.text, &self.name, changed)
    }
}
