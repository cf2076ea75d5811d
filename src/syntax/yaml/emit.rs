//! Writes a draft afresh.

use super::draft::{Draft, ListItem};
use super::scalar::can_go_unquoted;
use crate::base::characters::is_unprintable;

/// A comment's lines, each starting at column `indent`.
pub fn comment_lines(comment: &str, indent: usize) -> String {
    comment.lines().map(|line| format!("{:indent$}# {}\n", "", line.replace(needs_escape, " "))).collect()
}

impl ListItem {
    /// Whole lines, with the dash at column `indent`.
    pub fn lines(&self, indent: usize) -> String {
        let comment = comment_lines(self.comment.as_deref().unwrap_or(""), indent);
        format!("{comment}{:indent$}- {}\n", "", self.value.block(indent + 2))
    }
}

impl Draft {
    pub fn document(&self) -> String {
        self.block(0) + "\n"
    }

    /// In block style, from the current place in a line to the end of the last one. For a collection, that place is
    /// column `indent`.
    pub(super) fn block(&self, indent: usize) -> String {
        let lines: String = match self {
            Self::List(items) if !items.is_empty() => items.iter().map(|item| item.lines(indent)).collect(),
            Self::Map(entries) if !entries.is_empty() => {
                entries.iter().map(|(key, value)| Self::entry_lines(key, value, indent)).collect()
            }
            Self::Plain(text) | Self::Text(text) if indent > 0 && fits_literal_block(text) => {
                return literal_block(text, indent);
            }
            _ => return self.inline(),
        };
        lines[indent..lines.len() - 1].to_owned()
    }

    /// Whole lines, with the key at column `indent`.
    pub(super) fn entry_lines(key: &Self, value: &Self, indent: usize) -> String {
        format!("{:indent$}{}:{}\n", "", key.inline(), value.after_colon(indent + 2))
    }

    pub(super) fn after_colon(&self, indent: usize) -> String {
        let is_collection = match self {
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            Self::Plain(_) | Self::Text(_) => false,
        };
        if is_collection {
            format!("\n{:indent$}{}", "", self.block(indent))
        } else {
            format!(" {}", self.block(indent))
        }
    }

    /// Writes the draft on one line, to stand outside brackets.
    fn inline(&self) -> String {
        match self {
            Self::Plain(text) if text.is_empty() => "null".to_owned(),
            Self::Plain(text) if !text.contains(needs_escape) => text.clone(),
            Self::Text(text) if !text.contains(needs_escape) && can_go_unquoted(text) => text.clone(),
            Self::Plain(text) | Self::Text(text) => quoted(text),
            Self::List(_) | Self::Map(_) => self.flow(),
        }
    }

    /// Writes the draft on one line, fit to stand inside brackets.
    pub fn flow(&self) -> String {
        match self {
            Self::Plain(text) | Self::Text(text) if text.contains([',', '[', ']', '{', '}', '?', ':']) => quoted(text),
            Self::Plain(_) | Self::Text(_) => self.inline(),
            Self::List(items) => {
                format!("[{}]", items.iter().map(|item| item.value.flow()).collect::<Vec<_>>().join(", "))
            }
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{}: {}", key.flow(), value.flow()));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

fn literal_block(text: &str, indent: usize) -> String {
    let mut block = if text.ends_with('\n') { "|" } else { "|-" }.to_owned();
    for line in text.lines() {
        block.push('\n');
        if !line.is_empty() {
            block += &format!("{:indent$}{line}", "");
        }
    }
    block
}

/// Unprintable characters, and what YAML takes for a line break or does not allow.
pub fn needs_escape(c: char) -> bool {
    is_unprintable(c) || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_literal_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains(|c| c != '\n' && needs_escape(c))
}

fn quoted(text: &str) -> String {
    if text.contains(needs_escape) {
        let escape = |c: char| match c {
            '\n' => "\\n".to_owned(),
            '"' | '\\' => format!("\\{c}"),
            _ if needs_escape(c) => format!("\\u{:04x}", c as u32),
            _ => c.to_string(),
        };
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    format!("'{}'", text.replace('\'', "''"))
}

#[cfg(test)]
mod tests {
    use super::{Draft, ListItem};

    #[test]
    fn any_text_reads_back_as_it_was() {
        let pieces = [
            "a", " ", "\n", "\t", "\r", ": ", " #", "'", "\"", "\\", "- ", "{", "é", "\u{85}", "\u{2028}", "1", "no",
            "null", "---", ",", "?", ":", "5m",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let item = ListItem::new(Draft::map([(text.as_str(), Draft::text(&text))]), Some(text.clone()));
            let draft = Draft::map([("list", Draft::List(vec![item]))]);
            for written in [draft.document(), draft.flow()] {
                let read: serde_json::Value = serde_yaml::from_str(&written).unwrap();
                assert_eq!(read, serde_json::json!({"list": [{&text: &text}]}), "{written}");
            }
        }
    }
}
