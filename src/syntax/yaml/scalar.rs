//! What YAML makes of text without quotes.

use std::sync::LazyLock;

use regex::Regex;

use super::node::{Kind, Node, Style};

/// What Kubernetes takes a scalar for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    String,
    Integer,
    Float,
    Boolean,
}

impl ScalarType {
    /// `None` for a null or a collection. Unlike `is_string_when_plain`, it does not err on the safe side.
    pub fn of(node: &Node) -> Option<Self> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            let integer = r"[0-9]+|0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+";
            let float = r"(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF|nan|NaN|NAN)";
            Regex::new(&format!("^[-+]?((?<integer>{integer})|{float})$")).expect("the pattern is valid")
        });
        const BOOLEANS: &str = "y Y yes Yes YES n N no No NO true True TRUE false False FALSE on On ON off Off OFF";
        let Kind::Scalar(text, style) = &node.kind else { return None };
        if node.is_null() {
            return None;
        }
        if *style != Style::Plain || text.starts_with('_') {
            return Some(Self::String);
        }
        Some(match NUMBER.captures(&text.replace('_', "")) {
            Some(number) if number.name("integer").is_some() => Self::Integer,
            Some(_) => Self::Float,
            None if BOOLEANS.split(' ').any(|word| word == &**text) => Self::Boolean,
            None => Self::String,
        })
    }

    /// The type's name with its article, for use in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Float => "a decimal number",
            Self::Boolean => "a boolean",
        }
    }
}

/// A number as YAML spells it: `.inf`, `1_000`, `0x10`.
pub fn float(text: &str) -> Result<f64, String> {
    serde_yaml::from_str(&text.replace('_', ""))
        .or_else(|_| text.parse())
        .map_err(|_| format!("`{text}` is not a number"))
}

/// Whether `text`, where it stands without quotes, is a string to every reader. Kubernetes reads YAML 1.1, in which
/// more words are booleans and more spellings are numbers or dates.
pub fn is_string_when_plain(text: &str) -> bool {
    static OTHER_TYPES: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"|~|null|y|n|yes|no|on|off|true|false|<<|=";
        let numbers = r"[-+]?(\.?[0-9][-+0-9_.:e]*|0[xob][0-9a-f_]+|\.inf|\.nan)";
        let dates = r"[0-9]{4}-[0-9]+-[0-9]+[t ].*";
        Regex::new(&format!("(?i-u)^({words}|{numbers}|(?u:{dates}))$")).expect("the pattern is valid")
    });
    !OTHER_TYPES.is_match(text)
}

/// Whether `text` reads back as the same string when it is written without quotes, outside brackets.
pub fn can_go_unquoted(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '(')
        && is_string_when_plain(text)
        && (is_word(text) || serde_yaml::to_string(text).is_ok_and(|written| written.trim_end() == text))
}

/// Most keys and values are such, and asking the emitter is slow. It quotes only short words, such as `null` and `inf`.
fn is_word(text: &str) -> bool {
    text.len() > "false".len()
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
}
