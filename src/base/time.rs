//! Timestamps and durations, in milliseconds as Prometheus keeps them.

use std::fmt;
use std::ops::{Add, AddAssign, Neg, Sub};
use std::str::FromStr;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A moment, in milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub(crate) i64);

/// A signed length of time in milliseconds, written as Prometheus writes it: `1h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(pub(crate) i64);

impl Timestamp {
    pub(crate) const EPOCH: Self = Self(0);
    /// The extremes leave room to add any duration without overflow.
    pub(crate) const MIN: Self = Self(i64::MIN / 4);
    pub(crate) const MAX: Self = Self(i64::MAX / 4);

    /// The moment `millis` after the Unix epoch.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Milliseconds since the Unix epoch.
    pub fn millis(self) -> i64 {
        self.0
    }

    pub(crate) fn from_seconds(seconds: f64) -> Option<Self> {
        let millis = (seconds * 1000.0).round();
        if millis.abs() < Self::MAX.0 as f64 { Some(Self(millis as i64)) } else { None }
    }

    pub(crate) fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// The last multiple of `step` at or before this moment.
    pub(crate) fn floor_to(self, step: Duration) -> Self {
        Self(self.0 - self.0.rem_euclid(step.0))
    }

    /// The first multiple of `step` at or after this moment.
    pub(crate) fn ceil_to(self, step: Duration) -> Self {
        Self(self.0 + (-self.0).rem_euclid(step.0))
    }

    pub(crate) fn to_utc(self) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp_millis(self.0)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_utc() {
            Some(utc) => f.pad(&utc.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
            None => write!(f, "{}", self.seconds()),
        }
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = DateTime::parse_from_rfc3339(&String::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Ok(Self::from_millis(time.timestamp_millis()))
    }
}

const UNITS: [(&str, i64); 7] = [
    ("y", 365 * 86_400_000),
    ("w", 7 * 86_400_000),
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];

impl Duration {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    pub(crate) const MILLISECOND: Self = Self(1);
    /// What Go's `time.Duration` can hold: about 292 years.
    pub(crate) const MAX: Self = Self(i64::MAX / 1_000_000);

    /// A duration of `millis` milliseconds.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(-Self::MAX.0, Self::MAX.0))
    }

    /// The length in milliseconds.
    pub fn millis(self) -> i64 {
        self.0
    }

    pub(crate) const fn minutes(minutes: i64) -> Self {
        Self(minutes * 60_000)
    }

    pub(crate) const fn hours(hours: i64) -> Self {
        Self::minutes(hours * 60)
    }

    pub(crate) fn from_seconds(seconds: f64) -> Option<Self> {
        let nanos = (seconds * 1e9).round();
        if nanos.abs() < i64::MAX as f64 { Some(Self(nanos as i64 / 1_000_000)) } else { None }
    }

    pub(crate) fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub(crate) fn is_positive(self) -> bool {
        self.0 > 0
    }

    /// How many steps it takes to last at least this long.
    pub(crate) fn steps_of(self, step: Self) -> usize {
        (self.0.max(0) as u64).div_ceil(step.0.max(1) as u64) as usize
    }

    pub(crate) fn abs(self) -> Self {
        Self(self.0.abs())
    }

    /// One spacing and a half. A sample that comes later than this after the last is not just late: one is missing.
    pub(crate) fn and_a_half(self) -> Self {
        Self(self.0 + self.0 / 2)
    }

    pub(crate) fn times(self, count: usize) -> Self {
        Self(self.0.saturating_mul(count as i64))
    }
}

/// Text that is not a Prometheus duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DurationError {
    /// The text does not have the form of a duration.
    #[error("`{0}` is not a duration: write whole numbers with units, largest first, such as 90s or 1h30m")]
    Malformed(String),
    /// The duration is longer than Prometheus can hold.
    #[error("the duration `{0}` is longer than 292 years")]
    TooLong(String),
}

impl FromStr for Duration {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, DurationError> {
        let malformed = || DurationError::Malformed(text.to_owned());
        match text {
            "0" => return Ok(Self::ZERO),
            "" => return Err(malformed()),
            _ => {}
        }
        let mut rest = text;
        let mut total = 0_i64;
        // Each search goes on from the last, so units must come largest first.
        let mut smaller_units = UNITS.iter();
        while !rest.is_empty() {
            let (digits, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).ok_or_else(malformed)?);
            if digits.is_empty() {
                return Err(malformed());
            }
            let (unit, tail) = tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
            let (_, millis) = smaller_units.find(|(name, _)| *name == unit).ok_or_else(malformed)?;
            total = total.saturating_add(digits.parse().unwrap_or(i64::MAX).saturating_mul(*millis));
            rest = tail;
        }
        if total > Self::MAX.0 { Err(DurationError::TooLong(text.to_owned())) } else { Ok(Self(total)) }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return f.pad("0s");
        }
        let mut text = String::from(if self.0 < 0 { "-" } else { "" });
        let mut rest = self.0.abs();
        for (name, millis) in UNITS {
            // 30d reads better than 4w2d, so years and weeks are used only when they fit exactly.
            let fits = !matches!(name, "y" | "w") || rest % millis == 0;
            if fits && rest >= millis {
                text += &format!("{}{name}", rest / millis);
                rest %= millis;
            }
        }
        f.pad(&text)
    }
}

/// Durations are numbers of seconds in JSON.
impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::base::number::serialize(&self.seconds(), serializer)
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_seconds(f64::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("a duration is too long"))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration.0)
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;
    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration.0)
    }
}

impl Sub for Timestamp {
    type Output = Duration;
    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0 - earlier.0)
    }
}

impl Add for Duration {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Duration {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Duration {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Neg for Duration {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// Evenly spaced moments: the steps of a rule group, or the samples of a steadily scraped series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Grid {
    pub start: Timestamp,
    pub step: Duration,
    pub len: usize,
}

impl Grid {
    pub fn single(time: Timestamp) -> Self {
        Self { start: time, step: Duration::MILLISECOND, len: 1 }
    }

    /// `start` and every `step` after it, up to and including `end`.
    pub fn spanning(start: Timestamp, end: Timestamp, step: Duration) -> Self {
        let len = if end < start { 0 } else { ((end - start).0 / step.0) as usize + 1 };
        Self { start, step, len }
    }

    /// The multiples of `step` from `from` through `to`.
    pub fn aligned(from: Timestamp, to: Timestamp, step: Duration) -> Self {
        Self::in_phase_with(Timestamp::EPOCH, from, to, step)
    }

    /// The moments from `from` through `to` that are a whole number of steps from `origin`.
    pub fn in_phase_with(origin: Timestamp, from: Timestamp, to: Timestamp, step: Duration) -> Self {
        let phase = origin - origin.floor_to(step);
        Self::spanning((from - phase).ceil_to(step) + phase, to, step)
    }

    pub fn at(&self, index: usize) -> Timestamp {
        Timestamp(self.start.0 + self.step.0 * index as i64)
    }

    pub fn last(&self) -> Timestamp {
        self.at(self.len.saturating_sub(1))
    }

    /// How many of the moments are at or before `time`.
    pub fn count_through(&self, time: Timestamp) -> usize {
        Self::spanning(self.start, time, self.step).len.min(self.len)
    }

    /// The first moment at or after `time`, if the grid went on for ever.
    pub fn next_from(&self, time: Timestamp) -> Timestamp {
        Self::in_phase_with(self.start, time, time, self.step).start
    }

    pub fn shifted(self, by: Duration) -> Self {
        Self { start: self.start + by, ..self }
    }

    pub fn slice(self, first: usize, len: usize) -> Self {
        Self { start: self.at(first), step: self.step, len: len.min(self.len - first) }
    }

    pub fn chunks(self, len: usize) -> impl Iterator<Item = Self> {
        (0..self.len).step_by(len).map(move |first| self.slice(first, len))
    }

    pub fn times(self) -> impl Iterator<Item = Timestamp> + Clone {
        (0..self.len).map(move |index| self.at(index))
    }
}

impl Timestamp {
    /// The present, by this machine's clock.
    pub(crate) fn now() -> Self {
        Self::from_millis(chrono::Utc::now().timestamp_millis())
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, DurationError, Grid, Timestamp};

    #[test]
    fn durations_print_as_they_parse() {
        for text in ["0s", "1ms", "1m30s", "30d", "4w", "1y", "1d2h3m4s5ms"] {
            assert_eq!(text.parse::<Duration>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn durations_need_whole_numbers_and_descending_units() {
        for text in ["", "5", "m", "1.5h", "30s1m", "1m1m", "-1m", "1 m", "5M"] {
            assert_eq!(text.parse::<Duration>(), Err(DurationError::Malformed(text.into())));
        }
        assert_eq!("293y".parse::<Duration>(), Err(DurationError::TooLong("293y".into())));
    }

    #[test]
    fn grids_align_before_the_epoch() {
        let grid = Grid::aligned(Timestamp(-25), Timestamp(10), Duration(10));
        assert_eq!(grid.times().map(Timestamp::millis).collect::<Vec<_>>(), [-20, -10, 0, 10]);
        assert_eq!([-21, -20, 9, 99].map(|time| grid.count_through(Timestamp(time))), [0, 1, 3, 4]);
    }
}
