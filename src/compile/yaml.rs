//! Writes YAML in block style, with comments.

use crate::yaml::{Kind, Node, Style, can_go_unquoted};

#[derive(Clone)]
pub enum Yaml {
    /// A scalar that was read without quotes, and keeps its type by staying so.
    Plain(String),
    Text(String),
    List(Vec<Yaml>),
    Map(Vec<(Yaml, Yaml)>),
    /// An item of a list, with a comment above it.
    Commented(String, Box<Yaml>),
}

impl From<&Node> for Yaml {
    fn from(node: &Node) -> Self {
        match &node.kind {
            Kind::Scalar(text, Style::Plain) => Self::Plain(text.to_string()),
            Kind::Scalar(text, _) => Self::Text(text.to_string()),
            Kind::Sequence(items) => Self::List(items.iter().map(Self::from).collect()),
            Kind::Mapping(entries) => {
                Self::Map(entries.iter().map(|(key, value)| (key.into(), value.into())).collect())
            }
        }
    }
}

impl Yaml {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (Self::text(key), value)).collect())
    }

    fn is(&self, name: &str) -> bool {
        matches!(self, Self::Plain(text) | Self::Text(text) if text == name)
    }

    /// A mapping with `value` under `key`, in the old value's place if there was one.
    pub fn with(mut self, key: &str, value: Self) -> Self {
        if let Self::Map(entries) = &mut self {
            match entries.iter_mut().find(|(name, _)| name.is(key)) {
                Some(entry) => entry.1 = value,
                None => entries.push((Self::text(key), value)),
            }
        }
        self
    }

    pub fn without(mut self, keys: &[&str]) -> Self {
        if let Self::Map(entries) = &mut self {
            entries.retain(|(name, _)| !keys.iter().any(|key| name.is(key)));
        }
        self
    }

    pub fn commented(self, comment: impl ToString) -> Self {
        Self::Commented(comment.to_string(), Box::new(self))
    }

    pub fn document(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, 0);
        out
    }

    fn is_block(&self) -> bool {
        matches!(self, Self::List(items) if !items.is_empty())
            || matches!(self, Self::Map(entries) if !entries.is_empty())
    }

    /// Writes from the current place in a line, which is column `indent` for a collection, to the end of a line.
    fn write(&self, out: &mut String, indent: usize) {
        let margin = " ".repeat(indent);
        match self {
            Self::Commented(_, inner) => inner.write(out, indent),
            Self::List(items) if self.is_block() => {
                for (index, item) in items.iter().enumerate() {
                    *out += if index == 0 { "" } else { &margin };
                    if let Self::Commented(comment, _) = item {
                        let lines = comment.lines().map(|line| line.replace(needs_escape, " "));
                        out.extend(lines.map(|line| format!("# {line}\n{margin}")));
                    }
                    *out += "- ";
                    item.write(out, indent + 2);
                }
            }
            Self::Map(entries) if self.is_block() => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    *out += if index == 0 { "" } else { &margin };
                    *out += &key.inline();
                    *out += &if value.is_block() { format!(":\n{margin}  ") } else { ": ".to_owned() };
                    value.write(out, indent + 2);
                }
            }
            Self::Plain(text) | Self::Text(text) if indent > 0 && fits_literal_block(text) => {
                *out += if text.ends_with('\n') { "|\n" } else { "|-\n" };
                out.extend(
                    text.lines()
                        .map(|line| if line.is_empty() { "\n".to_owned() } else { format!("{margin}{line}\n") }),
                );
            }
            _ => *out += &(self.inline() + "\n"),
        }
    }

    fn inline(&self) -> String {
        match self {
            Self::Plain(text) if text.is_empty() => "null".to_owned(),
            Self::Plain(text) if !text.contains(needs_escape) => text.clone(),
            Self::Plain(text) | Self::Text(text) => quoted_if_needed(text),
            Self::List(items) => format!("[{}]", items.iter().map(Self::inline).collect::<Vec<_>>().join(", ")),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{}: {}", key.inline(), value.inline()));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            Self::Commented(_, inner) => inner.inline(),
        }
    }
}

/// Control characters, and what YAML takes for a line break or does not allow.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_literal_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains(|c| c != '\n' && needs_escape(c))
}

fn quoted_if_needed(text: &str) -> String {
    if text.contains(needs_escape) {
        let escape = |c: char| match c {
            '\n' => "\\n".to_owned(),
            '"' | '\\' => format!("\\{c}"),
            _ if needs_escape(c) => format!("\\u{:04x}", c as u32),
            _ => c.to_string(),
        };
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    if can_go_unquoted(text) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', "''"))
}

#[cfg(test)]
mod tests {
    use super::Yaml;

    #[test]
    fn any_text_reads_back_as_it_was() {
        let pieces = [
            "a", " ", "\n", "\t", "\r", ": ", " #", "'", "\"", "\\", "- ", "{", "é", "\u{85}", "\u{2028}", "1", "no",
            "null", "---",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let item = Yaml::map([(text.as_str(), Yaml::text(&text))]).commented(&text);
            let written = Yaml::map([("list", Yaml::List(vec![item]))]).document();
            let read: serde_json::Value = serde_yaml::from_str(&written).unwrap();
            assert_eq!(read, serde_json::json!({"list": [{&text: text}]}), "{written}");
        }
    }
}
