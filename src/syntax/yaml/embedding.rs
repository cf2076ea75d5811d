//! YAML inside a scalar of other YAML, as in a Kubernetes `ConfigMap`: the way between the two texts.

use std::sync::Arc;

use crate::base::diagnostic::{Location, Span};

#[derive(Debug)]
pub struct Embedding {
    /// The scalar's value.
    pub text: Arc<str>,
    /// The location of the scalar that holds the embedded text.
    pub location: Location,
    /// The visible ones, in order.
    pub(super) characters: Vec<Character>,
}

#[derive(Debug)]
pub(super) struct Character {
    pub in_value: Span,
    pub in_file: Span,
}

impl Embedding {
    /// Where the file spells a part of the value. A part with nothing visible is just after the character before it.
    pub(super) fn in_file(&self, span: Span) -> Span {
        let first = self.characters.partition_point(|character| character.in_value.start < span.start);
        let end = self.characters.partition_point(|character| character.in_value.start < span.end);
        if first < end {
            return self.characters[first].in_file.to(self.characters[end - 1].in_file);
        }
        let at = self.characters[..first].last().map_or(self.location.span.start, |before| before.in_file.end);
        Span::new(at, at)
    }

    /// The part of the value that the file spells there.
    pub(super) fn in_value(&self, span: Span) -> Span {
        let first = self.characters.partition_point(|character| character.in_file.start < span.start);
        let end = self.characters.partition_point(|character| character.in_file.start < span.end);
        if first < end {
            self.characters[first].in_value.to(self.characters[end - 1].in_value)
        } else {
            Span::default()
        }
    }
}
