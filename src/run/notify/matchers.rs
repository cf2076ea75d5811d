//! Alertmanager's two syntaxes for matchers.

use crate::base::labels::{MatchOp, Matcher};
use crate::syntax::promql::unquote;

const OPERATORS: [(&str, MatchOp); 4] =
    [("=~", MatchOp::Regex), ("!~", MatchOp::NotRegex), ("!=", MatchOp::NotEqual), ("=", MatchOp::Equal)];
const RESERVED: &str = "{}!=~,\\\"'`";

/// As in Alertmanager's default mode, the classic reading wins wherever there is one.
pub fn parse(text: &str) -> Result<Vec<Matcher>, String> {
    classic(text).map_or_else(|| utf8(text), Ok)
}

fn operator(text: &str) -> Option<(MatchOp, &str)> {
    OPERATORS.iter().find_map(|(symbol, op)| Some((*op, text.trim_start().strip_prefix(symbol)?.trim_start())))
}

fn classic(text: &str) -> Option<Vec<Matcher>> {
    let text = text.strip_prefix('{').unwrap_or(text);
    let text = text.strip_suffix('}').unwrap_or(text);
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut is_quoted = false;
    let mut is_escaped = false;
    for (index, character) in text.char_indices() {
        if character == ',' && !is_quoted {
            pieces.push(&text[start..index]);
            start = index + 1;
        }
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
    }
    if !text[start..].trim().is_empty() {
        pieces.push(&text[start..]);
    }
    pieces.into_iter().map(|piece| classic_matcher(piece.trim())).collect()
}

fn classic_matcher(text: &str) -> Option<Matcher> {
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c))?);
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        return None;
    }
    let (op, written) = operator(rest)?;
    let mut is_open = written.starts_with('"');
    let mut characters = written.chars().skip(usize::from(is_open)).peekable();
    let mut value = String::new();
    while let Some(character) = characters.next() {
        match character {
            '"' if is_open && characters.peek().is_none() => is_open = false,
            '"' => return None,
            '\\' => match characters.next_if(|next| "n\"\\".contains(*next)) {
                Some('n') => value.push('\n'),
                Some(escaped) => value.push(escaped),
                None => value.push('\\'),
            },
            _ => value.push(character),
        }
    }
    if is_open { None } else { Matcher::new(name.to_owned(), op, value).ok() }
}

fn utf8(text: &str) -> Result<Vec<Matcher>, String> {
    let text = text.trim();
    let mut rest = match text.strip_prefix('{') {
        Some(inner) => inner.strip_suffix('}').ok_or("this `{` is not closed")?.trim(),
        None => text,
    };
    let mut matchers = Vec::new();
    while !rest.is_empty() {
        let (name, after_name) = word(rest, "a label's name")?;
        let (op, after_operator) =
            operator(after_name).ok_or("expected `=`, `!=`, `=~` or `!~` after a label's name")?;
        let (value, after_value) = word(after_operator, "a value")?;
        matchers.push(Matcher::new(name, op, value).map_err(|error| error.to_string())?);
        rest = after_value.trim_start();
        if !rest.is_empty() {
            rest = rest.strip_prefix(',').ok_or("expected a comma after a value; put the value in double quotes")?;
            rest = rest.trim_start();
        }
    }
    Ok(matchers)
}

/// A quoted or a bare word, and what follows it.
fn word<'t>(text: &'t str, what: &str) -> Result<(String, &'t str), String> {
    if text.starts_with('"') {
        return unquote(text).map(|(rest, word)| (word, rest)).map_err(str::to_owned);
    }
    match text.find(|c: char| c.is_whitespace() || RESERVED.contains(c)).unwrap_or(text.len()) {
        0 => Err(format!("expected {what}, as in `severity=\"page\"`")),
        end => Ok((text[..end].to_owned(), &text[end..])),
    }
}
