//! What the rules of one variant read and write.

use std::collections::BTreeMap;

use super::history::History;
use super::options::{Options, Wanted};
use crate::base::time::Timestamp;
use crate::model::rules::RuleId;
use crate::model::series::{Conflict, Store, Turn};
use crate::run::eval::{Annotations, Failure};

/// The result of running one variant.
pub struct Outcome {
    /// The history of each alert that ran, in the order of the rules.
    pub histories: Vec<History>,
    /// The given series, and those that the rules wrote.
    pub store: Store,
    pub failures: BTreeMap<RuleId, Failures>,
    pub annotations: BTreeMap<RuleId, Annotations>,
}

/// The steps at which one rule failed.
#[derive(Clone)]
pub struct Failures {
    pub first: Timestamp,
    pub message: Failure,
    pub count: usize,
}

pub struct World<'a> {
    pub options: &'a Options<'a>,
    pub wanted: &'a Wanted,
    /// Whether `ALERTS` must be written: something reads it, or writing it could fail a rule.
    pub records_alerts: bool,
    pub outcome: Outcome,
}

impl World<'_> {
    pub fn fail(&mut self, rule: RuleId, time: Timestamp, message: impl Into<Failure>) {
        let message = message.into();
        let first = || Failures { first: time, message: message.clone(), count: 0 };
        let failures = self.outcome.failures.entry(rule).or_insert_with(first);
        failures.count += 1;
        // The message breaks a tie, so that the order in which steps were computed does not show.
        if (time, &message) < (failures.first, &failures.message) {
            failures.first = time;
            failures.message = message;
        }
    }

    pub fn report_conflicts(&mut self, conflicts: Vec<Conflict>) {
        for Conflict { loser, time, series } in conflicts {
            if let Turn::Rule(rule) = loser.turn {
                let message = format!("duplicate sample for timestamp: {series} already has another value");
                self.fail(RuleId::from_raw(rule), time + loser.delay, message);
            }
        }
    }
}
