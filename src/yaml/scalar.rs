//! What YAML makes of text without quotes.

/// A number as YAML spells it: `.inf`, `1_000`, `0x10`.
pub fn float(text: &str) -> Result<f64, String> {
    serde_yaml::from_str(&text.replace('_', ""))
        .or_else(|_| text.parse())
        .map_err(|_| format!("`{text}` is not a number"))
}

/// Whether `text` reads back as the same string when it is written without quotes.
pub fn can_go_unquoted(text: &str) -> bool {
    // Kubernetes reads YAML 1.1, in which more words are booleans and more spellings are numbers or dates.
    let is_old_boolean = ["y", "n", "yes", "no", "on", "off"].contains(&text.to_lowercase().as_str());
    let is_word = text.starts_with(|c: char| c.is_alphabetic() || c == '(') && !is_old_boolean;
    is_word && serde_yaml::to_string(text).is_ok_and(|written| written.trim_end() == text)
}
