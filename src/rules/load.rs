//! Reads and validates groups and rules, as Prometheus does.

use std::sync::Arc;

use rayon::prelude::*;

use super::documents::{Container, RuleList, rule_lists};
use super::loader::{LoadOptions, Loader};
use super::model::{Field, Group, Rule, RuleFile};
use crate::diagnostic::{Diagnostic, Source};
use crate::time::Duration;
use crate::yaml::{self, Fields, Node, Path, Reader, Text};

const GROUP_KEYS: [&str; 6] = ["name", "interval", "query_offset", "limit", "labels", "rules"];
/// What the operators of Prometheus and VictoriaMetrics add to a group, and that does not change when it fires.
const OPERATOR_GROUP_KEYS: [&str; 8] = [
    "partial_response_strategy",
    "concurrency",
    "type",
    "tenant",
    "params",
    "headers",
    "notifier_headers",
    "eval_alignment",
];
const RULE_KEYS: [&str; 11] = [
    "record",
    "alert",
    "expr",
    "labels",
    "annotations",
    "for",
    "keep_firing_for",
    "latch",
    "on_unknown",
    "max_hold",
    "missing_telemetry",
];
const ALERT_ONLY_KEYS: std::ops::RangeFrom<usize> = 4..;
/// Below this many rules in a group, starting threads costs more than it saves.
const RULES_PER_TASK: usize = 500;

/// The rules that are valid, and the errors in the rest.
pub fn load_file(source: Source, options: &LoadOptions) -> (RuleFile, Vec<Diagnostic>) {
    let source = Arc::new(source);
    let yaml = Reader::new(&source, options.unknown_fields);
    let mut loader = Loader { yaml, options, slo_names: Vec::new(), slos: Arc::default() };
    let documents = yaml::parse(&source).map_err(|error| loader.yaml.report(error)).unwrap_or_default();
    let lists = rule_lists(&documents);
    let slo_nodes: Vec<_> = lists.iter().flat_map(|list| loader.yaml.list(list.node.get("slos"))).collect();
    loader.slos = slo_nodes.into_iter().filter_map(|node| loader.slo(node)).collect();
    let groups = lists.iter().flat_map(|list| loader.groups(list)).collect();
    (RuleFile { source, documents, slos: loader.slos, groups }, loader.yaml.into_errors())
}

impl Loader<'_> {
    fn groups(&mut self, list: &RuleList<'_>) -> Vec<Group> {
        let Some(fields) = self.yaml.fields(list.node, "a rule file", &["groups", "slos"]) else { return Vec::new() };
        let mut groups = Vec::new();
        for (index, node) in self.yaml.list(fields.get("groups")).iter().enumerate() {
            groups.extend(self.group(node, list.container, list.path.key("groups").item(index)));
        }
        for name in Group::repeated_names(&groups) {
            self.yaml.report(
                Diagnostic::error(format!("the group name `{}` is repeated", &**name)).at(name.location.clone()),
            );
        }
        groups
    }

    fn group(&mut self, node: &Node, container: Container, path: Path) -> Option<Group> {
        let keys = match container {
            Container::PlainDocument => GROUP_KEYS.to_vec(),
            Container::KubernetesObject => [&GROUP_KEYS[..], &OPERATOR_GROUP_KEYS].concat(),
        };
        let fields = self.yaml.fields(node, "a group", &keys)?;
        let name = self.yaml.required_text(fields, "name");
        let interval = self.yaml.optional(fields, "interval").filter(|interval: &Duration| interval.is_positive());
        let query_offset = self.yaml.optional(fields, "query_offset").unwrap_or_default();
        let whole =
            |text: &str| text.parse::<i64>().map_err(|_| format!("`limit` must be a whole number, not `{text}`"));
        let limit = fields.get("limit").and_then(|node| self.yaml.parse_with(node, whole));
        let limit = limit.filter(|limit| *limit > 0).map(|limit| limit as usize);
        let labels = self.labels(fields.get("labels"));
        let nodes = self.yaml.list(fields.get("rules"));
        let rules = self.rules(nodes, &labels);
        Some(Group { name: name?, container, path, interval, query_offset, limit, rules })
    }

    fn rules(&mut self, nodes: &[Node], group_labels: &[Field]) -> Vec<Rule> {
        if nodes.len() <= RULES_PER_TASK {
            return nodes.iter().filter_map(|node| self.rule(node, group_labels)).collect();
        }
        let load_some = |nodes: &[Node]| {
            let mut loader = self.fork();
            (loader.rules(nodes, group_labels), loader.yaml.into_errors())
        };
        let parts: Vec<_> = nodes.par_chunks(RULES_PER_TASK).map(load_some).collect();
        let mut rules = Vec::with_capacity(nodes.len());
        for (loaded, errors) in parts {
            rules.extend(loaded);
            for error in errors {
                self.yaml.report(error);
            }
        }
        rules
    }

    fn rule(&mut self, node: &Node, group_labels: &[Field]) -> Option<Rule> {
        let fields = self.yaml.fields(node, "a rule", &RULE_KEYS)?;
        let [record, alert] =
            ["record", "alert"].map(|key| self.yaml.optional_text(fields, key).filter(|name| !name.is_empty()));
        let expr = self.yaml.required_text(fields, "expr").and_then(|text| self.expression(text));
        let mut labels = self.labels(fields.get("labels"));
        let (name, alert) = match (record, alert) {
            (Some(name), None) => {
                self.check_recording(fields, &name);
                labels = Field::merged(group_labels, &labels);
                (name, None)
            }
            (None, Some(name)) => {
                labels = self.templated(Field::merged(group_labels, &labels));
                (name, Some(Box::new(self.alert(fields))))
            }
            (Some(_), Some(_)) => return self.yaml.refuse(node, "a rule has `record` or `alert`, never both"),
            (None, None) => return self.yaml.refuse(node, "a rule needs `record` or `alert`"),
        };
        Some(Rule { name, expr: expr?, labels, alert, node: node.clone(), changes: Vec::new() })
    }

    fn check_recording(&mut self, fields: Fields<'_>, name: &Text) {
        if name.contains(['{', '}']) {
            let error = Diagnostic::error("the name of a recorded metric cannot have braces");
            self.yaml.report(error.at(name.location.clone()).with_help("put labels under `labels:`".to_owned()));
        }
        for key in &RULE_KEYS[ALERT_ONLY_KEYS] {
            let is_zero = |value: &Node| value.as_str().is_some_and(|text| text.parse() == Ok(Duration::ZERO));
            let is_empty = |value: &Node| value.is_mapping() && value.entries().is_empty();
            if let Some(value) = fields.get(key).filter(|value| !is_zero(value) && !is_empty(value)) {
                self.yaml.error(value, format!("a recording rule cannot have `{key}`"));
            }
        }
    }
}
