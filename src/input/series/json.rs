//! The JSON of Prometheus's `query` and `query_range` APIs, whole or cut down to `data` or `result`, and
//! VictoriaMetrics' JSON Lines export.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::nan::{Exporter, Markers};
use super::options::ReadOptions;
use super::range_query;
use crate::base::diagnostic::InputError;
use crate::base::histogram::{Interval, Outline};
use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::model::series::Origin;
use crate::model::series::{Builder, ReadSamples};

/// Unix seconds from 2001 on. An export's timestamps are milliseconds, but read that way these would all lie early in
/// 1970.
const UNIX_SECONDS: std::ops::Range<i64> = 1_000_000_000..10_000_000_000;

#[derive(Default, Deserialize)]
struct Document {
    error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
    data: Option<Data>,
    result: Option<Vec<Series>>,
    #[serde(flatten)]
    exported: Series,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Default, Deserialize)]
struct Series {
    metric: Option<BTreeMap<String, String>>,
    value: Option<Point>,
    #[serde(default)]
    values: Vec<Option<Point>>,
    timestamps: Option<Vec<i64>>,
    histogram: Option<(Number, Histogram)>,
    #[serde(default)]
    histograms: Vec<(Number, Histogram)>,
}

#[derive(Deserialize)]
struct Histogram {
    count: Number,
    sum: Number,
    #[serde(default)]
    buckets: Vec<Bucket>,
}

/// Which of its bounds it includes, its lower and upper bound, and its count.
#[derive(Deserialize)]
struct Bucket(u8, Number, Number, Number);

/// `[time, "value"]` in an answer of the API, and a bare number in an export.
enum Point {
    Timed(Number, Number),
    Bare(Number),
}

/// A number, with or without quotes.
#[derive(Clone, Copy)]
struct Number(f64);

impl Number {
    fn time(self) -> Result<Timestamp, String> {
        Ok(Timestamp::from_seconds(self.0).ok_or("a timestamp is out of range")?)
    }
}

// An untagged enum would copy each sample, and build an error for each variant that does not fit it.
struct PointVisitor;

impl<'de> Visitor<'de> for PointVisitor {
    type Value = Point;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sample: a number, or [time, \"value\"]")
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Point, E> {
        Ok(Point::Bare(Number(value)))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Point, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Point, E> {
        self.visit_f64(value as f64)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Point, E> {
        self.visit_f64(text.parse().map_err(|_| E::custom(format!("`{text}` is not a number")))?)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Point, A::Error> {
        let time = pair.next_element()?.ok_or_else(|| Error::invalid_length(0, &self))?;
        let value = pair.next_element()?.ok_or_else(|| Error::invalid_length(1, &self))?;
        Ok(Point::Timed(time, value))
    }
}

impl<'de> Deserialize<'de> for Point {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PointVisitor)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Point::deserialize(deserializer)? {
            Point::Bare(number) => Ok(number),
            Point::Timed(..) => Err(Error::custom("expected a number")),
        }
    }
}

impl Histogram {
    fn outline(&self) -> Result<Outline, String> {
        const CLOSED_BELOW: [u8; 2] = [1, 3];
        let mut intervals = Vec::with_capacity(self.buckets.len());
        for Bucket(closed, lower, upper, count) in &self.buckets {
            intervals.push(Interval {
                lower: lower.0,
                upper: upper.0,
                includes_lower: CLOSED_BELOW.contains(closed),
                count: count.0,
            });
        }
        Outline::new(self.count.0, self.sum.0, &intervals)
    }
}

pub fn recognises(head: &str) -> bool {
    let head = head.trim_start();
    let head = head.strip_prefix('[').unwrap_or(head);
    let Some(object) = head.trim_start().strip_prefix('{') else { return false };
    let Some(first_key) = object.trim_start().strip_prefix('"') else { return false };
    first_key.split_once('"').is_some_and(|(_, after_key)| after_key.trim_start().starts_with(':'))
}

impl From<Vec<Series>> for Document {
    fn from(result: Vec<Series>) -> Self {
        Self { result: Some(result), ..Self::default() }
    }
}

pub fn read(name: &str, text: &str, builder: &mut Builder, options: &ReadOptions) -> Result<(), InputError> {
    let text = with_nan_quoted(text);
    let mut markers = Markers::new(options);
    if text.trim_start().starts_with('[') {
        read_each::<Vec<Series>>(name, &text, builder, &mut markers)?;
    } else {
        read_each::<Document>(name, &text, builder, &mut markers)?;
    }
    builder.notes.extend(markers.note(name, Exporter::VictoriaMetrics));
    Ok(())
}

/// A bare NaN among an export's values is not JSON, but is plain enough.
fn with_nan_quoted(text: &str) -> Cow<'_, str> {
    static STRING_OR_NAN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|NaN"#).expect("the pattern is valid"));
    let mut nans = memchr::memmem::find_iter(text.as_bytes(), "NaN");
    if !nans.any(|at| text[..at].trim_end().ends_with(['[', ','])) {
        return text.into();
    }
    STRING_OR_NAN.replace_all(text, |found: &Captures<'_>| match &found[0] {
        "NaN" => "\"NaN\"".to_owned(),
        string => string.to_owned(),
    })
}

fn read_each<T: DeserializeOwned + Into<Document>>(
    name: &str,
    text: &str,
    builder: &mut Builder,
    markers: &mut Markers,
) -> Result<(), InputError> {
    let mut origin = Origin { line: 1, ..builder.start_file(name, None) };
    let mut documents = serde_json::Deserializer::from_str(text).into_iter::<T>();
    let mut counted = 0;
    while let Some(document) = documents.next() {
        let document = document.map_err(|error| {
            let problem = if error.is_eof() { "the file was cut short" } else { "invalid series JSON" };
            InputError::new(format!("{name}:{}: {problem}: {error}", error.line()))
        })?;
        let start = text.len() - text[counted..].trim_start().len();
        let lines_in = |from: usize, to: usize| text[from..to].matches('\n').count();
        origin.line += lines_in(counted, start);
        add(document.into(), name, origin, builder, markers)
            .map_err(|error| InputError::new(format!("{name}:{}: {error}", origin.line)))?;
        counted = documents.byte_offset();
        origin.line += lines_in(start, counted);
    }
    Ok(())
}

/// One reply of the HTTP API, or one line of an export.
pub struct ApiAnswer {
    pub series: Vec<(Labels, ReadSamples)>,
    pub warnings: Vec<String>,
}

#[cfg(feature = "http")]
pub fn read_api_answer(body: &str) -> Result<ApiAnswer, String> {
    let document = serde_json::from_str(body).map_err(|error| format!("invalid JSON: {error}"))?;
    answer(document)
}

fn answer(document: Document) -> Result<ApiAnswer, String> {
    if let Some(error) = document.error {
        return Err(format!("the server's error: {error}"));
    }
    if document.is_partial {
        return Err("the server says that this answer is partial".to_owned());
    }
    let listed = match (document.data, document.result) {
        (Some(Data { result }), _) | (None, Some(result)) => result,
        (None, None) => vec![document.exported],
    };
    let mut series = Vec::with_capacity(listed.len());
    for one in listed {
        let Some(labels) = &one.metric else {
            return Err(
                "expected `data.result` as Prometheus writes it, or `metric` as VictoriaMetrics does".to_owned()
            );
        };
        series.push((labels.iter().collect(), one.samples()?));
    }
    Ok(ApiAnswer { series, warnings: document.warnings })
}

fn add(
    document: Document,
    name: &str,
    origin: Origin,
    builder: &mut Builder,
    markers: &mut Markers,
) -> Result<(), String> {
    let result = document.data.as_ref().map(|data| &data.result).or(document.result.as_ref());
    let is_api = result.is_some_and(|all| all.iter().all(|series| series.timestamps.is_none()));
    let is_export = !is_api && (result.is_some() || document.exported.timestamps.is_some());
    let answer = answer(document)?;
    for warning in &answer.warnings {
        builder.notes.push(format!("{name} carries the server's warning: {warning}"));
    }
    if is_api {
        range_query::add(answer.series, name, origin, builder);
        return Ok(());
    }
    for (labels, mut samples) in answer.series {
        if is_export {
            for (_, value) in &mut samples.floats {
                *value = markers.read(*value);
            }
        }
        builder.push_all(labels, samples, origin);
    }
    Ok(())
}

impl Series {
    fn samples(&self) -> Result<ReadSamples, String> {
        if self.timestamps.as_ref().is_some_and(|times| times.len() != self.values.len()) {
            return Err("`values` and `timestamps` differ in length".to_owned());
        }
        let mut samples = ReadSamples::from(Vec::with_capacity(self.values.len()));
        for (index, point) in self.values.iter().enumerate() {
            samples.floats.push(sample(point.as_ref(), self.exported_time(index))?);
        }
        if let Some(point) = &self.value {
            samples.floats.push(sample(Some(point), None)?);
        }
        for (time, histogram) in self.histograms.iter().chain(&self.histogram) {
            samples.histograms.push((time.time()?, histogram.outline()?));
        }
        Ok(samples)
    }

    /// The time of a value in an export, which lists its times apart.
    fn exported_time(&self, index: usize) -> Option<Timestamp> {
        let times = self.timestamps.as_ref()?;
        let unit = if UNIX_SECONDS.contains(times.first()?) { 1000 } else { 1 };
        Some(Timestamp::from_millis(times.get(index)?.saturating_mul(unit)))
    }
}

fn sample(point: Option<&Point>, exported_time: Option<Timestamp>) -> Result<(Timestamp, f64), String> {
    match (point, exported_time) {
        (Some(Point::Timed(time, value)), _) => Ok((time.time()?, value.0)),
        (Some(Point::Bare(value)), Some(time)) => Ok((time, value.0)),
        // JSON has no NaN, so VictoriaMetrics writes null.
        (None, Some(time)) => Ok((time, f64::NAN)),
        (Some(Point::Bare(_)) | None, None) => Err("a sample has no timestamp".to_owned()),
    }
}
