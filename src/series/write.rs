//! Series as OpenMetrics, which `promtool tsdb create-blocks-from` also reads.

use std::io::{self, Write};

use super::SeriesSet;
use crate::labels::{Labels, METRIC_NAME, is_plain_label_name, is_plain_metric_name};
use crate::number;

/// OpenMetrics knows only three escapes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

fn series(labels: &Labels) -> String {
    let (name, is_plain) = (labels.metric_name(), is_plain_metric_name(labels.metric_name()));
    let pair = |(name, value): (&str, &str)| {
        format!("{}={}", if is_plain_label_name(name) { name.to_owned() } else { quoted(name) }, quoted(value))
    };
    let quoted_name = (!is_plain && !name.is_empty()).then(|| quoted(name));
    let inside: Vec<_> =
        quoted_name.into_iter().chain(labels.iter().filter(|(name, _)| *name != METRIC_NAME).map(pair)).collect();
    if inside.is_empty() {
        name.to_owned()
    } else {
        format!("{}{{{}}}", if is_plain { name } else { "" }, inside.join(","))
    }
}

impl SeriesSet {
    pub(crate) fn write_open_metrics(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut all: Vec<_> = self.store.iter().collect();
        all.sort_by_key(|one| (one.labels.metric_name(), &one.labels));
        for one in all {
            let name = series(&one.labels);
            one.samples
                .times
                .iter()
                .zip(&one.values)
                .try_for_each(|(time, value)| writeln!(out, "{name} {} {}", number::plain(*value), time.seconds()))?;
        }
        writeln!(out, "# EOF")
    }
}
