//! A Grafana panel's export. It is a range query's result, so an empty cell is a series that has gone stale.

use std::collections::BTreeMap;

use super::layout::Layout;
use crate::base::number::counted;
use crate::base::time::Timestamp;
use crate::input::series::packed::as_times;
use crate::input::series::range_query::RangeQuery;
use crate::model::series::{Builder, ColumnId, Origin, STALE};

#[derive(Default)]
pub struct Panel {
    times: BTreeMap<ColumnId, Vec<Timestamp>>,
}

impl Panel {
    /// Grafana heads its first column `"Time"`. A spreadsheet drops the quotes, but keeps the series' braces.
    pub fn recognise(layout: &Layout, header_line: &str) -> Option<Self> {
        let names_series = || layout.header.iter().any(|name| name.contains('{'));
        let is_panel = layout.header[layout.time_column] == "Time" && (header_line.starts_with('"') || names_series());
        is_panel.then(Self::default)
    }

    pub fn note_sample(&mut self, series: ColumnId, time: Timestamp) {
        self.times.entry(series).or_default().push(time);
    }

    pub fn add_markers(self, file: &str, origin: Origin, builder: &mut Builder) {
        let (all_series, mut all_times): (Vec<_>, Vec<_>) = self.times.into_iter().unzip();
        for times in &mut all_times {
            times.sort();
        }
        let all_times: Vec<_> = all_times.into_iter().map(as_times).collect();
        let Some(range_query) = RangeQuery::behind(&all_times, file, builder) else { return };
        let mut markers = 0;
        for (series, times) in all_series.into_iter().zip(&all_times) {
            for step in range_query.first_missed_steps(times) {
                builder.push(series, step, STALE, origin);
                markers += 1;
            }
        }
        if markers > 0 {
            let gaps = counted(markers, "gap");
            builder.notes.push(format!("{file}: read as a Grafana panel's export, with a series stale during {gaps}."));
        }
    }
}
