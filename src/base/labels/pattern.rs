//! Regular expressions that mean what they mean in Go, whose syntax differs from the `regex` crate's in places.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock, Weak};

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

const MAX_COMPILED_BYTES: usize = 16 << 20;
/// Go refuses larger counts in `x{n,m}`.
const MAX_REPEAT: u32 = 1000;
const MAX_REMEMBERED: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid regular expression: {0}")]
pub struct PatternError(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchoring {
    /// Matches whole values, with `.` matching a newline, as PromQL does.
    Whole,
    Anywhere,
}

#[derive(Clone, Debug)]
pub struct Pattern(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    translated: String,
    /// The alternatives of a pattern such as `GET|POST`, which needs no automaton.
    words: Option<Vec<String>>,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl Pattern {
    pub fn new(source: &str, anchoring: Anchoring) -> Result<Self, PatternError> {
        thread_local! {
            /// A file may repeat `5..` thousands of times, and should compile it once.
            static IN_USE: RefCell<FxHashMap<(String, Anchoring), Weak<Inner>>> = RefCell::default();
        }
        IN_USE.with_borrow_mut(|in_use| {
            if in_use.len() >= MAX_REMEMBERED {
                in_use.clear();
            }
            let known = in_use.entry((source.to_owned(), anchoring)).or_default();
            if let Some(inner) = known.upgrade() {
                return Ok(Self(inner));
            }
            let pattern = Self::parse(source, anchoring)?;
            *known = Arc::downgrade(&pattern.0);
            Ok(pattern)
        })
    }

    fn parse(source: &str, anchoring: Anchoring) -> Result<Self, PatternError> {
        let body = translate(source)?;
        let mut words = None;
        if anchoring == Anchoring::Whole && !source.contains(|c| r"\.+*?()[]{}^$".contains(c)) {
            words = Some(source.split('|').map(str::to_owned).collect());
        } else {
            check_syntax(&body)?;
        }
        let translated = match anchoring {
            Anchoring::Whole => format!("^(?s:{body})$"),
            Anchoring::Anywhere => body,
        };
        let pattern = Self(Arc::new(Inner { translated, words, compiled: OnceLock::new() }));
        // Compiling is slow and most patterns are never run, so only those that might be too large compile now.
        let might_be_huge =
            source.len() > 200 || source.contains('{') || source.contains(r"\p") || source.contains(r"\P");
        if might_be_huge && pattern.regex().is_none() {
            return Err(PatternError(format!("it exceeds the size limit of {} MiB", MAX_COMPILED_BYTES >> 20)));
        }
        Ok(pattern)
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || RegexBuilder::new(&self.0.translated).size_limit(MAX_COMPILED_BYTES).build();
        self.0.compiled.get_or_init(compile).as_ref().ok()
    }

    /// The pattern in the `regex` crate's syntax.
    pub(super) fn translated(&self) -> &str {
        &self.0.translated
    }

    /// All that the pattern matches, if it is only a choice of words.
    pub(super) fn words(&self) -> Option<&[String]> {
        self.0.words.as_deref()
    }

    pub fn syntax(&self) -> Option<regex_syntax::hir::Hir> {
        regex_syntax::parse(&self.0.translated).ok()
    }

    pub fn is_match(&self, text: &str) -> bool {
        match &self.0.words {
            Some(words) => words.iter().any(|word| word == text),
            None => self.regex().is_some_and(|regex| regex.is_match(text)),
        }
    }

    /// `template` with `$1` and `${name}` filled in from the first match in `text`.
    pub fn expand(&self, text: &str, template: &str) -> Option<String> {
        let mut expanded = String::new();
        self.regex()?.captures(text)?.expand(template, &mut expanded);
        Some(expanded)
    }

    pub fn replace_all(&self, text: &str, template: &str) -> String {
        match self.regex() {
            Some(regex) => regex.replace_all(text, template).into_owned(),
            None => text.to_owned(),
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.translated == other.0.translated
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.translated.hash(state);
    }
}

fn check_syntax(translated: &str) -> Result<(), PatternError> {
    match regex_syntax::parse(translated) {
        Ok(_) => Ok(()),
        Err(regex_syntax::Error::Parse(error)) => invalid(error.kind().to_string()),
        Err(regex_syntax::Error::Translate(error)) => invalid(error.kind().to_string()),
        Err(other) => invalid(other.to_string()),
    }
}

fn invalid<T>(reason: impl Into<String>) -> Result<T, PatternError> {
    Err(PatternError(reason.into()))
}

fn take_char(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn literal(c: char) -> String {
    regex_syntax::escape(c.encode_utf8(&mut [0; 4]))
}

fn translate(source: &str) -> Result<String, PatternError> {
    let mut rest = source;
    let mut out = String::new();
    let mut after_repeat = false;
    while !rest.is_empty() {
        if let Some(repeat) = take_repeat(&mut rest)? {
            if after_repeat {
                return invalid(format!("`{repeat}` repeats a repetition"));
            }
            out += repeat;
            after_repeat = true;
            continue;
        }
        after_repeat = false;
        if let Some(quoted) = rest.strip_prefix(r"\Q") {
            let (text, tail) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            out += &regex_syntax::escape(text);
            rest = tail;
            continue;
        }
        match take_char(&mut rest).unwrap_or_default() {
            '\\' => out += &take_escape(&mut rest)?,
            '[' => out += &take_class(&mut rest)?,
            '(' => out += take_group_opening(&mut rest)?,
            brace @ ('{' | '}') => out += &literal(brace),
            c => out.push(c),
        }
    }
    Ok(out)
}

/// What follows `(`. A `?` there is taken, so that it is not read as a repetition.
fn take_group_opening(rest: &mut &str) -> Result<&'static str, PatternError> {
    let Some(tail) = rest.strip_prefix('?') else { return Ok("(") };
    let is_name_or_lookaround = tail.starts_with(['P', '<', '=', '!']);
    if !is_name_or_lookaround {
        let mut flags = tail.chars().take_while(|c| !matches!(c, ':' | ')'));
        if let Some(flag) = flags.find(|flag| !"imsU-".contains(*flag)) {
            return invalid(format!("unknown flag `{flag}`"));
        }
    }
    *rest = tail;
    Ok("(?")
}

fn take_bytes<'a>(rest: &mut &'a str, len: usize) -> &'a str {
    let (taken, tail) = rest.split_at(len);
    *rest = tail;
    taken
}

/// `*`, `+`, `?` or a well-formed `{n,m}`, with its lazy `?`.
fn take_repeat<'a>(rest: &mut &'a str) -> Result<Option<&'a str>, PatternError> {
    let len = if rest.starts_with(['*', '+', '?']) { Some(1) } else { counted_repeat_len(rest)? };
    let Some(mut len) = len else { return Ok(None) };
    if rest[len..].starts_with('?') {
        len += 1;
    }
    Ok(Some(take_bytes(rest, len)))
}

/// The length of the `{n}`, `{n,}` or `{n,m}` that `text` starts with. Any other brace is a literal in Go.
fn counted_repeat_len(text: &str) -> Result<Option<usize>, PatternError> {
    let Some((bounds, _)) = text.strip_prefix('{').and_then(|tail| tail.split_once('}')) else { return Ok(None) };
    let (min, max) = bounds.split_once(',').unwrap_or((bounds, ""));
    let is_count = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if min.is_empty() || !is_count(min) || !is_count(max) {
        return Ok(None);
    }
    if [min, max].iter().any(|count| !count.is_empty() && count.parse().unwrap_or(u32::MAX) > MAX_REPEAT) {
        return invalid(format!("a repeat count is above {MAX_REPEAT}"));
    }
    Ok(Some(bounds.len() + "{}".len()))
}

/// What follows `\p` or `\x`: text in braces, or else `bare_len` characters.
fn take_argument<'a>(rest: &mut &'a str, bare_len: usize) -> &'a str {
    let len = if rest.starts_with('{') {
        rest.find('}').map_or(rest.len(), |end| end + 1)
    } else {
        rest.chars().take(bare_len).map(char::len_utf8).sum()
    };
    take_bytes(rest, len)
}

/// What follows a backslash. Go's Perl classes and word boundaries know only ASCII.
fn take_escape(rest: &mut &str) -> Result<String, PatternError> {
    let Some(c) = take_char(rest) else { return invalid("it ends in a backslash") };
    let is_octal = |c: char| c.is_digit(8);
    Ok(match c {
        'd' => "[0-9]".into(),
        'D' => "[^0-9]".into(),
        'w' => "[0-9A-Za-z_]".into(),
        'W' => "[^0-9A-Za-z_]".into(),
        's' => r"[\t\n\f\r ]".into(),
        'S' => r"[^\t\n\f\r ]".into(),
        'b' | 'B' => format!(r"(?-u:\{c})"),
        'a' | 'f' | 'n' | 'r' | 't' | 'v' | 'A' | 'z' => format!(r"\{c}"),
        'x' => format!(r"\x{}", take_argument(rest, 2)),
        'p' | 'P' => {
            let class = take_argument(rest, 1);
            // Go also negates a class by `^` before its name.
            match class.strip_prefix("{^") {
                Some(name) if c == 'p' => format!(r"\P{{{name}"),
                Some(name) => format!(r"\p{{{name}"),
                None => format!(r"\{c}{class}"),
            }
        }
        _ if c == '0' || (is_octal(c) && rest.starts_with(is_octal)) => {
            let len = rest.chars().take(2).take_while(|c| is_octal(*c)).count();
            let digits = take_bytes(rest, len);
            format!(r"\x{{{:x}}}", u32::from_str_radix(&format!("{c}{digits}"), 8).unwrap_or(0))
        }
        _ if c.is_ascii() && !c.is_ascii_alphanumeric() => literal(c),
        _ => return invalid(format!(r"unknown escape `\{c}`")),
    })
}

/// What follows `[`. Go has no nested classes or set operators, so `[`, `&&`, `--` and `~~` are literal.
fn take_class(rest: &mut &str) -> Result<String, PatternError> {
    let mut out = String::from("[");
    if let Some(tail) = rest.strip_prefix('^') {
        out.push('^');
        *rest = tail;
    }
    // A `]` that comes first is a member.
    let empty = out.len();
    while out.len() == empty || !rest.starts_with(']') {
        if let Some((name, tail)) = rest.strip_prefix("[:").and_then(|tail| tail.split_once(":]")) {
            out += &format!("[:{name}:]");
            *rest = tail;
            continue;
        }
        let low = take_member(rest)?;
        out += &low;
        let is_class = low.starts_with('[');
        if let Some(tail) = rest.strip_prefix('-')
            && !tail.starts_with(']')
            && !is_class
        {
            *rest = tail;
            out += &format!("-{}", take_member(rest)?);
        }
    }
    *rest = &rest[1..];
    Ok(out + "]")
}

fn take_member(rest: &mut &str) -> Result<String, PatternError> {
    match take_char(rest) {
        Some('\\') => take_escape(rest),
        Some(c) => Ok(literal(c)),
        None => invalid("missing closing `]`"),
    }
}

#[cfg(test)]
mod tests {
    use super::{Anchoring, Pattern};

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, text, expected) in [
            (r"\d", "٣", false),
            (r"\w+", "é", false),
            (r"/api/{id}", "/api/{id}", true),
            (r"a{,2}", "a{,2}", true),
            (r"a{2}", "aa", true),
            (r"\Qa.b\E+", "a.bb", true),
            (r"\Qa.b", "axb", false),
            (r"[[a]+", "[a", true),
            (r"[a&&b]", "&", true),
            (r"[\w-.]+", "a-.", true),
            (r"[]a]", "]", true),
            (r"[[:digit:]x]+", "1x", true),
            (r"\<a\>", "<a>", true),
            (r"\101", "A", true),
            (r"a.b", "a\nb", true),
            (r"(?i)get|post", "POST", true),
            (r"a|b|", "", true),
            (r"a|b", "ab", false),
        ] {
            assert_eq!(Pattern::new(pattern, Anchoring::Whole).unwrap().is_match(text), expected, "{pattern}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused() {
        for pattern in ["(", "a)|(b", "a**", "a{1001}", r"\1", r"\h", "(?x)a", "(?=a)", "[a", "*", r"(\pL{900}){900}"] {
            assert!(Pattern::new(pattern, Anchoring::Whole).is_err(), "{pattern}");
        }
    }
}
