//! Collects samples in any order, and makes sorted series of them.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::data::{STALE, Series, is_stale};
use super::samples::Duplicates;
use super::store::Store;
use super::times::Times;
use crate::diagnostic::{Diagnostic, InputError};
use crate::labels::{LabelIndex, Labels};
use crate::number;
use crate::time::Timestamp;

index_vec::define_index_type! {
    pub struct ColumnId = u32;
}

/// Where a sample was read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub file: usize,
    pub line: usize,
}

/// The samples of one series. Those that arrive in order, as nearly all do, cost eight bytes each.
#[derive(Default)]
pub struct Column {
    times: Times,
    values: Vec<f64>,
    first: Origin,
    /// Whether one of `values` is NaN, as a marker is too.
    has_nan: bool,
    strays: Vec<(Timestamp, f64, Origin)>,
}

impl Column {
    /// An empty column. Series of one file tend to be equally long.
    pub fn with_room_for_as_many(&self) -> Self {
        Self { values: Vec::with_capacity(self.values.len()), ..Self::default() }
    }

    #[inline(always)]
    pub fn push(&mut self, time: Timestamp, value: f64, origin: Origin) {
        match self.times.last() {
            Some(last) if last >= time => return self.strays.push((time, value, origin)),
            Some(_) => {}
            None => self.first = origin,
        }
        self.times.push(time);
        self.values.push(value);
        self.has_nan |= value.is_nan();
    }

    /// Adds the samples of a later part of a file, whose lines were counted from `start`.
    pub fn append(&mut self, later: Self, start: Origin) {
        let placed = |origin: Origin| Origin { line: start.line + origin.line, ..start };
        self.has_nan |= later.has_nan;
        if self.values.is_empty() {
            (self.times, self.values, self.first) = (later.times, later.values, placed(later.first));
        } else if self.times.last() < later.times.first() {
            self.times.append(&later.times);
            // Doubling would waste the most where a long series was only cut in two.
            if self.values.capacity() - self.values.len() < later.values.len() {
                self.values.reserve_exact(later.values.len().max(self.values.len() / 4));
            }
            self.values.extend_from_slice(&later.values);
        } else {
            for (time, value) in later.times.iter().zip(later.values) {
                self.push(time, value, placed(later.first));
            }
        }
        self.strays.extend(later.strays.into_iter().map(|(time, value, origin)| (time, value, placed(origin))));
    }

    pub fn first_line(&self) -> usize {
        self.first.line
    }

    /// Whether a NaN is among the samples, the markers aside.
    pub fn has_nan_sample(&self) -> bool {
        let is_nan_sample = |value: f64| value.is_nan() && !is_stale(value);
        let in_order = self.has_nan && self.values.iter().any(|value| is_nan_sample(*value));
        in_order || self.strays.iter().any(|(_, value, _)| is_nan_sample(*value))
    }

    /// Makes a marker of each NaN, and returns how many were not one yet.
    pub fn mark_nan_stale(&mut self) -> usize {
        let mut count = 0;
        let in_order = if self.has_nan { &mut self.values[..] } else { &mut [] };
        for value in in_order.iter_mut().chain(self.strays.iter_mut().map(|(_, value, _)| value)) {
            if value.is_nan() && !is_stale(*value) {
                *value = STALE;
                count += 1;
            }
        }
        count
    }

    fn finish(self, labels: Labels, files: &[File], duplicates: Option<Duplicates>) -> Result<Series, Diagnostic> {
        let has_markers = self.has_nan && self.values.iter().any(|value| is_stale(*value));
        if self.strays.is_empty() && !has_markers {
            return Ok(Series::new(labels, self.times, self.values));
        }
        let in_order = self.times.iter().zip(self.values).map(|(time, value)| (time, value, self.first));
        let mut entries: Vec<_> = in_order.chain(self.strays).collect();
        // The sort is stable, and a stray was read after the sample whose time it shares: ties stay in input order.
        entries.sort_by_key(|(time, ..)| *time);
        let mut series = Series::empty(labels);
        for same_time in entries.chunk_by(|a, b| a.0 == b.0) {
            // A marker only says that one source has no more samples; another may.
            let mut samples = same_time.iter().filter(|(_, value, _)| !is_stale(*value));
            let Some(&(time, mut value, _)) = samples.next() else {
                series.push(same_time[0].0, STALE);
                continue;
            };
            for &(_, other, origin) in samples {
                if other == value || (other.is_nan() && value.is_nan()) {
                    continue;
                }
                match duplicates {
                    Some(which) => value = which.choose(value, other),
                    None => return Err(files[origin.file].clash(origin.line, &series.labels, time, [value, other])),
                }
            }
            series.push(time, value);
        }
        Ok(series)
    }
}

struct File {
    name: String,
    /// What else to try when it gives a series two values at one time.
    clash_help: Option<&'static str>,
}

impl File {
    fn clash(&self, line: usize, series: &Labels, time: Timestamp, values: [f64; 2]) -> Diagnostic {
        let values = values.map(number::plain).join(" and ");
        let settle = "say which to keep with --duplicates first, last or max";
        let help = match self.clash_help {
            Some(other) => format!("{settle}; or, {other}"),
            None => settle.to_owned(),
        };
        Diagnostic::error(format!("{}:{line}: {series} has two values at {time}: {values}", self.name)).with_help(help)
    }
}

#[derive(Default)]
pub struct Builder {
    index: LabelIndex<ColumnId>,
    columns: IndexVec<ColumnId, Column>,
    files: Vec<File>,
    pub notes: Vec<String>,
}

impl Builder {
    pub fn start_file(&mut self, name: &str, clash_help: Option<&'static str>) -> Origin {
        self.files.push(File { name: name.to_owned(), clash_help });
        Origin { file: self.files.len() - 1, line: 0 }
    }

    pub fn series(&mut self, labels: Labels) -> ColumnId {
        let id = self.index.intern(labels);
        if id == self.columns.next_idx() {
            self.columns.push(Column::default());
        }
        id
    }

    pub fn column(&mut self, id: ColumnId) -> &mut Column {
        &mut self.columns[id]
    }

    pub fn mark_nan_stale(&mut self) {
        for column in &mut self.columns {
            column.mark_nan_stale();
        }
    }

    pub fn finish(self, duplicates: Option<Duplicates>) -> Result<Store, InputError> {
        let mut store = Store::default();
        let mut known_times = FxHashSet::<Times>::default();
        for (column, labels) in
            self.columns.into_iter().zip(self.index.sets()).filter(|(column, _)| column.times.len() > 0)
        {
            let mut series = column.finish(labels.clone(), &self.files, duplicates)?;
            match known_times.get(&series.samples.times) {
                Some(shared) => series.samples.times = shared.clone(),
                None => drop(known_times.insert(series.samples.times.clone())),
            }
            store.insert(series);
        }
        Ok(store.shareable())
    }
}
