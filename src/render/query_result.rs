//! A query's result, as text and as JSON.

use serde::Serialize;

use super::style::{of_verdict, paint};
use super::words;
use crate::base::characters::printable;
use crate::base::diagnostic::{Diagnostic, Level};
use crate::base::histogram::{HistogramBucket, SampleValue};
use crate::base::labels::{Labels, Quoted};
use crate::base::number::{self, JsonNumber};
use crate::base::time::Timestamp;
use crate::base::verdict::{Gap, Verdict};
use crate::base::zone::Zone;
use crate::run::eval::{Annotated, Annotation, Annotations, Element, QueryResult};

/// `is_ratio` says whether a NaN is 0/0.
pub fn text(result: &QueryResult, is_ratio: bool, zone: Zone) -> String {
    let text = match result {
        QueryResult::Scalar(value) => number::plain(*value) + "\n",
        QueryResult::String(text) => format!("{}\n", Quoted(text)),
        QueryResult::Vector(elements) => elements.iter().map(|element| element_line(element, is_ratio)).collect(),
        QueryResult::Matrix(series) => {
            series.iter().map(|(labels, samples)| series_lines(labels, samples, zone)).collect()
        }
        QueryResult::MixedMatrix(series) => {
            series.iter().map(|(labels, samples)| series_lines(labels, samples, zone)).collect()
        }
    };
    if text.is_empty() { "no elements\n".to_owned() } else { text }
}

/// Prometheus's warnings as warnings, and its infos as notes.
pub fn diagnostics(annotations: &Annotations) -> Vec<Diagnostic> {
    let level = |annotation: &Annotation| if annotation.is_warning() { Level::Warning } else { Level::Note };
    annotations.iter().map(|annotation| Diagnostic::new(level(annotation), annotation.message())).collect()
}

fn element_line(element: &Element, is_ratio: bool) -> String {
    let detail = match element.verdict {
        Verdict::False if element.value.is_nan() => String::new(),
        Verdict::True | Verdict::False => SampleValue::of(element.value, element.histogram.as_ref()).to_string(),
        Verdict::Unknown(gap) => words::gap(gap, element.selector.as_deref(), is_ratio),
    };
    let verdict = paint(of_verdict(element.verdict), format!("{:7}", element.verdict.word()));
    let line = format!("{verdict} {}  {}", element.labels, printable(&detail));
    format!("{}\n", line.trim_end())
}

fn series_lines(labels: &Labels, samples: &[(Timestamp, impl Clone + Into<SampleValue>)], zone: Zone) -> String {
    let mut lines = format!("{labels}\n");
    for (time, value) in samples {
        lines += &format!("  {}  {}\n", zone.exact(*time), value.clone().into());
    }
    lines
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    time: Timestamp,
    r#type: &'static str,
    result: ResultJson<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    infos: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ResultJson<'a> {
    Scalar(JsonNumber),
    String(&'a str),
    Vector(Vec<ElementJson<'a>>),
    Matrix(Vec<SeriesJson<'a>>),
}

#[derive(Serialize)]
pub struct ElementJson<'a> {
    labels: &'a Labels,
    verdict: Verdict,
    #[serde(flatten)]
    value: ValueJson,
    #[serde(flatten)]
    unknown: Option<UnknownJson<'a>>,
}

#[derive(Serialize)]
struct UnknownJson<'a> {
    reason: Gap,
    selector: Option<&'a str>,
}

#[derive(Serialize)]
pub struct SeriesJson<'a> {
    labels: &'a Labels,
    samples: Vec<SampleJson>,
}

#[derive(Serialize)]
struct SampleJson {
    time: Timestamp,
    #[serde(flatten)]
    value: ValueJson,
}

#[derive(Default, Serialize)]
struct ValueJson {
    value: Option<JsonNumber>,
    #[serde(skip_serializing_if = "Option::is_none")]
    histogram: Option<HistogramJson>,
}

#[derive(Serialize)]
struct HistogramJson {
    count: JsonNumber,
    sum: JsonNumber,
    schema: i32,
    buckets: Vec<BucketJson>,
}

#[derive(Serialize)]
struct BucketJson {
    lower: JsonNumber,
    upper: JsonNumber,
    count: JsonNumber,
}

impl ValueJson {
    fn new(value: SampleValue) -> Self {
        let SampleValue::Histogram(histogram) = value else {
            return Self { value: Some(JsonNumber(value.float())), histogram: None };
        };
        let bucket = |HistogramBucket { lower, upper, count }| BucketJson {
            lower: JsonNumber(lower),
            upper: JsonNumber(upper),
            count: JsonNumber(count),
        };
        let histogram = HistogramJson {
            count: JsonNumber(histogram.count()),
            sum: JsonNumber(histogram.sum()),
            schema: histogram.schema().number(),
            buckets: histogram.buckets().map(bucket).collect(),
        };
        Self { value: None, histogram: Some(histogram) }
    }
}

impl<'a> ResultJson<'a> {
    pub fn new(result: &'a QueryResult) -> Self {
        match result {
            QueryResult::Scalar(value) => Self::Scalar(JsonNumber(*value)),
            QueryResult::String(text) => Self::String(text),
            QueryResult::Vector(elements) => Self::Vector(elements.iter().map(ElementJson::new).collect()),
            QueryResult::Matrix(series) => {
                Self::Matrix(series.iter().map(|(labels, samples)| SeriesJson::new(labels, samples)).collect())
            }
            QueryResult::MixedMatrix(series) => {
                Self::Matrix(series.iter().map(|(labels, samples)| SeriesJson::new(labels, samples)).collect())
            }
        }
    }
}

impl<'a> ElementJson<'a> {
    fn new(Element { labels, verdict, value, histogram, selector }: &'a Element) -> Self {
        match verdict.gap() {
            Some(reason) => {
                let unknown = UnknownJson { reason, selector: selector.as_deref() };
                Self { labels, verdict: *verdict, value: ValueJson::default(), unknown: Some(unknown) }
            }
            None => {
                let value = ValueJson::new(SampleValue::of(*value, histogram.as_ref()));
                Self { labels, verdict: *verdict, value, unknown: None }
            }
        }
    }
}

impl<'a> SeriesJson<'a> {
    fn new(labels: &'a Labels, samples: &[(Timestamp, impl Clone + Into<SampleValue>)]) -> Self {
        let samples = samples
            .iter()
            .map(|(time, value)| SampleJson { time: *time, value: ValueJson::new(value.clone().into()) })
            .collect();
        Self { labels, samples }
    }
}

pub fn json(Annotated { result, annotations }: &Annotated, time: Timestamp) -> impl Serialize {
    let r#type = match result {
        QueryResult::Scalar(_) => "scalar",
        QueryResult::String(_) => "string",
        QueryResult::Vector(_) => "vector",
        QueryResult::Matrix(_) | QueryResult::MixedMatrix(_) => "matrix",
    };
    let warnings = annotations.iter().filter(|it| it.is_warning()).map(Annotation::to_string).collect();
    let infos = annotations.iter().filter(|it| !it.is_warning()).map(Annotation::to_string).collect();
    Document { version: 1, time, r#type, result: ResultJson::new(result), warnings, infos }
}
