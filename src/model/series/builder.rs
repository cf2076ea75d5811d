//! Collects samples in any order, and makes sorted series of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use index_vec::IndexVec;

use super::column::{Bookmark, Clash, Column, Constants, Origin};
use super::data::Series;
use super::histogram_column::{HistogramColumn, settle_layouts};
use super::samples::Duplicates;
use super::shared_times::SharedTimes;
use super::store::{Index, Store};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::histogram::Outline;
use crate::base::labels::{LabelIndex, Labels};
use crate::base::option_name::OptionName;
use crate::base::time::{Duration, Timestamp};

index_vec::define_index_type! {
    pub struct ColumnId = u32;
}

struct File {
    name: String,
    /// What else to try when it gives a series two values at one time.
    clash_help: Option<String>,
}

impl File {
    fn error(&self, series: &Labels, Clash { time, values, origin }: &Clash) -> Diagnostic {
        let values = format!("{} and {}", values[0], values[1]);
        let settle = format!("say which to keep with {}", OptionName::Duplicates);
        let help = match &self.clash_help {
            Some(other) => format!("{settle}; or, {other}"),
            None => settle,
        };
        let message = format!("{}:{}: {series} has two values at {time}: {values}", self.name, origin.line);
        Diagnostic::error(message).with_help(help)
    }
}

/// Some samples of one series, as an answer of the HTTP API lists them.
#[derive(Default)]
pub struct ReadSamples {
    pub floats: Vec<(Timestamp, f64)>,
    pub histograms: Vec<(Timestamp, Outline)>,
}

impl From<Vec<(Timestamp, f64)>> for ReadSamples {
    fn from(floats: Vec<(Timestamp, f64)>) -> Self {
        Self { floats, histograms: Vec::new() }
    }
}

impl ReadSamples {
    /// The times of the floats and of the histograms, in order.
    #[cfg(feature = "http")]
    pub fn times(&self) -> Vec<Timestamp> {
        let mut times: Vec<_> = self.floats.iter().map(|(time, _)| *time).collect();
        times.extend(self.histograms.iter().map(|(time, _)| *time));
        times.sort();
        times
    }
}

#[derive(Default)]
pub struct Builder {
    index: LabelIndex<ColumnId>,
    columns: IndexVec<ColumnId, Column>,
    histograms: BTreeMap<ColumnId, HistogramColumn>,
    times: SharedTimes,
    files: Vec<File>,
    pub notes: Vec<String>,
    /// The longest step of a range query among the files, and the name of its file.
    pub longest_step: Option<(Duration, String)>,
}

impl Builder {
    pub fn start_file(&mut self, name: &str, clash_help: Option<String>) -> Origin {
        self.files.push(File { name: name.to_owned(), clash_help });
        Origin { file: self.files.len() as u32 - 1, line: 0 }
    }

    pub fn series(&mut self, labels: Labels) -> ColumnId {
        let id = self.index.intern(labels);
        if id == self.columns.next_idx() {
            self.columns.push(Column::default());
        }
        id
    }

    #[inline(always)]
    pub fn push(&mut self, id: ColumnId, time: Timestamp, value: f64, origin: Origin) {
        self.columns[id].push(&mut self.times, time, value, origin);
    }

    pub fn push_histogram(&mut self, id: ColumnId, time: Timestamp, outline: Outline, origin: Origin) {
        self.histograms.entry(id).or_default().push(time, outline, origin);
    }

    pub fn push_all(&mut self, labels: Labels, samples: ReadSamples, origin: Origin) {
        let id = self.series(labels);
        for (time, value) in samples.floats {
            self.push(id, time, value, origin);
        }
        for (time, outline) in samples.histograms {
            self.push_histogram(id, time, outline, origin);
        }
    }

    /// Call it once all histograms have come.
    pub fn settle_histograms(&mut self) {
        let labels = self.index.sets();
        self.notes.extend(settle_layouts(self.histograms.iter_mut().map(|(id, column)| (&labels[*id], column))));
    }

    /// Adds the samples of consecutive lines, the first of which is at `origin`.
    pub fn push_lines(&mut self, id: ColumnId, times: &[Timestamp], values: &[f64], origin: Origin) {
        /// Fewer samples than this are sooner added one by one.
        const WORTH_COPYING: usize = 8;
        if times.len() >= WORTH_COPYING && self.columns[id].can_extend(times) {
            // Series of one file tend to be equally long.
            let likely_len = if id == 0 { 0 } else { self.columns[id - 1].len() };
            self.columns[id].extend(&mut self.times, times, values, likely_len);
            return;
        }
        for (index, (time, value)) in times.iter().zip(values).enumerate() {
            self.push(id, *time, *value, Origin { line: origin.line + index, ..origin });
        }
    }

    /// Adds a long run of one series, which is unlikely to get more.
    #[cfg(feature = "http")]
    pub fn push_run(&mut self, id: ColumnId, times: &[Timestamp], values: &[f64], origin: Origin) {
        if self.columns[id].can_extend(times) {
            self.columns[id].extend(&mut self.times, times, values, 0);
            return;
        }
        for (time, value) in times.iter().zip(values) {
            self.push(id, *time, *value, origin);
        }
    }

    pub fn column(&mut self, id: ColumnId) -> &mut Column {
        &mut self.columns[id]
    }

    pub fn mark_nan_stale(&mut self) {
        for column in &mut self.columns {
            column.mark_nan_stale(Bookmark::default());
        }
    }

    pub fn finish(self, duplicates: Option<Duplicates>) -> Result<Store, InputError> {
        const SERIES_WORTH_THREADS: usize = 10_000;
        let Self { index, columns, histograms, mut times, files, .. } = self;
        let mut labels = Vec::new();
        let mut filled = columns.raw;
        for (column, own) in filled.iter().zip(index.sets()) {
            if column.len() > 0 {
                labels.push(own.clone());
            }
        }
        filled.retain(|column| column.len() > 0);
        let histograms: Vec<_> =
            histograms.into_iter().map(|(id, column)| (index.sets()[id].clone(), column)).collect();
        let error = |labels: &Labels, clash: Clash| files[clash.origin.file as usize].error(labels, &clash);
        drop(index);
        let finish_all = || {
            let mut constants = Constants::default();
            let mut all: Vec<Arc<Series>> = Vec::with_capacity(labels.len());
            for (column, labels) in filled.into_iter().zip(&labels) {
                match column.finish(labels.clone(), &mut times, &mut constants, duplicates) {
                    Ok(series) => all.push(Arc::new(series)),
                    Err(clash) => return Err(error(labels, clash)),
                }
            }
            Ok(all)
        };
        let (series, index) = if labels.len() >= SERIES_WORTH_THREADS {
            rayon::join(finish_all, || Index::of(&labels))
        } else {
            (finish_all(), Index::of(&labels))
        };
        let mut store = Store::indexed(series?, index);
        for (labels, column) in histograms {
            let id = store.intern(&labels);
            store.insert(column.merged_with(store.get(id), duplicates).map_err(|clash| error(&labels, clash))?);
        }
        Ok(store)
    }
}
