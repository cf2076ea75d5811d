//! A query's result, as text and as JSON.

use serde_json::{Value, json};

use super::style::{BAD, GOOD, of_state, paint};
use super::words;
use crate::alert::State;
use crate::diagnostic::render::printable;
use crate::eval::{Element, QueryResult};
use crate::labels::Quoted;
use crate::number;
use crate::time::Timestamp;
use crate::verdict::Verdict;

/// `is_ratio` says whether a NaN is 0/0.
pub fn text(result: &QueryResult, is_ratio: bool) -> String {
    let element = |Element { labels, verdict, value, selector }: &Element| {
        let (style, detail) = match verdict {
            Verdict::True => (BAD, number::plain(*value)),
            Verdict::False => (GOOD, if value.is_nan() { String::new() } else { number::plain(*value) }),
            Verdict::Unknown(gap) => (of_state(State::Unknown), words::gap(*gap, selector.as_deref(), is_ratio)),
        };
        format!("{} {labels}  {}", paint(style, format!("{:7}", verdict.word())), printable(&detail))
            .trim_end()
            .to_owned()
            + "\n"
    };
    let sample = |(time, value): &(Timestamp, f64)| format!("  {time}  {}\n", number::plain(*value));
    match result {
        QueryResult::Scalar(value) => number::plain(*value) + "\n",
        QueryResult::String(text) => format!("{}\n", Quoted(text)),
        QueryResult::Vector(elements) if !elements.is_empty() => elements.iter().map(element).collect(),
        QueryResult::Matrix(series) if !series.is_empty() => series
            .iter()
            .map(|(labels, samples)| format!("{labels}\n{}", samples.iter().map(sample).collect::<String>()))
            .collect(),
        _ => "no elements\n".to_owned(),
    }
}

pub fn json(result: &QueryResult, time: Timestamp) -> Value {
    let number = |value: &f64| number::serialize(value, serde_json::value::Serializer).unwrap_or_default();
    let element = |Element { labels, verdict, value, selector }: &Element| match verdict.gap() {
        Some(gap) => json!({"labels": labels, "verdict": verdict, "value": null, "reason": gap, "selector": selector}),
        None => json!({"labels": labels, "verdict": verdict, "value": number(value)}),
    };
    let samples = |samples: &[(Timestamp, f64)]| {
        samples.iter().map(|(time, value)| json!({"time": time, "value": number(value)})).collect::<Value>()
    };
    let (kind, result) = match result {
        QueryResult::Scalar(value) => ("scalar", number(value)),
        QueryResult::String(text) => ("string", json!(text)),
        QueryResult::Vector(elements) => ("vector", elements.iter().map(element).collect()),
        QueryResult::Matrix(series) => {
            ("matrix", series.iter().map(|(labels, all)| json!({"labels": labels, "samples": samples(all)})).collect())
        }
    };
    json!({"version": 1, "time": time, "type": kind, "result": result})
}
