//! The named templates that a notification's template can call.

use std::sync::Arc;

use super::ast::{Item, Program};

const HELPERS: &str = "__alertmanager __alertmanagerURL __subject __description __text_alert_list \
                       __text_alert_list_markdown";
/// Alertmanager 0.33 defines `INTEGRATION.default.PART` for each of these.
const DEFAULTS: [(&str, &str); 16] = [
    ("discord", "content message title"),
    ("email", "html subject"),
    ("jira", "description priority summary"),
    ("mattermost", "color fallback text title titlelink username"),
    ("msteams", "summary text title"),
    ("msteamsv2", "text title"),
    ("opsgenie", "description message source"),
    ("pagerduty", "client clientURL description instances"),
    ("pushover", "message title url"),
    ("rocketchat", "alias emoji iconurl text title titlelink"),
    ("slack", "callbackid color fallback footer iconemoji iconurl pretext text title titlelink username"),
    ("sns", "message subject"),
    ("telegram", "message"),
    ("victorops", "entity_display_name monitoring_tool state_message"),
    ("webex", "message"),
    ("wechat", "agent_id message to_party to_tag to_user"),
];

#[derive(Debug, Default)]
pub struct Library {
    /// The template files, in the order in which they are read.
    pub(super) files: Vec<Arc<Program>>,
    /// Whether there are files that could not be read, and may define anything.
    pub has_unread_files: bool,
}

impl Library {
    /// The names of the built-in templates that fill an integration's fields, each with its last part.
    pub fn defaults_of(integration: &str) -> Vec<(String, &'static str)> {
        let parts = DEFAULTS.iter().filter(|(own, _)| *own == integration).flat_map(|(_, parts)| parts.split(' '));
        parts.map(|part| (format!("{integration}.default.{part}"), part)).collect()
    }

    /// What a file defines under this name.
    pub fn defined(&self, name: &str) -> Option<&[Item]> {
        self.files.iter().rev().find_map(|file| file.definition(name))
    }

    /// A template whose text is not at hand is taken to be empty, so that it cannot fail.
    pub fn body(&self, name: &str) -> Option<&[Item]> {
        self.defined(name).or_else(|| (self.has_unread_files || is_built_in(name)).then_some(&[]))
    }
}

fn is_built_in(name: &str) -> bool {
    match name.split_once(".default.") {
        Some((integration, _)) => Library::defaults_of(integration).iter().any(|(known, _)| known == name),
        None => HELPERS.split_whitespace().any(|helper| helper == name),
    }
}
