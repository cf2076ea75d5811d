//! Finds a configuration where people keep it: by itself, in a Secret or a ConfigMap, in Helm values, or spread over
//! `AlertmanagerConfig` objects.

use std::io::Read;
use std::sync::Arc;

use base64::Engine;

use super::merges;
use crate::base::diagnostic::{Diagnostic, InputError, Source};
use crate::syntax::yaml::{self, Node, Reader, UnknownFields};

/// The kinds of object that hold a chart's values, or the configuration as text.
const HOLDERS: [&str; 6] = ["ConfigMap", "Secret", "HelmRelease", "HelmChart", "Application", "VMAlertmanager"];
/// The keys under which charts take template files.
const TEMPLATE_KEYS: [&str; 5] = ["data", "stringData", "templateFiles", "templates", "alertmanagerFiles"];
const MOST_UNPACKED_BYTES: u64 = 64 << 20;

/// A node, and a reader that knows where it is written.
pub struct Part {
    pub yaml: Reader,
    pub node: Node,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapping {
    None,
    Object,
    HelmValues,
}

#[derive(Default)]
pub struct Unwrapped {
    /// Each whole configuration.
    pub configurations: Vec<(Part, Wrapping)>,
    /// The `AlertmanagerConfig` objects.
    pub objects: Vec<Part>,
    /// What tells the operator how to merge them: an `Alertmanager` object, or a chart's `alertmanagerSpec`.
    pub operator_settings: Option<Node>,
    /// The namespace of the `Alertmanager` object.
    pub own_namespace: Option<String>,
    /// The template files that are kept beside a configuration, by their names.
    pub template_files: Vec<(String, Source)>,
    /// Whether Helm expands the configuration as a template of its own first.
    pub is_expanded_by_helm: bool,
}

fn kind_of(document: &Node) -> Option<&str> {
    document.get("apiVersion").and(document.get("kind")).and_then(Node::as_str)
}

fn is_configuration(node: &Node) -> bool {
    let has_route = node.get("route").is_some_and(|it| it.get("receiver").or(it.get("routes")).is_some());
    has_route || node.items_of("receivers").iter().any(|receiver| receiver.get("name").is_some())
}

fn reader(source: &Arc<Source>) -> Reader {
    Reader::new(source, UnknownFields::Refuse)
}

impl Unwrapped {
    pub fn add(&mut self, source: &Arc<Source>) -> Result<(), InputError> {
        let documents = yaml::parse(source)?;
        let is_plain = |first: &Node| kind_of(first).is_none() && is_configuration(first);
        if documents.first().is_some_and(is_plain) {
            return self.add_plain(source);
        }
        for document in &documents {
            self.add_document(&reader(source), document)?;
        }
        Ok(())
    }

    /// Takes the text for an `alertmanager.yml`, whatever it holds.
    pub fn add_plain(&mut self, source: &Arc<Source>) -> Result<(), InputError> {
        let documents = yaml::parse_unmerged(source)?;
        let Some(first) = documents.iter().take(1).find(|document| !document.is_null()) else {
            return Err(InputError::new(format!("{} is empty", source.name)));
        };
        if let Some(kind) = kind_of(first) {
            let error = Diagnostic::error(format!("no configuration of Alertmanager's is in this {kind}, or after it"));
            let help = "it may be in a Secret, a ConfigMap, Helm values or AlertmanagerConfig objects".to_owned();
            return Err(error.at(reader(source).location(first)).with_help(help).into());
        }
        self.configurations.push((Part { yaml: reader(source), node: merges::applied(first) }, Wrapping::None));
        Ok(())
    }

    fn add_document(&mut self, yaml: &Reader, document: &Node) -> Result<(), InputError> {
        match kind_of(document) {
            Some("AlertmanagerConfig") => self.objects.push(Part { yaml: yaml.fork(), node: document.clone() }),
            Some("Alertmanager") => {
                self.operator_settings = document.get("spec").cloned();
                let namespace = document.get("metadata").and_then(|metadata| metadata.get("namespace"));
                self.own_namespace = namespace.and_then(Node::as_str).map(str::to_owned);
            }
            Some(list) if list.ends_with("List") => {
                for item in document.items_of("items") {
                    self.add_document(yaml, item)?;
                }
            }
            Some("Secret") => {
                if let Some(texts) = document.get("stringData") {
                    self.search(yaml, "stringData", texts, Wrapping::Object)?;
                }
                for (key, value) in document.get("data").map(Node::entries).unwrap_or_default() {
                    self.add_encoded(yaml, key.as_str().unwrap_or_default(), value)?;
                }
            }
            Some(kind) if HOLDERS.contains(&kind) => self.search(yaml, "", document, Wrapping::Object)?,
            Some(_) => {}
            None => self.search(yaml, "", document, Wrapping::HelmValues)?,
        }
        Ok(())
    }

    /// `node` is the value of `key`.
    fn search(&mut self, yaml: &Reader, key: &str, node: &Node, wrapping: Wrapping) -> Result<(), InputError> {
        if is_configuration(node) {
            self.configurations.push((Part { yaml: yaml.fork(), node: node.clone() }, Wrapping::HelmValues));
            return Ok(());
        }
        if node.as_str().is_some() {
            return self.search_text(yaml, key, node, wrapping);
        }
        if key == "alertmanagerSpec" {
            self.operator_settings = Some(node.clone());
        }
        self.is_expanded_by_helm |= node.get("tplConfig").and_then(Node::as_str) == Some("true");
        for (name, value) in node.entries() {
            let name = name.as_str().unwrap_or_default();
            match value.as_str().filter(|text| TEMPLATE_KEYS.contains(&key) && is_template_file(name, text)) {
                Some(text) => self.template_files.push((name.to_owned(), part_of(yaml, name, text))),
                None => self.search(yaml, name, value, wrapping)?,
            }
        }
        for item in node.items() {
            self.search(yaml, key, item, wrapping)?;
        }
        Ok(())
    }

    fn search_text(&mut self, yaml: &Reader, key: &str, node: &Node, wrapping: Wrapping) -> Result<(), InputError> {
        let Some(text) = yaml.fork().text(node).filter(|text| may_hold_configuration(text)) else { return Ok(()) };
        let embedding = Arc::new(text.as_embedding());
        let documents = match yaml::parse_embedded(&embedding) {
            Ok(documents) => documents,
            Err(error) if key.to_lowercase().contains("alertmanager") => return Err(error.into()),
            Err(_) => return Ok(()),
        };
        let mut inner = yaml.fork();
        inner.embedding = Some(embedding.clone());
        match documents.first() {
            Some(first) if is_configuration(first) => {
                for unmerged in yaml::parse_embedded_unmerged(&embedding)?.iter().take(1) {
                    let part = Part { yaml: inner.fork(), node: merges::applied(unmerged) };
                    self.configurations.push((part, Wrapping::Object));
                }
                Ok(())
            }
            // Values that are kept as text hold no further text of this kind, and spans go only one level deep.
            Some(first) if yaml.embedding.is_none() && first.is_mapping() => self.search(&inner, "", first, wrapping),
            Some(_) | None => Ok(()),
        }
    }

    /// A value of a Secret's `data`. The operator's own Secret has it compressed too.
    fn add_encoded(&mut self, yaml: &Reader, key: &str, value: &Node) -> Result<(), InputError> {
        let written: String = value.as_str().unwrap_or_default().split_whitespace().collect();
        let Some(text) = decoded(key, &written) else {
            if !key.starts_with("alertmanager.y") {
                return Ok(());
            }
            let error = Diagnostic::error(format!("`{key}` is not text in base64; is the Secret encrypted?"));
            return Err(error.at(yaml.location(value)).into());
        };
        if is_template_file(key, &text) {
            self.template_files.push((key.to_owned(), part_of(yaml, key, &text)));
        } else if may_hold_configuration(&text) {
            let known = self.configurations.len();
            self.add(&Arc::new(part_of(yaml, key, &text)))?;
            for (_, wrapping) in self.configurations[known..].iter_mut().filter(|(_, it)| *it == Wrapping::None) {
                *wrapping = Wrapping::Object;
            }
        }
        Ok(())
    }
}

fn decoded(key: &str, written: &str) -> Option<String> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(written).ok()?;
    if !key.ends_with(".gz") {
        return String::from_utf8(bytes).ok();
    }
    let mut text = String::new();
    flate2::read::GzDecoder::new(&bytes[..]).take(MOST_UNPACKED_BYTES).read_to_string(&mut text).ok()?;
    Some(text)
}

fn may_hold_configuration(text: &str) -> bool {
    text.contains("route") && text.contains("receiver") && text.contains(':')
}

fn is_template_file(name: &str, text: &str) -> bool {
    !name.contains(".y") && text.contains("{{") && text.contains("define")
}

/// A text inside a file, whose lines count from its own start.
fn part_of(yaml: &Reader, key: &str, text: &str) -> Source {
    Source::new(format!("{} ({key})", yaml.source.name), text).with_secrets()
}
