//! Series as OpenMetrics, which `promtool tsdb create-blocks-from` also reads.

use std::io::{self, Write};

use super::set::SeriesSet;
use super::spelling;

impl SeriesSet {
    /// Writes every sample as OpenMetrics, in a form that [`load`](Self::load) reads back exactly.
    pub fn write_open_metrics(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut all: Vec<_> = self.store.iter().collect();
        all.sort_by_key(|one| (one.labels.metric_name(), &one.labels));
        if let Some(first) = all.first() {
            writeln!(out, "{}", spelling::mark(first.labels.metric_name()))?;
        }
        let mut metric = "";
        for one in all {
            if one.labels.metric_name() != metric {
                metric = one.labels.metric_name();
                writeln!(out, "{}", spelling::metadata(metric))?;
            }
            let series = spelling::series(&one.labels);
            for (time, value) in one.entries() {
                spelling::write_sample(out, &series, time, &value)?;
            }
        }
        writeln!(out, "# EOF")
    }
}
