//! When samples were arriving, and when they had stopped.

use std::sync::Arc;

use super::times::Times;
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Timestamp};
use crate::syntax::promql::Selector;

/// Less than this without samples is a hiccup of scraping.
pub const SHORTEST_GAP: Duration = Duration::minutes(2);
/// The usual spacing around a sample is judged by so many on each side, since a scrape interval may change.
const NEIGHBOURS: usize = 5;

/// When the samples of one series arrived, or those of several series taken as one.
#[derive(Debug, PartialEq, Eq)]
pub struct Arrivals {
    /// When some series had samples, in order. Each ends when the next sample was due.
    present: Vec<Period>,
    /// When some series had none, and later had again.
    holes: Vec<Period>,
    /// How long a sample must be overdue to count as missing.
    patience: Duration,
}

/// How long a sample must be overdue to count as missing. One late or lost scrape is not a gap.
fn patience(spacing: Duration) -> Duration {
    SHORTEST_GAP.max(Duration(spacing.millis() / 2 * 3))
}

/// The median of the spacings that end at these samples. Of two middle ones it is the shorter, as one may be a gap.
fn usual_spacing(times: &Times, ends: std::ops::Range<usize>) -> Option<Duration> {
    let ends = ends.start.max(1)..ends.end.min(times.len());
    let mut spacings: Vec<_> = ends.map(|index| times.at(index) - times.at(index - 1)).collect();
    spacings.sort_unstable();
    spacings.get(spacings.len().checked_sub(1)? / 2).copied()
}

/// The time before the sample at `index` in which others were due and did not come.
fn hole_before(times: &Times, index: usize) -> Option<Period> {
    let (previous, next) = (times.at(index - 1), times.at(index));
    if next - previous <= SHORTEST_GAP {
        return None;
    }
    let before = usual_spacing(times, index.saturating_sub(NEIGHBOURS)..index);
    let after = usual_spacing(times, index + 1..index + 1 + NEIGHBOURS);
    let usual = before.max(after)?;
    let hole = Period { from: previous + before.unwrap_or(usual), to: next };
    (next - previous >= usual + patience(usual)).then_some(hole)
}

impl Arrivals {
    /// A series of one sample is taken to last for the `lookback`.
    pub fn of(times: &Times, lookback: Duration) -> Option<Self> {
        let (first, last) = times.first().zip(times.last())?;
        let spacing = usual_spacing(times, times.len().saturating_sub(NEIGHBOURS)..times.len()).unwrap_or(lookback);
        let holes: Vec<_> = match times {
            Times::Even(_) => Vec::new(),
            Times::Listed(_) => (1..times.len()).filter_map(|index| hole_before(times, index)).collect(),
        };
        let present = Period { from: first, to: last + spacing }.without(&holes);
        Some(Self { present, holes, patience: patience(spacing) })
    }

    /// Merges the arrivals of several series. Where one series takes over from another, nothing is missing.
    fn of_any(all: &[&Arc<Self>]) -> Arc<Self> {
        if all.iter().all(|arrivals| *arrivals == all[0]) {
            return all[0].clone();
        }
        let patience = all.iter().map(|it| it.patience).min().unwrap_or(SHORTEST_GAP);
        let present = merged(all.iter().flat_map(|it| &it.present).copied().collect(), patience);
        let holes = merged(all.iter().flat_map(|it| &it.holes).copied().collect(), Duration::MILLISECOND);
        Arc::new(Self { present, holes, patience })
    }

    /// When no series had samples, between two times when some had.
    pub fn interruptions(&self) -> Vec<Period> {
        self.present.windows(2).map(|pair| Period { from: pair[0].to, to: pair[1].from }).collect()
    }

    /// The time up to `end` for which all samples have stopped.
    pub fn final_silence(&self, end: Timestamp) -> Option<Period> {
        let silence = Period { from: self.present.last()?.to, to: end };
        (silence.length() >= self.patience).then_some(silence)
    }

    pub fn holes(&self) -> &[Period] {
        &self.holes
    }

    /// For how much of `window` samples were arriving.
    pub fn time_present(&self, window: Period) -> Duration {
        let missing = window.without(&self.present).into_iter().fold(Duration::ZERO, |sum, it| sum + it.length());
        window.length() - missing
    }
}

/// The given series that one selector brings to an element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Feed {
    pub selector: Arc<Selector>,
    pub arrivals: Arc<Arrivals>,
}

/// All the given series that an element is computed from, through any recording rules and subqueries.
#[derive(Clone, Debug, Default)]
pub struct Feeds(Arc<[Feed]>);

impl Feeds {
    pub fn single(feed: Feed) -> Self {
        Self(Arc::new([feed]))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Feed> {
        self.0.iter()
    }

    /// Merges the feeds of a group's members. Data from any one member is enough.
    pub fn of_any<'a>(members: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        members.dedup_by(|a, b| Arc::ptr_eq(&a.0, &b.0));
        if let [only] = members[..] {
            return only.clone();
        }
        let mut by_selector: Vec<(&Arc<Selector>, Vec<&Arc<Arrivals>>)> = Vec::new();
        for feed in members.into_iter().flat_map(Self::iter) {
            match by_selector.iter_mut().find(|(selector, _)| **selector == feed.selector) {
                Some((_, all)) => all.push(&feed.arrivals),
                None => by_selector.push((&feed.selector, vec![&feed.arrivals])),
            }
        }
        let feed = |(selector, all): &(&Arc<Selector>, Vec<_>)| Feed {
            selector: Arc::clone(selector),
            arrivals: Arrivals::of_any(all),
        };
        Self(by_selector.iter().map(feed).collect())
    }

    /// Merges the feeds of two operands. Data from both is needed.
    pub fn and(self, other: Self) -> Self {
        if self.0.is_empty() {
            return other;
        }
        let mut new = other.iter().filter(|feed| !self.0.contains(feed)).peekable();
        if new.peek().is_none() { self.clone() } else { Self(self.iter().chain(new).cloned().collect()) }
    }
}
