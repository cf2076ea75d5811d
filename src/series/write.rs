//! Series as OpenMetrics, which `promtool tsdb create-blocks-from` also reads.

use std::io::{self, Write};

use super::set::SeriesSet;
use crate::labels::{Labels, METRIC_NAME, is_plain_label_name, is_plain_metric_name};
use crate::number;

/// OpenMetrics knows only three escapes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

fn series(labels: &Labels) -> String {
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

impl SeriesSet {
    pub(crate) fn write_open_metrics(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut all: Vec<_> = self.store.iter().collect();
        all.sort_by_key(|one| (one.labels.metric_name(), &one.labels));
        for one in all {
            let name = series(&one.labels);
            for (time, value) in one.samples.times.iter().zip(&one.values) {
                writeln!(out, "{name} {} {}", number::plain(*value), time.seconds())?;
            }
        }
        writeln!(out, "# EOF")
    }
}
