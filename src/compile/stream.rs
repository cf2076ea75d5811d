//! Puts the documents of the output together. Prometheus reads only the first of a file, so plain ones become one.

use crate::diagnostic::Diagnostic;
use crate::rules::{Container, DocumentKind, FileDraft, Group, RuleFile};
use crate::yaml::{DocumentText, Draft, ListItem, Text};

const HEADER: &str = "# Written by `burnlatch compile`. Edit the source, and compile it again.\n";

/// Errors for the groups whose names would repeat once the plain documents are one.
pub fn clashing_groups(groups: &[Group]) -> Vec<Diagnostic> {
    let joined = groups.iter().filter(|group| group.container == Container::PlainDocument);
    let refuse = |name: &Text| {
        Diagnostic::error(format!("cannot compile the group `{}`: an earlier document has one of that name", &**name))
            .at(name.location.clone())
            .with_help("rename one: Prometheus reads one document of a file, so the documents are joined".to_owned())
    };
    Group::repeated_names(joined).map(refuse).collect()
}

/// With `object_name`, the plain document is wrapped in a `PrometheusRule`.
pub fn text(file: &RuleFile, draft: FileDraft<'_>, object_name: Option<&str>) -> String {
    let (kinds, mut drafts): (Vec<_>, Vec<_>) = draft.into_documents().into_iter().unzip();
    join_plain_documents(&kinds, &mut drafts);
    let mut plain = None;
    let mut objects = Vec::new();
    for (kind, text) in kinds.into_iter().zip(file.rewritten(drafts)) {
        match kind {
            DocumentKind::Plain if plain.is_none() => plain = Some(text),
            DocumentKind::Plain | DocumentKind::Empty => {}
            DocumentKind::RuleObject | DocumentKind::List | DocumentKind::Other => objects.push(text),
        }
    }
    if plain.is_none() && objects.is_empty() {
        plain = Some(DocumentText::new(Draft::map([("groups", Draft::List(Vec::new()))])));
    }
    if let Some(name) = object_name {
        plain = plain.map(|spec| spec.nested(prometheus_rule(name), "spec"));
    }
    let documents: Vec<_> = plain.into_iter().chain(objects).collect();
    HEADER.to_owned() + &DocumentText::join(&documents)
}

/// Adds the groups of the later plain documents to the first.
fn join_plain_documents(kinds: &[DocumentKind], drafts: &mut [Draft]) {
    let mut plain = drafts.iter_mut().zip(kinds).filter(|(_, kind)| **kind == DocumentKind::Plain);
    let Some((first, _)) = plain.next() else { return };
    let mut groups = first.get_mut("groups").map(|groups| groups.items_mut().to_vec()).unwrap_or_default();
    for (later, _) in plain {
        for group in later.get_mut("groups").map_or(&mut [][..], Draft::items_mut) {
            groups.push(ListItem::new(group.value.clone(), None));
        }
    }
    first.set("groups", Draft::List(groups));
}

fn prometheus_rule(name: &str) -> Draft {
    Draft::map([
        ("apiVersion", Draft::text("monitoring.coreos.com/v1")),
        ("kind", Draft::text("PrometheusRule")),
        ("metadata", Draft::map([("name", Draft::text(name))])),
    ])
}
