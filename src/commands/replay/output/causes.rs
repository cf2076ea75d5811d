//! Why an instance changed its state, in words.

use crate::base::labels::Labels;
use crate::base::verdict::{Gap, Verdict};
use crate::commands::replay::report::{AlertSummary, GapKind};
use crate::model::rules::Latch;
use crate::render::words::{doubt, named};
use crate::run::alert::{Reason, State};
use crate::run::engine::{ConditionReading, Transition};

/// The labels that tell its rule from another of that name are among an instance's own, so only the rule's place is added.
pub fn instance_name(alert: &AlertSummary, labels: &Labels) -> String {
    match &alert.distinction.place {
        Some(place) => format!("{} ({place})", named(&alert.alert, labels)),
        None => named(&alert.alert, labels),
    }
}

/// `no samples of up`
pub fn missing(kind: GapKind, selectors: &str) -> String {
    match kind {
        GapKind::Interrupted => format!("no samples of {selectors}"),
        GapKind::Ended => format!("no more samples of {selectors}"),
        GapKind::Partial => format!("no samples of some series of {selectors}"),
    }
}

pub fn cause(transition: &Transition, alert: &AlertSummary) -> String {
    let reason = reason(transition, alert);
    match (transition.from.is_alerting(), transition.to.is_alerting()) {
        (false, true) => match transition.doubtful {
            Some(it) => format!("fired: {reason}; doubtful, as {}", doubt(it)),
            None => format!("fired: {reason}"),
        },
        (true, false) if transition.reason == Reason::ServerDown => format!("dropped: {reason}"),
        (true, false) => format!("resolved: {reason}"),
        (false, false) | (true, true) => reason,
    }
}

/// What the verdict at a transition means for this kind of alert.
fn situation(transition: &Transition, alert: &AlertSummary) -> String {
    if !alert.is_missing_telemetry {
        return format!("the expression is {}", transition.verdict.word());
    }
    let lacks_data = |reading: &ConditionReading| reading.reason.is_some_and(Gap::is_missing_telemetry);
    let words = if transition.verdict == Verdict::True {
        "data is missing"
    } else if transition.conditions.iter().any(lacks_data) {
        "the data has been missing for longer than `remember`"
    } else {
        "the data is there"
    };
    words.to_owned()
}

fn reason(transition: &Transition, alert: &AlertSummary) -> String {
    let policy = &alert.policy;
    let now = situation(transition, alert);
    match transition.reason {
        Reason::Verdict => match (transition.from, transition.to) {
            (_, State::Pending) => format!("{now}; it must stay so for {}", policy.pending_for),
            (State::Held, State::Firing) => format!("{now} again; it is the same firing"),
            (State::Pending, _) => format!("{now} before {} were over; it did not fire", policy.pending_for),
            (State::Firing | State::Held, State::Unknown) => format!("{now}, which is not recovery"),
            (State::Inactive | State::Unknown | State::Firing | State::Held, _) => now,
        },
        Reason::For if alert.is_missing_telemetry => format!("data has been missing for {}", policy.pending_for),
        Reason::For => format!("the expression has been true for {}", policy.pending_for),
        Reason::Latch => match policy.latch {
            Some(Latch::Clear) => format!("{now}, but the latch holds until its `clear` is true"),
            Some(Latch::Reset) => format!("{now}, but the latch holds until it is reset"),
            Some(Latch::AllClear) | None => format!("{now}, but the latch holds until every condition is false"),
        },
        Reason::OnUnknown => format!("{now}, and on_unknown holds the alert"),
        Reason::KeepFiringFor if transition.to == State::Held => {
            format!("{now}, but keep_firing_for keeps the alert for {}", policy.keep_firing_for)
        }
        Reason::KeepFiringFor => format!("keep_firing_for ({}) ran out", policy.keep_firing_for),
        Reason::AllClear if transition.guards.is_empty() => "every condition is false".to_owned(),
        Reason::AllClear => "a guard is true".to_owned(),
        Reason::Clear => "the latch's `clear` is true".to_owned(),
        Reason::MaxHold => format!("max_hold ({}) ran out while {now}", policy.max_hold.unwrap_or_default()),
        Reason::Reset => "it was reset".to_owned(),
        Reason::Error => "the rule exceeded its group's limit".to_owned(),
        Reason::ServerDown => "the server was down, and evaluated nothing".to_owned(),
    }
}
