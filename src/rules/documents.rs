//! Says what each document of a stream is, and finds the rules among them.

use crate::yaml::{Node, Path};

/// What a document, or an item of a Kubernetes `List`, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DocumentKind {
    /// Nothing but comments.
    Empty,
    /// A rule file as Prometheus reads it.
    Plain,
    /// A `PrometheusRule` or a `VMRule`.
    RuleObject,
    /// A Kubernetes `List`.
    List,
    /// Any other Kubernetes object.
    Other,
}

impl DocumentKind {
    pub fn of(document: &Node) -> Self {
        match document.get("kind").and_then(Node::as_str) {
            Some("PrometheusRule" | "VMRule") => Self::RuleObject,
            Some(kind) if kind.ends_with("List") => Self::List,
            Some(_) if document.get("groups").is_none() => Self::Other,
            None if document.is_null() => Self::Empty,
            _ => Self::Plain,
        }
    }
}

/// What holds a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    PlainDocument,
    KubernetesObject,
}

/// A mapping that holds `groups`: a plain rule file, or the `spec` of an object.
pub struct RuleList<'a> {
    pub node: &'a Node,
    pub path: Path,
    pub container: Container,
}

pub fn rule_lists(documents: &[Node]) -> Vec<RuleList<'_>> {
    let mut lists = Vec::new();
    find_lists(documents, &Path::default(), &mut lists);
    lists
}

fn find_lists<'a>(documents: &'a [Node], parent: &Path, lists: &mut Vec<RuleList<'a>>) {
    for (index, document) in documents.iter().enumerate() {
        let path = parent.item(index);
        match DocumentKind::of(document) {
            DocumentKind::Plain => lists.push(RuleList { node: document, path, container: Container::PlainDocument }),
            DocumentKind::RuleObject => {
                if let Some(node) = document.get("spec") {
                    lists.push(RuleList { node, path: path.key("spec"), container: Container::KubernetesObject });
                }
            }
            DocumentKind::List => find_lists(document.get("items").map_or(&[], Node::items), &path.key("items"), lists),
            DocumentKind::Empty | DocumentKind::Other => {}
        }
    }
}
