//! The JSON of Prometheus's `query` and `query_range` APIs, whole or cut down to `data` or `result`, and
//! VictoriaMetrics' JSON Lines export.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead};
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::bytes::Input;
use super::nan::{Exporter, Markers};
use super::options::ReadOptions;
use super::packed::Packed;
use super::range_query;
use super::stream::BATCH_LEN;
use crate::base::diagnostic::InputError;
use crate::base::histogram::{Interval, Outline};
use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::input::text::decode;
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
    exported: WrittenSeries,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

/// Each is packed as soon as it is parsed.
#[derive(Deserialize)]
#[serde(from = "WrittenSeries")]
struct Series {
    labels: Option<Labels>,
    /// Whether its times are listed apart, as an export lists them.
    is_exported: bool,
    samples: Result<Packed, String>,
}

impl From<WrittenSeries> for Series {
    fn from(written: WrittenSeries) -> Self {
        Self {
            labels: written.metric.as_ref().map(|labels| labels.iter().collect()),
            is_exported: written.timestamps.is_some(),
            samples: written.samples().map(Packed::from),
        }
    }
}

#[derive(Default, Deserialize)]
struct WrittenSeries {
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

/// `head` is the start of the input. A file is not held whole, unless it needs mending.
pub fn read(input: &Input, head: &str, builder: &mut Builder, options: &ReadOptions) -> Result<(), InputError> {
    let input = &with_nan_quoted(input)?;
    let mut markers = Markers::new(options);
    if head.trim_start().starts_with('[') {
        read_each::<Vec<Series>>(input, builder, &mut markers)?;
    } else {
        read_each::<Document>(input, builder, &mut markers)?;
    }
    builder.notes.extend(markers.note(&input.name, Exporter::VictoriaMetrics));
    Ok(())
}

/// A bare NaN among an export's values is not JSON, but is plain enough.
fn with_nan_quoted(input: &Input) -> Result<Input, InputError> {
    static STRING_OR_NAN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|NaN"#).expect("the pattern is valid"));
    let mut buffer = Vec::new();
    let mut has_bare_nan = false;
    for start in (0..input.len).step_by(BATCH_LEN) {
        let bytes = input.read_at(start, BATCH_LEN + "NaN".len(), &mut buffer)?;
        has_bare_nan |= memchr::memmem::find_iter(bytes, "NaN").any(|at| at > 0 && bytes[at - 1] != b'"');
    }
    if !has_bare_nan {
        return Ok(input.clone());
    }
    let bytes = input.bytes(0, input.len)?;
    let text = decode(&input.name, &bytes)?;
    let quoted = STRING_OR_NAN.replace_all(&text, |found: &Captures<'_>| match &found[0] {
        "NaN" => "\"NaN\"".to_owned(),
        string => string.to_owned(),
    });
    Ok(Input::in_memory(&input.name, quoted.into_owned().into_bytes()))
}

fn read_each<T: DeserializeOwned + Into<Document>>(
    input: &Input,
    builder: &mut Builder,
    markers: &mut Markers,
) -> Result<(), InputError> {
    let name = &input.name;
    let file = builder.start_file(name, None);
    let mut documents = serde_json::Deserializer::from_reader(input.reader()?).into_iter::<T>();
    let mut lines = Lines { reader: input.reader()?, offset: 0, number: 1 };
    let mut start = 0;
    while let Some(document) = documents.next() {
        let document = match document {
            Ok(document) => document,
            Err(error) => {
                // Another encoding is the better explanation.
                decode(name, &input.bytes(0, input.len)?)?;
                let problem = if error.is_eof() { "the file was cut short" } else { "invalid series JSON" };
                return Err(InputError::new(format!("{name}:{}: {problem}: {error}", error.line())));
            }
        };
        let line = lines.of_text_from(start).map_err(|error| InputError::unreadable(Path::new(name), error))?;
        add(document.into(), name, Origin { line, ..file }, builder, markers)
            .map_err(|error| InputError::new(format!("{name}:{line}: {error}")))?;
        start = documents.byte_offset();
    }
    Ok(())
}

/// Counts lines behind the parser, which gives only offsets.
struct Lines<R> {
    reader: R,
    offset: usize,
    number: usize,
}

impl<R: BufRead> Lines<R> {
    /// The line of the first byte from `start` on that is not white space.
    fn of_text_from(&mut self, start: usize) -> io::Result<usize> {
        loop {
            let bytes = self.reader.fill_buf()?;
            let before = start.saturating_sub(self.offset).min(bytes.len());
            let len = bytes.len() - bytes[before..].trim_ascii_start().len();
            self.number += memchr::memchr_iter(b'\n', &bytes[..len]).count();
            self.offset += len;
            self.reader.consume(len);
            if len == 0 {
                return Ok(self.number);
            }
        }
    }
}

/// One reply of the HTTP API.
#[cfg(feature = "http")]
pub struct ApiAnswer {
    pub series: Vec<(Labels, ReadSamples)>,
    pub warnings: Vec<String>,
}

#[cfg(feature = "http")]
pub fn read_api_answer(body: &str) -> Result<ApiAnswer, String> {
    let document = serde_json::from_str(body).map_err(|error| format!("invalid JSON: {error}"))?;
    let Answer { series, warnings } = answer(document)?;
    Ok(ApiAnswer { series: series.into_iter().map(|(labels, packed)| (labels, packed.unpack())).collect(), warnings })
}

/// One reply of the HTTP API, or one line of an export.
struct Answer {
    series: Vec<(Labels, Packed)>,
    warnings: Vec<String>,
}

fn answer(document: Document) -> Result<Answer, String> {
    if let Some(error) = document.error {
        return Err(format!("the server's error: {error}"));
    }
    if document.is_partial {
        return Err("the server says that this answer is partial".to_owned());
    }
    let listed = match (document.data, document.result) {
        (Some(Data { result }), _) | (None, Some(result)) => result,
        (None, None) => vec![document.exported.into()],
    };
    let mut series = Vec::with_capacity(listed.len());
    for one in listed {
        let Some(labels) = one.labels else {
            return Err(
                "expected `data.result` as Prometheus writes it, or `metric` as VictoriaMetrics does".to_owned()
            );
        };
        series.push((labels, one.samples?));
    }
    Ok(Answer { series, warnings: document.warnings })
}

fn add(
    document: Document,
    name: &str,
    origin: Origin,
    builder: &mut Builder,
    markers: &mut Markers,
) -> Result<(), String> {
    let result = document.data.as_ref().map(|data| &data.result).or(document.result.as_ref());
    let is_api = result.is_some_and(|all| all.iter().all(|series| !series.is_exported));
    let is_export = !is_api && (result.is_some() || document.exported.timestamps.is_some());
    let answer = answer(document)?;
    for warning in &answer.warnings {
        builder.notes.push(format!("{name} carries the server's warning: {warning}"));
    }
    if is_api {
        range_query::add(answer.series, name, origin, builder);
        return Ok(());
    }
    for (labels, packed) in answer.series {
        let mut samples = packed.unpack();
        if is_export {
            for (_, value) in &mut samples.floats {
                *value = markers.read(*value);
            }
        }
        builder.push_all(labels, samples, origin);
    }
    Ok(())
}

impl WrittenSeries {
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
