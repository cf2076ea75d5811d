//! What YAML makes of text without quotes.

use std::sync::LazyLock;

use regex::Regex;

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
        && serde_yaml::to_string(text).is_ok_and(|written| written.trim_end() == text)
}
