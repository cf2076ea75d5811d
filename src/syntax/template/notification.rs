//! The data, methods and functions of Alertmanager's templates. They fail where Alertmanager's do. What they print is
//! never used, so times are not moved into a zone, and JSON is not laid out.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::calls::is_bulky;
use super::functions::Function;
use super::layout::format_time;
use super::methods::{self, Argument};
use super::value::{ListType, Value};
use crate::base::labels::Labels;
use crate::base::time::Timestamp;

const EXAMPLE_URL: &str = "http://alertmanager.example:9093";

/// What a notification's templates are expanded with.
pub struct Message<'a> {
    pub time: Timestamp,
    pub receiver: &'a str,
    pub group_labels: &'a Labels,
    pub alerts: Vec<ListedAlert<'a>>,
}

#[derive(Clone, Copy)]
pub struct ListedAlert<'a> {
    pub is_firing: bool,
    pub labels: &'a Labels,
    pub annotations: &'a Labels,
}

fn status(is_firing: bool) -> Value {
    if is_firing { "firing".into() } else { "resolved".into() }
}

fn time_value(time: Timestamp) -> Value {
    Value::Time(chrono::DateTime::from_timestamp_millis(time.millis()).unwrap_or_default())
}

fn common<'a>(mut sets: impl Iterator<Item = &'a Labels>) -> Value {
    let mut common = sets.next().cloned().unwrap_or_default();
    for set in sets {
        common = common.filtered(|name| set.get(name) == common.get(name));
    }
    Value::Labels(common)
}

impl Message<'_> {
    pub(super) fn data(&self) -> Value {
        let alert = |alert: &ListedAlert<'_>| {
            let fields = [
                ("Status", status(alert.is_firing)),
                ("Labels", Value::Labels(alert.labels.clone())),
                ("Annotations", Value::Labels(alert.annotations.clone())),
                ("StartsAt", time_value(self.time)),
                ("EndsAt", time_value(self.time)),
                ("GeneratorURL", "http://prometheus.example:9090/graph?g0.expr=up+%3D%3D+0&g0.tab=1".into()),
                ("Fingerprint", "0123456789abcdef".into()),
            ];
            Value::Record(fields.into())
        };
        let fields = [
            ("Receiver", self.receiver.into()),
            ("Status", status(self.alerts.iter().any(|alert| alert.is_firing))),
            ("Alerts", Value::List(ListType::Alerts, self.alerts.iter().map(alert).collect())),
            ("NotificationReason", "first notification".into()),
            ("GroupLabels", Value::Labels(self.group_labels.clone())),
            ("CommonLabels", common(self.alerts.iter().map(|alert| alert.labels))),
            ("CommonAnnotations", common(self.alerts.iter().map(|alert| alert.annotations))),
            ("ExternalURL", EXAMPLE_URL.into()),
        ];
        Value::Record(fields.into())
    }
}

fn sorted_pairs(labels: &Labels) -> Value {
    let pair = |(name, value): (&str, &str)| Value::Record([("Name", name.into()), ("Value", value.into())].into());
    Value::List(ListType::Pairs, labels.iter().map(pair).collect())
}

pub fn member(value: &Value, name: &str, arguments: &[Argument]) -> Result<Value, String> {
    let column = |pairs: &[Value], field| -> Result<Value, String> {
        Ok(Value::List(ListType::Texts, pairs.iter().map(|pair| pair.field(field)).collect::<Result<_, _>>()?))
    };
    match (value, name, arguments) {
        (Value::Labels(labels), "SortedPairs", []) => Ok(sorted_pairs(labels)),
        (Value::Labels(labels), "Names" | "Values" | "String", []) => member(&sorted_pairs(labels), name, &[]),
        (Value::Labels(labels), "Remove", [names]) => {
            let names = texts(names.value())?;
            Ok(Value::Labels(labels.filtered(|name| !names.contains(&name))))
        }
        (Value::List(ListType::Pairs, pairs), "Names", []) => column(pairs, "Name"),
        (Value::List(ListType::Pairs, pairs), "Values", []) => column(pairs, "Value"),
        (Value::List(ListType::Pairs, _), "String", []) => Ok(Value::Text(value.to_string())),
        (Value::List(ListType::Alerts, alerts), "Firing" | "Resolved", []) => {
            let wanted = Ok(status(name == "Firing"));
            let chosen = alerts.iter().filter(|alert| alert.field("Status") == wanted);
            Ok(Value::List(ListType::SomeAlerts, chosen.cloned().collect()))
        }
        _ => methods::member(value, name, arguments),
    }
}

fn texts(list: &Value) -> Result<Vec<&str>, String> {
    match list {
        Value::List(ListType::Texts, items) => items.iter().map(Value::as_text).collect(),
        other => other.wrong_type(ListType::Texts.name()),
    }
}

pub fn call(function: Function, arguments: &[Value], now: Timestamp) -> Result<Value, String> {
    let is_container = |value: &Value| matches!(value, Value::Map(_) | Value::List(ListType::Anything, _));
    match (function, arguments) {
        (Function::Now, []) => Ok(time_value(now)),
        (Function::TrimSpace, [text]) => Ok(text.as_text()?.trim().into()),
        (Function::SafeUrl, [text]) => Ok(text.as_text()?.into()),
        (Function::UrlUnescape, [text]) => unescaped(text.as_text()?),
        (Function::Join, [separator, list]) => Ok(Value::Text(texts(list)?.join(separator.as_text()?))),
        (Function::StringSlice, _) => {
            let list = Value::List(ListType::Texts, arguments.into());
            texts(&list)?;
            Ok(list)
        }
        (Function::Date, [layout, Value::Time(time)]) => Ok(Value::Text(format_time(*time, layout.as_text()?))),
        (Function::Tz, [Value::Text(zone), time @ Value::Time(_)]) => {
            let is_known = ["", "Local"].contains(&zone.as_str()) || zone.parse::<chrono_tz::Tz>().is_ok();
            if is_known { Ok(time.clone()) } else { Err(format!("unknown time zone {zone}")) }
        }
        (Function::Since, [time @ Value::Time(_)]) => {
            methods::member(&time_value(now), "Sub", &[Argument::Computed(time.clone())])
        }
        (Function::ToJson, [value]) => Ok(Value::Text(value.to_string())),
        // Nested lists can double in size with each call. Alertmanager has no limit, so a large one is only left out.
        (Function::List | Function::Dict, _) if arguments.iter().any(is_container) && is_bulky(arguments) => {
            Ok(Value::Nil)
        }
        (Function::List, _) => Ok(Value::List(ListType::Anything, arguments.into())),
        (Function::Append, [Value::List(ListType::Anything, _), more @ ..]) if is_bulky(more) => {
            Ok(arguments[0].clone())
        }
        (Function::Append, [Value::List(ListType::Anything, items), more @ ..]) => {
            Ok(Value::List(ListType::Anything, [items, more].concat().into()))
        }
        (Function::Dict, _) => dictionary(arguments),
        _ => function.call(arguments),
    }
}

fn unescaped(text: &str) -> Result<Value, String> {
    for after in text.split('%').skip(1) {
        if !after.get(..2).is_some_and(|digits| digits.chars().all(|c| c.is_ascii_hexdigit())) {
            return Err("invalid URL escape".to_owned());
        }
    }
    Ok(text.into())
}

fn dictionary(arguments: &[Value]) -> Result<Value, String> {
    let mut entries = BTreeMap::new();
    for pair in arguments.chunks(2) {
        let [key, value] = pair else { return Err("it takes keys and values in pairs".to_owned()) };
        entries.insert(key.as_text()?.to_owned(), value.clone());
    }
    Ok(Value::Map(Arc::new(entries)))
}
