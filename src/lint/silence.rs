//! `# burnlatch: ignore NAME` in or above a rule, and `# burnlatch: ignore-file NAME` anywhere.

use super::Lint;
use crate::diagnostic::{Diagnostic, Level, Location, Span, did_you_mean};
use crate::rules::{Rule, RuleFile};
use crate::yaml::{Kind, Node, Style};

const MARK: &str = "burnlatch:";

/// Each silenced lint, with the span of its rule, or `None` for the whole file.
#[derive(Default)]
pub struct Silences(Vec<(&'static str, Option<Span>)>);

impl Silences {
    pub fn cover(&self, lint: &Lint, rule: &Rule) -> bool {
        self.0.iter().any(|(name, span)| *name == lint.name && span.is_none_or(|span| span == rule.node.span))
    }

    /// The silences of a file, and a warning for each comment that fails to be one.
    pub fn read(file: &RuleFile) -> (Self, Vec<Diagnostic>) {
        let (mut silences, mut mistakes) = (Self::default(), Vec::new());
        for comment in comments(file) {
            let location = Location { source: file.source.clone(), span: comment };
            let mut complain = |message: String, help: Option<String>| {
                mistakes.push(Diagnostic::new(Level::Warning, message).at(location.clone()).help(help));
            };
            let text = file.source.text[comment.range()].split_once(MARK).map_or("", |(_, text)| text);
            let directive = text.split_once(" -- ").map_or(text, |(directive, _reason)| directive);
            let mut words = directive.split([' ', '\t', ',']).filter(|word| !word.is_empty()).peekable();
            let rule = match (words.next(), owner(file, comment)) {
                (Some("ignore-file"), _) => None,
                (Some("ignore"), Some(rule)) => Some(rule.node.span),
                (Some("ignore"), None) => {
                    let help = "put it in or above a rule, or write `ignore-file`".to_owned();
                    complain("this comment belongs to no valid rule".to_owned(), Some(help));
                    continue;
                }
                _ => continue,
            };
            if words.peek().is_none() {
                complain("this comment names no lint".to_owned(), None);
            }
            for name in words {
                match Lint::named(name) {
                    Some(lint) => silences.0.push((lint.name, rule)),
                    None => complain(format!("there is no lint named `{name}`"), did_you_mean(name, Lint::names())),
                }
            }
        }
        (silences, mistakes)
    }
}

fn comments(file: &RuleFile) -> impl Iterator<Item = Span> {
    let text = &file.source.text;
    text.match_indices(MARK).filter_map(move |(at, _)| {
        let hash = text[..at].trim_end_matches(' ').strip_suffix('#')?.len();
        let line = file.source.line_at(at).1;
        let is_text = file.documents.iter().any(|document| is_in_scalar(document, hash, line));
        (!is_text).then(|| Span::new(hash, hash + text[hash..line.end].trim_end().len()))
    })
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

/// The rule that a comment is in, or else directly above.
fn owner(file: &RuleFile, comment: Span) -> Option<&Rule> {
    let source = &file.source;
    let rules = || file.groups.iter().flat_map(|group| &group.rules);
    let is_filler = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let is_inside = |rule: &&Rule| {
        let between = source.text.get(rule.node.span.end..comment.start).unwrap_or("");
        source.position(comment.start).1 >= source.position(rule.node.span.start).1
            && between.lines().all(|line| is_filler(&line))
    };
    rules().rfind(|rule| rule.node.span.start < comment.start).filter(is_inside).or_else(|| {
        let filler = source.text[comment.start..].split_inclusive('\n').take_while(is_filler);
        let next = source.line_at(comment.start + filler.map(str::len).sum::<usize>()).1;
        rules().rfind(|rule| rule.node.span.start <= next.end && next.start < rule.node.span.end)
    })
}
