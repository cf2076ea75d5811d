//! What each template function does. Go's own are in `builtins`; the rest are those that Prometheus adds.

use std::cmp::Ordering::{Equal, Less};
use std::net::IpAddr;
use std::sync::Arc;

use super::builtins::{self, equal, order, print, query_escape};
use super::context::Context;
use super::functions::Function;
use super::limits::{MAX_OUTPUT, too_long};
use super::methods::member;
use super::value::{IntType, ListType, Value};
use super::{case, humanize, printf};
use crate::base::labels::{Anchoring, Pattern};
use crate::base::time::Duration;

impl Function {
    pub fn call_in_rule(self, arguments: &[Value], context: &Context<'_>) -> Result<Value, String> {
        match (self, arguments) {
            (Self::Query, [expr]) => {
                let sample = |(labels, value)| {
                    Value::Record([("Labels", Value::Labels(labels)), ("Value", Value::from(&value))].into())
                };
                Ok(Value::List(ListType::Samples, (context.query)(expr.as_text()?)?.into_iter().map(sample).collect()))
            }
            (Self::Now, []) => Ok(Value::Float(context.time.seconds())),
            (Self::ExternalUrl, []) => Ok(context.external.url.as_str().into()),
            (Self::PathPrefix, []) => {
                let url = context.external.url.split(['?', '#']).next().unwrap_or("");
                Ok(url
                    .split_once("://")
                    .map_or(url, |(_, rest)| rest.find('/').map_or("", |slash| &rest[slash..]))
                    .into())
            }
            _ => self.call(arguments),
        }
    }

    /// For a function that needs nothing but its arguments.
    pub fn call(self, arguments: &[Value]) -> Result<Value, String> {
        let label_of = |sample: &Value, name: &str| sample.field("Labels")?.field(name);
        let text = |text: String| Ok(Value::Text(text));
        match (self, arguments) {
            // The caller has already stopped at an argument that settles the result.
            (Self::And | Self::Or, [.., last]) => Ok(last.clone()),
            (Self::Not, [value]) => Ok(Value::Bool(!value.is_true())),
            (Self::Eq, [a, others @ ..]) if !others.is_empty() => {
                for other in others {
                    if equal(a, other)? {
                        return Ok(Value::Bool(true));
                    }
                }
                Ok(Value::Bool(false))
            }
            (Self::Ne, [a, b]) => Ok(Value::Bool(!equal(a, b)?)),
            (Self::Lt | Self::Ge, [a, b]) => Ok(Value::Bool((order(a, b)? == Some(Less)) == (self == Self::Lt))),
            (Self::Le | Self::Gt, [a, b]) => {
                Ok(Value::Bool(matches!(order(a, b)?, Some(Less | Equal)) == (self == Self::Le)))
            }
            (Self::Len, [value]) => {
                value.len().map_or_else(|| value.wrong_type("a collection"), |len| Ok(Value::Int(len as i64)))
            }
            (Self::Index, [collection, keys @ ..]) => keys.iter().try_fold(collection.clone(), builtins::index),
            (Self::Slice, [whole, bounds @ ..]) if bounds.len() <= 2 => builtins::slice(whole, bounds),
            (Self::Print, _) => text(print(arguments)),
            (Self::Println, _) => text(arguments.iter().map(Value::to_string).collect::<Vec<_>>().join(" ") + "\n"),
            (Self::Printf, [format, values @ ..]) => text(printf::sprintf(format.as_text()?, values)?),
            (Self::Html, _) => text(builtins::html_escape(&print(arguments))),
            (Self::Js, _) => text(builtins::js_escape(&print(arguments))),
            (Self::Urlquery, _) => text(query_escape(&print(arguments))),

            (Self::First, [Value::List(_, samples)]) => {
                samples.first().cloned().ok_or("first() called on vector with no elements".into())
            }
            (Self::Label, [name, sample]) => label_of(sample, name.as_text()?),
            (Self::Value, [sample]) => sample.field("Value"),
            (Self::StrValue, [sample]) => label_of(sample, "__value__"),
            (Self::SortByLabel, [Value::Text(name), Value::List(_, samples)]) => {
                let mut sorted = samples.to_vec();
                sorted.sort_by_cached_key(|sample| label_of(sample, name).map(|value| value.to_string()));
                Ok(Value::List(ListType::Samples, sorted.into()))
            }
            (Self::Args, _) if arguments.iter().any(|value| matches!(value, Value::Map(_))) && is_bulky(arguments) => {
                Err(too_long())
            }
            (Self::Args, _) => {
                let entries = arguments.iter().enumerate().map(|(index, value)| (format!("arg{index}"), value.clone()));
                Ok(Value::Map(Arc::new(entries.collect())))
            }

            (Self::Match, [regex, subject]) => Ok(Value::Bool(pattern(regex)?.is_match(subject.as_text()?))),
            (Self::ReReplaceAll, [regex, replacement, subject]) => {
                let (replacement, subject) = (replacement.as_text()?, subject.as_text()?);
                if replacement.len() * subject.len() > 64 * MAX_OUTPUT {
                    return Err(too_long());
                }
                text(pattern(regex)?.replace_all(subject, replacement))
            }
            (Self::SafeHtml, [subject]) => Ok(subject.as_text()?.into()),
            (Self::UrlQueryEscape, [subject]) => text(query_escape(subject.as_text()?)),
            (Self::Title, [subject]) => text(case::title(subject.as_text()?)),
            (Self::ToUpper, [subject]) => text(case::upper(subject.as_text()?)),
            (Self::ToLower, [subject]) => text(case::lower(subject.as_text()?)),
            (Self::StripPort, [Value::Text(address)]) => {
                Ok(split_port(address).map_or(&**address, |(host, _)| host).into())
            }
            (Self::StripDomain, [address]) => text(strip_domain(address.as_text()?)),
            (Self::GraphLink, [expr]) => text(format!("/graph?g0.expr={}&g0.tab=0", query_escape(expr.as_text()?))),
            (Self::TableLink, [expr]) => text(format!("/graph?g0.expr={}&g0.tab=1", query_escape(expr.as_text()?))),

            (Self::Humanize, [value]) => text(humanize::metric(float(value)?)),
            (Self::Humanize1024, [value]) => text(humanize::binary(float(value)?)),
            (Self::HumanizeDuration, [value]) => text(humanize::duration(float(value)?)),
            (Self::HumanizePercentage, [value]) => text(humanize::digits(float(value)? * 100.0) + "%"),
            (Self::HumanizeTimestamp, [value]) => match float(value)? {
                seconds if seconds.is_finite() => text(time(seconds)?.to_string()),
                special => text(humanize::digits(special)),
            },
            (Self::ToTime, [value]) => Ok(Value::Pointer(Arc::new(time(float(value)?)?))),
            (Self::ToDuration, [value]) => {
                Ok(Value::Pointer(Arc::new(Value::Typed(IntType::Duration, (float(value)? * 1e9) as i64))))
            }
            (Self::ParseDuration, [Value::Text(written)]) => {
                let (sign, length) = written.strip_prefix('-').map_or((1.0, &**written), |length| (-1.0, length));
                Ok(Value::Float(sign * length.parse::<Duration>().map_err(|error| error.to_string())?.seconds()))
            }
            _ => Err(format!(
                "it does not take ({})",
                arguments.iter().map(Value::type_name).collect::<Vec<_>>().join(", ")
            )),
        }
    }
}

/// Whether the arguments are too large to put in a map. Nested maps can double in size with each call.
pub fn is_bulky(arguments: &[Value]) -> bool {
    arguments.iter().map(|value| value.to_string().len()).sum::<usize>() > 4096
}

fn pattern(regex: &Value) -> Result<Pattern, String> {
    Pattern::new(regex.as_text()?, Anchoring::Anywhere).map_err(|error| error.to_string())
}

fn float(value: &Value) -> Result<f64, String> {
    match value {
        Value::Float(value) => Ok(*value),
        Value::Int(whole) | Value::Typed(IntType::Int64, whole) => Ok(*whole as f64),
        Value::Typed(IntType::Duration, _) => float(&member(value, "Seconds", &[])?),
        Value::Text(text) => text.parse().map_err(|_| format!("strconv.ParseFloat: parsing {text:?}: invalid syntax")),
        other => Err(format!("can't convert {} to float", other.type_name())),
    }
}

fn time(seconds: f64) -> Result<Value, String> {
    let nanos = seconds * 1e9;
    match chrono::DateTime::from_timestamp_millis(nanos as i64 / 1_000_000) {
        Some(utc) if nanos.abs() < i64::MAX as f64 => Ok(Value::Time(utc)),
        Some(_) | None => Err(format!("{} cannot be represented as a timestamp", Value::Float(seconds))),
    }
}

fn split_port(address: &str) -> Option<(&str, &str)> {
    let (host, port) = address.rsplit_once(':')?;
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    bracketed.or((!host.contains([':', '[', ']'])).then_some(host)).map(|host| (host, port))
}

fn strip_domain(address: &str) -> String {
    let (host, port) = split_port(address).unwrap_or((address, ""));
    let short = host.split('.').next().unwrap_or(host);
    match port {
        _ if host.parse::<IpAddr>().is_ok() => address.to_owned(),
        "" => short.to_owned(),
        _ => format!("{short}:{port}"),
    }
}
