use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::base::diagnostic::{InputError, did_you_mean};
use crate::base::time::Duration;

/// One way in which telemetry misbehaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FaultKind {
    /// One scrape fails: the target's series are stale until the next, and `up` is 0.
    MissedScrape,
    /// Every scrape of the target fails for a while.
    TargetDown,
    /// The target goes, and comes back under another `instance`, with its counters at zero.
    TargetReplaced,
    /// The target and its successor are both scraped for a while.
    TargetDoubled,
    /// The target's counters start again from zero.
    CounterReset,
    /// A counter is first seen with its first events already counted.
    FirstError,
    /// The target's counters stand still for a while.
    NoTraffic,
    /// Samples can be read only some time after their timestamps.
    LateSamples,
    /// Prometheus is down for a while, and restores what it can.
    ServerRestart,
}

impl FaultKind {
    pub(crate) const ALL: [Self; 9] = [
        Self::MissedScrape,
        Self::TargetDown,
        Self::TargetReplaced,
        Self::TargetDoubled,
        Self::CounterReset,
        Self::FirstError,
        Self::NoTraffic,
        Self::LateSamples,
        Self::ServerRestart,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::MissedScrape => "missed-scrape",
            Self::TargetDown => "target-down",
            Self::TargetReplaced => "target-replaced",
            Self::TargetDoubled => "target-doubled",
            Self::CounterReset => "counter-reset",
            Self::FirstError => "first-error",
            Self::NoTraffic => "no-traffic",
            Self::LateSamples => "late-samples",
            Self::ServerRestart => "server-restart",
        }
    }

    /// How long it lasts by default, or how late samples are. Zero for what happens at one scrape.
    pub(crate) fn usual_length(self) -> Duration {
        match self {
            Self::MissedScrape | Self::CounterReset | Self::FirstError => Duration::ZERO,
            Self::TargetReplaced => Duration::minutes(1),
            Self::LateSamples => Duration::minutes(2),
            Self::TargetDoubled | Self::ServerRestart => Duration::minutes(3),
            Self::TargetDown | Self::NoTraffic => Duration::minutes(30),
        }
    }

    pub(crate) fn gives_a_successor(self) -> bool {
        matches!(self, Self::TargetReplaced | Self::TargetDoubled)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for FaultKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl FromStr for FaultKind {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let name = text.trim().replace('_', "-");
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            let help = did_you_mean(&name, names).unwrap_or_else(|| format!("the faults are {}", names.join(", ")));
            InputError::of_options(format!("there is no fault `{text}`; {help}"))
        })
    }
}
