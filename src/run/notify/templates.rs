//! The templates in an integration's fields, and what becomes of a notification for which one fails.

use crate::base::diagnostic::Location;
use crate::base::labels::Labels;
use crate::model::rules::Field;
use crate::syntax::template::{Library, Message, NotificationTemplate};
use crate::syntax::yaml::{Node, Reader};

/// Keys are compared in lower case and without underscores, since the operator spells them in camel case.
const NEVER_EXPANDED: &str = "httpconfig tlsconfig sigv4 authpassword authsecret authusername authidentity bottoken";
/// The fields that one integration does not expand, although others expand such a field.
const NOT_EXPANDED_BY: [(&str, &str); 3] = [
    ("discord", "username avatarurl"),
    ("jira", "resolvetransition reopentransition wontfixresolution"),
    ("webex", "roomid"),
];
/// So long a text stands for one that is not known, so that cutting it short cannot fail.
const UNKNOWN_TEXT_LEN: usize = 4096;

#[derive(Debug)]
pub struct FieldTemplate {
    pub key: String,
    pub location: Location,
    /// Alertmanager parses it only when it notifies, so an error here does not keep the configuration from loading.
    pub template: Result<NotificationTemplate, String>,
    /// Whether it is an e-mail's address, without which nothing is sent.
    is_address: bool,
}

impl FieldTemplate {
    pub fn failure(&self, message: &Message<'_>, library: &Library) -> Option<String> {
        match &self.template {
            Ok(template) if self.is_address && template.is_blank(message, library) => {
                Some("it gives no address".to_owned())
            }
            Ok(template) => template.failure(message, library),
            Err(error) => Some(error.clone()),
        }
    }
}

/// Whether an integration still posts a message, with that field and the later ones empty, when a template fails.
pub fn posts_anyway(integration: &str) -> bool {
    integration == "slack"
}

pub fn unknown_text() -> String {
    "x".repeat(UNKNOWN_TEXT_LEN)
}

/// A rule's annotations as the templates get them. Those with templates of their own are not known.
pub fn known_annotations(annotations: &[Field]) -> Labels {
    let text = |field: &Field| if field.text.contains("{{") { unknown_text() } else { field.text.to_string() };
    Labels::default().with(annotations.iter().map(|field| (&*field.name, text(field))))
}

fn plain_key(key: &str) -> String {
    key.to_lowercase().replace('_', "")
}

/// The templates of the integration at `node`. A file may redefine the default of a field that is left out.
pub fn templates_of(yaml: &Reader, kind: &str, node: &Node, library: &Library) -> Vec<FieldTemplate> {
    let exceptions = NOT_EXPANDED_BY.iter().filter(|(own, _)| *own == kind).flat_map(|(_, keys)| keys.split(' '));
    let skipped: Vec<_> = NEVER_EXPANDED.split(' ').chain(exceptions).collect();
    let mut found = Vec::new();
    let mut written = Vec::new();
    for (key, value) in node.entries() {
        let key = key.as_str().unwrap_or_default();
        let plain = plain_key(key);
        if !skipped.contains(&plain.as_str()) && !plain.ends_with("file") {
            let known = found.len();
            add_templates(yaml, key, value, &mut found);
            // What a template from an unread file gives is not known.
            let is_address = kind == "email" && ["to", "from"].contains(&key) && !library.has_unread_files;
            found[known..].iter_mut().for_each(|field| field.is_address = is_address);
        }
        written.push(plain);
    }
    for (name, part) in Library::defaults_of(kind) {
        if library.defined(&name).is_some() && !written.contains(&plain_key(part)) {
            let template = NotificationTemplate::parse(&format!("{{{{ template {name:?} . }}}}"));
            let template = template.map_err(|error| error.message);
            found.push(FieldTemplate {
                key: part.to_owned(),
                location: yaml.location(node),
                template,
                is_address: false,
            });
        }
    }
    found
}

fn add_templates(yaml: &Reader, key: &str, node: &Node, found: &mut Vec<FieldTemplate>) {
    if let Some(text) = node.as_str().filter(|text| text.contains("{{")) {
        let template = NotificationTemplate::parse(text);
        let template = template.map_err(|error| error.message.trim_start_matches("in this template, ").to_owned());
        found.push(FieldTemplate { key: key.to_owned(), location: yaml.location(node), template, is_address: false });
    }
    for child in node.entries().iter().map(|(_, value)| value).chain(node.items()) {
        add_templates(yaml, key, child, found);
    }
}
