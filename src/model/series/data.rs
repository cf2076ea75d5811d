//! One series, and who wrote each of its samples.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::arrivals::Feeds;
use super::author::Author;
use super::histograms::Histograms;
use super::times::Times;
use super::values::Values;
use crate::base::histogram::{Histogram, SampleValue};
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::base::verdict::Truth;

/// The NaN that Prometheus uses as a staleness marker.
pub const STALE: f64 = f64::from_bits(0x7ff0_0000_0000_0002);

pub fn is_stale(value: f64) -> bool {
    value.to_bits() == STALE.to_bits()
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub times: Times,
    /// The author of all, unless `authors` lists them one by one.
    pub author: Author,
    pub authors: Vec<Author>,
}

impl Timeline {
    pub fn author_of(&self, index: usize) -> Author {
        self.authors.get(index).copied().unwrap_or(self.author)
    }

    fn position(&self, time: Timestamp) -> Option<usize> {
        if self.times.last()? < time {
            return None;
        }
        let index = self.times.count_through(time).checked_sub(1)?;
        (self.times.at(index) == time).then_some(index)
    }

    /// Returns the index that the new entry has.
    fn insert(&mut self, time: Timestamp, author: Author) -> usize {
        let len = self.times.len();
        let index = if self.times.last().is_none_or(|last| last < time) { len } else { self.times.count_through(time) };
        if len == 0 {
            self.author = author;
        } else if author != self.author || !self.authors.is_empty() {
            self.authors.resize(len, self.author);
            self.authors.insert(index, author);
        }
        if index == len {
            self.times.push(time);
        } else {
            self.splice(index..index, Some(time));
        }
        index
    }

    fn remove(&mut self, index: usize) {
        self.splice(index..index + 1, None);
        if !self.authors.is_empty() {
            self.authors.remove(index);
        }
    }

    /// Replaces the times at `removed` with `added`. The cost grows with the number of later times.
    fn splice(&mut self, removed: Range<usize>, added: Option<Timestamp>) {
        let later: Vec<_> = (removed.end..self.times.len()).map(|index| self.times.at(index)).collect();
        self.times.truncate(removed.start);
        for time in added.into_iter().chain(later) {
            self.times.push(time);
        }
    }
}

/// The verdicts of the rule or subquery that made a series, for the steps at which it has no sample.
#[derive(Clone, Debug)]
pub struct VerdictTrack {
    pub author: Author,
    pub steps: Grid,
    pub changes: Vec<(Timestamp, Truth)>,
}

#[derive(Clone, Debug, Default)]
pub struct Series {
    pub labels: Labels,
    pub samples: Timeline,
    /// NaN for a sample that is a native histogram.
    pub values: Values,
    /// Nothing while all samples are floats.
    mixture: Option<Box<Mixture>>,
    pub stale_markers: Timeline,
    pub verdicts: Vec<VerdictTrack>,
    /// What a rule or a subquery made it from, if gaps are looked for.
    pub feeds: Option<Feeds>,
    resets: OnceLock<Vec<usize>>,
}

#[derive(Clone, Debug)]
struct Mixture {
    histograms: Histograms,
    floats: OnceLock<Series>,
}

/// Two authors gave one series different values at one time. The later one loses.
pub struct Conflict {
    pub loser: Author,
    pub time: Timestamp,
    pub series: Labels,
}

/// A sample or a marker, and its place among its own kind.
struct Entry {
    index: usize,
    value: SampleValue,
    author: Author,
}

impl Series {
    pub fn new(labels: Labels, times: Times, values: impl Into<Values>) -> Self {
        let values = values.into();
        Self { labels, samples: Timeline { times, ..Timeline::default() }, values, ..Self::default() }
    }

    pub fn empty(labels: Labels) -> Self {
        Self { labels, ..Self::default() }
    }

    pub fn histograms(&self) -> Option<&Histograms> {
        self.mixture.as_ref().map(|mixture| &mixture.histograms)
    }

    pub fn histogram(&self, index: usize) -> Option<&Arc<Histogram>> {
        self.histograms()?.get(index)
    }

    pub fn value(&self, index: usize) -> SampleValue {
        SampleValue::of(self.values[index], self.histogram(index))
    }

    /// The series' samples and stale markers, in order of time.
    pub fn entries(&self) -> impl Iterator<Item = (Timestamp, SampleValue)> {
        let mut markers = self.stale_markers.times.iter().peekable();
        let mut samples = self.samples.times.iter().enumerate().peekable();
        std::iter::from_fn(move || {
            let next_sample = samples.peek().map_or(Timestamp::MAX, |(_, time)| *time);
            match markers.next_if(|marker| *marker < next_sample) {
                Some(marker) => Some((marker, STALE.into())),
                None => samples.next().map(|(index, time)| (time, self.value(index))),
            }
        })
    }

    /// The series with only its float samples, for the functions that pass over histograms.
    pub fn floats(&self) -> &Self {
        let Some(mixture) = &self.mixture else { return self };
        mixture.floats.get_or_init(|| {
            let mut floats = Self::empty(self.labels.clone());
            for (index, time) in self.samples.times.iter().enumerate() {
                if mixture.histograms.get(index).is_none() {
                    floats.insert(time, self.values[index].into(), self.samples.author_of(index));
                }
            }
            floats
        })
    }

    /// The indexes of the float samples that are lower than the one before.
    pub fn resets(&self) -> &[usize] {
        self.resets.get_or_init(|| {
            let mut resets = Vec::new();
            for (index, pair) in self.values.windows(2).enumerate() {
                if pair[1] < pair[0] {
                    resets.push(index + 1);
                }
            }
            resets
        })
    }

    /// Whoever wrote a sample, a marker or a verdict, some of them more than once.
    pub fn authors(&self) -> impl Iterator<Item = Author> {
        let timelines = [&self.samples, &self.stale_markers].into_iter();
        let writers = timelines.flat_map(|timeline| timeline.authors.iter().chain([&timeline.author]));
        writers.copied().chain(self.verdicts.iter().map(|track| track.author))
    }

    /// Notes that from `time` on, the verdict of `author`, who runs at `steps`, is `truth`.
    pub fn note_verdict(&mut self, author: Author, steps: Grid, time: Timestamp, truth: Truth) {
        match self.verdicts.iter_mut().find(|track| track.author == author) {
            Some(track) => track.changes.push((time, truth)),
            None => self.verdicts.push(VerdictTrack { author, steps, changes: vec![(time, truth)] }),
        }
    }

    /// From the first to the last moment at which there is a sample or a verdict.
    pub fn lifetime(&self) -> Option<(Timestamp, Timestamp)> {
        let judged = self.verdicts.iter().filter_map(|track| {
            let (first, last) = (track.changes.first()?, track.changes.last()?);
            Some((first.0, if last.1 == Truth::NoData { last.0 } else { track.steps.last() }))
        });
        let sampled = self.samples.times.first().zip(self.samples.times.last());
        judged.chain(sampled).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Adds a sample or a marker, as Prometheus's storage would have if the authors had run in turn.
    pub fn write(&mut self, time: Timestamp, value: SampleValue, author: Author) -> Result<(), Conflict> {
        let Some(old) = self.entry_at(time) else {
            self.insert(time, value, author);
            return Ok(());
        };
        // A rule marks a series stale only if none of its own results has it.
        let wins = author.turn < old.author.turn || (author == old.author && is_stale(old.value.float()));
        let (loser, lost_value) = if wins { (old.author, &old.value) } else { (author, &value) };
        let is_harmless = is_stale(lost_value.float()) || value.repeats(&old.value);
        if wins {
            self.remove(&old);
            self.insert(time, value, author);
        }
        if is_harmless { Ok(()) } else { Err(Conflict { loser, time, series: self.labels.clone() }) }
    }

    /// Whether there is a marker in `(after, through]`.
    pub fn has_marker_within(&self, after: Timestamp, through: Timestamp) -> bool {
        self.stale_markers.times.count_through(after) < self.stale_markers.times.count_through(through)
    }

    /// From its first sample or marker until just after its last.
    pub fn extent(&self) -> Option<Period> {
        let first = [self.samples.times.first(), self.stale_markers.times.first()].into_iter().flatten().min()?;
        Some(Period { from: first, to: self.latest()? + Duration::MILLISECOND })
    }

    /// The time of its last sample or marker.
    pub fn latest(&self) -> Option<Timestamp> {
        self.samples.times.last().max(self.stale_markers.times.last())
    }

    /// Does what `write` would for each of `entries`, which are in order of time, in one pass over the series.
    pub fn write_among(&mut self, entries: Vec<(Timestamp, SampleValue)>, author: Author) -> Vec<Conflict> {
        self.rewrite(|_, _| true, entries, author)
    }

    /// The same, after dropping the samples and markers for whose time and author `keep` says no.
    pub fn rewrite(
        &mut self,
        keep: impl Fn(Timestamp, Author) -> bool,
        entries: Vec<(Timestamp, SampleValue)>,
        author: Author,
    ) -> Vec<Conflict> {
        let mut all = Vec::with_capacity(self.values.len() + self.stale_markers.times.len() + entries.len());
        for (index, time) in self.samples.times.iter().enumerate() {
            all.push((time, self.value(index), self.samples.author_of(index)));
        }
        for (index, time) in self.stale_markers.times.iter().enumerate() {
            all.push((time, STALE.into(), self.stale_markers.author_of(index)));
        }
        all.retain(|(time, _, author)| keep(*time, *author));
        all.extend(entries.into_iter().map(|(time, value)| (time, value, author)));
        let verdicts = std::mem::take(&mut self.verdicts);
        *self = Self { verdicts, feeds: self.feeds.take(), ..Self::empty(self.labels.clone()) };
        // The sort is stable, so at one time what was there is still written first.
        all.sort_by_key(|(time, ..)| *time);
        let mut conflicts = Vec::new();
        for (time, value, author) in all {
            conflicts.extend(self.write(time, value, author).err());
        }
        conflicts
    }

    fn entry_at(&self, time: Timestamp) -> Option<Entry> {
        if let Some(index) = self.samples.position(time) {
            return Some(Entry { index, value: self.value(index), author: self.samples.author_of(index) });
        }
        let index = self.stale_markers.position(time)?;
        Some(Entry { index, value: STALE.into(), author: self.stale_markers.author_of(index) })
    }

    fn remove(&mut self, entry: &Entry) {
        if is_stale(entry.value.float()) {
            self.stale_markers.remove(entry.index);
        } else {
            self.samples.remove(entry.index);
            self.values.to_mut().remove(entry.index);
            if let Some(mixture) = &mut self.mixture {
                mixture.histograms.remove(entry.index);
                mixture.floats.take();
            }
            self.resets.take();
        }
    }

    /// Adds to an input series that has no histograms, and that nothing has read yet. `time` must be its latest.
    #[inline(always)]
    pub fn push(&mut self, time: Timestamp, value: f64) {
        if is_stale(value) {
            self.stale_markers.times.push(time);
        } else {
            self.samples.times.push(time);
            self.values.to_mut().push(value);
        }
    }

    /// `time` must not have a sample or a marker yet.
    pub(super) fn insert(&mut self, time: Timestamp, sample: SampleValue, author: Author) {
        let value = sample.float();
        if is_stale(value) {
            self.stale_markers.insert(time, author);
            return;
        }
        let index = self.samples.insert(time, author);
        match sample {
            SampleValue::Histogram(histogram) => self.insert_histogram(index, Some(self.stored(index, histogram))),
            SampleValue::Float(_) if self.mixture.is_some() => self.insert_histogram(index, None),
            SampleValue::Float(_) => {}
        }
        if index < self.values.len() {
            self.resets.take();
        } else if self.values.last().is_some_and(|last| value < *last)
            && let Some(resets) = self.resets.get_mut()
        {
            resets.push(index);
        }
        self.values.to_mut().insert(index, value);
    }

    fn insert_histogram(&mut self, index: usize, histogram: Option<Arc<Histogram>>) {
        let first = || Mixture { histograms: Histograms::after_floats(self.values.len()), floats: OnceLock::new() };
        let mixture = self.mixture.get_or_insert_with(|| Box::new(first()));
        mixture.histograms.insert(index, histogram);
        mixture.floats.take();
    }

    /// The histogram as storage would give it back, as the sample at `index`, whose time is there already.
    fn stored(&self, index: usize, mut histogram: Arc<Histogram>) -> Arc<Histogram> {
        let markers_through = |index: usize| self.stale_markers.times.count_through(self.samples.times.at(index));
        let follows_closely = index > 0 && markers_through(index - 1) == markers_through(index);
        let earlier = if follows_closely { self.histogram(index - 1) } else { None };
        let hint = histogram.hint_once_stored(earlier.map(Arc::as_ref));
        if hint != histogram.hint {
            Arc::make_mut(&mut histogram).hint = hint;
        }
        if let Some((own, earlier)) = Arc::get_mut(&mut histogram).zip(earlier) {
            own.share_layout_with(earlier);
        }
        histogram
    }

    /// Adds float samples at each of `times`, and returns the conflicts.
    pub fn write_run(&mut self, times: Grid, values: &[f64], author: Author) -> Vec<Conflict> {
        let is_latest = self.latest().is_none_or(|last| last < times.start);
        let timeline = &mut self.samples;
        let is_alone = timeline.authors.is_empty() && (timeline.author == author || timeline.times.len() == 0);
        if is_alone && is_latest && values.len() > 1 && self.mixture.is_none() {
            timeline.author = author;
            timeline.times.append(&Times::Even(times));
            self.values.to_mut().extend_from_slice(values);
            self.resets.take();
            return Vec::new();
        }
        let mut conflicts = Vec::new();
        for (time, value) in times.times().zip(values) {
            conflicts.extend(self.write(time, (*value).into(), author).err());
        }
        conflicts
    }
}
