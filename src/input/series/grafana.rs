//! Grafana's data frames, as a panel's inspector shows them and as `/api/ds/query` returns them.

use serde::Deserialize;
use serde_json::Value;

use super::range_query;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::labels::{Labels, METRIC_NAME, is_plain_metric_name};
use crate::base::time::Timestamp;
use crate::model::series::{Builder, Origin, ReadSamples};

/// What Grafana calls a field that has no name of its own.
const NO_NAME: &str = "Value";

#[derive(Deserialize)]
struct Frame {
    schema: Schema,
    #[serde(default)]
    data: Data,
}

#[derive(Deserialize)]
struct Schema {
    #[serde(default)]
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    #[serde(default)]
    name: String,
    #[serde(rename = "type")]
    kind: String,
    labels: Option<std::collections::BTreeMap<String, String>>,
}

/// Each list has an entry for each field.
#[derive(Default, Deserialize)]
struct Data {
    #[serde(default)]
    values: Vec<Vec<Value>>,
    #[serde(default)]
    entities: Vec<Option<Entities>>,
}

/// The rows whose `null` stands for a number that JSON lacks.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entities {
    #[serde(rename = "NaN")]
    nan: Vec<usize>,
    #[serde(rename = "Inf")]
    infinity: Vec<usize>,
    #[serde(rename = "NegInf")]
    negative_infinity: Vec<usize>,
}

pub fn recognises(head: &str) -> bool {
    let has_key = |key: &str| head.split(&format!("\"{key}\"")).skip(1).any(|rest| rest.trim_start().starts_with(':'));
    (has_key("schema") && has_key("fields") && !has_key("metric")) || (has_key("results") && has_key("frames"))
}

pub fn read(name: &str, text: &str, builder: &mut Builder) -> Result<(), InputError> {
    let document: Value = serde_json::from_str(text)
        .map_err(|error| InputError::new(format!("{name}:{}: invalid JSON from Grafana: {error}", error.line())))?;
    let origin = Origin { line: 1, ..builder.start_file(name, None) };
    let refusal = |why: String| {
        let help = "export the panel as CSV, from Inspect, Data".to_owned();
        Diagnostic::error(format!("{name} has Grafana's data frames, but {why}")).with_help(help)
    };
    for frames in frames_by_query(&document).map_err(refusal)? {
        let mut series = Vec::new();
        for frame in frames {
            let frame = Frame::deserialize(frame).map_err(|error| refusal(format!("one cannot be read: {error}")))?;
            series
                .extend(frame.series().map_err(refusal)?.into_iter().map(|(labels, samples)| (labels, samples.into())));
        }
        range_query::add(series, name, origin, builder);
    }
    Ok(())
}

/// Each query has its own step.
fn frames_by_query(document: &Value) -> Result<Vec<Vec<&Value>>, String> {
    let document = document.get("response").unwrap_or(document);
    let mut queries = Vec::new();
    if let Some(results) = document["results"].as_object() {
        for (query, result) in results {
            if let Some(error) = result["error"].as_str() {
                return Err(format!("its query {query} failed: {error}"));
            }
            queries.push(result["frames"].as_array().into_iter().flatten().collect());
        }
    } else if let Some(frames) = document.as_array() {
        let of_one_query = frames.chunk_by(|a, b| a["schema"]["refId"] == b["schema"]["refId"]);
        queries.extend(of_one_query.map(|frames| frames.iter().collect()));
    } else {
        queries.push(vec![document]);
    }
    Ok(queries)
}

impl Frame {
    fn series(&self) -> Result<Vec<(Labels, ReadSamples)>, String> {
        let fields = &self.schema.fields;
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        let time_column = fields.iter().position(|field| field.kind == "time").ok_or("one has no times")?;
        let mut series = Vec::new();
        for (column, field) in fields.iter().enumerate().filter(|(column, _)| *column != time_column) {
            if field.kind != "number" {
                return Err(format!("one is a table, with the column `{}`, and not a time series", field.name));
            }
            series.push((field.labels()?, self.samples(time_column, column)?.into()));
        }
        Ok(series)
    }

    fn samples(&self, time_column: usize, column: usize) -> Result<Vec<(Timestamp, f64)>, String> {
        let cells = |column: usize| self.data.values.get(column).map_or(&[][..], Vec::as_slice);
        if cells(column).len() != cells(time_column).len() {
            return Err("one has columns of different lengths".to_owned());
        }
        let mut values: Vec<_> = cells(column).iter().map(Value::as_f64).collect();
        if let Some(Some(entities)) = self.data.entities.get(column) {
            let Entities { nan, infinity, negative_infinity } = entities;
            for (rows, number) in [(nan, f64::NAN), (infinity, f64::INFINITY), (negative_infinity, f64::NEG_INFINITY)] {
                for row in rows {
                    *values.get_mut(*row).ok_or("one has an entity outside its rows")? = Some(number);
                }
            }
        }
        let mut samples = Vec::new();
        for (time, value) in cells(time_column).iter().zip(values) {
            let time = time.as_f64().and_then(|millis| Timestamp::from_seconds(millis / 1000.0));
            let time = time.ok_or("one has a time that is not in milliseconds")?;
            samples.extend(value.map(|value| (time, value)));
        }
        Ok(samples)
    }
}

impl Field {
    fn labels(&self) -> Result<Labels, String> {
        let labels: Labels = self.labels.iter().flatten().collect();
        if labels.get(METRIC_NAME).is_some() {
            Ok(labels)
        } else if self.name != NO_NAME && is_plain_metric_name(&self.name) {
            Ok(labels.with([(METRIC_NAME, &self.name)]))
        } else {
            Err(format!("the series {labels} has no metric name, so no rule could select it"))
        }
    }
}
