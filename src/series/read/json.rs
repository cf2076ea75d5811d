//! The JSON of Prometheus's `query` and `query_range` APIs, whole or cut down to `data` or `result`, and
//! VictoriaMetrics' JSON Lines export.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::diagnostic::InputError;
use crate::labels::Labels;
use crate::series::{Builder, Origin, STALE};
use crate::time::{Duration, Timestamp};

/// From 2001 on. An export's timestamps are milliseconds, but as such these would all lie early in 1970.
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
    #[serde(alias = "histogram")]
    histograms: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a sample: a number, or [time, \"value\"]")]
enum Point {
    Timed(Number, Number),
    Bare(Number),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Number {
    Plain(f64),
    Quoted(String),
}

impl Number {
    fn value(&self) -> Result<f64, String> {
        match self {
            Self::Plain(value) => Ok(*value),
            Self::Quoted(text) => text.parse().map_err(|_| format!("`{text}` is not a number")),
        }
    }
}

pub fn recognises(head: &str) -> bool {
    let head = head.trim_start();
    let head = head.strip_prefix('[').unwrap_or(head);
    let first_key = head.trim_start().strip_prefix('{').map(str::trim_start).filter(|rest| rest.starts_with('"'));
    first_key.and_then(|key| key[1..].split_once('"')).is_some_and(|(_, rest)| rest.trim_start().starts_with(':'))
}

impl From<Vec<Series>> for Document {
    fn from(result: Vec<Series>) -> Self {
        Self { result: Some(result), ..Self::default() }
    }
}

pub fn read(name: &str, text: &str, builder: &mut Builder) -> Result<(), InputError> {
    match text.trim_start().starts_with('[') {
        true => read_each::<Vec<Series>>(name, text, builder),
        false => read_each::<Document>(name, text, builder),
    }
}

fn read_each<T: DeserializeOwned + Into<Document>>(
    name: &str,
    text: &str,
    builder: &mut Builder,
) -> Result<(), InputError> {
    let mut origin = Origin { line: 1, ..builder.start_file(name, None) };
    let mut documents = serde_json::Deserializer::from_str(text).into_iter::<T>();
    let mut counted = 0;
    while let Some(document) = documents.next() {
        let document = document
            .map_err(|error| InputError::new(format!("{name}:{}: invalid series JSON: {error}", error.line())))?;
        let start = text.len() - text[counted..].trim_start().len();
        let lines_in = |from: usize, to: usize| text[from..to].matches('\n').count();
        origin.line += lines_in(counted, start);
        add(document.into(), name, origin, builder)
            .map_err(|error| InputError::new(format!("{name}:{}: {error}", origin.line)))?;
        counted = documents.byte_offset();
        origin.line += lines_in(start, counted);
    }
    Ok(())
}

/// One reply of the HTTP API, or one line of an export.
pub struct ApiAnswer {
    pub series: Vec<(Labels, Vec<(Timestamp, f64)>)>,
    pub warnings: Vec<String>,
}

pub fn read_api_answer(body: &str) -> Result<ApiAnswer, String> {
    serde_json::from_str(body).map_err(|error| format!("invalid JSON: {error}")).and_then(answer)
}

fn answer(document: Document) -> Result<ApiAnswer, String> {
    if let Some(error) = document.error {
        return Err(format!("the server's error: {error}"));
    } else if document.is_partial {
        return Err("the server says that this answer is partial".to_owned());
    }
    let labelled = |series: Series| {
        let labels = series
            .metric
            .as_ref()
            .ok_or("expected `data.result` as Prometheus writes it, or `metric` as VictoriaMetrics does")?;
        Ok((labels.iter().collect(), samples(&series)?))
    };
    let all = document.data.map(|data| data.result).or(document.result).unwrap_or_else(|| vec![document.exported]);
    Ok(ApiAnswer { series: all.into_iter().map(labelled).collect::<Result<_, String>>()?, warnings: document.warnings })
}

fn add(document: Document, name: &str, origin: Origin, builder: &mut Builder) -> Result<(), String> {
    let result = document.data.as_ref().map(|data| &data.result).or(document.result.as_ref());
    let is_api = result.is_some_and(|all| all.iter().all(|series| series.timestamps.is_none()));
    let ApiAnswer { series, warnings } = answer(document)?;
    builder.notes.extend(warnings.iter().map(|warning| format!("{name} carries the server's warning: {warning}")));
    let (labels, samples): (Vec<_>, Vec<_>) = series.into_iter().unzip();
    let steps = if is_api { range_query_steps(&samples) } else { None };
    for (labels, samples) in labels.into_iter().zip(&samples) {
        let id = builder.series(labels);
        for (index, (time, value)) in samples.iter().enumerate() {
            builder.column(id).push(*time, *value, origin);
            let Some((step, last)) = steps else { continue };
            if *time < last && samples.get(index + 1).is_none_or(|(next, _)| *next > *time + step) {
                builder.column(id).push(*time + step, STALE, origin);
            }
        }
    }
    Ok(())
}

fn samples(series: &Series) -> Result<Vec<(Timestamp, f64)>, String> {
    if series.histograms.is_some() {
        return Err("native histogram samples are not supported".to_owned());
    }
    if series.timestamps.as_ref().is_some_and(|times| times.len() != series.values.len()) {
        return Err("`values` and `timestamps` differ in length".to_owned());
    }
    let first = series.timestamps.as_ref().and_then(|times| times.first());
    let unit = if first.is_some_and(|time| UNIX_SECONDS.contains(time)) { 1000 } else { 1 };
    let exported = |time: &i64| Timestamp::from_millis(time.saturating_mul(unit));
    let points = series.values.iter().map(Option::as_ref).chain(series.value.as_ref().map(Some));
    let sample = |(index, point): (usize, Option<&Point>)| match (
        point,
        series.timestamps.as_ref().and_then(|times| times.get(index)),
    ) {
        (Some(Point::Timed(time, value)), _) => {
            Ok((Timestamp::from_seconds(time.value()?).ok_or("a timestamp is out of range")?, value.value()?))
        }
        (Some(Point::Bare(value)), Some(time)) => Ok((exported(time), value.value()?)),
        // VictoriaMetrics stores no NaN but the staleness marker, and exports that as null.
        (None, Some(time)) => Ok((exported(time), STALE)),
        (_, None) => Err("a sample has no timestamp".to_owned()),
    };
    points.enumerate().map(sample).collect()
}

/// The step and the last time, if every sample lies on one grid. Raw samples, from a range selector, seldom do.
fn range_query_steps(all: &[Vec<(Timestamp, f64)>]) -> Option<(Duration, Timestamp)> {
    let mut times: Vec<_> = all.iter().flatten().map(|(time, _)| *time).collect();
    times.sort_unstable();
    times.dedup();
    let step = all
        .iter()
        .flat_map(|samples| samples.windows(2))
        .map(|pair| pair[1].0 - pair[0].0)
        .filter(|gap| gap.is_positive())
        .min()?;
    times.windows(2).all(|pair| (pair[1] - pair[0]).0 % step.0 == 0).then_some((step, *times.last()?))
}
