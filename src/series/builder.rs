//! Collects samples in any order, and makes sorted series of them.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::data::{STALE, Series, is_stale};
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
    has_markers: bool,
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
        self.has_markers |= is_stale(value);
    }

    /// Adds the samples of a later part of a file, whose lines were counted from `start`.
    pub fn append(&mut self, later: Self, start: Origin) {
        let placed = |origin: Origin| Origin { line: start.line + origin.line, ..start };
        self.has_markers |= later.has_markers;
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

    fn finish(self, labels: Labels, files: &[File]) -> Result<Series, Diagnostic> {
        if self.strays.is_empty() && !self.has_markers {
            return Ok(Series::new(labels, self.times, self.values));
        }
        let in_order = self.times.iter().zip(self.values).map(|(time, value)| (time, value, self.first));
        let mut entries: Vec<_> = in_order.chain(self.strays).collect();
        entries.sort_by_key(|(time, ..)| *time);
        let mut series = Series::empty(labels);
        for same_time in entries.chunk_by(|a, b| a.0 == b.0) {
            // A marker only says that one source has no more samples; another may.
            let mut samples = same_time.iter().filter(|(_, value, _)| !is_stale(*value));
            let Some(&(time, value, _)) = samples.next() else {
                series.push(same_time[0].0, STALE);
                continue;
            };
            if let Some((_, other, origin)) =
                samples.find(|(_, other, _)| *other != value && !(other.is_nan() && value.is_nan()))
            {
                let File { name, clash_help } = &files[origin.file];
                let values = [value, *other].map(number::plain).join(" and ");
                let message = format!("{name}:{}: {} has two values at {time}: {values}", origin.line, series.labels);
                return Err(Diagnostic::error(message).with_help(clash_help.map(str::to_owned)));
            }
            series.push(time, value);
        }
        Ok(series)
    }
}

struct File {
    name: String,
    /// What to try when it gives a series two values at one time.
    clash_help: Option<&'static str>,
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

    pub fn finish(self) -> Result<Store, InputError> {
        let mut store = Store::default();
        let mut known_times = FxHashSet::<Times>::default();
        for (column, labels) in
            self.columns.into_iter().zip(self.index.sets()).filter(|(column, _)| column.times.len() > 0)
        {
            let mut series = column.finish(labels.clone(), &self.files)?;
            match known_times.get(&series.samples.times) {
                Some(shared) => series.samples.times = shared.clone(),
                None => drop(known_times.insert(series.samples.times.clone())),
            }
            store.insert(series);
        }
        Ok(store.shareable())
    }
}
