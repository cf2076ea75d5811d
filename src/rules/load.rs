//! Reads and validates groups and rules, as Prometheus does.

use std::sync::Arc;

use rayon::prelude::*;

use super::documents::{RuleList, rule_lists};
use super::{Container, Expression, Field, Group, Rule, RuleFile, Slo};
use crate::diagnostic::{Diagnostic, Source};
use crate::labels::METRIC_NAME;
use crate::promql::{self, Features};
use crate::template::Template;
use crate::time::Duration;
use crate::yaml::{self, Fields, Node, Reader, Text, UnknownFields};

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub unknown_fields: UnknownFields,
    pub features: Features,
}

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

pub(super) struct Loader<'a> {
    pub yaml: Reader,
    options: &'a LoadOptions,
    /// Those of invalid SLOs too, so that one mistake is reported once.
    pub slo_names: Vec<Text>,
    slos: Arc<[Slo]>,
}

/// The rules that are valid, and the errors in the rest.
pub fn load_file(source: Source, options: &LoadOptions) -> (RuleFile, Vec<Diagnostic>) {
    let source = Arc::new(source);
    let yaml = Reader::new(&source, options.unknown_fields);
    let mut loader = Loader { yaml, options, slo_names: Vec::new(), slos: Arc::default() };
    let documents = yaml::parse(&source).map_err(|error| loader.yaml.report(error)).unwrap_or_default();
    let lists = rule_lists(&documents);
    let slo_nodes: Vec<_> = lists.iter().flat_map(|list| loader.yaml.list(list.node().get("slos"))).collect();
    loader.slos = slo_nodes.into_iter().filter_map(|node| loader.slo(node)).collect();
    let groups = lists.iter().flat_map(|list| loader.groups(list)).collect();
    (RuleFile { source, documents, slos: loader.slos, groups }, loader.yaml.into_errors())
}

impl Loader<'_> {
    fn groups(&mut self, list: &RuleList<'_>) -> Vec<Group> {
        let (container, operator_keys) = match list {
            RuleList::Plain(_) => (Container::PlainDocument, &[][..]),
            RuleList::Object(_) => (Container::KubernetesObject, &OPERATOR_GROUP_KEYS[..]),
        };
        let keys = [&GROUP_KEYS[..], operator_keys].concat();
        let Some(fields) = self.yaml.fields(list.node(), "a rule file", &["groups", "slos"]) else { return Vec::new() };
        let groups: Vec<_> =
            self.yaml.list(fields.get("groups")).iter().filter_map(|node| self.group(node, container, &keys)).collect();
        for name in Group::repeated_names(&groups) {
            self.yaml.report(
                Diagnostic::error(format!("the group name `{}` is repeated", &**name)).at(name.location.clone()),
            );
        }
        groups
    }

    fn group(&mut self, node: &Node, container: Container, keys: &[&str]) -> Option<Group> {
        let fields = self.yaml.fields(node, "a group", keys)?;
        let name = self.yaml.required_text(fields, "name");
        let interval = self.yaml.optional(fields, "interval").filter(|interval: &Duration| interval.is_positive());
        let query_offset = self.yaml.optional(fields, "query_offset").unwrap_or_default();
        let whole =
            |text: &str| text.parse::<i64>().map_err(|_| format!("`limit` must be a whole number, not `{text}`"));
        let limit = fields.get("limit").and_then(|node| self.yaml.parse_with(node, whole));
        let labels = self.labels(fields.get("labels"));
        let nodes = self.yaml.list(fields.get("rules"));
        let load_some = |nodes: &[Node]| {
            let (slo_names, slos) = (self.slo_names.clone(), self.slos.clone());
            let mut loader = Loader { yaml: self.yaml.fork(), options: self.options, slo_names, slos };
            let rules: Vec<_> = nodes.iter().filter_map(|node| loader.rule(node, &labels)).collect();
            (rules, loader.yaml.into_errors())
        };
        let parts = if nodes.len() > RULES_PER_TASK {
            nodes.par_chunks(RULES_PER_TASK).map(load_some).collect()
        } else {
            vec![load_some(nodes)]
        };
        let mut rules = Vec::with_capacity(nodes.len());
        for (loaded, errors) in parts {
            rules.extend(loaded);
            errors.into_iter().for_each(|error| self.yaml.report(error));
        }
        let limit = limit.filter(|limit| *limit > 0).map(|limit| limit as usize);
        Some(Group { name: name?, container, interval, query_offset, limit, rules })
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
        Some(Rule { name, expr: expr?, labels, alert, node: node.clone() })
    }

    fn check_recording(&mut self, fields: Fields<'_>, name: &Text) {
        if name.contains(['{', '}']) {
            let error = Diagnostic::error("the name of a recorded metric cannot have braces");
            self.yaml.report(error.at(name.location.clone()).help("put labels under `labels:`".to_owned()));
        }
        for key in &RULE_KEYS[ALERT_ONLY_KEYS] {
            let is_zero = |value: &Node| value.as_str().is_some_and(|text| text.parse() == Ok(Duration::ZERO));
            let is_empty = |value: &Node| value.is_mapping() && value.entries().is_empty();
            if let Some(value) = fields.get(key).filter(|value| !is_zero(value) && !is_empty(value)) {
                self.yaml.error(value, format!("a recording rule cannot have `{key}`"));
            }
        }
    }

    pub(super) fn expression(&mut self, text: Text) -> Option<Expression> {
        let names: Vec<&str> = self.slo_names.iter().map(|name| &**name).collect();
        let checked = promql::parse(&text).and_then(|expr| {
            self.options.features.check(&expr)?;
            Slo::check_calls(&expr, &names).map(|()| expr)
        });
        let written = checked.map_err(|error| self.yaml.report(text.diagnose(error))).ok()?;
        Some(Expression { text, written, slos: self.slos.clone() })
    }

    pub(super) fn named_fields(&mut self, node: Option<&Node>) -> Vec<Field> {
        let pairs = self.yaml.text_pairs(node);
        for (name, _) in pairs.iter().filter(|(name, _)| name.is_empty()) {
            self.yaml.report(Diagnostic::error("a name cannot be empty").at(name.location.clone()));
        }
        pairs.into_iter().map(|(name, text)| Field { name, text, template: None }).collect()
    }

    pub(super) fn labels(&mut self, node: Option<&Node>) -> Vec<Field> {
        let labels = self.named_fields(node);
        for Field { name, .. } in labels.iter().filter(|label| &*label.name == METRIC_NAME) {
            self.yaml.report(Diagnostic::error("`__name__` cannot be set as a label").at(name.location.clone()));
        }
        labels
    }

    pub(super) fn templated(&mut self, mut fields: Vec<Field>) -> Vec<Field> {
        for Field { text, template, .. } in fields.iter_mut().filter(|field| field.text.contains("{{")) {
            *template = Template::parse(text).map_err(|error| self.yaml.report(text.diagnose(error))).ok();
        }
        fields
    }

    pub(super) fn positive_duration(&mut self, fields: Fields<'_>, key: &str) -> Option<Duration> {
        match self.yaml.optional(fields, key)? {
            Duration::ZERO => self.yaml.refuse(fields.get(key)?, format!("`{key}` must be longer than 0")),
            duration => Some(duration),
        }
    }
}
