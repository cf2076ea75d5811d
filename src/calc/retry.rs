//! Retries: how they multiply, when one is right, and who gets the capacity.

use serde::Serialize;

use super::{Exact, excess, whole};

/// The most calls that reach below each layer, outermost first, for one operation.
pub fn worst_case(attempts: &[u32]) -> Vec<Exact> {
    let multiply = |calls: &mut Exact, attempts: &u32| {
        *calls *= whole((*attempts).into());
        Some(calls.clone())
    };
    attempts.iter().scan(whole(1), multiply).collect()
}

/// The calls that reach the leaf on average, and the chance that the operation fails, if leaf calls fail independently.
pub fn expected(attempts: &[u32], failure_rate: &Exact) -> (Exact, Exact) {
    // The exact powers double in length with each layer, long after they have stopped mattering.
    let scale = whole(10).pow(60);
    attempts.iter().rev().fold((whole(1), failure_rate.clone()), |(calls, failure), attempts| {
        let all_fail = failure.pow(*attempts as i32);
        let tries =
            if failure == whole(1) { whole((*attempts).into()) } else { (whole(1) - &all_fail) / (whole(1) - failure) };
        ((calls * tries * &scale).round() / &scale, (all_fail * &scale).round() / &scale)
    })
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
        let checks = [
            (Objection::Status, self.retryable.contains(&self.status)),
            (Objection::NotIdempotent, self.is_safe_to_repeat),
            (Objection::NoToken, *self.tokens >= whole(1)),
            (Objection::Deadline, self.needed <= *self.deadline),
        ];
        checks.into_iter().filter_map(|(objection, passes)| (!passes).then_some(objection)).collect()
    }
}

/// The capacity left over by `demand`, split by `weights`, which must be above zero.
pub fn shares(capacity: &Exact, demand: &Exact, weights: &[Exact]) -> Vec<Exact> {
    let (spare, total) = (excess(capacity, demand), weights.iter().sum::<Exact>());
    weights.iter().map(|weight| &spare * weight / &total).collect()
}

/// How much of each demand is admitted, in order of priority.
pub fn admit<'a>(capacity: &Exact, demands: impl Iterator<Item = &'a Exact>) -> Vec<Exact> {
    let take = |left: &mut Exact, demand: &Exact| {
        let admitted = demand.min(left).clone();
        *left -= &admitted;
        Some(admitted)
    };
    demands.scan(capacity.clone(), take).collect()
}
