//! A query's result, as text and as JSON.

use serde::Serialize;

use super::style::{of_verdict, paint};
use super::words;
use crate::diagnostic::render::printable;
use crate::eval::{Element, QueryResult};
use crate::labels::{Labels, Quoted};
use crate::number::{self, JsonNumber};
use crate::time::Timestamp;
use crate::verdict::{Gap, Verdict};
use crate::zone::Zone;

/// `is_ratio` says whether a NaN is 0/0.
pub fn text(result: &QueryResult, is_ratio: bool, zone: Zone) -> String {
    let text = match result {
        QueryResult::Scalar(value) => number::plain(*value) + "\n",
        QueryResult::String(text) => format!("{}\n", Quoted(text)),
        QueryResult::Vector(elements) => elements.iter().map(|element| element_line(element, is_ratio)).collect(),
        QueryResult::Matrix(series) => {
            series.iter().map(|(labels, samples)| series_lines(labels, samples, zone)).collect()
        }
    };
    if text.is_empty() { "no elements\n".to_owned() } else { text }
}

fn element_line(element: &Element, is_ratio: bool) -> String {
    let detail = match element.verdict {
        Verdict::False if element.value.is_nan() => String::new(),
        Verdict::True | Verdict::False => number::plain(element.value),
        Verdict::Unknown(gap) => words::gap(gap, element.selector.as_deref(), is_ratio),
    };
    let verdict = paint(of_verdict(element.verdict), format!("{:7}", element.verdict.word()));
    let line = format!("{verdict} {}  {}", element.labels, printable(&detail));
    format!("{}\n", line.trim_end())
}

fn series_lines(labels: &Labels, samples: &[(Timestamp, f64)], zone: Zone) -> String {
    let mut lines = format!("{labels}\n");
    for (time, value) in samples {
        lines += &format!("  {}  {}\n", zone.exact(*time), number::plain(*value));
    }
    lines
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    time: Timestamp,
    r#type: &'static str,
    result: ResultJson<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum ResultJson<'a> {
    Scalar(JsonNumber),
    String(&'a str),
    Vector(Vec<ElementJson<'a>>),
    Matrix(Vec<SeriesJson<'a>>),
}

#[derive(Serialize)]
pub(super) struct ElementJson<'a> {
    labels: &'a Labels,
    verdict: Verdict,
    value: Option<JsonNumber>,
    #[serde(flatten)]
    unknown: Option<UnknownJson<'a>>,
}

#[derive(Serialize)]
struct UnknownJson<'a> {
    reason: Gap,
    selector: Option<&'a str>,
}

#[derive(Serialize)]
pub(super) struct SeriesJson<'a> {
    labels: &'a Labels,
    samples: Vec<SampleJson>,
}

#[derive(Serialize)]
struct SampleJson {
    time: Timestamp,
    value: JsonNumber,
}

impl<'a> ResultJson<'a> {
    pub(super) fn new(result: &'a QueryResult) -> Self {
        match result {
            QueryResult::Scalar(value) => Self::Scalar(JsonNumber(*value)),
            QueryResult::String(text) => Self::String(text),
            QueryResult::Vector(elements) => Self::Vector(elements.iter().map(ElementJson::new).collect()),
            QueryResult::Matrix(series) => {
                Self::Matrix(series.iter().map(|(labels, samples)| SeriesJson::new(labels, samples)).collect())
            }
        }
    }
}

impl<'a> ElementJson<'a> {
    fn new(Element { labels, verdict, value, selector }: &'a Element) -> Self {
        match verdict.gap() {
            Some(reason) => {
                let unknown = UnknownJson { reason, selector: selector.as_deref() };
                Self { labels, verdict: *verdict, value: None, unknown: Some(unknown) }
            }
            None => Self { labels, verdict: *verdict, value: Some(JsonNumber(*value)), unknown: None },
        }
    }
}

impl<'a> SeriesJson<'a> {
    fn new(labels: &'a Labels, samples: &[(Timestamp, f64)]) -> Self {
        let samples = samples.iter().map(|&(time, value)| SampleJson { time, value: JsonNumber(value) }).collect();
        Self { labels, samples }
    }
}

pub fn json(result: &QueryResult, time: Timestamp) -> impl Serialize {
    let r#type = match result {
        QueryResult::Scalar(_) => "scalar",
        QueryResult::String(_) => "string",
        QueryResult::Vector(_) => "vector",
        QueryResult::Matrix(_) => "matrix",
    };
    Document { version: 1, time, r#type, result: ResultJson::new(result) }
}
