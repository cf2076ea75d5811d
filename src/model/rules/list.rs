//! A mapping that holds `groups`: a plain rule file, or the `spec` of an object.

use std::sync::Arc;

use super::schema::{Owner, Part, Schema};
use crate::syntax::yaml::{Embedding, Node, Path};

index_vec::define_index_type! {
    /// A place among the rule files inside one file's `ConfigMap`s.
    pub struct EmbeddedId = u32;
}

/// A rule file that is a value of a `ConfigMap`. The spans of its nodes are those of the outer file.
#[derive(Clone, Debug)]
pub struct EmbeddedFile {
    pub embedding: Arc<Embedding>,
    pub documents: Vec<Node>,
    /// The path of the embedding value among the outer file's documents.
    pub path: Path,
}

#[derive(Debug)]
pub struct RuleList {
    pub node: Node,
    pub schema: Schema,
    /// The embedded file whose documents it is among, or `None` for the outer file.
    pub within: Option<EmbeddedId>,
    /// The list's path among that file's documents.
    pub path: Path,
    /// The path of the list's groups. Nested groups may stand under another key than `groups`.
    pub groups_path: Path,
    /// Whether the list stands inside YAML of an unknown kind, such as a Helm chart's values.
    pub is_nested: bool,
}

/// A key of the list, of one of its groups or of one of their rules.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub part: Part,
    pub name: &'a str,
    pub key: &'a Node,
    pub value: &'a Node,
}

impl Entry<'_> {
    pub fn owner(&self) -> Option<Owner> {
        Owner::of(self.part, self.name)
    }
}

impl RuleList {
    /// Whether it is a `VMRule`, or has a key that only vmalert knows.
    pub fn is_vmalerts(&self) -> bool {
        self.schema == Schema::VmRule || self.entries().iter().any(|entry| entry.owner() == Some(Owner::Vmalert))
    }

    pub fn new(node: &Node, schema: Schema, path: Path) -> Self {
        Self { node: node.clone(), schema, within: None, groups_path: path.key("groups"), path, is_nested: false }
    }

    /// The index of the list's document, if the list is a whole document.
    pub fn document(&self) -> Option<usize> {
        if self.is_nested { None } else { self.path.document() }
    }

    /// Whether the list is a plain rule file, with no object around it.
    pub fn is_outer_document(&self) -> bool {
        self.within.is_none() && self.document().is_some()
    }

    /// Mimir's name for the set of groups.
    pub fn namespace(&self) -> Option<&str> {
        self.node.get("namespace")?.as_str()
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries: Vec<_> = entries_of(Part::File, &self.node).collect();
        for group in self.node.items_of("groups") {
            entries.extend(entries_of(Part::Group, group));
            for rule in group.items_of("rules") {
                entries.extend(entries_of(Part::Rule, rule));
            }
        }
        entries
    }

    /// The first key that only burnlatch knows. `burn()` cannot be used without one.
    pub fn first_extension(&self) -> Option<Entry<'_>> {
        self.entries().into_iter().find(|entry| entry.owner() == Some(Owner::Burnlatch))
    }

    /// The text of each `expr`.
    pub fn expressions(&self) -> impl Iterator<Item = &str> + Clone {
        let rules = self.node.items_of("groups").iter().flat_map(|group| group.items_of("rules"));
        rules.filter_map(|rule| rule.get("expr")?.as_str())
    }
}

fn entries_of(part: Part, mapping: &Node) -> impl Iterator<Item = Entry<'_>> {
    mapping.entries().iter().filter_map(move |(key, value)| Some(Entry { part, name: key.as_str()?, key, value }))
}
