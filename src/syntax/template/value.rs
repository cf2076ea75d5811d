//! The Go values that a template can hold, printed as Go prints them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::layout;
use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::number;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// A native histogram, as it prints, with its `Count` and `Sum`.
    Histogram {
        text: Arc<str>,
        count: f64,
        sum: f64,
    },
    Labels(Labels),
    List(ListType, Arc<[Value]>),
    /// What `args` builds.
    Map(Arc<BTreeMap<String, Value>>),
    /// The template's data, or an element that `query` returned.
    Record(Arc<[(&'static str, Value)]>),
    Time(DateTime<Utc>),
    /// An integer that is not a plain `int`.
    Typed(IntType, i64),
    /// A time zone. UTC is the only one.
    Location,
    /// What `toTime` and `toDuration` return. It has the methods of its target, but is not a number.
    Pointer(Arc<Value>),
}

/// Go's type of a list, which decides its methods and the functions that take it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListType {
    /// What `query` returns.
    Samples,
    /// A notification's `.Alerts`.
    Alerts,
    /// What `.Firing` and `.Resolved` return, which has no such methods itself.
    SomeAlerts,
    Pairs,
    Texts,
    Anything,
}

impl ListType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Samples => "template.queryResult",
            Self::Alerts => "template.Alerts",
            Self::SomeAlerts => "[]template.Alert",
            Self::Pairs => "template.Pairs",
            Self::Texts => "[]string",
            Self::Anything => "[]interface {}",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IntType {
    Int64,
    /// In nanoseconds.
    Duration,
    /// January is 1.
    Month,
    /// Sunday is 0.
    Weekday,
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&SampleValue> for Value {
    fn from(value: &SampleValue) -> Self {
        match value {
            SampleValue::Float(value) => Self::Float(*value),
            SampleValue::Histogram(histogram) => {
                Self::Histogram { text: histogram.to_string().into(), count: histogram.count(), sum: histogram.sum() }
            }
        }
    }
}

impl Value {
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(whole) | Self::Typed(_, whole) => *whole != 0,
            Self::Float(value) => *value != 0.0,
            Self::Text(_) | Self::Labels(_) | Self::List(..) | Self::Map(_) => self.len() != Some(0),
            Self::Histogram { .. } | Self::Record(_) | Self::Time(_) | Self::Location | Self::Pointer(_) => true,
        }
    }

    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.len()),
            Self::Labels(labels) => Some(labels.iter().count()),
            Self::List(_, items) => Some(items.len()),
            Self::Map(entries) => Some(entries.len()),
            Self::Nil
            | Self::Bool(_)
            | Self::Int(_)
            | Self::Float(_)
            | Self::Histogram { .. }
            | Self::Record(_)
            | Self::Time(_)
            | Self::Typed(..)
            | Self::Location
            | Self::Pointer(_) => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float64",
            Self::Histogram { .. } => "*histogram.FloatHistogram",
            Self::Text(_) => "string",
            Self::Labels(_) => "map[string]string",
            Self::List(kind, _) => kind.name(),
            Self::Map(_) => "map[string]interface {}",
            Self::Record(_) => "struct",
            Self::Time(_) => "time.Time",
            Self::Typed(IntType::Int64, _) => "int64",
            Self::Typed(IntType::Duration, _) => "time.Duration",
            Self::Typed(IntType::Month, _) => "time.Month",
            Self::Typed(IntType::Weekday, _) => "time.Weekday",
            Self::Location => "*time.Location",
            Self::Pointer(target) if matches!(**target, Self::Time(_)) => "*time.Time",
            Self::Pointer(_) => "*time.Duration",
        }
    }

    pub fn wrong_type<T>(&self, expected: &str) -> Result<T, String> {
        Err(format!("wrong type for value; expected {expected}; got {}", self.type_name()))
    }

    pub fn as_text(&self) -> Result<&str, String> {
        if let Self::Text(text) = self { Ok(text) } else { self.wrong_type("string") }
    }

    /// An integer of any type.
    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Int(whole) | Self::Typed(_, whole) = self { Some(*whole) } else { None }
    }

    pub fn dereferenced(&self) -> &Self {
        if let Self::Pointer(target) = self { target } else { self }
    }

    /// The keys and values that `range` visits, for a collection.
    pub fn entries(&self) -> Option<Vec<(Self, Self)>> {
        Some(match self {
            Self::Labels(labels) => labels.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.as_str().into(), value.clone())).collect(),
            Self::List(_, items) => (0..).map(Self::Int).zip(items.iter().cloned()).collect(),
            Self::Nil
            | Self::Bool(_)
            | Self::Int(_)
            | Self::Float(_)
            | Self::Histogram { .. }
            | Self::Text(_)
            | Self::Record(_)
            | Self::Time(_)
            | Self::Typed(..)
            | Self::Location
            | Self::Pointer(_) => return None,
        })
    }

    /// A field, or a map's entry.
    pub fn field(&self, name: &str) -> Result<Self, String> {
        let found = match self {
            Self::Nil => Some(Self::Nil),
            Self::Histogram { count, .. } if name == "Count" => Some(Self::Float(*count)),
            Self::Histogram { sum, .. } if name == "Sum" => Some(Self::Float(*sum)),
            Self::Labels(labels) => Some(labels.value(name).into()),
            Self::Map(entries) => Some(entries.get(name).cloned().unwrap_or(Self::Nil)),
            Self::Record(fields) => fields.iter().find(|(field, _)| *field == name).map(|(_, value)| value.clone()),
            Self::Bool(_)
            | Self::Int(_)
            | Self::Float(_)
            | Self::Histogram { .. }
            | Self::Text(_)
            | Self::List(..)
            | Self::Time(_)
            | Self::Typed(..)
            | Self::Location
            | Self::Pointer(_) => None,
        };
        found.ok_or_else(|| format!("can't evaluate field {name} in type {}", self.type_name()))
    }
}

fn spaced(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(" ")
}

impl Value {
    /// A collection as Go lays it out, with `print` applied to its keys and items.
    pub fn collection(&self, print: impl Fn(&Self) -> String) -> Option<String> {
        match self {
            Self::List(_, items) => Some(format!("[{}]", spaced(items.iter().map(print)))),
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
            | Self::Histogram { .. }
            | Self::Text(_)
            | Self::Time(_)
            | Self::Typed(..)
            | Self::Location
            | Self::Pointer(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("<nil>"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(whole) | Self::Typed(IntType::Int64, whole) => write!(f, "{whole}"),
            Self::Float(value) => f.write_str(&number::general(*value, None)),
            Self::Text(text) => f.write_str(text),
            Self::Histogram { text, .. } => f.write_str(text),
            Self::Time(time) => f.write_str(&layout::time(*time)),
            Self::Typed(IntType::Duration, nanos) => f.write_str(&layout::duration(*nanos)),
            Self::Typed(IntType::Month, month) => f.write_str(MONTHS[*month as usize - 1]),
            Self::Typed(IntType::Weekday, day) => f.write_str(WEEKDAYS[*day as usize]),
            Self::Location => f.write_str("UTC"),
            Self::Pointer(target) => target.fmt(f),
            Self::Labels(_) | Self::List(..) | Self::Map(_) | Self::Record(_) => {
                f.write_str(&self.collection(Self::to_string).unwrap_or_default())
            }
        }
    }
}
