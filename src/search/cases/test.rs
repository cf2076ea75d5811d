//! A test that has been found.

use super::scenario::Scenario;
use crate::base::labels::Labels;
use crate::base::time::Duration;
use crate::run::alert::State;
use crate::syntax::promql::Selector;

pub struct Test {
    /// What it shows, to follow the rule's name: "fires".
    pub claim: String,
    pub subject: Subject,
    pub(super) scenario: Scenario,
    /// In order of time.
    pub checks: Vec<Check>,
    pub(super) timeline: Option<Timeline>,
    /// The places of the mutants that it kills, and that no test before it does.
    pub kills: Vec<usize>,
}

/// What a test asks about.
#[derive(Clone)]
pub enum Subject {
    Alert {
        name: String,
        owner: Option<String>,
    },
    /// An alert's series in `ALERTS`, which has it from the start of its `for`.
    Pending {
        name: String,
        selector: Selector,
    },
    /// The series of a recording rule.
    Recorded(Selector),
}

pub struct Check {
    pub at: Duration,
    pub expected: Expected,
}

pub enum Expected {
    Alerts(Vec<ExpectedAlert>),
    Samples(Vec<(Labels, f64)>),
}

pub struct ExpectedAlert {
    /// Without `alertname`.
    pub labels: Labels,
    pub annotations: Vec<(String, String)>,
}

/// The states of one instance through the end of its test.
pub struct Timeline {
    pub labels: Labels,
    pub changes: Vec<StateChange>,
}

pub struct StateChange {
    pub at: Duration,
    pub state: State,
}

impl Subject {
    pub fn name(&self) -> String {
        match self {
            Self::Alert { name, .. } | Self::Pending { name, .. } => name.clone(),
            Self::Recorded(selector) => selector.to_string(),
        }
    }

    /// What a case about it queries, unless it asks which alerts fire.
    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Alert { .. } => None,
            Self::Pending { selector, .. } | Self::Recorded(selector) => Some(selector),
        }
    }
}

impl Test {
    pub fn full_name(&self) -> String {
        format!("{} {}", self.subject.name(), self.claim)
    }
}

/// Who resets a latch that has no owner.
pub const ANYONE: &str = "on-call";
