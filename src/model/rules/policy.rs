use crate::base::time::Duration;

/// When an alert starts and stops alerting. The default is a Prometheus alert without `for`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// Prometheus's `for`: how long the verdict must be true before the alert fires.
    pub pending_for: Duration,
    /// How long an alert keeps alerting once nothing else holds it.
    pub keep_firing_for: Duration,
    /// What lets go of an alert that has fired, if it is latched.
    pub latch: Option<Latch>,
    /// Who may reset the latch. `None` is anyone.
    pub owner: Option<String>,
    /// What an unknown verdict does to an alert that has fired.
    pub on_unknown: OnUnknown,
    /// How long after its last true verdict an alert may be held.
    pub max_hold: Option<Duration>,
}

/// What lets go of a latched alert.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Latch {
    /// Every condition is false, or a guard is true.
    AllClear,
    /// The rule's `clear` expression is true for the instance.
    Clear,
    /// Someone resets it.
    Reset,
}

/// What an unknown verdict does to an alert that has fired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnUnknown {
    /// The alert resolves, as in Prometheus.
    #[default]
    Resolve,
    /// The alert keeps alerting.
    Hold,
}

impl Policy {
    /// For how long past verdicts count, holds aside.
    pub(crate) fn memory(&self) -> Duration {
        self.pending_for + self.keep_firing_for
    }

    /// Whether anything but `keep_firing_for` can keep the alert alerting.
    pub(crate) fn holds(&self) -> bool {
        self.latch.is_some() || self.on_unknown == OnUnknown::Hold
    }
}
