//! What an alert's conditions said at one step.

use serde::Serialize;

use crate::base::number;
use crate::base::verdict::{Gap, Verdict};
use crate::syntax::promql::Comparison;

#[derive(Clone, Debug, Default)]
pub(crate) struct Readings {
    /// Each condition that takes part in the verdict.
    pub conditions: Vec<ConditionReading>,
    /// The right sides of `unless` that were true.
    pub guards: Vec<String>,
}

/// One condition of a rule, for one instance at one step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ConditionReading {
    /// The condition as written.
    pub expr: String,
    /// The condition's verdict.
    pub verdict: Verdict,
    /// The value that was tested, if there was one and it is a number.
    #[serde(serialize_with = "number::serialize_optional")]
    pub value: Option<f64>,
    /// Why the verdict is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Gap>,
    /// The selector at fault, if the verdict is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    #[serde(skip)]
    pub(crate) limit: Option<Limit>,
    /// The condition's index among the rule's conditions.
    #[serde(skip)]
    pub(crate) place: usize,
}

/// What a condition compares, and with what.
#[derive(Clone, Debug)]
pub(crate) struct Limit {
    pub subject: String,
    pub comparison: Comparison,
    pub value: Option<f64>,
    /// Whether the subject divides, so that NaN means no traffic.
    pub is_ratio: bool,
}
