//! Reads the keys of Thanos, Mimir and vmalert that have nothing to do with time.

use super::languages::LogLanguage;
use super::loader::Loader;
use crate::syntax::yaml::{Fields, Node, Text};

/// The `params` with which VictoriaMetrics adds matchers to every selector.
const FILTER_PARAMETERS: [&str; 3] = ["extra_label", "extra_filters", "extra_filters[]"];

impl Loader<'_> {
    /// What the group's rules are, if vmalert's `type` says that they are not about Prometheus's series.
    pub(super) fn other_datasource(&mut self, fields: Fields<'_>) -> Option<&'static str> {
        let node = self.ruler_key(fields, "type")?;
        let what_is_skipped = |name: &str| match name {
            "prometheus" => Ok(None),
            "vlogs" => Ok(Some(LogLanguage::LogsQl.rules())),
            "graphite" => Ok(Some("rules for Graphite")),
            _ => Err(format!("`{name}` is not one of: prometheus, graphite, vlogs")),
        };
        self.yaml.parse_with(node, what_is_skipped)?
    }

    /// The key by which the server may keep the group from reading what its own rules record.
    pub(super) fn read_filter(&mut self, fields: Fields<'_>) -> Option<Text> {
        let tenants = self.ruler_key(fields, "source_tenants");
        let is_federated = !self.yaml.each(tenants, |yaml, tenant| yaml.text(tenant)).is_empty();
        let parameters = self.ruler_key(fields, "params");
        let parameters = parameters.and_then(|node| self.yaml.entries(node, "parameters")).unwrap_or_default();
        let mut filter = None;
        for (name, values) in parameters {
            self.yaml.each(Some(values), |yaml, value| yaml.text(value));
            if name.as_str().is_some_and(|name| FILTER_PARAMETERS.contains(&name)) {
                filter = Some(name);
            }
        }
        if is_federated {
            filter = fields.node.key("source_tenants");
        }
        self.yaml.text(filter?)
    }

    /// Validates the keys of a group that only its server acts on.
    pub(super) fn check_group_settings(&mut self, fields: Fields<'_>) {
        let strategy = self.ruler_key(fields, "partial_response_strategy");
        if let Some(node) = strategy.filter(|node| node.as_str() != Some("")) {
            self.yaml.choice(node, &[("abort", ()), ("warn", ())]);
        }
        if let Some(node) = self.ruler_key(fields, "concurrency") {
            let count = |text: &str| text.parse::<u32>().map_err(|_| "`concurrency` must be a whole number, 0 or more");
            self.yaml.parse_with(node, count);
        }
        if let Some(node) = self.ruler_key(fields, "tenant") {
            self.yaml.text(node);
        }
        for key in ["debug", "align_evaluation_time_on_interval"] {
            if let Some(node) = self.ruler_key(fields, key) {
                self.yaml.boolean(node);
            }
        }
        for key in ["headers", "notifier_headers"] {
            for header in self.yaml.list(self.ruler_key(fields, key)) {
                self.check_header(header);
            }
        }
        self.yaml.list(self.ruler_key(fields, "remote_write"));
    }

    fn check_header(&mut self, node: &Node) {
        if node.as_str().is_none_or(|header| !header.is_empty() && !header.contains(':')) {
            self.yaml.error(node, "a header is text of the form \"Name: value\", in quotes");
        }
    }

    /// Validates the keys of a rule that only its server acts on.
    pub(super) fn check_rule_settings(&mut self, fields: Fields<'_>) {
        if let Some(node) = self.ruler_key(fields, "debug") {
            self.yaml.boolean(node);
        }
        if let Some(node) = self.ruler_key(fields, "update_entries_limit") {
            let count = |text: &str| text.parse::<i64>().map_err(|_| "`update_entries_limit` must be a whole number");
            self.yaml.parse_with(node, count);
        }
    }
}
