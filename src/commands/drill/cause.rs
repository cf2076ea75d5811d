//! Why an alert gives way. Findings with one cause have one kind of remedy, so the report lists them together.

use serde::Serialize;

use crate::run::fault::FaultKind;
use crate::search::faults::DrillOutcome;

/// What is the most worth a pull request comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    DuplicateSeries,
    UnbornCounter,
    GapTakenForTrouble,
    CountedTwice,
    OtherSeries,
    CounterLevel,
    InstanceLabel,
    ShortWindow,
    ShortGap,
    ForNotRestored,
    TargetDown,
    NoTraffic,
}

impl Cause {
    /// `keeps_instance` says whether the alert's firings have the label `instance`.
    pub fn of(fault: FaultKind, outcome: DrillOutcome, keeps_instance: bool) -> Self {
        match (fault, outcome) {
            (_, DrillOutcome::Fails) => Self::DuplicateSeries,
            (FaultKind::CounterReset, _) => Self::CounterLevel,
            (FaultKind::TargetDoubled, DrillOutcome::FiresFalsely)
            | (FaultKind::TargetDoubled | FaultKind::TargetReplaced, DrillOutcome::Misses)
                if keeps_instance =>
            {
                Self::OtherSeries
            }
            (FaultKind::TargetDoubled, DrillOutcome::FiresFalsely) => Self::CountedTwice,
            (_, DrillOutcome::FiresFalsely) => Self::GapTakenForTrouble,
            (FaultKind::FirstError, _) => Self::UnbornCounter,
            (FaultKind::LateSamples, _) => Self::ShortWindow,
            (FaultKind::TargetReplaced | FaultKind::TargetDoubled, _) if keeps_instance => Self::InstanceLabel,
            (FaultKind::TargetDoubled, _) => Self::CountedTwice,
            (FaultKind::MissedScrape | FaultKind::TargetReplaced, _) => Self::ShortGap,
            (FaultKind::ServerRestart, _) => Self::ForNotRestored,
            (FaultKind::TargetDown, _) => Self::TargetDown,
            (FaultKind::NoTraffic, _) => Self::NoTraffic,
        }
    }

    /// Whether it lies in how Prometheus works, so that most stock alerts share it.
    pub fn is_common(self) -> bool {
        self >= Self::ShortGap
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::DuplicateSeries => "A rule fails while two copies of a series exist",
            Self::UnbornCounter => "A counter's first events are never seen",
            Self::ShortWindow => "A window is too short for samples that arrive 2m late",
            Self::GapTakenForTrouble => "Missing or idle data passes for trouble",
            Self::CountedTwice => "Two copies of a target are counted twice",
            Self::OtherSeries => "A target's successor has other series, without a past",
            Self::CounterLevel => "A counter's restart changes the verdict",
            Self::InstanceLabel => "One trouble pages again when its target gets another `instance`",
            Self::ShortGap => "A gap of a scrape or two resolves the alert",
            Self::ForNotRestored => "A restart of Prometheus interrupts the alert",
            Self::TargetDown => "The alert is blind while its target is down",
            Self::NoTraffic => "The alert resolves while no traffic comes",
        }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::DuplicateSeries => {
                "While it fails, nothing new fires, and Alertmanager sends an all-clear for what was firing."
            }
            Self::UnbornCounter => {
                "`rate` and `increase` need a sample from before the events. Have the exporter create the counter at 0."
            }
            Self::ShortWindow => {
                "That happens only behind remote write. There, give the group a `query_offset`, or lengthen the window."
            }
            Self::GapTakenForTrouble => "The alert fires although nothing is wrong.",
            Self::CountedTwice => "A sum or a count over both copies doubles. Take `max` over the copies first.",
            Self::OtherSeries => "The rule holds a series against its own past. Aggregate `instance` away before that.",
            Self::CounterLevel => "The rule reads the counter's level, or too few of its samples.",
            Self::InstanceLabel => {
                "The alert is not about its target, but carries its label, so the successor's alert is a new one."
            }
            Self::ShortGap => "It then has to wait out its `for` again, and pages a second time.",
            Self::ForNotRestored => {
                "Prometheus restores only a `for` of 10m or more, and a short window has to fill again."
            }
            Self::TargetDown => "Only an alert on `up == 0`, or on missing telemetry, can tell of that.",
            Self::NoTraffic => "Without events there is no rate or ratio to be high.",
        }
    }
}
