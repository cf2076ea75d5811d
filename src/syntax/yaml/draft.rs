//! A document as it should be: a copy of its tree, which can be changed.

use super::node::{Kind, Node, Style};
use super::scalar::is_string_when_plain;

#[derive(Clone, Debug)]
pub enum Draft {
    /// A scalar that was read without quotes, and keeps its type by staying so.
    Plain(String),
    Text(String),
    List(Vec<ListItem>),
    Map(Vec<(Draft, Draft)>),
}

#[derive(Clone, Debug)]
pub struct ListItem {
    pub value: Draft,
    /// A comment to write above the item.
    pub comment: Option<String>,
    /// Whether the item was in the list that the draft is a copy of.
    pub(super) is_original: bool,
}

/// The way from a list of documents down to one node.
#[derive(Clone, Debug, Default)]
pub struct Path(Vec<Step>);

#[derive(Clone, Copy, Debug)]
enum Step {
    Key(&'static str),
    Item(usize),
    /// The value of a mapping's n-th entry.
    Value(usize),
}

impl Path {
    pub fn key(&self, key: &'static str) -> Self {
        Self([&self.0[..], &[Step::Key(key)]].concat())
    }

    pub fn item(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Item(index)]].concat())
    }

    pub fn value(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Value(index)]].concat())
    }

    /// The place of the document, if the path ends at one.
    pub fn document(&self) -> Option<usize> {
        if let [Step::Item(index)] = self.0[..] { Some(index) } else { None }
    }
}

impl ListItem {
    pub fn new(value: Draft, comment: Option<String>) -> Self {
        Self { value, comment, is_original: false }
    }
}

impl From<&Node> for Draft {
    fn from(node: &Node) -> Self {
        match &node.kind {
            Kind::Scalar(text, Style::Plain) => Self::Plain(text.to_string()),
            Kind::Scalar(text, _) => Self::Text(text.to_string()),
            Kind::Sequence(items) => Self::list_of(items),
            Kind::Mapping(entries) => {
                Self::Map(entries.iter().map(|(key, value)| (key.into(), value.into())).collect())
            }
        }
    }
}

impl Draft {
    /// A list of items without comments.
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().map(|item| ListItem::new(item, None)).collect())
    }

    pub fn list_of(nodes: &[Node]) -> Self {
        Self::List(nodes.iter().map(|node| ListItem { value: node.into(), comment: None, is_original: true }).collect())
    }

    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (Self::text(key), value)).collect())
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        match self {
            Self::Plain(text) | Self::Text(text) => Some(text),
            Self::List(_) | Self::Map(_) => None,
        }
    }

    pub fn at(&mut self, path: &Path) -> Option<&mut Self> {
        path.0.iter().try_fold(self, |draft, step| match *step {
            Step::Key(key) => draft.get_mut(key),
            Step::Item(index) => draft.items_mut().get_mut(index).map(|item| &mut item.value),
            Step::Value(index) => draft.entries_mut().get_mut(index).map(|(_, value)| value),
        })
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.entries_mut().iter_mut().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    pub fn items_mut(&mut self) -> &mut [ListItem] {
        if let Self::List(items) = self { items } else { &mut [] }
    }

    pub fn entries_mut(&mut self) -> &mut [(Self, Self)] {
        if let Self::Map(entries) = self { entries } else { &mut [] }
    }

    /// Puts `value` under `key` of a mapping, in the old value's place if there was one.
    pub fn set(&mut self, key: &str, value: Self) {
        if let Some(old) = self.get_mut(key) {
            *old = value;
        } else if let Self::Map(entries) = self {
            entries.push((Self::text(key), value));
        }
    }

    /// As `set`, but a new entry goes right after the entry `earlier`, if there is one.
    pub fn set_after(&mut self, earlier: &str, key: &str, value: Self) {
        if self.get_mut(key).is_none()
            && let Self::Map(entries) = self
            && let Some(place) = entries.iter().position(|(name, _)| name.as_str() == Some(earlier))
        {
            entries.insert(place + 1, (Self::text(key), value));
        } else {
            self.set(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) {
        if let Self::Map(entries) = self {
            entries.retain(|(name, _)| name.as_str() != Some(key));
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Plain(text) if Node::scalar(text).is_null())
    }

    /// Makes a string of a scalar that might be read as a number, a boolean or a null.
    pub fn make_string(&mut self) {
        if self.is_null() {
            *self = Self::text("");
        } else if let Self::Plain(text) = self {
            *self = Self::Text(std::mem::take(text));
        }
    }

    /// Whether `node` holds what this does. Comments and the order of keys do not count.
    pub(super) fn is_met_by(&self, node: &Node) -> bool {
        match (self, &node.kind) {
            (Self::Plain(own), Kind::Scalar(text, _)) => **own == **text || (own.is_empty() && node.is_null()),
            (Self::Text(own), Kind::Scalar(text, style)) => {
                **own == **text && (*style != Style::Plain || is_string_when_plain(text))
            }
            (Self::List(own), Kind::Sequence(items)) => {
                own.len() == items.len() && own.iter().zip(&**items).all(|(own, item)| own.value.is_met_by(item))
            }
            (Self::Map(own), Kind::Mapping(entries)) => {
                let has = |(key, value): &(Self, Self)| {
                    entries.iter().any(|(name, node)| key.is_met_by(name) && value.is_met_by(node))
                };
                own.len() == entries.len() && own.iter().all(has)
            }
            _ => false,
        }
    }
}
