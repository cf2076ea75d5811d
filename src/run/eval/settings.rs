//! What an evaluation depends on besides its expression and its series.

use crate::base::time::{Duration, Timestamp};
use crate::syntax::promql::{DEFAULT_LOOKBACK, QuerySpan};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub lookback: Duration,
    /// Of groups and subqueries that do not give their own.
    pub interval: Duration,
    /// Steps to a block, instead of what the plan would choose. No result depends on it.
    pub block_len: Option<usize>,
    pub precision: Precision,
    pub lineage: Lineage,
    pub name_hints: NameHints,
}

/// Whether `rate` of a metric whose name is not a counter's gets Prometheus's info. That costs a look at every name.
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

/// How near Prometheus's the values that alerts report must be. Verdicts and recorded samples are always exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Exact,
    /// Within 1e-12, relatively.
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
    /// After everything has been written.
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
