use serde::Serialize;

use crate::base::labels::Labels;
use crate::base::time::Timestamp;
use crate::run::alert::ResetOutcome;

/// Someone's request to let go of a latched alert.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reset {
    /// The reset applies at the first evaluation at or after this time.
    pub at: Timestamp,
    /// The alert's name.
    pub alertname: String,
    /// Who asked.
    pub by: String,
    /// The reset applies to the instances that have all of these labels.
    pub labels: Labels,
}

impl Reset {
    /// A reset of every instance of the alert.
    pub fn new(at: Timestamp, alertname: &str, by: &str) -> Self {
        Self { at, alertname: alertname.to_owned(), by: by.to_owned(), labels: Labels::default() }
    }
}

/// What a reset did to one instance.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ResetRecord {
    /// The evaluation at which it applied.
    pub time: Timestamp,
    /// The alert's name.
    pub alert: String,
    /// The instance's labels, or the reset's own if it matched none.
    pub labels: Labels,
    /// Who asked.
    pub by: String,
    /// What came of it.
    pub outcome: ResetOutcome,
}
