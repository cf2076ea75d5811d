//! Reads typed values out of the tree, and collects every error instead of stopping at the first.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::embedding::Embedding;
use super::node::{Kind, Node};
use super::text::Text;
use crate::base::diagnostic::{Diagnostic, InputError, Location, Source, did_you_mean};
use crate::base::labels::Labels;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnknownFields {
    #[default]
    Refuse,
    Ignore,
}

pub struct Reader {
    pub source: Arc<Source>,
    pub unknown_fields: UnknownFields,
    /// The scalar that the nodes now being read are inside.
    pub embedding: Option<Arc<Embedding>>,
    errors: Vec<Diagnostic>,
}

/// A mapping whose keys have been checked.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub node: &'a Node,
    what: &'static str,
}

impl<'a> Fields<'a> {
    /// Stands for a mapping that `node`, a scalar, abbreviates.
    pub fn empty(node: &'a Node) -> Self {
        Self { node, what: "this" }
    }

    pub fn get(self, key: &str) -> Option<&'a Node> {
        self.node.get(key)
    }
}

impl Reader {
    pub fn new(source: &Arc<Source>, unknown_fields: UnknownFields) -> Self {
        Self { source: source.clone(), unknown_fields, embedding: None, errors: Vec::new() }
    }

    /// A reader of the same file, with no errors yet.
    pub fn fork(&self) -> Self {
        Self { embedding: self.embedding.clone(), ..Self::new(&self.source, self.unknown_fields) }
    }

    /// The errors so far, in file order. A node that aliases repeat is reported once.
    pub fn into_errors(mut self) -> Vec<Diagnostic> {
        let key = |error: &Diagnostic| (error.location.as_ref().map(|at| at.span), error.message.clone());
        self.errors.sort_by_key(key);
        self.errors.dedup_by_key(|error| key(error));
        self.errors
    }

    pub fn finish<T>(self, value: T) -> Result<T, InputError> {
        if self.errors.is_empty() { Ok(value) } else { Err(InputError(self.into_errors())) }
    }

    pub fn location(&self, node: &Node) -> Location {
        Location { source: self.source.clone(), span: node.head() }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.errors.push(diagnostic);
    }

    pub fn error(&mut self, node: &Node, message: impl Display) {
        self.report(Diagnostic::error(message).at(self.location(node)));
    }

    pub fn refuse<T>(&mut self, node: &Node, message: impl Display) -> Option<T> {
        self.error(node, message);
        None
    }

    pub fn entries<'a>(&mut self, node: &'a Node, what: &str) -> Option<&'a [(Node, Node)]> {
        if !node.is_mapping() && !node.is_null() {
            return self.refuse(node, format!("expected {what}, written as `key: value` pairs"));
        }
        let mut seen = FxHashSet::default();
        for (key, _) in node.entries() {
            match key.as_str() {
                Some(name) if !seen.insert(name) => self.error(key, format!("the key `{name}` appears twice")),
                Some(_) => {}
                None => self.error(key, "expected a key; text that starts with `{` needs quotes"),
            }
        }
        Some(node.entries())
    }

    /// Checks that `node` is a mapping with only `known` keys. `what` names it in messages: "a rule".
    pub fn fields<'a>(&mut self, node: &'a Node, what: &'static str, known: &[&str]) -> Option<Fields<'a>> {
        self.fields_with_advice(node, what, known, |_| None)
    }

    /// `advise` may know better than a guess at the spelling what to say of an unknown key.
    pub fn fields_with_advice<'a>(
        &mut self,
        node: &'a Node,
        what: &'static str,
        known: &[&str],
        advise: impl Fn(&str) -> Option<String>,
    ) -> Option<Fields<'a>> {
        for (key, _) in self.entries(node, what)? {
            let Some(name) = key.as_str() else { continue };
            if known.contains(&name) || self.unknown_fields == UnknownFields::Ignore {
                continue;
            }
            let help = advise(name)
                .or_else(|| did_you_mean(name, known.iter().copied()))
                .unwrap_or_else(|| format!("the keys are: {}", known.join(", ")));
            let message = format!("unknown key `{name}` in {what}");
            self.report(Diagnostic::error(message).at(self.location(key)).with_help(help));
        }
        Some(Fields { node, what })
    }

    pub fn required<'a>(&mut self, fields: Fields<'a>, key: &str) -> Option<&'a Node> {
        match fields.get(key) {
            Some(value) if value.as_str() != Some("") => Some(value),
            Some(_) | None => self.refuse(fields.node, format!("{} needs `{key}`", fields.what)),
        }
    }

    pub fn required_text(&mut self, fields: Fields<'_>, key: &str) -> Option<Text> {
        self.required(fields, key).and_then(|node| self.text(node))
    }

    /// A null scalar is empty text.
    pub fn text(&mut self, node: &Node) -> Option<Text> {
        match &node.kind {
            Kind::Scalar(value, style) => {
                let value = if node.is_null() { "".into() } else { value.clone() };
                Some(Text {
                    value,
                    style: *style,
                    location: self.location(node),
                    embedding: self.embedding.clone(),
                    is_written: true,
                })
            }
            Kind::Sequence(_) => self.refuse(node, "expected text, found a list"),
            Kind::Mapping(_) => {
                self.refuse(node, "expected text, found a mapping; text that starts with `{` needs quotes")
            }
        }
    }

    pub fn optional_text(&mut self, fields: Fields<'_>, key: &str) -> Option<Text> {
        self.text(fields.get(key)?)
    }

    pub fn parse_with<T, E: Display>(&mut self, node: &Node, parse: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
        match parse(&self.text(node)?) {
            Ok(value) => Some(value),
            Err(error) => self.refuse(node, error),
        }
    }

    pub fn optional<T: FromStr<Err: Display>>(&mut self, fields: Fields<'_>, key: &str) -> Option<T> {
        self.parse_with(fields.get(key)?, str::parse)
    }

    pub fn boolean(&mut self, node: &Node) -> Option<bool> {
        self.choice(
            node,
            &[("true", true), ("false", false), ("yes", true), ("no", false), ("on", true), ("off", false)],
        )
    }

    pub fn flag(&mut self, fields: Fields<'_>, key: &str) -> bool {
        fields.get(key).and_then(|node| self.boolean(node)).unwrap_or(false)
    }

    /// One of a fixed set of words, in any letter case.
    pub fn choice<T: Copy>(&mut self, node: &Node, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text(node)?;
        if let Some((_, value)) = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&text)) {
            return Some(*value);
        }
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        self.refuse(node, format!("`{}` is not one of: {}", &*text, words.join(", ")))
    }

    pub fn list<'a>(&mut self, node: Option<&'a Node>) -> &'a [Node] {
        let Some(node) = node else { return &[] };
        if !node.is_null() && !node.is_list() {
            self.error(node, "expected a list");
        }
        node.items()
    }

    /// What `read` makes of each item of a list.
    pub fn each<T>(&mut self, list: Option<&Node>, mut read: impl FnMut(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        let mut values = Vec::new();
        for item in self.list(list) {
            if let Some(value) = read(self, item) {
                values.push(value);
            }
        }
        values
    }

    pub fn text_pairs(&mut self, node: Option<&Node>) -> Vec<(Text, Text)> {
        let entries = node.and_then(|node| self.entries(node, "names and values")).unwrap_or_default();
        let mut pairs = Vec::new();
        for (key, value) in entries {
            // A key that is not text has been reported already.
            if key.as_str().is_some()
                && let Some(key) = self.text(key)
                && let Some(value) = self.text(value)
            {
                pairs.push((key, value));
            }
        }
        pairs
    }

    pub fn labels(&mut self, node: Option<&Node>) -> Labels {
        self.text_pairs(node).iter().map(|(name, value)| (&**name, &**value)).collect()
    }
}
