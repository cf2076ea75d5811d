//! What Kubernetes asks of an object's values. Prometheus reads any scalar as text; a resource's schema does not.

use super::list::{Entry, RuleList};
use super::schema::Schema;
use crate::base::diagnostic::Diagnostic;
use crate::syntax::yaml::{Node, Reader, ScalarType};

/// The keys of a group or a rule whose values must be strings.
pub const STRING_KEYS: [&str; 12] = [
    "name",
    "interval",
    "query_offset",
    "eval_delay",
    "eval_offset",
    "tenant",
    "partial_response_strategy",
    "record",
    "alert",
    "expr",
    "for",
    "keep_firing_for",
];
/// The keys whose values are mappings to strings.
pub const STRING_MAP_KEYS: [&str; 2] = ["labels", "annotations"];

/// Reports what the API server would refuse in the object.
pub fn check(list: &RuleList, yaml: &mut Reader) {
    for entry in list.entries() {
        if STRING_MAP_KEYS.contains(&entry.name) {
            for (name, value) in entry.value.entries() {
                expect(ScalarType::String, name.as_str().unwrap_or_default(), value, list.schema, yaml);
            }
        } else if let Some(expected) = type_of(entry, list.schema) {
            expect(expected, entry.name, entry.value, list.schema, yaml);
        }
    }
    if matches!(list.schema, Schema::AlertingRule | Schema::Google(_)) {
        for group in list.node.items_of("groups").iter().filter(|group| group.items_of("rules").is_empty()) {
            yaml.error(group, format!("a group of {} needs at least one rule", list.schema.name()));
        }
    }
}

fn type_of(entry: Entry<'_>, schema: Schema) -> Option<ScalarType> {
    let expr_may_be_integer = matches!(schema, Schema::PrometheusRule | Schema::AlertingRule);
    match entry.name {
        "expr" if expr_may_be_integer && ScalarType::of(entry.value) == Some(ScalarType::Integer) => None,
        "limit" | "concurrency" | "update_entries_limit" => Some(ScalarType::Integer),
        "debug" | "eval_alignment" => Some(ScalarType::Boolean),
        name => STRING_KEYS.contains(&name).then_some(ScalarType::String),
    }
}

fn expect(expected: ScalarType, key: &str, value: &Node, schema: Schema, yaml: &mut Reader) {
    let Some(found) = ScalarType::of(value).filter(|found| *found != expected) else { return };
    let message = format!("in {}, `{key}` must be {}, not {}", schema.name(), expected.name(), found.name());
    let help = match (expected, found) {
        (ScalarType::String, _) => Some("put it in quotes".to_owned()),
        (_, ScalarType::String) => Some("write it without quotes".to_owned()),
        _ => None,
    };
    yaml.report(Diagnostic::error(message).at(yaml.location(value)).with_help(help));
}
