//! Says what a YAML document is.

use super::schema::{GoogleScope, Owner, Part, Schema};
use crate::base::diagnostic::nearest;
use crate::syntax::yaml::Node;

/// What a document, or an item of a Kubernetes `List`, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DocumentKind {
    /// Nothing but comments.
    Empty,
    /// A rule file as Prometheus reads it, or what is clearly meant as one.
    Plain,
    /// What would be one, if `groups` were spelled rightly.
    MisspeltGroups,
    /// What would be one, but for its first line.
    BareGroups,
    /// A Kubernetes object whose `spec` has `groups`.
    RuleObject(Schema),
    /// A Kubernetes `ConfigMap`, whose values may be rule files.
    ConfigMap,
    /// A Kubernetes `List`.
    List,
    /// Grafana's file for provisioning its own kind of alert.
    GrafanaFile,
    /// The same, as an object of Grafana's operator.
    GrafanaObject,
    /// An object of Loki's operator.
    LokiObject,
    /// A specification from which another program generates rules.
    SloSpec(Generator),
    /// Its `kind` is nearly `PrometheusRule`.
    MisspeltObject,
    /// Any other Kubernetes object.
    OtherObject,
    /// Any other YAML, such as a test file or Helm's values.
    Unrelated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    Sloth,
    Pyrra,
}

impl Generator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sloth => "Sloth",
            Self::Pyrra => "Pyrra",
        }
    }

    /// How to get the rules of the specification in `file`.
    pub fn advice(self, file: &str) -> String {
        match self {
            Self::Sloth => format!("generate its rules: sloth generate -i {file} | burnlatch check"),
            Self::Pyrra => {
                format!(
                    "generate its rules, and read those: pyrra generate --config-files={file} --prometheus-folder=DIR"
                )
            }
        }
    }
}

impl DocumentKind {
    pub fn of(document: &Node) -> Self {
        let kind = document.get("kind").and_then(Node::as_str);
        match kind.map(|kind| Self::of_object(kind, document)) {
            Some(Self::OtherObject) if document.get("groups").is_some() && is_rule_file(document) => Self::Plain,
            Some(object) => object,
            None if document.is_null() => Self::Empty,
            None if is_grafana_file(document) => Self::GrafanaFile,
            None if is_sloth_file(document) => Self::SloSpec(Generator::Sloth),
            None if is_rule_file(document) => {
                let has_known_key = document.key("groups").is_some() || document.key("slos").is_some();
                if has_known_key { Self::Plain } else { Self::MisspeltGroups }
            }
            None if is_list_of_groups(document) => Self::BareGroups,
            None => Self::Unrelated,
        }
    }

    fn of_object(kind: &str, object: &Node) -> Self {
        // Several operators have an `AlertingRule` or a `Rules`.
        let api_version = object.get("apiVersion").and_then(Node::as_str);
        let is_of = |group: &str| api_version.is_none_or(|version| version.split('/').next() == Some(group));
        let google = |scope| Self::RuleObject(Schema::Google(scope));
        match kind {
            "PrometheusRule" => Self::RuleObject(Schema::PrometheusRule),
            "VMRule" => Self::RuleObject(Schema::VmRule),
            "AlertingRule" if is_of("monitoring.openshift.io") => Self::RuleObject(Schema::AlertingRule),
            "AlertingRule" | "RecordingRule" if is_of("loki.grafana.com") => Self::LokiObject,
            "Rules" if is_of("monitoring.googleapis.com") => google(GoogleScope::Namespace),
            "ClusterRules" if is_of("monitoring.googleapis.com") => google(GoogleScope::Cluster),
            "GlobalRules" if is_of("monitoring.googleapis.com") => google(GoogleScope::Global),
            "GrafanaAlertRuleGroup" => Self::GrafanaObject,
            "PrometheusServiceLevel" => Self::SloSpec(Generator::Sloth),
            "SLO" if is_of("openslo") => Self::SloSpec(Generator::Sloth),
            "ServiceLevelObjective" if is_of("pyrra.dev") => Self::SloSpec(Generator::Pyrra),
            "ConfigMap" => Self::ConfigMap,
            _ if kind.ends_with("List") => Self::List,
            _ if is_of("monitoring.coreos.com") && nearest(kind, ["PrometheusRule"]).is_some() => Self::MisspeltObject,
            _ => Self::OtherObject,
        }
    }
}

fn is_sloth_file(document: &Node) -> bool {
    let version = document.get("version").and_then(Node::as_str);
    version.is_some_and(|version| version.starts_with("prometheus/v")) && document.key("slos").is_some()
}

pub fn is_grafana_file(document: &Node) -> bool {
    let is_grafana_rule = |rule: &Node| rule.get("title").is_some() && rule.get("condition").is_some();
    let is_grafana_group = |group: &Node| {
        group.get("orgId").is_some()
            || (group.get("folder").is_some() && document.get("apiVersion").is_some())
            || group.items_of("rules").iter().any(is_grafana_rule)
    };
    document.items_of("groups").iter().any(is_grafana_group)
}

/// A misspelt key must not hide a rule file, and a list of Unix or LDAP `groups` must not pass for one.
fn is_rule_file(document: &Node) -> bool {
    let has_rule_key = |node: &Node| {
        keys(node).any(|key| matches!(key, "alert" | "record" | "expr") || nearest(key, ["rules"]).is_some())
    };
    for (key, value) in document.entries() {
        let is_groups = key.as_str().is_some_and(|key| nearest(key, ["groups"]).is_some());
        if is_groups && value.find(&has_rule_key).is_some() {
            return true;
        }
    }
    // It has no rules, but may still be a rule file with empty groups.
    let fits = |node: &Node, part| node.is_mapping() && keys(node).all(|key| Owner::of(part, key).is_some());
    let groups_fit = |groups: &Node| groups.is_list() && groups.items().iter().all(|group| fits(group, Part::Group));
    keys(document).any(|key| matches!(key, "groups" | "slos"))
        && fits(document, Part::File)
        && document.get("groups").is_none_or(groups_fit)
}

/// Unlike a rule, a group need not be valid to be recognised.
pub fn is_list_of_groups(list: &Node) -> bool {
    let is_rule = |rule: &Node| keys(rule).any(|key| matches!(key, "alert" | "record" | "expr"));
    list.items().iter().any(|group| group.get("name").is_some() && group.items_of("rules").iter().any(is_rule))
}

/// Sloth's SLOs have an objective too, but neither of these other keys.
pub fn is_list_of_slos(list: &Node) -> bool {
    list.items()
        .iter()
        .any(|slo| slo.key("objective").is_some() && slo.key("eligible").or(slo.key("histogram")).is_some())
}

fn keys(node: &Node) -> impl Iterator<Item = &str> {
    node.entries().iter().filter_map(|(key, _)| key.as_str())
}

pub fn is_rule(node: &Node) -> bool {
    let has_text = |key| node.get(key).is_some_and(|value| value.as_str().is_some());
    has_text("expr") && (has_text("alert") || has_text("record"))
}

/// For text that does not parse as rules: whether it is meant to hold some.
pub fn looks_like_rules(text: &str) -> bool {
    let has_rule = has_key(text, "expr") && ["groups", "alert", "record"].iter().any(|key| has_key(text, key));
    let is_rule_object = has_key(text, "kind") && (text.contains(": PrometheusRule") || text.contains(": VMRule"));
    let has_slo = has_key(text, "slos")
        && has_key(text, "objective")
        && (has_key(text, "eligible") || has_key(text, "histogram"));
    has_rule
        || is_rule_object
        || has_slo
        || (has_key(text, "groups") && has_key(text, "rules") && has_key(text, "name"))
}

/// Whether a line that is no comment has `key` before a colon.
pub fn has_key(text: &str, key: &str) -> bool {
    text.match_indices(key).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + key.len()..]);
        let is_whole_word = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let is_commented_out = || before.rsplit('\n').next().unwrap_or_default().trim_start().starts_with('#');
        is_whole_word && after.trim_start_matches(['\\', '"', '\'', ' ']).starts_with(':') && !is_commented_out()
    })
}
