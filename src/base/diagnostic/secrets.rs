//! Keeps passwords and tokens out of diagnostics, whichever reader a file with secrets was given to.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::source::{Location, Source, Span};

/// The keys and the forms that mark a file as one with secrets.
static SIGN_OF_SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"receivers|\w+_configs|stringData|credentials|\w*password|\w+_(secret|token)|(webhook|api)_?url|(api|routing|service|user|secret|access|private)[_-]?key|client-key-data";
    let signs = [
        &format!(r#"(^|[\s{{,"'])(?i:{keys})["']?[ \t]*:([\s"'\[{{]|$)"#),
        r#"kind["']?:\s*["']?Secret\b"#,
        r"^(export )?[A-Z_]*(TOKEN|SECRET|PASSWORD|KEY)[A-Z_]*=",
        r"://[^\s/@:]+:[^\s/@]+@|PRIVATE KEY-----|Bearer \S|hooks\.slack\.com",
    ];
    Regex::new(&format!("(?m-u){}", signs.join("|"))).expect("the pattern is valid")
});

/// A key of rules, tests, settings, baselines, resets, incidents or silences, or the header of a table of incidents.
static SIGN_OF_OUR_FILES: LazyLock<Regex> = LazyLock::new(|| {
    let keys = "groups?|rules?|expr|alert|record|slos|tests|rule_files|evaluation_interval|lints|lint_fatal|exclude|\
                overrides|policy|findings|alertname|at|start|end|matchers";
    let pattern = format!(r#"(?i-u)\b({keys})["']?[ \t]*:|\b(start|from|begin)\w*["']?[,;\t]"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

/// In a file with secrets, a line that has one of these words may hold one.
const WORDS_BESIDE_SECRETS: [&str; 8] = ["password", "secret", "token", "key", "credential", "url", "auth", "://"];

/// A file that is one word is most likely a token.
pub fn may_hold_secrets(text: &str) -> bool {
    const SHORTEST_TOKEN: usize = 8;
    let word = text.trim();
    let is_in_token = |c: char| c.is_ascii_graphic() && !"{}[],;\"'".contains(c);
    (word.len() >= SHORTEST_TOKEN && word.chars().all(is_in_token)) || SIGN_OF_SECRETS.is_match(text.as_bytes())
}

impl Source {
    /// A file that has none of our keys was given by mistake. Nothing tells what its secrets look like, so all of it
    /// counts as one.
    pub fn has_secrets(&self) -> bool {
        *self
            .has_secrets
            .get_or_init(|| !SIGN_OF_OUR_FILES.is_match(self.text.as_bytes()) || may_hold_secrets(&self.text))
    }

    /// Lets diagnostics quote these parts, even if the rest of the file has secrets.
    pub fn set_public_parts(&self, parts: Vec<Span>) {
        self.public_parts.get_or_init(|| parts);
    }
}

impl Location {
    /// A place in one line of a file that is too large to keep.
    pub fn in_line(file: &str, number: usize, line: &str, span: Span) -> Self {
        let has_secrets = SIGN_OF_SECRETS.is_match(line.as_bytes()).into();
        Self { source: Arc::new(Source { first_line: number, has_secrets, ..Source::new(file, line) }), span }
    }

    /// The whole lines that it touches.
    fn lines(&self) -> Span {
        let first = self.source.line_at(self.span.start).span;
        first.to(self.source.line_at(self.span.end.saturating_sub(1).max(self.span.start)).span)
    }

    /// Whether a diagnostic may show its lines.
    pub fn may_be_quoted(&self) -> bool {
        if !self.source.has_secrets() {
            return true;
        }
        let mut public_parts = self.source.public_parts.get().into_iter().flatten();
        public_parts.any(|part| part.start <= self.span.start && self.span.end <= part.end)
            && !SIGN_OF_SECRETS.is_match(self.source.text[self.lines().range()].as_bytes())
    }

    /// `message`, with `…` for what it quotes in backticks, if that could be part of a secret.
    pub(super) fn without_secrets(&self, message: String) -> String {
        let (Some(first), Some(last)) = (message.find('`'), message.rfind('`')) else { return message };
        if self.may_be_quoted() {
            return message;
        }
        let lines = &self.source.text[self.lines().range()];
        // A backtick in the file makes it impossible to tell where a quotation ends.
        if lines.contains('`') || !message.matches('`').count().is_multiple_of(2) {
            return format!("{}`…`{}", &message[..first], &message[last + 1..]);
        }
        let is_beside_secret = self.is_beside_secret();
        let mut parts: Vec<_> = message.split('`').collect();
        for quoted in parts.iter_mut().skip(1).step_by(2) {
            // A password that starts with one of these is taken for an anchor, an alias or a tag.
            let is_address_or_anchor = quoted.contains("://") || quoted.starts_with(['&', '*', '!']);
            if is_address_or_anchor || (is_beside_secret && !self.is_harmless(quoted)) {
                *quoted = "…";
            }
        }
        parts.join("`")
    }

    /// Only a file of many keys has lines that are known to be of another kind than its secrets.
    fn is_beside_secret(&self) -> bool {
        let lines = self.lines();
        let text = &self.source.text;
        // A value may stand on the line below its key.
        let above = self.source.line_at(lines.start.saturating_sub(1)).span;
        let is_continued = text[above.range()].trim_end().ends_with([':', '|', '>', '-', ',']);
        let start = if is_continued { above.start } else { lines.start };
        let nearby = text[start..lines.end].to_lowercase();
        !text[lines.range()].contains(": ") || WORDS_BESIDE_SECRETS.iter().any(|word| nearby.contains(word))
    }

    /// Whether `quoted` is a plain key of the file, or a word of the message's own.
    fn is_harmless(&self, quoted: &str) -> bool {
        let text = &self.source.text;
        let is_word = quoted.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
        let is_key = [": ", ":\n", ":\r", "\":"].iter().any(|colon| text.contains(&format!("{quoted}{colon}")));
        is_word && (is_key || !text.contains(quoted))
    }
}
