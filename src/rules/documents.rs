//! Finds the rules among the documents of a stream.

use crate::yaml::Node;

/// A mapping that holds `groups`.
pub enum RuleList<'a> {
    /// A plain rule file.
    Plain(&'a Node),
    /// The `spec` of a `PrometheusRule` or a `VMRule`.
    Object(&'a Node),
}

impl<'a> RuleList<'a> {
    pub fn node(&self) -> &'a Node {
        let (Self::Plain(node) | Self::Object(node)) = self;
        node
    }
}

/// Kubernetes objects of other kinds are skipped.
pub fn rule_lists(documents: &[Node]) -> Vec<RuleList<'_>> {
    let lists = documents.iter().flat_map(|document| match document.get("kind").and_then(Node::as_str) {
        Some("PrometheusRule" | "VMRule") => document.get("spec").map(RuleList::Object).into_iter().collect(),
        Some(kind) if kind.ends_with("List") => rule_lists(document.get("items").map_or(&[], Node::items)),
        Some(_) if document.get("groups").is_none() => Vec::new(),
        _ => vec![RuleList::Plain(document)],
    });
    lists.collect()
}
