//! Assembles the output's YAML documents. Prometheus reads only a file's first document, so plain rule documents are
//! merged.

use std::cell::Cell;

use rustc_hash::FxHashSet;

use crate::base::diagnostic::Diagnostic;
use crate::model::rules::{DocumentRole, FileDraft, Group, RuleFile, Schema, StreamDraft};
use crate::syntax::yaml::{DocumentText, Draft, ListItem};

/// How every compiled file begins.
const MARK: &str = "# Written by `burnlatch compile`.";

/// Whether `compile` wrote this text.
pub fn is_compiled(text: &str) -> bool {
    text.starts_with(MARK)
}

/// Errors for the groups whose names would repeat once the plain documents are one.
pub fn clashing_groups(groups: &[Group]) -> Vec<Diagnostic> {
    let mut seen = FxHashSet::default();
    let mut errors = Vec::new();
    for Group { name, list, .. } in groups.iter().filter(|group| group.list.document().is_some()) {
        if !seen.insert((list.within, list.namespace(), &**name)) {
            let message = format!("cannot compile the group `{}`: an earlier document has one of that name", &**name);
            let help = "rename one: Prometheus reads one document of a file, so the documents are joined";
            errors.push(Diagnostic::error(message).at(name.location.clone()).with_help(help.to_owned()));
        }
    }
    errors
}

/// Errors for the keys of the plain documents that Kubernetes would refuse or drop in a `PrometheusRule`.
pub fn unwrappable_keys(file: &RuleFile) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for list in file.contents.lists.iter().filter(|list| list.is_outer_document()) {
        for entry in list.entries() {
            if let Some(owner) = entry.owner()
                && !Schema::PrometheusRule.keys(entry.part).contains(&entry.name)
            {
                let message = format!("cannot wrap this file: a `PrometheusRule` has no `{}`", entry.name);
                let help = format!("remove the key, or give the plain file to {}", owner.name());
                errors.push(Diagnostic::error(message).at(file.location(entry.key)).with_help(help));
            }
        }
    }
    errors
}

/// With `object_name`, the plain document is wrapped in a `PrometheusRule`.
pub fn text(draft: FileDraft<'_>, object_name: Option<&str>) -> Written {
    let has_lost_layout = Cell::new(false);
    let write = |stream: StreamDraft<'_>, object_name| {
        let documents = documents(stream, object_name);
        has_lost_layout.set(has_lost_layout.get() || documents.iter().any(|document| document.has_lost_layout));
        documents
    };
    let outer = draft.into_stream(|embedded| write(embedded, None));
    let body = DocumentText::join(&write(outer, object_name));
    let text = format!("{MARK} Edit the source, and compile it again.\n{body}");
    Written { text, has_lost_layout: has_lost_layout.get() }
}

pub struct Written {
    pub text: String,
    /// Whether a document had to be written afresh.
    pub has_lost_layout: bool,
}

fn documents(mut stream: StreamDraft<'_>, object_name: Option<&str>) -> Vec<DocumentText> {
    join_plain_documents(&mut stream);
    let mut plain = Vec::new();
    let mut others = Vec::new();
    for (role, text) in std::mem::take(&mut stream.roles).into_iter().zip(stream.rewritten()) {
        match role {
            DocumentRole::RuleFile { .. } => plain.push(text),
            DocumentRole::Other => others.push(text),
            DocumentRole::Empty => {}
        }
    }
    if plain.is_empty() && others.is_empty() {
        plain.push(DocumentText::new(Draft::map([("groups", Draft::List(Vec::new()))])));
    }
    if let Some(name) = object_name {
        plain = plain.into_iter().map(|spec| spec.nested(prometheus_rule(name), "spec")).collect();
    }
    plain.into_iter().chain(others).collect()
}

/// Moves the groups of the later plain documents to the first. Each of Mimir's namespaces keeps a document.
fn join_plain_documents(stream: &mut StreamDraft<'_>) {
    for index in 0..stream.roles.len() {
        let role @ DocumentRole::RuleFile { .. } = stream.roles[index] else { continue };
        let first = stream.roles.iter().position(|other| *other == role).unwrap_or(index);
        let mut groups = groups_of(&mut stream.drafts[first]);
        if first < index {
            let moved = groups_of(&mut stream.drafts[index]);
            groups.extend(moved.into_iter().map(|group| ListItem::new(group.value, None)));
            stream.roles[index] = DocumentRole::Empty;
        }
        stream.drafts[first].set("groups", Draft::List(groups));
    }
}

fn groups_of(document: &mut Draft) -> Vec<ListItem> {
    document.get_mut("groups").map(|groups| groups.items_mut().to_vec()).unwrap_or_default()
}

fn prometheus_rule(name: &str) -> Draft {
    Draft::map([
        ("apiVersion", Draft::text("monitoring.coreos.com/v1")),
        ("kind", Draft::text("PrometheusRule")),
        ("metadata", Draft::map([("name", Draft::text(name))])),
    ])
}
