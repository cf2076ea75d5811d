//! How a series and its samples are spelled in a saved file.

use std::io::{self, Write};

use crate::base::histogram::SampleValue;
use crate::base::labels::{Labels, METRIC_NAME, is_plain_label_name, is_plain_metric_name};
use crate::base::number;
use crate::base::time::Timestamp;
use crate::model::series::is_stale;

/// OpenMetrics knows only three escapes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

pub fn series(labels: &Labels) -> String {
    let metric = labels.metric_name();
    let mut before_braces = "";
    let mut in_braces = Vec::new();
    if is_plain_metric_name(metric) {
        before_braces = metric;
    } else if !metric.is_empty() {
        in_braces.push(quoted(metric));
    }
    for (name, value) in labels.iter() {
        if name == METRIC_NAME {
            continue;
        }
        let name = if is_plain_label_name(name) { name.to_owned() } else { quoted(name) };
        in_braces.push(format!("{name}={}", quoted(value)));
    }
    if in_braces.is_empty() { before_braces.to_owned() } else { format!("{before_braces}{{{}}}", in_braces.join(",")) }
}

/// OpenMetrics has no word for a marker or a native histogram, so those are as in a test's `input_series`.
pub fn write_sample(out: &mut Vec<u8>, series: &str, time: Timestamp, value: &SampleValue) -> io::Result<()> {
    let mut digits = itoa::Buffer::new();
    out.extend_from_slice(series.as_bytes());
    out.push(b' ');
    match value {
        SampleValue::Float(value) if is_stale(*value) => out.extend_from_slice(b"stale"),
        // Most values are whole, and a whole number is written several times as fast.
        SampleValue::Float(value) if f64::from(*value as u32).to_bits() == value.to_bits() => {
            out.extend_from_slice(digits.format(*value as u32).as_bytes());
        }
        SampleValue::Float(value) => match number::special(*value) {
            Some(text) => out.extend_from_slice(text.as_bytes()),
            None => write!(out, "{value}")?,
        },
        SampleValue::Histogram(histogram) => out.extend_from_slice(histogram.notation().as_bytes()),
    }
    out.extend_from_slice(if time.millis() < 0 { b" -" } else { b" " });
    let millis = time.millis().unsigned_abs();
    out.extend_from_slice(digits.format(millis / 1000).as_bytes());
    if !millis.is_multiple_of(1000) {
        out.push(b'.');
        out.extend_from_slice(digits.format(1000 + millis % 1000)[1..].trim_end_matches('0').as_bytes());
    }
    out.push(b'\n');
    Ok(())
}

/// OpenMetrics allows no other comment than metadata, so the mark is the first metric's help.
const MARK: &str = "Saved by burnlatch. NaN is a sample, and `stale` a staleness marker.";

fn family(metric: &str) -> String {
    if is_plain_metric_name(metric) { metric.to_owned() } else { quoted(metric) }
}

/// The first line of a saved file.
pub fn mark(first_metric: &str) -> String {
    format!("# HELP {} {MARK}", family(first_metric))
}

/// Whether the file that starts with `head` was saved here. One without samples has only its end.
#[cfg(feature = "cli")]
pub fn is_saved(head: &str) -> bool {
    let first_line = head.lines().next().unwrap_or_default();
    head.trim_end() == "# EOF" || (first_line.starts_with("# HELP ") && first_line.ends_with(MARK))
}

/// The line above a metric's samples.
pub fn metadata(metric: &str) -> String {
    format!("# TYPE {} unknown", family(metric))
}
