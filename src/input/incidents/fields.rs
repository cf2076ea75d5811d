//! What the readers of both formats share.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::labels::Labels;
use crate::syntax::promql::unquote;

/// `{a="b", c="d"}`, `a=b; c=d`, `a: b, c: d` or JSON. Nothing if it is none of them.
pub fn labels_from_text(text: &str) -> Option<Labels> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        let word = |bare: &str| format!(r#"("(?:[^"\\]|\\.)*"|'[^']*'|{bare})"#);
        let pattern = format!(r"^\s*{}\s*[=:]\s*{}\s*[,;|]?", word(r#"[^\s"'=:,;|]+"#), word(r#"[^\s"'=,;|~]+"#));
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let unquoted = |word: &str| match unquote(word) {
        Ok((_, inner)) => inner,
        Err(_) => word.to_owned(),
    };
    let text = text.trim();
    let mut rest = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text);
    let mut pairs = Vec::new();
    while !rest.trim().is_empty() {
        let found = PAIR.captures(rest)?;
        pairs.push((unquoted(&found[1]), unquoted(&found[2])));
        rest = &rest[found[0].len()..];
    }
    Some(pairs.into_iter().collect())
}

pub const LABELS_UNREADABLE: &str = "these labels cannot be read: write them as region=\"eu\", service=\"cart\"";

pub const ENDS_TOO_SOON: &str = "this incident ends before it starts";
