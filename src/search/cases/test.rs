//! A test that has been found.

use super::scenario::Scenario;
use crate::base::labels::Labels;
use crate::base::time::Duration;
use crate::run::alert::State;
use crate::syntax::promql::Selector;

pub struct Test {
    /// What the test shows, as words that follow the rule's name, such as "fires".
    pub claim: String,
    pub subject: TestSubject,
    pub(super) scenario: Scenario,
    /// In order of time.
    pub checks: Vec<Check>,
    pub(super) timeline: Option<Timeline>,
    /// The indices of the mutants that this test is the first to kill.
    pub kills: Vec<usize>,
    /// Whether it is there only to kill them.
    pub is_optional: bool,
}

/// What a test asks about.
#[derive(Clone)]
pub enum TestSubject {
    Alert {
        name: String,
        owner: Option<String>,
    },
    /// An alert's series in `ALERTS`, which exists as soon as the alert is pending.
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
    /// What `round` gives of them, to [`ROUNDED_TO`].
    RoundedSamples(Vec<(Labels, f64)>),
}

pub const ROUNDED_TO: f64 = 1e-6;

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

impl TestSubject {
    pub fn name(&self) -> String {
        match self {
            Self::Alert { name, .. } | Self::Pending { name, .. } => name.clone(),
            Self::Recorded(selector) => selector.to_string(),
        }
    }

    /// The selector that a test of this subject queries, or `None` if the test asks which alerts fire.
    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Alert { .. } => None,
            Self::Pending { selector, .. } | Self::Recorded(selector) => Some(selector),
        }
    }
}

impl Test {
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn full_name(&self) -> String {
        format!("{} {}", self.subject.name(), self.claim)
    }
}

/// Who resets a latch that has no owner.
pub const ANYONE: &str = "on-call";
