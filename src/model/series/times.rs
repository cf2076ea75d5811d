use std::sync::Arc;

use crate::base::time::{Duration, Grid, Timestamp};

/// Strictly increasing timestamps. Evenly spaced ones take no memory, and others are shared between series.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Times {
    Even(Grid),
    Listed(Arc<Vec<Timestamp>>),
}

/// Times with one identity are certainly equal, and no lists need be compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    start: Timestamp,
    step: Duration,
    /// A grid's length. For a list, whose step is zero, its address.
    len_or_address: usize,
}

impl Default for Times {
    fn default() -> Self {
        Self::Even(Grid { len: 0, ..Grid::single(Timestamp::EPOCH) })
    }
}

impl Times {
    pub fn len(&self) -> usize {
        match self {
            Self::Even(grid) => grid.len,
            Self::Listed(times) => times.len(),
        }
    }

    #[inline]
    pub fn at(&self, index: usize) -> Timestamp {
        match self {
            Self::Even(grid) => grid.at(index),
            Self::Listed(times) => times[index],
        }
    }

    pub fn first(&self) -> Option<Timestamp> {
        if self.len() == 0 { None } else { Some(self.at(0)) }
    }

    #[inline]
    pub fn last(&self) -> Option<Timestamp> {
        self.len().checked_sub(1).map(|index| self.at(index))
    }

    pub fn iter(&self) -> impl Iterator<Item = Timestamp> {
        (0..self.len()).map(|index| self.at(index))
    }

    /// How many are at or before `time`.
    pub fn count_through(&self, time: Timestamp) -> usize {
        match self {
            Self::Even(grid) => grid.count_through(time),
            Self::Listed(times) => times.partition_point(|listed| *listed <= time),
        }
    }

    /// The same, for a caller that moves forward in time and knew the answer to be `before` a moment ago.
    #[inline]
    pub fn advance_through(&self, before: usize, time: Timestamp) -> usize {
        let is_past = |index| index >= self.len() || self.at(index) > time;
        (before..before + 5).find(|index| is_past(*index)).unwrap_or_else(|| self.count_through(time))
    }

    pub fn identity(&self) -> Identity {
        match self {
            Self::Even(grid) => Identity { start: grid.start, step: grid.step, len_or_address: grid.len },
            Self::Listed(times) => {
                Identity { start: Timestamp::EPOCH, step: Duration::ZERO, len_or_address: Arc::as_ptr(times).addr() }
            }
        }
    }

    /// `time` must be later than the last.
    #[inline(always)]
    pub fn push(&mut self, time: Timestamp) {
        match self {
            Self::Even(grid) if grid.at(grid.len) == time => grid.len += 1,
            Self::Even(_) | Self::Listed(_) => self.push_off_grid(time),
        }
    }

    fn push_off_grid(&mut self, time: Timestamp) {
        match self {
            Self::Even(grid) if grid.len == 0 => *grid = Grid::single(time),
            Self::Even(grid) if grid.len == 1 => *grid = Grid { start: grid.start, step: time - grid.start, len: 2 },
            Self::Even(grid) => *self = Self::Listed(Arc::new(grid.times().chain([time]).collect())),
            Self::Listed(times) => Arc::make_mut(times).push(time),
        }
    }

    /// `later` must start after the last.
    pub fn append(&mut self, later: &Self) {
        match (&mut *self, later) {
            (Self::Even(grid), _) if grid.len == 0 => *self = later.clone(),
            (Self::Even(grid), Self::Even(next)) if grid.step == next.step && grid.at(grid.len) == next.start => {
                grid.len += next.len
            }
            (Self::Even(_) | Self::Listed(_), _) => self.extend(later.iter()),
        }
    }

    /// `later` must rise, and start after the last.
    pub fn extend(&mut self, mut later: impl Iterator<Item = Timestamp>) {
        while let Self::Even(_) = self {
            let Some(time) = later.next() else { return };
            self.push(time);
        }
        if let Self::Listed(times) = self {
            Arc::make_mut(times).extend(later);
        }
    }

    /// The first `len`.
    pub fn first_few(&self, len: usize) -> Self {
        match self {
            _ if len == self.len() => self.clone(),
            Self::Even(grid) if len > 1 => Self::Even(Grid { len, ..*grid }),
            Self::Even(_) | Self::Listed(_) => self.iter().take(len).collect(),
        }
    }

    /// How many of `others`, from their first, equal these from `start` on.
    pub fn agreement(&self, start: usize, others: &[Timestamp]) -> usize {
        match self {
            Self::Even(grid) => (start..grid.len).zip(others).take_while(|(at, other)| grid.at(*at) == **other).count(),
            Self::Listed(times) => times[start..].iter().zip(others).take_while(|(own, other)| own == other).count(),
        }
    }

    pub fn truncate(&mut self, len: usize) {
        match self {
            Self::Even(grid) => grid.len = grid.len.min(len),
            Self::Listed(times) => Arc::make_mut(times).truncate(len),
        }
    }

    /// The median distance between neighbours, judged by a few hundred of them. Of two middle ones it is the shorter.
    pub fn spacing(&self) -> Option<Duration> {
        const MOST_JUDGED: usize = 200;
        let ends = (1..self.len()).step_by(self.len() / MOST_JUDGED + 1);
        let mut gaps: Vec<_> = ends.map(|index| self.at(index) - self.at(index - 1)).collect();
        let middle = gaps.len().checked_sub(1)? / 2;
        Some(*gaps.select_nth_unstable(middle).1)
    }

    pub fn gaps(&self) -> impl Iterator<Item = Duration> {
        (1..self.len()).map(|index| self.at(index) - self.at(index - 1))
    }
}

impl FromIterator<Timestamp> for Times {
    fn from_iter<I: IntoIterator<Item = Timestamp>>(times: I) -> Self {
        let mut all = Self::default();
        all.extend(times.into_iter());
        all
    }
}
