//! What an evaluation depends on besides its expression and its series.

use crate::base::time::{Duration, Timestamp};
use crate::syntax::promql::{DEFAULT_LOOKBACK, QuerySpan};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub lookback: Duration,
    /// The evaluation interval for groups and subqueries that do not set their own.
    pub interval: Duration,
    /// Overrides the number of steps in a block. No result depends on this number.
    pub block_len: Option<usize>,
    pub precision: Precision,
    pub lineage: Lineage,
    pub name_hints: NameHints,
}

/// Whether to give Prometheus's info about `rate` of a metric that is not named like a counter. The check reads every
/// name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameHints {
    Skipped,
    Given,
}

/// Whether recorded series and alert instances are told which given series they are computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lineage {
    Ignored,
    Kept,
}

/// How close the values that alerts report must be to Prometheus's. Verdicts and recorded samples are always exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Exact,
    /// Within a relative error of 1e-12.
    Near,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            lookback: DEFAULT_LOOKBACK,
            interval: Duration::minutes(1),
            block_len: None,
            precision: Precision::Exact,
            lineage: Lineage::Ignored,
            name_hints: NameHints::Skipped,
        }
    }
}

/// What time it is while a step is evaluated. No step sees a sample that was written later.
#[derive(Clone, Copy, Debug)]
pub enum Clock {
    /// Each step is a rule's own instant query, made this long after the time that it asks about.
    Following(Duration),
    /// All steps belong to one query, made at this time.
    Stopped(Timestamp, QuerySpan),
}

impl Clock {
    /// A clock so late that every sample is visible.
    pub const HINDSIGHT: Self =
        Self::Stopped(Timestamp::MAX, QuerySpan { start: Timestamp::MAX, end: Timestamp::MAX, step: Duration::ZERO });

    pub fn now(self, step: Timestamp) -> Timestamp {
        match self {
            Self::Following(delay) => step + delay,
            Self::Stopped(now, _) => now,
        }
    }

    /// What `step()` and `range()` refer to.
    pub fn query_span(self) -> QuerySpan {
        match self {
            Self::Following(_) => QuerySpan::instant(Timestamp::EPOCH),
            Self::Stopped(_, span) => span,
        }
    }
}
