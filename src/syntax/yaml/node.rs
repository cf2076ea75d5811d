use std::sync::Arc;

use crate::base::diagnostic::Span;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// Where the node's content is written. For an alias, that is at the anchor.
    pub span: Span,
    /// The text that stands in its place: for an alias, the `*name`.
    pub site: Span,
    pub(super) layout: Layout,
}

/// How a collection is written.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Layout {
    /// Whether the node is written in brackets or braces.
    pub is_flow: bool,
    /// Whether the mapping has a `<<` key.
    pub has_merges: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Scalar(Arc<str>, Style),
    Sequence(Arc<[Node]>),
    /// Keys and values, with `<<` merges already applied.
    Mapping(Arc<[(Node, Node)]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Block,
}

impl Node {
    /// A scalar that stands alone, as all of its own text.
    pub fn scalar(text: &str) -> Self {
        let span = Span::new(0, text.len());
        Self { kind: Kind::Scalar(text.into(), Style::Plain), span, site: span, layout: Layout::default() }
    }

    /// Other content, in this node's place.
    pub fn with_kind(&self, kind: Kind) -> Self {
        Self { kind, ..*self }
    }

    pub fn is_merge_key(&self) -> bool {
        matches!(&self.kind, Kind::Scalar(name, Style::Plain) if &**name == "<<")
    }

    pub(super) fn is_alias(&self) -> bool {
        self.site.start != self.span.start
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Scalar(text, Style::Plain) if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::Sequence(items) => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.kind {
            Kind::Mapping(entries) => entries,
            _ => &[],
        }
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self.kind, Kind::Mapping(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::Sequence(_))
    }

    /// The key itself, where the mapping has it.
    pub fn key(&self, name: &str) -> Option<&Node> {
        self.entries().iter().map(|(key, _)| key).find(|key| key.as_str() == Some(name))
    }

    /// The items of the list under `key`, if there is one.
    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::items)
    }

    /// The first of this node and the values below it that is wanted.
    pub fn find(&self, is_wanted: &impl Fn(&Node) -> bool) -> Option<&Node> {
        if is_wanted(self) {
            return Some(self);
        }
        let values = self.entries().iter().map(|(_, value)| value);
        values.chain(self.items()).find_map(|child| child.find(is_wanted))
    }

    /// The value under `key`, unless it is missing or null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let (_, value) = self.entries().iter().find(|(name, _)| name.as_str() == Some(key))?;
        (!value.is_null()).then_some(value)
    }

    /// The part worth underlining: a scalar itself, or the first entry of a collection.
    pub fn head(&self) -> Span {
        match (self.entries().first(), self.items().first()) {
            (Some((key, value)), _) if value.as_str().is_some() && value.span.start > key.span.start => {
                key.span.to(value.span)
            }
            (Some((key, _)), _) => key.span,
            (_, Some(item)) => item.head(),
            _ => self.span,
        }
    }
}
