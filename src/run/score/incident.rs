use crate::base::labels::Labels;
use crate::base::time::Timestamp;

/// A time in which something was really wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Incident {
    /// The incident's name, which need not be unique.
    pub name: String,
    /// When the incident began.
    pub start: Timestamp,
    /// When the incident was over.
    pub end: Timestamp,
    /// What the incident concerned. An alert matches if every label that both have is equal.
    pub labels: Labels,
}

impl Incident {
    /// An incident that any alert matches.
    pub fn new(name: &str, start: Timestamp, end: Timestamp) -> Self {
        Self { name: name.to_owned(), start, end, labels: Labels::default() }
    }

    /// For one that was given no name. `place` counts from 0.
    pub(crate) fn numbered(place: usize) -> String {
        format!("incident {}", place + 1)
    }

    pub(crate) fn matches(&self, alert: &Labels) -> bool {
        self.labels.iter().all(|(name, value)| alert.get(name).is_none_or(|own| own == value))
    }
}
