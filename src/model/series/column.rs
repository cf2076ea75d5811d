//! The samples of one series while it is being read, in any order.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::data::{STALE, Series, is_stale};
use super::samples::Duplicates;
use super::shared_times::{Prefix, SharedTimes};
use super::values::Values;
use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::time::Timestamp;

/// Where a sample was read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub file: u32,
    pub line: usize,
}

/// Two values at one time. `origin` is the second one's.
pub struct Clash {
    pub time: Timestamp,
    pub values: [SampleValue; 2],
    pub origin: Origin,
}

#[derive(Clone, Copy)]
struct Sample {
    time: Timestamp,
    value: f64,
    origin: Origin,
}

/// How many samples a column had at some moment.
#[derive(Clone, Copy, Default)]
pub struct Bookmark {
    in_order: usize,
    strays: usize,
}

/// Samples that arrive in order, as nearly all do, cost eight bytes each at most.
/// Each scrape visits every column, so one is kept to a single cache line.
#[derive(Default)]
#[repr(align(64))]
pub struct Column {
    times: Prefix,
    /// Means nothing while there are no times.
    last_time: Timestamp,
    /// Where there are fewer of these than times, the rest are `last_value`. Most series of a cluster never change,
    /// and so cost no visit to memory of their own at each scrape.
    values: Vec<f64>,
    last_value: f64,
    oddities: Option<Box<Oddities>>,
}

#[derive(Default)]
struct Oddities {
    /// Whether one of the column's `values` is NaN, as a marker is too.
    has_nan: bool,
    /// The samples that came after a later one, or one of the same time.
    strays: Vec<Sample>,
}

/// The values of series that never change, by the value's bits and the length.
#[derive(Default)]
pub struct Constants(FxHashMap<(u64, usize), Arc<[f64]>>);

impl Constants {
    fn get(&mut self, value: f64, len: usize) -> Values {
        let repeated = || std::iter::repeat_n(value, len).collect();
        Values::Shared(self.0.entry((value.to_bits(), len)).or_insert_with(repeated).clone())
    }
}

impl Column {
    /// The number of samples that came in order.
    pub fn len(&self) -> usize {
        self.times.len()
    }

    #[inline(always)]
    pub fn push(&mut self, shared: &mut SharedTimes, time: Timestamp, value: f64, origin: Origin) {
        if !self.ends_before(time) {
            self.oddities.get_or_insert_default().strays.push(Sample { time, value, origin });
            return;
        }
        if value.to_bits() != self.last_value.to_bits() {
            if self.values.len() < self.len() || self.values.len() == self.values.capacity() {
                self.make_room(1, 0);
            }
            self.values.push(value);
            self.last_value = value;
            if value.is_nan() {
                self.oddities.get_or_insert_default().has_nan = true;
            }
        }
        shared.push(&mut self.times, time);
        self.last_time = time;
    }

    #[inline(always)]
    fn ends_before(&self, time: Timestamp) -> bool {
        self.last_time < time || self.len() == 0
    }

    /// Whether `times` rise, and start after all those that are here.
    pub fn can_extend(&self, times: &[Timestamp]) -> bool {
        times.first().is_some_and(|first| self.ends_before(*first))
            && times.is_sorted_by(|earlier, later| earlier < later)
    }

    /// `can_extend` must hold. `likely_len` is a guess at the column's final length.
    pub fn extend(&mut self, shared: &mut SharedTimes, times: &[Timestamp], values: &[f64], likely_len: usize) {
        let Some((last_time, last_value)) = times.last().zip(values.last()) else { return };
        if values.iter().all(|value| value.to_bits() == last_value.to_bits()) && self.len() == 0 {
            self.values.push(*last_value);
        } else {
            self.make_room(values.len(), likely_len);
            self.values.extend_from_slice(values);
        }
        self.last_value = *last_value;
        if has_nan(values) {
            self.oddities.get_or_insert_default().has_nan = true;
        }
        shared.extend(&mut self.times, times);
        self.last_time = *last_time;
    }

    /// Writes out the repeats of the last value, and reserves for `more` after them.
    fn make_room(&mut self, more: usize, likely_len: usize) {
        const FEWEST: usize = 16;
        let needed = self.len() + more;
        if needed > self.values.capacity() {
            // Series that are scraped together grow together, so doubling could leave half of all memory unused.
            let capacity = if likely_len >= needed { likely_len } else { needed.max(self.len() * 3 / 2).max(FEWEST) };
            self.values.reserve_exact(capacity - self.values.len());
        }
        self.values.resize(self.len(), self.last_value);
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark { in_order: self.len(), strays: self.oddities.as_ref().map_or(0, |it| it.strays.len()) }
    }

    /// Makes a marker of each NaN that came after `since`, and returns how many were not one yet.
    pub fn mark_nan_stale(&mut self, since: Bookmark) -> usize {
        let Some(mut oddities) = self.oddities.take() else { return 0 };
        let mut count = 0;
        let mut mark = |value: &mut f64| {
            if value.is_nan() && !is_stale(*value) {
                *value = STALE;
                count += 1;
            }
        };
        if oddities.has_nan {
            self.make_room(0, self.len());
            for value in &mut self.values[since.in_order..] {
                mark(value);
            }
            self.last_value = self.values[self.len() - 1];
        }
        for stray in &mut oddities.strays[since.strays..] {
            mark(&mut stray.value);
        }
        self.oddities = Some(oddities);
        count
    }

    pub fn finish(
        mut self,
        labels: Labels,
        shared: &mut SharedTimes,
        constants: &mut Constants,
        duplicates: Option<Duplicates>,
    ) -> Result<Series, Clash> {
        if self.oddities.is_none() && self.values.iter().all(|value| value.to_bits() == self.last_value.to_bits()) {
            let values = constants.get(self.last_value, self.len());
            return Ok(Series::new(labels, shared.finish(self.times), values));
        }
        self.make_room(0, self.len());
        let Oddities { has_nan, strays } = *self.oddities.unwrap_or_default();
        let has_markers = has_nan && self.values.iter().any(|value| is_stale(*value));
        if strays.is_empty() && !has_markers {
            return Ok(Series::new(labels, shared.finish(self.times), self.values));
        }
        let mut samples = Vec::with_capacity(self.times.len() + strays.len());
        for (time, value) in shared.iter(self.times).zip(self.values) {
            // Of two samples at one time the second is a stray, so no message shows this origin.
            samples.push(Sample { time, value, origin: Origin::default() });
        }
        samples.extend(strays);
        // The sort is stable, and a stray was read after the sample whose time it shares: ties stay in input order.
        samples.sort_by_key(|sample| sample.time);
        let mut times = Vec::with_capacity(samples.len());
        let mut values = Vec::with_capacity(samples.len());
        let mut markers = Vec::new();
        for same_time in samples.chunk_by(|a, b| a.time == b.time) {
            match settle(same_time, duplicates)? {
                Some(value) => {
                    times.push(same_time[0].time);
                    values.push(value);
                }
                None => markers.push(same_time[0].time),
            }
        }
        let mut series = Series::new(labels, shared.share(times.into_iter().collect()), values);
        series.stale_markers.times = markers.into_iter().collect();
        Ok(series)
    }
}

/// Whether any value is NaN. There is no early exit, so that many values can be tested at once.
pub fn has_nan(values: &[f64]) -> bool {
    values.iter().fold(false, |found, value| found | value.is_nan())
}

/// The value to keep, or nothing if all are markers. A marker only says that one source has no more samples.
fn settle(same_time: &[Sample], duplicates: Option<Duplicates>) -> Result<Option<f64>, Clash> {
    let mut samples = same_time.iter().filter(|sample| !is_stale(sample.value));
    let Some(first) = samples.next() else { return Ok(None) };
    let mut value = first.value;
    for other in samples {
        if other.value == value || (other.value.is_nan() && value.is_nan()) {
            continue;
        }
        match duplicates {
            Some(which) => value = which.choose(value, other.value),
            None => {
                return Err(Clash {
                    time: other.time,
                    values: [value.into(), other.value.into()],
                    origin: other.origin,
                });
            }
        }
    }
    Ok(Some(value))
}
