//! Durations written as arithmetic: `[step() * 4]`, `offset (1h / 2)`.

use std::fmt;

use super::operators::{Arithmetic, BinaryOp};
use crate::base::time::{Duration, Timestamp};

/// How far back an instant selector looks, unless the server is told otherwise.
pub const DEFAULT_LOOKBACK: Duration = Duration::minutes(5);

/// A duration in seconds. Arithmetic on literals is folded during parsing.
#[derive(Clone, Debug)]
pub enum DurationExpr {
    /// `5m`, `300`
    Seconds(f64),
    /// `step()`
    Step,
    /// `range()`
    Range,
    /// `step() * 4`
    Binary(Arithmetic, Box<[Self; 2]>),
    /// `min_of(step(), 1m)`
    Min(Box<[Self; 2]>),
    /// `max_of(step(), 1m)`
    Max(Box<[Self; 2]>),
}

/// What `start()`, `end()`, `range()` and `step()` refer to. A rule is an instant query, with no step.
#[derive(Clone, Copy, Debug)]
pub struct QuerySpan {
    pub start: Timestamp,
    pub end: Timestamp,
    pub step: Duration,
}

impl QuerySpan {
    pub fn instant(time: Timestamp) -> Self {
        Self { start: time, end: time, step: Duration::ZERO }
    }
}

impl From<Duration> for DurationExpr {
    fn from(duration: Duration) -> Self {
        Self::Seconds(duration.seconds())
    }
}

impl DurationExpr {
    pub(super) fn binary(op: Arithmetic, lhs: Self, rhs: Self) -> Self {
        if let (Self::Seconds(lhs), Self::Seconds(rhs)) = (&lhs, &rhs) {
            return Self::Seconds(op.apply(*lhs, *rhs));
        }
        Self::Binary(op, Box::new([lhs, rhs]))
    }

    fn seconds(&self, query: QuerySpan) -> f64 {
        match self {
            Self::Seconds(seconds) => *seconds,
            Self::Step => query.step.seconds(),
            Self::Range => (query.end - query.start).seconds(),
            Self::Binary(op, operands) => op.apply(operands[0].seconds(query), operands[1].seconds(query)),
            Self::Min(operands) => operands[0].seconds(query).min(operands[1].seconds(query)),
            Self::Max(operands) => operands[0].seconds(query).max(operands[1].seconds(query)),
        }
    }

    /// `None` if the result is not a number or out of range.
    pub fn resolve(&self, query: QuerySpan) -> Option<Duration> {
        Duration::from_seconds(self.seconds(query))
    }

    /// The length when evaluated as part of a rule.
    pub fn in_rule(&self) -> Duration {
        self.resolve(QuerySpan::instant(Timestamp::EPOCH)).unwrap_or_default()
    }
}

impl fmt::Display for DurationExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seconds(seconds) if self.in_rule().seconds() == *seconds => self.in_rule().fmt(f),
            Self::Seconds(seconds) => seconds.fmt(f),
            Self::Step => f.write_str("step()"),
            Self::Range => f.write_str("range()"),
            Self::Binary(op, pair) => write!(f, "(({}) {} {})", pair[0], BinaryOp::Arithmetic(*op).symbol(), pair[1]),
            Self::Min(pair) => write!(f, "min_of({}, {})", pair[0], pair[1]),
            Self::Max(pair) => write!(f, "max_of({}, {})", pair[0], pair[1]),
        }
    }
}
