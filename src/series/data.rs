//! One series, and who wrote each of its samples.

use std::sync::OnceLock;

use super::Times;
use super::builder::{STALE, is_stale};
use crate::labels::Labels;
use crate::time::{Duration, Grid, Timestamp};
use crate::verdict::Truth;

/// The input, or a rule. Whole timelines are computed at once, so readers must be told what did not exist yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Author {
    /// Among rules due at one time, the lower runs first.
    pub turn: usize,
    /// How long after a sample's timestamp it is written: the group's `query_offset`.
    pub delay: Duration,
}

impl Author {
    pub const INPUT: Self = Self { turn: 0, delay: Duration::ZERO };

    /// How far behind the clock this author's latest timestamp is, for a reader with the given turn.
    pub fn lag(self, reader_turn: usize) -> Duration {
        if self.turn < reader_turn { self.delay } else { self.delay + Duration::MILLISECOND }
    }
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
        let last = self.times.last().filter(|last| *last >= time).map(|_| self.times.count_through(time))?;
        last.checked_sub(1).filter(|index| self.times.at(*index) == time)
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
            self.times = self.times.iter().take(index).chain([time]).chain(self.times.iter().skip(index)).collect();
        }
        index
    }

    fn remove(&mut self, index: usize) {
        self.times = self.times.iter().enumerate().filter(|(at, _)| *at != index).map(|(_, time)| time).collect();
        if !self.authors.is_empty() {
            self.authors.remove(index);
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
    pub values: Vec<f64>,
    pub stale_markers: Timeline,
    pub verdicts: Vec<VerdictTrack>,
    resets: OnceLock<Vec<usize>>,
}

/// Two authors gave one series different values at one time. The later one loses.
pub struct Conflict {
    pub loser: Author,
    pub time: Timestamp,
}

impl Series {
    pub fn new(labels: Labels, times: Times, values: Vec<f64>) -> Self {
        Self { labels, samples: Timeline { times, ..Timeline::default() }, values, ..Self::default() }
    }

    /// The indexes of the samples that are lower than the one before.
    pub fn resets(&self) -> &[usize] {
        let find =
            || self.values.windows(2).zip(1..).filter(|(pair, _)| pair[1] < pair[0]).map(|(_, index)| index).collect();
        self.resets.get_or_init(find)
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

    /// Every sample and marker in order, the markers as `STALE`.
    pub fn entries(&self) -> Vec<(Timestamp, f64)> {
        let markers = self.stale_markers.times.iter().map(|time| (time, STALE));
        let mut entries: Vec<_> = self.samples.times.iter().zip(self.values.iter().copied()).chain(markers).collect();
        entries.sort_by_key(|(time, _)| *time);
        entries
    }

    /// Adds a sample or a marker, as Prometheus's storage would have if the authors had run in turn.
    pub fn write(&mut self, time: Timestamp, value: f64, author: Author) -> Result<(), Conflict> {
        let sample =
            self.samples.position(time).map(|index| (index, self.values[index], self.samples.author_of(index)));
        let marker =
            || self.stale_markers.position(time).map(|index| (index, STALE, self.stale_markers.author_of(index)));
        let Some((index, old_value, old_author)) = sample.or_else(marker) else {
            self.insert(time, value, author);
            return Ok(());
        };
        // A rule marks a series stale only if none of its own results has it.
        let wins = author.turn < old_author.turn || (author == old_author && is_stale(old_value));
        let (loser, lost_value) = if wins { (old_author, old_value) } else { (author, value) };
        if wins {
            if sample.is_some() {
                self.samples.remove(index);
                self.values.remove(index);
                self.resets.take();
            } else {
                self.stale_markers.remove(index);
            }
            self.insert(time, value, author);
        }
        if is_stale(lost_value) || value.to_bits() == old_value.to_bits() {
            Ok(())
        } else {
            Err(Conflict { loser, time })
        }
    }

    /// Adds to an input series that nothing has read yet. `time` must be its latest.
    #[inline(always)]
    pub fn push(&mut self, time: Timestamp, value: f64) {
        if is_stale(value) {
            self.stale_markers.times.push(time);
        } else {
            self.samples.times.push(time);
            self.values.push(value);
        }
    }

    /// `time` must not have a sample or a marker yet.
    fn insert(&mut self, time: Timestamp, value: f64, author: Author) {
        if is_stale(value) {
            self.stale_markers.insert(time, author);
            return;
        }
        let index = self.samples.insert(time, author);
        if index < self.values.len() {
            self.resets.take();
        } else if let Some(resets) =
            self.resets.get_mut().filter(|_| self.values.last().is_some_and(|last| value < *last))
        {
            resets.push(index);
        }
        self.values.insert(index, value);
    }

    /// Adds samples at each of `times`, and returns the conflicts.
    pub fn write_run(&mut self, times: Grid, values: &[f64], author: Author) -> Vec<Conflict> {
        let timeline = &mut self.samples;
        let is_alone = timeline.authors.is_empty() && (timeline.author == author || timeline.times.len() == 0);
        let is_latest =
            timeline.times.last().max(self.stale_markers.times.last()).is_none_or(|last| last < times.start);
        if is_alone && is_latest && values.len() > 1 {
            timeline.author = author;
            timeline.times.append(&Times::Even(times));
            self.values.extend_from_slice(values);
            self.resets.take();
            return Vec::new();
        }
        times.times().zip(values).filter_map(|(time, value)| self.write(time, *value, author).err()).collect()
    }
}
