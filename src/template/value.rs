//! The Go values that a template can hold, printed as Go prints them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Datelike, Timelike, Utc};

use crate::labels::Labels;
use crate::number;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Labels(Labels),
    List(Arc<[Value]>),
    /// What `args` builds.
    Map(Arc<BTreeMap<String, Value>>),
    /// The template's data, or an element that `query` returned.
    Record(Arc<[(&'static str, Value)]>),
    Time(DateTime<Utc>),
    /// In nanoseconds.
    Duration(i64),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Value {
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(whole) | Self::Duration(whole) => *whole != 0,
            Self::Float(value) => *value != 0.0,
            Self::Text(_) | Self::Labels(_) | Self::List(_) | Self::Map(_) => self.len() != Some(0),
            Self::Record(_) | Self::Time(_) => true,
        }
    }

    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.len()),
            Self::Labels(labels) => Some(labels.iter().count()),
            Self::List(items) => Some(items.len()),
            Self::Map(entries) => Some(entries.len()),
            Self::Nil
            | Self::Bool(_)
            | Self::Int(_)
            | Self::Float(_)
            | Self::Record(_)
            | Self::Time(_)
            | Self::Duration(_) => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
            Self::Labels(_) => "map[string]string",
            Self::List(_) => "template.queryResult",
            Self::Map(_) => "map[string]interface {}",
            Self::Record(_) => "struct",
            Self::Time(_) => "*time.Time",
            Self::Duration(_) => "*time.Duration",
        }
    }

    pub fn wrong_type<T>(&self, expected: &str) -> Result<T, String> {
        Err(format!("wrong type for value; expected {expected}; got {}", self.type_name()))
    }

    pub fn as_text(&self) -> Result<&str, String> {
        if let Self::Text(text) = self { Ok(text) } else { self.wrong_type("string") }
    }

    /// The keys and values that `range` visits, for a collection.
    pub fn entries(&self) -> Option<Vec<(Self, Self)>> {
        Some(match self {
            Self::Labels(labels) => labels.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.as_str().into(), value.clone())).collect(),
            Self::List(items) => (0..).map(Self::Int).zip(items.iter().cloned()).collect(),
            Self::Nil
            | Self::Bool(_)
            | Self::Int(_)
            | Self::Float(_)
            | Self::Text(_)
            | Self::Record(_)
            | Self::Time(_)
            | Self::Duration(_) => return None,
        })
    }

    /// A field, a map's entry, or the result of a method.
    pub fn member(&self, name: &str, arguments: &[Self]) -> Result<Self, String> {
        let found = match self {
            Self::Nil => Some(Self::Nil),
            Self::Time(time) => time_method(*time, name, arguments),
            _ if !arguments.is_empty() => return Err(format!("{name} is not a method but has arguments")),
            Self::Duration(nanos) => duration_method(*nanos, name),
            Self::Labels(labels) => Some(labels.value(name).into()),
            Self::Map(entries) => Some(entries.get(name).cloned().unwrap_or(Self::Nil)),
            Self::Record(fields) => fields.iter().find(|(field, _)| *field == name).map(|(_, value)| value.clone()),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::Text(_) | Self::List(_) => None,
        };
        found.ok_or_else(|| format!("can't evaluate field {name} in type {}", self.type_name()))
    }
}

fn time_method(time: DateTime<Utc>, name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, arguments) {
        ("UTC", []) => Value::Time(time),
        ("String", []) => Value::Text(Value::Time(time).to_string()),
        ("Unix", []) => Value::Int(time.timestamp()),
        ("UnixMilli", []) => Value::Int(time.timestamp_millis()),
        ("UnixNano", []) => Value::Int(time.timestamp_nanos_opt()?),
        ("Year", []) => Value::Int(time.year().into()),
        ("Month", []) => Value::Text(time.format("%B").to_string()),
        ("Weekday", []) => Value::Text(time.format("%A").to_string()),
        ("Day", []) => Value::Int(time.day().into()),
        ("Hour", []) => Value::Int(time.hour().into()),
        ("Minute", []) => Value::Int(time.minute().into()),
        ("Second", []) => Value::Int(time.second().into()),
        ("Add", [Value::Duration(nanos) | Value::Int(nanos)]) => {
            Value::Time(time.checked_add_signed(chrono::TimeDelta::nanoseconds(*nanos))?)
        }
        ("Sub", [Value::Time(earlier)]) => Value::Duration((time - *earlier).num_nanoseconds()?),
        ("Format", [Value::Text(layout)]) => Value::Text(format_time(time, layout)),
        _ => return None,
    })
}

fn duration_method(nanos: i64, name: &str) -> Option<Value> {
    Some(match name {
        "String" => Value::Text(Value::Duration(nanos).to_string()),
        "Milliseconds" => Value::Int(nanos / 1_000_000),
        "Seconds" => Value::Float(nanos as f64 / 1e9),
        "Minutes" => Value::Float(nanos as f64 / 6e10),
        "Hours" => Value::Float(nanos as f64 / 3.6e12),
        _ => return None,
    })
}

/// Go describes a format by how it would write its reference time.
fn format_time(time: DateTime<Utc>, mut layout: &str) -> String {
    #[rustfmt::skip]
    const PARTS: [(&str, &str); 29] = [
        ("January", "%B"), ("Monday", "%A"), ("Jan", "%b"), ("Mon", "%a"), ("MST", "UTC"), ("2006", "%Y"),
        ("Z07:00", "Z"), ("Z0700", "Z"), ("-07:00", "%:z"), ("-0700", "%z"), (".000000000", "%.9f"),
        (".000000", "%.6f"), (".000", "%.3f"), ("002", "%j"), ("01", "%m"), ("02", "%d"), ("03", "%I"), ("04", "%M"),
        ("05", "%S"), ("06", "%y"), ("15", "%H"), ("_2", "%e"), ("PM", "%p"), ("pm", "%P"), ("1", "%-m"), ("2", "%-d"),
        ("3", "%-I"), ("4", "%-M"), ("5", "%-S"),
    ];
    let mut out = String::new();
    while let Some(c) = layout.chars().next() {
        if let Some((reference, format)) = PARTS.iter().find(|(reference, _)| layout.starts_with(reference)) {
            out += &time.format(format).to_string();
            layout = &layout[reference.len()..];
        } else {
            out.push(c);
            layout = &layout[c.len_utf8()..];
        }
    }
    out
}

/// `whole.fraction` of `amount / unit`, without trailing zeros.
fn decimal(amount: u64, unit: u64) -> String {
    let text = format!("{}.{:02$}", amount / unit, amount % unit, unit.ilog10() as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn go_duration(nanos: u64) -> String {
    const MINUTE: u64 = 60_000_000_000;
    let minutes = nanos / MINUTE;
    let seconds = decimal(nanos % MINUTE, 1_000_000_000);
    match nanos {
        1..1000 => format!("{nanos}ns"),
        1000..1_000_000 => format!("{}µs", decimal(nanos, 1000)),
        1_000_000..1_000_000_000 => format!("{}ms", decimal(nanos, 1_000_000)),
        _ if minutes == 0 => format!("{seconds}s"),
        _ if minutes < 60 => format!("{minutes}m{seconds}s"),
        _ => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

fn spaced(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(" ")
}

impl Value {
    /// A collection as Go lays it out, with `print` applied to its keys and items.
    pub fn collection(&self, print: impl Fn(&Self) -> String) -> Option<String> {
        match self {
            Self::List(items) => Some(format!("[{}]", spaced(items.iter().map(print)))),
            Self::Record(fields) => Some(format!("{{{}}}", spaced(fields.iter().map(|(_, value)| print(value))))),
            Self::Labels(_) | Self::Map(_) => {
                let pairs =
                    self.entries()?.into_iter().map(|(key, value)| format!("{}:{}", print(&key), print(&value)));
                Some(format!("map[{}]", spaced(pairs)))
            }
            Self::Nil
            | Self::Bool(_)
            | Self::Int(_)
            | Self::Float(_)
            | Self::Text(_)
            | Self::Time(_)
            | Self::Duration(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("<nil>"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(whole) => write!(f, "{whole}"),
            Self::Float(value) => f.write_str(&number::general(*value, None)),
            Self::Text(text) => f.write_str(text),
            Self::Time(time) => {
                let fraction = decimal(time.nanosecond().into(), 1_000_000_000);
                write!(f, "{}{} +0000 UTC", time.format("%Y-%m-%d %H:%M:%S"), &fraction[1..])
            }
            Self::Duration(nanos) => {
                write!(f, "{}{}", if *nanos < 0 { "-" } else { "" }, go_duration(nanos.unsigned_abs()))
            }
            Self::Labels(_) | Self::List(_) | Self::Map(_) | Self::Record(_) => {
                f.write_str(&self.collection(Self::to_string).unwrap_or_default())
            }
        }
    }
}
