//! Three-valued PromQL over whole timelines.
//!
//! A [`Planner`] resolves labels to integer ids once. The [`Plan`] then maps blocks of steps to blocks
//! of steps. Blocks do not depend on one another, so they are computed in parallel and consumed in order.

mod block;
mod frame;
mod ops;
mod plan;
mod query;
mod recorder;
mod selection;
mod shape;
mod trace;
mod window;

pub(crate) use block::{Block, Failure, Scratch, View};
pub(crate) use frame::Frame;
pub(crate) use plan::{NodeId, Plan, Planner, Stepwise};
pub(crate) use query::instant_query;
pub(crate) use query::{Element, QueryResult};
pub(crate) use recorder::Recorder;
pub(crate) use trace::Elements;

use crate::promql::QuerySpan;
use crate::time::{Duration, Timestamp};

/// The metrics that alerting rules write.
pub(crate) const ALERTS: &str = "ALERTS";
pub(crate) const ALERTS_FOR_STATE: &str = "ALERTS_FOR_STATE";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub lookback: Duration,
    /// Of groups and subqueries that do not give their own.
    pub interval: Duration,
    /// Steps to a block, instead of what the plan would choose. No result depends on it.
    pub block_len: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { lookback: Duration::minutes(5), interval: Duration::minutes(1), block_len: None }
    }
}

/// What time it is while a step is evaluated. No step sees a sample that was written later.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    /// Each step is a rule's own instant query, made this long after the time that it asks about.
    Following(Duration),
    /// All steps belong to one query, made at this time.
    Stopped(Timestamp, QuerySpan),
}

impl Clock {
    fn now(self, step: Timestamp) -> Timestamp {
        match self {
            Self::Following(delay) => step + delay,
            Self::Stopped(now, _) => now,
        }
    }
}

/// The turn of a reader that comes after every rule.
pub(crate) const LAST_TURN: usize = usize::MAX;

#[cfg(test)]
mod upstream_scripts;
