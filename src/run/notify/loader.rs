//! Reads an `alertmanager.yml`, and refuses what `amtool check-config` refuses.

use super::calendar::Times;
use super::config::{
    Config, GroupBy, InhibitRule, Integration, Interval, IntervalId, Receiver, ReceiverId, Route, RouteId, RouteOptions,
};
use super::matchers;
use super::schema::{GLOBAL, INTEGRATIONS, Section, TRACING};
use super::templates::templates_of;
use super::validate::{self, Validator};
use crate::base::diagnostic::{Diagnostic, did_you_mean};
use crate::base::labels::{MatchOp, Matcher, is_plain_label_name};
use crate::base::time::Duration;
use crate::syntax::yaml::{Fields, Node, Reader};

const FILE_KEYS: &str =
    "global templates route receivers inhibit_rules time_intervals mute_time_intervals tracing event_recorder";
const ROUTE_KEYS: &str = "receiver group_by continue matchers match match_re labels group_wait group_interval \
                          repeat_interval mute_time_intervals active_time_intervals routes";
const INHIBIT_KEYS: &str =
    "name equal source_matchers source_match source_match_re target_matchers target_match target_match_re";
const NOT_AT_THE_ROOT: [&str; 5] = ["matchers", "match", "match_re", "mute_time_intervals", "active_time_intervals"];

pub struct Loader {
    pub yaml: Reader,
    pub config: Config,
    pub trust: Trust,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Validated,
    /// A running Alertmanager has loaded it, and shows it without its secrets.
    #[cfg(feature = "http")]
    Loaded,
}

impl Loader {
    fn fields<'n>(&mut self, node: &'n Node, what: &'static str, keys: &str) -> Option<Fields<'n>> {
        self.yaml.fields(node, what, &keys.split_whitespace().collect::<Vec<_>>())
    }

    fn validate(&mut self, node: &Node, global: Option<&Node>, section: &Section, what: &'static str) {
        if self.trust == Trust::Validated {
            Validator { yaml: &mut self.yaml, global }.section(node, section, what);
        }
    }

    pub fn file(&mut self, document: &Node) {
        let Some(fields) = self.fields(document, "Alertmanager's configuration", FILE_KEYS) else { return };
        let global = fields.get("global");
        for (key, section) in [("global", &GLOBAL), ("tracing", &TRACING)] {
            if let Some(node) = fields.get(key) {
                self.validate(node, global, section, key);
            }
        }
        self.yaml.each(fields.get("templates"), Reader::text);
        for node in self.yaml.list(fields.get("receivers")) {
            self.receiver(node, global);
        }
        for key in ["mute_time_intervals", "time_intervals"] {
            for node in self.yaml.list(fields.get(key)) {
                self.interval(node);
            }
        }
        for node in self.yaml.list(fields.get("inhibit_rules")) {
            let rule = self.inhibit_rule(node);
            self.config.inhibit_rules.extend(rule);
        }
        if let Some(root) = self.yaml.required(fields, "route") {
            self.route(root, None);
        }
    }

    fn receiver(&mut self, node: &Node, global: Option<&Node>) {
        let keys = INTEGRATIONS.each_ref().map(|kind| format!("{}_configs", kind.name));
        let Some(fields) = self.fields(node, "a receiver", &format!("name labels {}", keys.join(" "))) else { return };
        self.yaml.text_pairs(fields.get("labels"));
        let mut integrations = Vec::new();
        for (kind, key) in INTEGRATIONS.iter().zip(&keys) {
            for item in self.yaml.list(fields.get(key)) {
                if item.is_null() && !["slack", "opsgenie", "wechat", "rocketchat"].contains(&kind.name) {
                    self.yaml.error(item, format!("this entry of `{key}` is empty"));
                }
                self.validate(item, global, &kind.section, kind.name);
                let sends_resolved = item.get("send_resolved").and_then(validate::flag).unwrap_or(kind.sends_resolved);
                let templates = templates_of(&self.yaml, kind.name, item, &self.config.library);
                integrations.push(Integration { kind: kind.name, sends_resolved, templates });
            }
        }
        let Some(name) = self.yaml.required_text(fields, "name") else { return };
        if self.config.receivers.iter().any(|earlier| *earlier.name == *name) {
            self.yaml
                .report(Diagnostic::error(format!("two receivers are named `{}`", &*name)).at(name.location.clone()));
        }
        self.config.receivers.push(Receiver { name: name.to_string(), integrations });
    }

    pub fn interval(&mut self, node: &Node) {
        let Some(fields) = self.fields(node, "a named time interval", "name time_intervals") else { return };
        let times = self.yaml.each(fields.get("time_intervals"), Times::read);
        let Some(name) = self.yaml.required_text(fields, "name") else { return };
        if self.config.intervals.iter().any(|earlier| *earlier.name == *name) {
            let message = format!("two time intervals are named `{}`", &*name);
            self.yaml.report(Diagnostic::error(message).at(name.location.clone()));
        }
        self.config.intervals.push(Interval { name: name.to_string(), location: name.location.clone(), times });
    }

    pub fn inhibit_rule(&mut self, node: &Node) -> Option<InhibitRule> {
        let fields = self.fields(node, "an inhibition rule", INHIBIT_KEYS)?;
        self.yaml.optional_text(fields, "name");
        let equal =
            self.yaml.each(fields.get("equal"), |yaml, item| Some((label_name(yaml, item)?, yaml.location(item))));
        let source = self.matchers(fields, "source_");
        let target = self.matchers(fields, "target_");
        Some(InhibitRule { location: self.yaml.location(node), source, target, equal })
    }

    /// Reads the keys `matchers`, `match` and `match_re`, each with `prefix` before it.
    fn matchers(&mut self, fields: Fields<'_>, prefix: &str) -> Vec<Matcher> {
        let listed = fields.get(&format!("{prefix}matchers"));
        let mut all = self.yaml.each(listed, |yaml, item| yaml.parse_with(item, matchers::parse)).concat();
        for (key, op) in [("match", MatchOp::Equal), ("match_re", MatchOp::Regex)] {
            let pairs = fields.get(&format!("{prefix}{key}"));
            for (name, value) in self.yaml.text_pairs(pairs) {
                if op == MatchOp::Regex && pairs.is_some_and(|pairs| pairs.get(&name).is_none()) {
                    self.yaml.report(Diagnostic::error("this needs a regular expression").at(name.location.clone()));
                }
                if !is_plain_label_name(&name) {
                    let message = format!("`{}` is not a plain label name; use `{prefix}matchers`", &*name);
                    self.yaml.report(Diagnostic::error(message).at(name.location.clone()));
                }
                match Matcher::new(name.to_string(), op, value.to_string()) {
                    Ok(matcher) => all.push(matcher),
                    Err(error) => self.yaml.report(Diagnostic::error(error).at(value.location.clone())),
                }
            }
        }
        all
    }

    pub fn route(&mut self, node: &Node, parent: Option<RouteId>) -> Option<RouteId> {
        if node.is_null() {
            return self.yaml.refuse(node, "this route is empty");
        }
        let fields = self.fields(node, "a route", ROUTE_KEYS)?;
        self.yaml.text_pairs(fields.get("labels"));
        let continues = fields.get("continue").is_some_and(|node| {
            validate::flag(node).or_else(|| self.yaml.refuse(node, "`continue` must be true or false, without quotes"))
                == Some(true)
        });
        let route = Route {
            location: self.yaml.location(node),
            parent,
            children: Vec::new(),
            matchers: self.matchers(fields, ""),
            is_confined: false,
            continues,
            options: self.options(fields, parent),
            muted_in: self.intervals(fields.get("mute_time_intervals")),
            active_in: self.intervals(fields.get("active_time_intervals")),
        };
        if parent.is_none() {
            self.check_root(fields, &route);
        }
        let id = self.config.routes.push(route);
        for child in self.yaml.list(fields.get("routes")) {
            let child = self.route(child, Some(id));
            self.config.routes[id].children.extend(child);
        }
        Some(id)
    }

    fn check_root(&mut self, fields: Fields<'_>, route: &Route) {
        self.yaml.required(fields, "receiver");
        if route.continues {
            self.yaml.error(fields.node, "the root route cannot have `continue`");
        }
        for key in NOT_AT_THE_ROOT {
            let Some(value) = fields.get(key) else { continue };
            let is_empty = if key == "matchers" {
                route.matchers.is_empty()
            } else {
                value.items().len() + value.entries().len() == 0
            };
            if !is_empty {
                self.yaml
                    .error(value, format!("the root route takes every alert at all times, and cannot have `{key}`"));
            }
        }
    }

    fn options(&mut self, fields: Fields<'_>, parent: Option<RouteId>) -> RouteOptions {
        let inherited = match parent {
            Some(parent) => self.config.routes[parent].options.clone(),
            None => RouteOptions::of_root(ReceiverId::new(0)),
        };
        let mut longer_than_zero = |key| match self.yaml.optional(fields, key) {
            Some(Duration::ZERO) => self.yaml.refuse(fields.get(key)?, format!("`{key}` cannot be zero")),
            given => given,
        };
        let group_interval = longer_than_zero("group_interval").unwrap_or(inherited.group_interval);
        let repeat_interval = longer_than_zero("repeat_interval").unwrap_or(inherited.repeat_interval);
        let named = fields.get("receiver").filter(|node| node.as_str() != Some(""));
        let names: Vec<_> = self.config.receivers.iter().map(|receiver| receiver.name.as_str()).collect();
        let receiver = named.and_then(|node| place_of(&mut self.yaml, node, &names, "receiver"));
        RouteOptions {
            receiver: receiver.map_or(inherited.receiver, ReceiverId::new),
            group_by: fields.get("group_by").map_or(inherited.group_by, |list| group_by(&mut self.yaml, list)),
            group_wait: self.yaml.optional(fields, "group_wait").unwrap_or(inherited.group_wait),
            group_interval,
            repeat_interval,
        }
    }

    fn intervals(&mut self, list: Option<&Node>) -> Vec<IntervalId> {
        let names: Vec<_> = self.config.intervals.iter().map(|interval| interval.name.as_str()).collect();
        self.yaml.each(list, |yaml, node| place_of(yaml, node, &names, "time interval").map(IntervalId::new))
    }
}

fn place_of(yaml: &mut Reader, node: &Node, names: &[&str], what: &str) -> Option<usize> {
    let name = yaml.text(node)?;
    let place = names.iter().position(|known| **known == *name);
    if place.is_none() {
        let error = Diagnostic::error(format!("no {what} is named `{}`", &*name)).at(name.location.clone());
        yaml.report(error.with_help(did_you_mean(&name, names.iter().copied())));
    }
    place
}

fn label_name(yaml: &mut Reader, node: &Node) -> Option<String> {
    let name = yaml.text(node)?;
    if name.is_empty() { yaml.refuse(node, "a label's name cannot be empty") } else { Some(name.to_string()) }
}

fn group_by(yaml: &mut Reader, list: &Node) -> GroupBy {
    let mut names = Vec::new();
    let mut has_all = false;
    for item in yaml.list(Some(list)) {
        match label_name(yaml, item) {
            Some(name) if name == "..." => has_all = true,
            Some(name) if names.contains(&name) => yaml.error(item, format!("`{name}` is in `group_by` twice")),
            name => names.extend(name),
        }
    }
    if has_all && !names.is_empty() {
        yaml.error(list, "`...` groups by every label, and must stand alone");
    }
    if has_all { GroupBy::All } else { GroupBy::Labels(names) }
}
