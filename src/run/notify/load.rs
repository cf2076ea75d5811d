//! Reads an `alertmanager.yml`, and refuses what `amtool check-config` refuses.

use std::sync::Arc;

use super::calendar::Times;
use super::config::{
    Config, GroupBy, InhibitRule, Integration, Interval, IntervalId, Receiver, ReceiverId, Route, RouteId, RouteOptions,
};
use super::outcome::Hold;
use super::schema::{GLOBAL, INTEGRATIONS, TRACING};
use super::silences::Silence;
use super::validate::{self, Validator};
use super::{matchers, merges};
use crate::base::diagnostic::{Diagnostic, InputError, Source, did_you_mean};
use crate::base::labels::{MatchOp, Matcher, is_plain_label_name};
use crate::base::time::Duration;
use crate::syntax::yaml::{self, Fields, Node, Reader, UnknownFields};

const FILE_KEYS: &str =
    "global templates route receivers inhibit_rules time_intervals mute_time_intervals tracing event_recorder";
const ROUTE_KEYS: &str = "receiver group_by continue matchers match match_re labels group_wait group_interval \
                          repeat_interval mute_time_intervals active_time_intervals routes";
const INHIBIT_KEYS: &str =
    "name equal source_matchers source_match source_match_re target_matchers target_match target_match_re";
const NOT_AT_THE_ROOT: [&str; 5] = ["matchers", "match", "match_re", "mute_time_intervals", "active_time_intervals"];

/// An Alertmanager's configuration and silences, from which a replay works out who is notified.
#[derive(Clone, Debug)]
pub struct Alertmanager {
    pub(crate) config: Arc<Config>,
    pub(crate) silences: Vec<Silence>,
}

impl Alertmanager {
    /// Reads the text of one. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str) -> Result<Self, InputError> {
        Self::from_source(Source::new(name, text))
    }

    pub(crate) fn from_source(source: Source) -> Result<Self, InputError> {
        let source = Arc::new(source.with_secrets());
        let documents = yaml::parse_unmerged(&source)?;
        let mut loader = Loader { yaml: Reader::new(&source, UnknownFields::Refuse), config: Config::default() };
        match documents.first().filter(|document| !document.is_null()) {
            Some(document) => loader.file(&merges::applied(document)),
            None => return Err(InputError::new(format!("{} is empty", source.name))),
        }
        let config = loader.yaml.finish(loader.config)?;
        Ok(Self { config: Arc::new(config), silences: Vec::new() })
    }

    /// `inhibited by the rule at alertmanager.yml:20:5`
    pub(crate) fn describe(&self, hold: Hold) -> String {
        match hold {
            Hold::Inhibited(rule) => format!("inhibited by the rule at {}", self.config.inhibit_rules[rule].location),
            Hold::Silenced(silence) => format!("silenced by the silence at {}", self.silences[silence].location),
            Hold::MutedIn(interval) => format!("muted in the time interval `{}`", self.config.intervals[interval].name),
            Hold::NotActive => "muted outside the route's active_time_intervals".to_owned(),
        }
    }
}

/// Something that holds or makes a configuration.
struct Wrapper {
    what: &'static str,
    way_out: &'static str,
}

fn wrapper(document: &Node) -> Option<Wrapper> {
    if document.get("apiVersion").is_some() && document.get("kind").is_some() {
        let way_out = "`amtool config show` prints the configuration that a running Alertmanager has";
        return Some(Wrapper { what: "a Kubernetes object", way_out });
    }
    let config = document.get("alertmanager").unwrap_or(document).get("config");
    config?.get("route").map(|_| Wrapper { what: "a Helm chart's values", way_out: "give what is under `config`" })
}

struct Loader {
    yaml: Reader,
    config: Config,
}

impl Loader {
    fn fields<'n>(&mut self, node: &'n Node, what: &'static str, keys: &str) -> Option<Fields<'n>> {
        self.yaml.fields(node, what, &keys.split_whitespace().collect::<Vec<_>>())
    }

    fn file(&mut self, document: &Node) {
        if let Some(wrapper) = wrapper(document) {
            let error = Diagnostic::error(format!("this is {}, not an alertmanager.yml", wrapper.what));
            return self.yaml.report(error.at(self.yaml.location(document)).with_help(wrapper.way_out.to_owned()));
        }
        let Some(fields) = self.fields(document, "Alertmanager's configuration", FILE_KEYS) else { return };
        let global = fields.get("global");
        for (key, section) in [("global", &GLOBAL), ("tracing", &TRACING)] {
            if let Some(node) = fields.get(key) {
                Validator { yaml: &mut self.yaml, global }.section(node, section, key);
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
            self.inhibit_rule(node);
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
                Validator { yaml: &mut self.yaml, global }.section(item, &kind.section, kind.name);
                let sends_resolved = item.get("send_resolved").and_then(validate::flag).unwrap_or(kind.sends_resolved);
                integrations.push(Integration { kind: kind.name, sends_resolved });
            }
        }
        let Some(name) = self.yaml.required_text(fields, "name") else { return };
        if self.config.receivers.iter().any(|earlier| *earlier.name == *name) {
            self.yaml
                .report(Diagnostic::error(format!("two receivers are named `{}`", &*name)).at(name.location.clone()));
        }
        self.config.receivers.push(Receiver { name: name.to_string(), integrations });
    }

    fn interval(&mut self, node: &Node) {
        let Some(fields) = self.fields(node, "a named time interval", "name time_intervals") else { return };
        let times = self.yaml.each(fields.get("time_intervals"), Times::read);
        let Some(name) = self.yaml.required_text(fields, "name") else { return };
        if self.config.intervals.iter().any(|earlier| *earlier.name == *name) {
            let message = format!("two time intervals are named `{}`", &*name);
            self.yaml.report(Diagnostic::error(message).at(name.location.clone()));
        }
        self.config.intervals.push(Interval { name: name.to_string(), location: name.location.clone(), times });
    }

    fn inhibit_rule(&mut self, node: &Node) {
        let Some(fields) = self.fields(node, "an inhibition rule", INHIBIT_KEYS) else { return };
        self.yaml.optional_text(fields, "name");
        let equal =
            self.yaml.each(fields.get("equal"), |yaml, item| Some((label_name(yaml, item)?, yaml.location(item))));
        let source = self.matchers(fields, "source_");
        let target = self.matchers(fields, "target_");
        self.config.inhibit_rules.push(InhibitRule { location: self.yaml.location(node), source, target, equal });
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

    fn route(&mut self, node: &Node, parent: Option<RouteId>) -> Option<RouteId> {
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
            None => RouteOptions {
                receiver: ReceiverId::new(0),
                group_by: GroupBy::Labels(Vec::new()),
                group_wait: Duration::from_millis(30_000),
                group_interval: Duration::minutes(5),
                repeat_interval: Duration::hours(4),
            },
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
