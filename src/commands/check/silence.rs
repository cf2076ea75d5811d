//! `# burnlatch: ignore NAME` in or above a rule, and `# burnlatch: ignore-file NAME` anywhere.

use super::definition::Lint;
use crate::base::diagnostic::{Diagnostic, Location, Span, did_you_mean};
use crate::model::rules::{GroupMaker, Rule, RuleFile};
use crate::syntax::yaml::{Kind, Node, Style};

const MARK: &str = "burnlatch:";

#[derive(Default)]
pub struct Silences(Vec<Silence>);

struct Silence {
    lint: &'static str,
    scope: Scope,
}

#[derive(Clone, Copy)]
enum Scope {
    File,
    /// The rule that has this span.
    Rule(Span),
}

impl Silences {
    pub fn cover(&self, lint: &Lint, rule: &Rule) -> bool {
        self.0.iter().filter(|silence| silence.lint == lint.name).any(|silence| match silence.scope {
            Scope::File => true,
            Scope::Rule(span) => span == rule.node.span,
        })
    }

    /// The silences of a file, and a warning for each comment that fails to be one.
    pub fn read(file: &RuleFile) -> (Self, Vec<Diagnostic>) {
        let mut silences = Self::default();
        let mut mistakes = Vec::new();
        for comment in comments(file) {
            silences.read_comment(file, comment, &mut mistakes);
        }
        (silences, mistakes)
    }

    fn read_comment(&mut self, file: &RuleFile, comment: Span, mistakes: &mut Vec<Diagnostic>) {
        let location = Location { source: file.source.clone(), span: comment };
        let warning = |message: &str| Diagnostic::warning(message).at(location.clone());
        let words = words(&file.source.text[comment.range()]);
        let (scope, names) = match words.as_slice() {
            ["ignore-file", names @ ..] => (Scope::File, names),
            ["ignore", names @ ..] => {
                let Some(rule) = rule_around(file, comment).or_else(|| rule_below(file, comment)) else {
                    let help = "put it in or above a rule, or write `ignore-file`".to_owned();
                    mistakes.push(warning("this comment belongs to no valid rule").with_help(help));
                    return;
                };
                (Scope::Rule(rule.node.span), names)
            }
            _ => return,
        };
        if names.is_empty() {
            mistakes.push(warning("this comment names no lint"));
        }
        for name in names {
            match Lint::named(name) {
                Some(lint) => self.0.push(Silence { lint: lint.name, scope }),
                None => {
                    let help = did_you_mean(name, Lint::names());
                    mistakes.push(warning(&format!("there is no lint named `{name}`")).with_help(help));
                }
            }
        }
    }
}

/// What a comment says after the mark, up to the ` -- ` that starts a reason.
fn words(comment: &str) -> Vec<&str> {
    let Some((_, text)) = comment.split_once(MARK) else { return Vec::new() };
    let directive = text.split_once(" -- ").map_or(text, |(directive, _reason)| directive);
    directive.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect()
}

/// The comments that start with the mark.
fn comments(file: &RuleFile) -> Vec<Span> {
    let text = &file.source.text;
    let mut comments = Vec::new();
    for (at, _) in text.match_indices(MARK) {
        let Some(before_hash) = text[..at].trim_end_matches(' ').strip_suffix('#') else { continue };
        let hash = before_hash.len();
        let line = file.source.line_at(at).span;
        if !documents_at(file, line).iter().any(|document| is_in_scalar(document, hash, line)) {
            comments.push(Span::new(hash, hash + text[hash..line.end].trim_end().len()));
        }
    }
    comments
}

/// The documents of the embedded file that holds the whole line, or else the documents of the outer file.
fn documents_at(file: &RuleFile, line: Span) -> &[Node] {
    for inner in &file.contents.embedded {
        let value = inner.embedding.location.span;
        let is_block = file.source.text[value.range()].starts_with('|');
        if is_block && value.start < line.start && line.start < value.end {
            return &inner.documents;
        }
    }
    &file.contents.documents
}

fn is_in_scalar(node: &Node, offset: usize, line: Span) -> bool {
    let within = |child| is_in_scalar(child, offset, line);
    node.span.range().contains(&offset)
        && match &node.kind {
            Kind::Scalar(_, style) => *style != Style::Block || node.span.start < line.start,
            Kind::Sequence(items) => items.iter().any(within),
            Kind::Mapping(entries) => entries.iter().any(|(_, value)| within(value)),
        }
}

fn rules(file: &RuleFile) -> impl DoubleEndedIterator<Item = &Rule> {
    file.groups.iter().filter(|group| group.maker != GroupMaker::SloRecord).flat_map(|group| &group.rules)
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

/// The rule that a comment is in, or follows with the indentation of its keys.
fn rule_around(file: &RuleFile, comment: Span) -> Option<&Rule> {
    let rule =
        rules(file).filter(|rule| rule.node.span.start < comment.start).max_by_key(|rule| rule.node.span.start)?;
    let (_, rule_column) = file.source.position(rule.node.span.start);
    let (_, comment_column) = file.source.position(comment.start);
    let between = file.source.text.get(rule.node.span.end..comment.start).unwrap_or("");
    if comment_column >= rule_column && between.lines().all(is_blank_or_comment) { Some(rule) } else { None }
}

/// The rule on the next line that is not blank or a comment.
fn rule_below(file: &RuleFile, comment: Span) -> Option<&Rule> {
    let lines = file.source.text[comment.start..].split_inclusive('\n');
    let skipped: usize = lines.take_while(|line| is_blank_or_comment(line)).map(str::len).sum();
    let next = file.source.line_at(comment.start + skipped).span;
    rules(file).rfind(|rule| rule.node.span.start <= next.end && next.start < rule.node.span.end)
}
