use super::source::{Source, Span};

/// Other text for a part of some text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// The edits must not overlap. Nothing if one lies outside the text.
pub fn edited(text: &str, mut edits: Vec<Edit>) -> Option<String> {
    let mut result = text.to_owned();
    edits.sort_by_key(|edit| std::cmp::Reverse(edit.span));
    for Edit { span, text } in edits {
        result.get(span.range())?;
        result.replace_range(span.range(), &text);
    }
    Some(result)
}

impl Source {
    /// A unified diff from its text to `changed`.
    pub fn diff(&self, changed: &str) -> String {
        similar::TextDiff::from_lines(self.text.as_str(), changed)
            .unified_diff()
            .header(&self.name, &self.name)
            .to_string()
    }
}
