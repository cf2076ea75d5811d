//! Which samples each step's window holds. Series scraped together share the answer.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::extrapolation::Extrapolation;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::series::Identity;
use crate::model::series::{Author, Timeline, Times, Turn};
use crate::run::eval::settings::Clock;

/// Where a selector's window lies relative to a step, and the turn of the rule that reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    pub range: Duration,
    pub offset: Duration,
    pub at: Option<Timestamp>,
    pub turn: Turn,
}

impl Placement {
    #[inline]
    pub fn end(&self, step: Timestamp) -> Timestamp {
        self.at.unwrap_or(step) - self.offset
    }
}

pub struct Windows {
    pub placement: Placement,
    steps: Grid,
    clock: Clock,
    /// For each step, the index of the first sample in the window, and of the first sample after it. Neither index ever
    /// decreases.
    pub(super) starts: Vec<usize>,
    pub(super) ends: Vec<usize>,
    /// Whether every step's window is the one before it, moved on by one sample.
    pub slides: bool,
    /// Whether the samples have the same positions within every step's window.
    pub(super) is_regular: bool,
    pub(super) extrapolation: Option<Extrapolation>,
    located: Option<(Times, Author)>,
    /// The searches before the latest, if they are being kept.
    earlier: Option<FxHashMap<(Identity, Author), Windows>>,
}

impl Windows {
    pub fn new(placement: Placement, steps: Grid, clock: Clock) -> Self {
        Self {
            placement,
            steps,
            clock,
            starts: Vec::new(),
            ends: Vec::new(),
            slides: false,
            is_regular: false,
            extrapolation: None,
            located: None,
            earlier: None,
        }
    }

    /// For series whose timestamps come round again. The searches of a long block are too large to be worth it.
    pub fn keep_earlier_searches(&mut self) {
        const MOST_STEPS: usize = 256;
        self.earlier = (self.steps.len <= MOST_STEPS).then(FxHashMap::default);
    }

    /// Puts the latest search away, and returns whether there is an earlier one for this timeline to go on with.
    fn recall(&mut self, timeline: &Timeline) -> bool {
        let Some(mut earlier) = self.earlier.take() else { return false };
        let removed = earlier.remove(&(timeline.times.identity(), timeline.author));
        let known = if timeline.authors.is_empty() { removed } else { None };
        let is_known = known.is_some();
        let next = known.unwrap_or_else(|| self.unlocated());
        let latest = std::mem::replace(self, next);
        if let Some((times, author)) = &latest.located {
            earlier.insert((times.identity(), *author), latest);
        }
        self.earlier = Some(earlier);
        is_known
    }

    /// The same windows, to be located among other samples.
    pub(super) fn unlocated(&self) -> Self {
        Self::new(self.placement, self.steps, self.clock)
    }

    pub fn step_time(&self, step: usize) -> Timestamp {
        self.steps.at(step)
    }

    /// The window is `(start, end]`.
    #[inline]
    pub fn start(&self, step: usize) -> Timestamp {
        self.end(step) - self.placement.range
    }

    #[inline]
    pub fn end(&self, step: usize) -> Timestamp {
        self.placement.end(self.steps.at(step))
    }

    pub fn extent(&self) -> (Timestamp, Timestamp) {
        (self.start(0), self.end(self.steps.len - 1))
    }

    /// The window's end, or the latest timestamp that `author` has written by then.
    #[inline]
    pub fn visible_end(&self, step: usize, author: Author) -> Timestamp {
        self.end(step).min(self.clock.now(self.steps.at(step)) - author.lag(self.placement.turn))
    }

    /// How many entries the step sees, given that an earlier step saw `before`.
    #[inline]
    pub fn seen(&self, timeline: &Timeline, step: usize, before: usize) -> usize {
        if timeline.authors.is_empty() {
            return timeline.times.advance_through(before, self.visible_end(step, timeline.author));
        }
        let written = timeline.times.advance_through(before, self.visible_end(step, Author::INPUT));
        let is_visible =
            |count: &usize| timeline.times.at(count - 1) <= self.visible_end(step, timeline.authors[count - 1]);
        (1..=written).rfind(is_visible).unwrap_or(0)
    }

    /// Whether every step's window holds all the samples, with so much room at both ends that `rate` does not
    /// extrapolate to the window's edges.
    pub fn all_hold_whole(&self, timeline: &Timeline) -> bool {
        let Some((first, last)) = timeline.times.first().zip(timeline.times.last()) else { return false };
        let margin = Duration(2 * ((last - first).0 / (timeline.times.len() as i64 - 1).max(1) + 1));
        timeline.authors.is_empty()
            && first - self.start(self.steps.len - 1) > margin
            && self.visible_end(0, timeline.author) - last > margin
    }

    pub fn locate(&mut self, timeline: &Timeline) {
        let has_one_author = timeline.authors.is_empty();
        if has_one_author
            && self.located.as_ref().is_some_and(|(times, author)| {
                *author == timeline.author && times.identity() == timeline.times.identity()
            })
        {
            return;
        }
        if self.recall(timeline) {
            return;
        }
        self.starts.clear();
        self.ends.clear();
        let regular = if has_one_author { self.regular(timeline) } else { None };
        self.is_regular = regular.is_some();
        if let Some((first, stride)) = regular {
            self.starts.extend((0..self.steps.len).map(|step| first.start + step * stride));
            self.ends.extend((0..self.steps.len).map(|step| first.end + step * stride));
            self.slides = stride == 1 && !first.is_empty();
        } else {
            self.search(timeline);
        }
        self.extrapolation = None;
        self.located = has_one_author.then(|| (timeline.times.clone(), timeline.author));
    }

    /// The first window and the stride, if samples are evenly spaced and each step moves the window by that many
    /// samples.
    fn regular(&self, timeline: &Timeline) -> Option<(Range<usize>, usize)> {
        let Times::Even(grid) = timeline.times else { return None };
        let last_step = self.steps.len - 1;
        let [first, last] = [0, last_step].map(|step| {
            grid.count_through(self.start(step))..grid.count_through(self.visible_end(step, timeline.author))
        });
        // No step can move the window by more than `stride`. So if the total is `stride` for each step, every step
        // moves by exactly that.
        let stride = (self.steps.step.0 % grid.step.0 == 0).then_some((self.steps.step.0 / grid.step.0) as usize)?;
        let moved = stride.checked_mul(last_step)?;
        let is_regular = last.start - first.start == moved && last.end - first.end == moved;
        (is_regular && first.start <= first.end).then_some((first, stride))
    }

    fn search(&mut self, timeline: &Timeline) {
        let (mut start, mut end) = (0, 0);
        for step in 0..self.steps.len {
            start = timeline.times.advance_through(start, self.start(step));
            end = self.seen(timeline, step, end);
            self.starts.push(start.min(end));
            self.ends.push(end);
        }
        let rises_by_one = |indexes: &[usize]| indexes.windows(2).all(|pair| pair[1] == pair[0] + 1);
        self.slides = self.ends[0] > self.starts[0] && rises_by_one(&self.starts) && rises_by_one(&self.ends);
    }

    /// The indexes from the first window's start to the last one's end.
    pub(super) fn touched(&self) -> Range<usize> {
        self.starts[0]..self.ends[self.ends.len() - 1]
    }

    /// The indexes of each step's samples.
    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + Clone + '_ {
        self.starts.iter().zip(&self.ends).map(|(start, end)| *start..*end)
    }
}
