//! Merges `AlertmanagerConfig` objects into a configuration, as the Prometheus operator does.

use super::config::{Config, Integration, Receiver, Route, RouteOptions};
use super::loader::{Loader, Trust};
use super::schema::INTEGRATIONS;
use super::templates::templates_of;
use super::validate;
use super::wrappers::{Part, Unwrapped};
use crate::base::diagnostic::{Diagnostic, InputError, Location};
use crate::base::labels::Matcher;
use crate::syntax::yaml::{Kind, Node, Reader};

pub const NAMESPACE: &str = "namespace";
const SPEC_KEYS: [&str; 5] = ["route", "receivers", "inhibitRules", "muteTimeIntervals", "timeIntervals"];
/// Each key of a route, and its name in an `alertmanager.yml`.
const ROUTE_KEYS: [(&str, &str); 10] = [
    ("receiver", "receiver"),
    ("groupBy", "group_by"),
    ("groupWait", "group_wait"),
    ("groupInterval", "group_interval"),
    ("repeatInterval", "repeat_interval"),
    ("matchers", "matchers"),
    ("continue", "continue"),
    ("routes", "routes"),
    ("muteTimeIntervals", "mute_time_intervals"),
    ("activeTimeIntervals", "active_time_intervals"),
];
const INHIBIT_KEYS: [(&str, &str); 3] =
    [("sourceMatch", "source_matchers"), ("targetMatch", "target_matchers"), ("equal", "equal")];
const INTERVAL_KEYS: [(&str, &str); 9] = [
    ("name", "name"),
    ("timeIntervals", "time_intervals"),
    ("times", "times"),
    ("startTime", "start_time"),
    ("endTime", "end_time"),
    ("weekdays", "weekdays"),
    ("daysOfMonth", "days_of_month"),
    ("months", "months"),
    ("years", "years"),
];

struct Object {
    namespace: String,
    name: String,
    part: Part,
}

impl Object {
    fn of(part: Part) -> Result<Self, InputError> {
        let field = |key| Some(part.node.get("metadata")?.get(key)?.as_str()?.to_owned());
        let (Some(namespace), Some(name)) = (field(NAMESPACE), field("name")) else {
            let error = Diagnostic::error("an AlertmanagerConfig needs `metadata.name` and `metadata.namespace`");
            let help = "the namespace decides which alerts it takes: add it, or give the rendered object".to_owned();
            return Err(error.at(part.yaml.location(&part.node)).with_help(help).into());
        };
        Ok(Self { namespace, name, part })
    }
}

fn setting<'n>(found: &'n Unwrapped, section: &str, key: &str) -> Option<&'n str> {
    found.operator_settings.as_ref()?.get(section)?.get(key)?.as_str()
}

/// The name of the object that takes the place of the main configuration, if one does.
pub fn global_object(found: &Unwrapped) -> Option<&str> {
    setting(found, "alertmanagerConfiguration", "name")
}

/// `config` has the main configuration, if there is one.
pub fn merge_objects(mut config: Config, mut found: Unwrapped) -> Result<Config, InputError> {
    let parts = std::mem::take(&mut found.objects);
    let mut objects: Vec<_> = parts.into_iter().map(Object::of).collect::<Result<_, _>>()?;
    let is_global = |object: &Object| Some(object.name.as_str()) == global_object(&found);
    objects.sort_by_key(|object| (!is_global(object), format!("{}/{}", object.namespace, object.name)));
    let mut merged_routes = 0;
    for object in objects {
        let is_confined = match setting(&found, "alertmanagerConfigMatcherStrategy", "type") {
            _ if is_global(&object) => false,
            Some("None") => false,
            Some("OnNamespaceExceptForAlertmanagerNamespace") => {
                found.own_namespace.as_ref() != Some(&object.namespace)
            }
            Some(_) | None => true,
        };
        let is_root = is_global(&object) && config.routes.is_empty();
        if config.routes.is_empty() && !is_root {
            add_default_root(&mut config, object.part.yaml.location(&object.part.node));
        }
        let mut merging = Merging {
            prefix: format!("{}/{}/", object.namespace, object.name),
            confinement: is_confined.then(|| Matcher::equal(NAMESPACE, &object.namespace)),
            loader: Loader { yaml: object.part.yaml, config, trust: Trust::Validated },
        };
        let spec = object.part.node.get("spec").unwrap_or(&object.part.node);
        merging.definitions(spec);
        let route = spec.get("route").map(|route| merging.translated(route, "a route", &ROUTE_KEYS));
        let Merging { mut loader, confinement, .. } = merging;
        match route {
            Some(route) if is_root => drop(loader.route(&route, None)),
            None if is_root => loader.yaml.error(spec, "the global AlertmanagerConfig needs a `route`"),
            Some(route) => {
                if let Some(id) = loader.route(&route, Some(Config::ROOT)) {
                    let routes = &mut loader.config.routes;
                    routes[id].continues = true;
                    routes[id].is_confined = confinement.is_some();
                    routes[id].matchers.extend(confinement);
                    routes[Config::ROOT].children.insert(merged_routes, id);
                    merged_routes += 1;
                }
            }
            None => {}
        }
        config = loader.yaml.finish(loader.config)?;
    }
    Ok(config)
}

fn add_default_root(config: &mut Config, location: Location) {
    let receiver = config.receivers.push(Receiver { name: "null".to_owned(), integrations: Vec::new() });
    config.routes.push(Route {
        location,
        parent: None,
        children: Vec::new(),
        matchers: Vec::new(),
        is_confined: false,
        continues: false,
        options: RouteOptions::of_root(receiver),
        muted_in: Vec::new(),
        active_in: Vec::new(),
    });
    config.is_root_assumed = true;
    config.remarks.push(
        "Only AlertmanagerConfig objects were given. The root route is taken to be the operator's default, which tells \
         nobody."
            .to_owned(),
    );
}

/// The merging of one object.
struct Merging {
    loader: Loader,
    /// What the operator puts before the names of receivers and time intervals.
    prefix: String,
    confinement: Option<Matcher>,
}

fn with_text(node: &Node, text: &str) -> Node {
    node.with_kind(Node::scalar(text).kind)
}

fn with_items(node: &Node, item: impl FnMut(&Node) -> Node) -> Node {
    if node.is_list() { node.with_kind(Kind::Sequence(node.items().iter().map(item).collect())) } else { node.clone() }
}

impl Merging {
    /// Adds the receivers, time intervals and inhibitions.
    fn definitions(&mut self, spec: &Node) {
        self.loader.yaml.fields(spec, "an AlertmanagerConfig's `spec`", &SPEC_KEYS);
        for node in self.loader.yaml.list(spec.get("receivers")) {
            self.receiver(node);
        }
        for node in spec.items_of("muteTimeIntervals").iter().chain(spec.items_of("timeIntervals")) {
            let interval = self.translated(node, "a time interval", &INTERVAL_KEYS);
            self.loader.interval(&interval);
        }
        for node in self.loader.yaml.list(spec.get("inhibitRules")) {
            let rule = self.translated(node, "an inhibition rule", &INHIBIT_KEYS);
            if let Some(mut rule) = self.loader.inhibit_rule(&rule) {
                rule.source.extend(self.confinement.clone());
                rule.target.extend(self.confinement.clone());
                self.loader.config.inhibit_rules.push(rule);
            }
        }
    }

    /// Its addresses are in Secrets, and the API server has validated the rest, so only its templates are read.
    fn receiver(&mut self, node: &Node) {
        let Loader { yaml, config, .. } = &mut self.loader;
        let keys = INTEGRATIONS.each_ref().map(|kind| format!("{}Configs", kind.name));
        let known: Vec<_> = keys.iter().map(String::as_str).chain(["name"]).collect();
        let Some(fields) = yaml.fields(node, "a receiver", &known) else { return };
        let mut integrations = Vec::new();
        for (kind, key) in INTEGRATIONS.iter().zip(&keys) {
            for item in yaml.list(fields.get(key)) {
                integrations.push(Integration {
                    kind: kind.name,
                    sends_resolved: item.get("sendResolved").and_then(validate::flag).unwrap_or(kind.sends_resolved),
                    templates: templates_of(yaml, kind.name, item, &config.library),
                });
            }
        }
        if let Some(name) = yaml.required_text(fields, "name") {
            config.receivers.push(Receiver { name: format!("{}{}", self.prefix, &*name), integrations });
        }
    }

    /// `node` as an `alertmanager.yml` would have it. Each part keeps its place, for messages.
    fn translated(&mut self, node: &Node, what: &'static str, keys: &[(&str, &str)]) -> Node {
        let known: Vec<_> = keys.iter().map(|(written, _)| *written).collect();
        if self.loader.yaml.fields(node, what, &known).is_none() || node.is_null() {
            return node.clone();
        }
        let mut entries = Vec::new();
        for (key, value) in node.entries() {
            let Some((written, plain)) = keys.iter().find(|(written, _)| key.as_str() == Some(written)) else {
                continue;
            };
            let value = match *written {
                "receiver" | "name" => self.prefixed(value),
                "muteTimeIntervals" | "activeTimeIntervals" => with_items(value, |name| self.prefixed(name)),
                "routes" | "timeIntervals" | "times" => with_items(value, |item| self.translated(item, what, keys)),
                "matchers" | "sourceMatch" | "targetMatch" => {
                    with_items(value, |item| matcher(&mut self.loader.yaml, item))
                }
                "daysOfMonth" => with_items(value, days),
                _ => value.clone(),
            };
            entries.push((with_text(key, plain), value));
        }
        node.with_kind(Kind::Mapping(entries.into()))
    }

    fn prefixed(&self, name: &Node) -> Node {
        match name.as_str().filter(|text| !text.is_empty() && !name.is_null()) {
            Some(text) => with_text(name, &format!("{}{text}", self.prefix)),
            None => name.clone(),
        }
    }
}

fn days(range: &Node) -> Node {
    let [start, end] = ["start", "end"].map(|key| range.get(key).and_then(Node::as_str).unwrap_or_default());
    with_text(range, &format!("{start}:{end}"))
}

/// A matcher as text.
fn matcher(yaml: &mut Reader, node: &Node) -> Node {
    let choices = ["=", "!=", "=~", "!~"].map(|symbol| (symbol, symbol));
    let Some(fields) = yaml.fields(node, "a matcher", &["name", "value", "matchType", "regex"]) else {
        return with_text(node, "{}");
    };
    let by_flag = if yaml.flag(fields, "regex") { "=~" } else { "=" };
    let symbol = fields.get("matchType").and_then(|node| yaml.choice(node, &choices)).unwrap_or(by_flag);
    let Some(name) = yaml.required_text(fields, "name") else { return with_text(node, "{}") };
    let value = yaml.optional_text(fields, "value").map(|value| value.to_string()).unwrap_or_default();
    let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    with_text(node, &format!("{}{symbol}\"{value}\"", &*name))
}
