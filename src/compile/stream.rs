//! Writes the documents of a file again, with other groups in them.

use super::yaml::Yaml;
use crate::diagnostic::Diagnostic;
use crate::rules::{Container, Group};
use crate::yaml::{Node, Text};

const HEADER: &str = "# Written by `burnlatch compile`. Edit the source, and compile it again.\n";

/// Gives the new form of each group, in the order of the file.
type WriteGroup<'a> = dyn FnMut(&Node) -> Option<Yaml> + 'a;

pub fn write(documents: &[Node], object_name: Option<&str>, write_group: &mut WriteGroup<'_>) -> String {
    // Prometheus reads one document of a file, so plain ones become one.
    let (mut plain, mut written) = (None, Vec::new());
    for document in documents.iter().filter(|document| !document.is_null()) {
        match object(document, write_group) {
            Some(object) => written.push(object),
            None => plain.get_or_insert_with(Vec::new).extend(groups(document, write_group)),
        }
    }
    if plain.is_some() || written.is_empty() {
        let spec = Yaml::map([("groups", Yaml::List(plain.unwrap_or_default()))]);
        written.insert(0, object_name.into_iter().fold(spec, prometheus_rule));
    }
    HEADER.to_owned() + &written.iter().map(Yaml::document).collect::<Vec<_>>().join("---\n")
}

/// Errors for the groups whose names would repeat once the plain documents are one.
pub fn clashing_groups(groups: &[Group]) -> Vec<Diagnostic> {
    let joined = groups.iter().filter(|group| group.container == Container::PlainDocument);
    let refuse = |name: &Text| {
        Diagnostic::error(format!("cannot compile the group `{}`: an earlier document has one of that name", &**name))
            .at(name.location.clone())
            .help("rename one: Prometheus reads one document of a file, so the documents are joined".to_owned())
    };
    Group::repeated_names(joined).map(refuse).collect()
}

fn groups(list: &Node, write_group: &mut WriteGroup<'_>) -> Vec<Yaml> {
    list.get("groups").map_or(&[][..], Node::items).iter().filter_map(write_group).collect()
}

fn rule_list(list: &Node, write_group: &mut WriteGroup<'_>) -> Yaml {
    Yaml::from(list).without(&["slos"]).with("groups", Yaml::List(groups(list, write_group)))
}

/// A Kubernetes object, changed only in its rules. `None` for a plain rule file.
fn object(document: &Node, write_group: &mut WriteGroup<'_>) -> Option<Yaml> {
    let same = Yaml::from(document);
    Some(match document.get("kind")?.as_str()? {
        "PrometheusRule" | "VMRule" => {
            document.get("spec").into_iter().fold(same, |same, spec| same.with("spec", rule_list(spec, write_group)))
        }
        kind if kind.ends_with("List") => {
            let items = document.get("items").map_or(&[][..], Node::items).iter();
            let items = items.map(|item| object(item, write_group).unwrap_or_else(|| rule_list(item, write_group)));
            same.with("items", Yaml::List(items.collect()))
        }
        _ if document.get("groups").is_some() => return None,
        _ => same,
    })
}

fn prometheus_rule(spec: Yaml, name: &str) -> Yaml {
    Yaml::map([
        ("apiVersion", Yaml::text("monitoring.coreos.com/v1")),
        ("kind", Yaml::text("PrometheusRule")),
        ("metadata", Yaml::map([("name", Yaml::text(name))])),
        ("spec", spec),
    ])
}
