//! Reads and validates groups and rules, as Prometheus does.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::contents::{Contents, skipped};
use super::field::Field;
use super::list::RuleList;
use super::load_timing::Timing;
use super::loader::{LoadOptions, Loader};
use super::model::{Expression, Group, GroupMaker, Rule, RuleFile};
use super::object_types;
use super::schema::{POLICY_KEYS, Part, Schema, Strictness};
use super::slo::Slo;
use crate::base::diagnostic::{Diagnostic, Level, Source};
use crate::base::time::{Duration, Timestamp};
use crate::syntax::yaml::{Fields, Node, Path, Reader, Text};

/// Below this many rules in a group, starting threads costs more than it saves.
const RULES_PER_TASK: usize = 500;

/// The rules that are valid, and the errors in the rest.
pub fn load_file(source: Source, options: &LoadOptions) -> (RuleFile, Vec<Diagnostic>) {
    let source = &Arc::new(source);
    let yaml = Reader::new(source, options.unknown_fields);
    let mut loader = Loader { yaml, options, schema: Schema::RuleFile, slo_names: Vec::new(), slos: Arc::default() };
    let (contents, diagnostics) = Contents::read(source, options.strictness);
    for diagnostic in diagnostics {
        loader.yaml.report(diagnostic);
    }
    let mut slos = Vec::new();
    for list in &contents.lists {
        loader.enter(list, &contents);
        for node in loader.yaml.list(list.node.get("slos")) {
            slos.extend(loader.slo(node));
        }
    }
    loader.slos = slos.into();
    let mut groups = Vec::new();
    for list in &contents.lists {
        loader.enter(list, &contents);
        groups.extend(loader.groups(list));
    }
    let (errors, skipped) = loader.yaml.into_errors().into_iter().partition(|found| found.level == Level::Error);
    (RuleFile { source: source.clone(), contents, skipped, slos: loader.slos, groups }, errors)
}

impl Loader<'_> {
    fn enter(&mut self, list: &RuleList, contents: &Contents) {
        self.schema = list.schema;
        self.yaml.embedding = list.within.map(|id| contents.embedded[id].embedding.clone());
    }

    fn groups(&mut self, list: &Arc<RuleList>) -> Vec<Group> {
        let Some(fields) = self.fields(&list.node, Part::File) else { return Vec::new() };
        self.yaml.optional_text(fields, "namespace");
        // An object with extensions reaches Kubernetes only through `compile`.
        if self.options.strictness != Strictness::Meaning
            && list.schema.is_kubernetes_object()
            && list.first_extension().is_none()
        {
            object_types::check(list, &mut self.yaml);
        }
        let mut groups = Vec::new();
        for (index, node) in self.yaml.list(fields.get("groups")).iter().enumerate() {
            groups.extend(self.group(node, list, list.groups_path.item(index)));
        }
        let mut place = list.node.items_of("groups").len();
        let slos = self.slos.clone();
        let by_name: FxHashMap<&str, &Slo> = slos.iter().map(|slo| (&*slo.name, slo)).collect();
        for (index, node) in list.node.items_of("slos").iter().enumerate() {
            let Some(slo) = node.get("name").and_then(Node::as_str).and_then(|name| by_name.get(name)) else {
                continue;
            };
            let records = if slo.is_recorded { self.recording_rules(slo, node) } else { Vec::new() };
            let alerts = self.slo_alerts(slo, node, &list.path.key("slos").item(index));
            for (maker, ending, rules) in
                [(GroupMaker::SloRecord, "", records), (GroupMaker::SloAlerts, ":alerts", alerts)]
            {
                if rules.is_empty() {
                    continue;
                }
                groups.push(Group {
                    name: slo.name.standing_for(&format!("slo:{}{ending}", &*slo.name)),
                    list: list.clone(),
                    path: list.groups_path.item(place),
                    interval: None,
                    origin: Timestamp::EPOCH,
                    query_offset: None,
                    read_filter: None,
                    limit: None,
                    rules,
                    maker,
                });
                place += 1;
            }
        }
        for name in Group::repeated_names(&groups) {
            self.yaml.report(
                Diagnostic::error(format!("the group name `{}` is repeated", &**name)).at(name.location.clone()),
            );
        }
        groups
    }

    fn group(&mut self, node: &Node, list: &Arc<RuleList>, path: Path) -> Option<Group> {
        let fields = self.fields(node, Part::Group)?;
        let name = self.yaml.required_text(fields, "name");
        let Timing { interval, origin, query_offset } = self.timing(fields);
        let read_filter = self.read_filter(fields);
        if self.options.strictness != Strictness::Meaning {
            self.check_group_settings(fields);
        }
        let whole =
            |text: &str| text.parse::<i64>().map_err(|_| format!("`limit` must be a whole number, not `{text}`"));
        let limit = fields.get("limit").and_then(|node| self.yaml.parse_with(node, whole));
        let limit = limit.filter(|limit| *limit > 0).map(|limit| limit as usize);
        let labels = self.labels(fields.get("labels"));
        let nodes = self.yaml.list(fields.get("rules"));
        if let Some(what) = self.other_datasource(fields) {
            self.skip_rules(nodes, what, node);
            return None;
        }
        let rules = self.rules(nodes, &labels);
        Some(Group {
            name: name?,
            list: list.clone(),
            path,
            interval,
            origin,
            query_offset,
            read_filter,
            limit,
            rules,
            maker: GroupMaker::Author,
        })
    }

    /// `compile` leaves such rules as they are, so they must have no extension.
    fn skip_rules(&mut self, rules: &[Node], what: &str, group: &Node) {
        self.yaml.report(skipped(what, self.yaml.location(group)));
        for rule in rules {
            self.fields(rule, Part::Rule);
            for key in POLICY_KEYS {
                if let Some(node) = rule.key(key) {
                    self.yaml.error(node, format!("`{key}` is only for rules in PromQL"));
                }
            }
        }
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
        let fields = self.fields(node, Part::Rule)?;
        self.check_rule_settings(fields);
        let [record, alert] =
            ["record", "alert"].map(|key| self.yaml.optional_text(fields, key).filter(|name| !name.is_empty()));
        let expr = self.yaml.required_text(fields, "expr").and_then(|text| self.expression(text));
        let mut labels = self.labels(fields.get("labels"));
        if let Some(expr) = &expr
            && self.slos.iter().any(|slo| !slo.labels.is_empty())
        {
            labels = Field::merged(&self.labels_of_slos(expr, &labels), &labels);
        }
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

    /// Two SLOs may disagree only on a label that the rule sets itself.
    fn labels_of_slos(&mut self, expr: &Expression, own: &[Field]) -> Vec<Field> {
        let mut labels: Vec<Field> = Vec::new();
        for label in expr.called_slos().flat_map(|slo| &slo.labels) {
            match labels.iter().find(|earlier| *earlier.name == *label.name) {
                None => labels.push(label.clone()),
                Some(earlier) if *earlier.text == *label.text || own.iter().any(|it| *it.name == *label.name) => {}
                Some(_) => {
                    let error =
                        Diagnostic::error(format!("the SLOs of this rule disagree on the label `{}`", &*label.name));
                    self.yaml.report(error.at(expr.text.location.clone()).with_help("set it in the rule".to_owned()));
                }
            }
        }
        labels
    }

    fn check_recording(&mut self, fields: Fields<'_>, name: &Text) {
        if name.contains(['{', '}']) {
            let error = Diagnostic::error("the name of a recorded metric cannot have braces");
            self.yaml.report(error.at(name.location.clone()).with_help("put labels under `labels:`".to_owned()));
        }
        for key in ["annotations", "for", "keep_firing_for"].into_iter().chain(POLICY_KEYS) {
            let is_zero = |value: &Node| value.as_str().is_some_and(|text| text.parse() == Ok(Duration::ZERO));
            let is_empty = |value: &Node| value.is_mapping() && value.entries().is_empty();
            if let Some(value) = self.unless_empty(fields, key).filter(|value| !is_zero(value) && !is_empty(value)) {
                self.yaml.error(value, format!("a recording rule cannot have `{key}`"));
            }
        }
    }
}
