//! Stretches of time, and sets of them.

use serde::{Deserialize, Serialize};

use crate::base::time::{Duration, Timestamp};

/// From one moment until just before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Period {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Period {
    pub fn length(self) -> Duration {
        self.to - self.from
    }

    pub fn contains(self, time: Timestamp) -> bool {
        self.from <= time && time < self.to
    }

    /// The shortest period that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self { from: self.from.min(other.from), to: self.to.max(other.to) }
    }

    /// What the two have in common, if that is anything.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let common = Self { from: self.from.max(other.from), to: self.to.min(other.to) };
        common.length().is_positive().then_some(common)
    }

    /// The pieces that none of `others` covers. Those must be in order.
    pub fn without(self, others: &[Self]) -> Vec<Self> {
        let mut pieces = Vec::new();
        let mut from = self.from;
        let first = others.partition_point(|other| other.to <= self.from);
        for other in others[first..].iter().take_while(|other| other.from < self.to) {
            if other.from > from {
                pieces.push(Self { from, to: other.from });
            }
            from = from.max(other.to);
        }
        if from < self.to {
            pieces.push(Self { from, to: self.to });
        }
        pieces
    }
}

/// Sorts the periods, and merges those that are less than `apart` from one another.
pub fn merged(mut periods: Vec<Period>, apart: Duration) -> Vec<Period> {
    periods.sort_unstable();
    let mut merged: Vec<Period> = Vec::new();
    for period in periods {
        match merged.last_mut() {
            Some(last) if period.from - last.to < apart => last.to = last.to.max(period.to),
            Some(_) | None => merged.push(period),
        }
    }
    merged
}

/// The one of `periods` that contains `time`. They must be in order.
pub fn containing(periods: &[Period], time: Timestamp) -> Option<Period> {
    periods.get(periods.partition_point(|period| period.to <= time)).copied().filter(|period| period.from <= time)
}
