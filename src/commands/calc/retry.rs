//! Retries: how they multiply, when one is right, and who gets the capacity.

use serde::Serialize;

use super::exact::{Exact, excess, whole};

/// The most calls that reach below each layer, outermost first, for one operation.
pub fn worst_case(attempts: &[u32]) -> Vec<Exact> {
    let mut calls = whole(1);
    let mut below_each = Vec::new();
    for &layer in attempts {
        calls *= whole(layer.into());
        below_each.push(calls.clone());
    }
    below_each
}

/// What one operation comes to on average.
pub struct Expected {
    pub leaf_calls: Exact,
    pub failure_rate: Exact,
}

/// Takes leaf calls to fail independently.
pub fn expected(attempts: &[u32], leaf_failure_rate: &Exact) -> Expected {
    // The exact powers double in length with each layer, long after they have stopped mattering.
    let scale = whole(10).pow(60);
    let rounded = |value: Exact| (value * &scale).round() / &scale;
    let mut leaf_calls = whole(1);
    let mut failure_rate = leaf_failure_rate.clone();
    for &layer in attempts.iter().rev() {
        let all_fail = failure_rate.pow(layer as i32);
        let tries = if failure_rate == whole(1) {
            whole(layer.into())
        } else {
            (whole(1) - &all_fail) / (whole(1) - failure_rate)
        };
        leaf_calls = rounded(leaf_calls * tries);
        failure_rate = rounded(all_fail);
    }
    Expected { leaf_calls, failure_rate }
}

pub struct Decision<'a> {
    pub status: u16,
    pub retryable: &'a [u16],
    pub is_safe_to_repeat: bool,
    pub tokens: &'a Exact,
    /// The wait plus the attempt.
    pub needed: Exact,
    pub deadline: &'a Exact,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    Status,
    NotIdempotent,
    NoToken,
    Deadline,
}

impl Decision<'_> {
    /// A retry is right if there is none.
    pub fn objections(&self) -> Vec<Objection> {
        let mut objections = Vec::new();
        if !self.retryable.contains(&self.status) {
            objections.push(Objection::Status);
        }
        if !self.is_safe_to_repeat {
            objections.push(Objection::NotIdempotent);
        }
        if *self.tokens < whole(1) {
            objections.push(Objection::NoToken);
        }
        if self.needed > *self.deadline {
            objections.push(Objection::Deadline);
        }
        objections
    }
}

/// The capacity left over by `demand`, split by `weights`, which must be above zero.
pub fn shares(capacity: &Exact, demand: &Exact, weights: &[Exact]) -> Vec<Exact> {
    let spare = excess(capacity, demand);
    let total: Exact = weights.iter().sum();
    weights.iter().map(|weight| &spare * weight / &total).collect()
}

/// How much of each demand is admitted, in order of priority.
pub fn admit<'a>(capacity: &Exact, demands: impl Iterator<Item = &'a Exact>) -> Vec<Exact> {
    let mut left = capacity.clone();
    let mut admitted = Vec::new();
    for demand in demands {
        let taken = demand.min(&left).clone();
        left -= &taken;
        admitted.push(taken);
    }
    admitted
}
