//! Causes and conditions in words.

use super::diagnostic::printable;
use super::style::{self, paint};
use super::times::{TimeFormat, rough};
use crate::base::labels::Labels;
use crate::base::number;
use crate::base::time::Duration;
use crate::base::verdict::{Gap, Verdict};
use crate::commands::replay::{AlertSummary, GapKind};
use crate::model::rules::Latch;
use crate::run::alert::{Reason, ResetOutcome, State};
use crate::run::engine::{ConditionReading, Doubt, Limit, ResetRecord, Transition};

/// Why a verdict is unknown. `is_ratio` says whether a NaN is 0/0.
pub fn gap(gap: Gap, selector: Option<&str>, is_ratio: bool) -> String {
    match (gap, selector) {
        (Gap::NoData, Some(selector)) => format!("no samples of {selector}"),
        (Gap::NoData, None) => "no data".to_owned(),
        (Gap::NoErrorSeries, Some(selector)) => format!("no error series ({selector})"),
        (Gap::NoErrorSeries, None) => "no error series".to_owned(),
        (Gap::TooFewSamples, Some(selector)) => format!("too few samples of {selector}"),
        (Gap::TooFewSamples, None) => "too few samples".to_owned(),
        (Gap::WrongType, Some(selector)) => format!("samples of the wrong type ({selector})"),
        (Gap::WrongType, None) => "samples of the wrong type".to_owned(),
        (Gap::Nan, _) if is_ratio => "no traffic".to_owned(),
        (Gap::Nan, _) => "the value is NaN".to_owned(),
    }
}

/// `burn(api[1h]) is 17.5 >= 14.4`, with the comparison turned round if it failed.
pub fn condition(reading: &ConditionReading) -> String {
    if let Verdict::Unknown(why) = reading.verdict {
        let selector = reading.selector.as_deref();
        return match &reading.limit {
            Some(limit) => format!("{}: {}", limit.subject, gap(why, selector, limit.is_ratio)),
            None => format!("{}: {}", reading.expr, gap(why, selector, false)),
        };
    }
    let Some(value) = reading.value else { return reading.expr.clone() };
    let Some(Limit { subject, comparison, value: Some(limit), .. }) = &reading.limit else {
        // Rounded, it could seem to contradict a number in the expression.
        return format!("{} (value {})", reading.expr, number::rounded(value, 15));
    };
    let [value, limit] = number::distinctly([value, *limit], 4);
    let holding = if reading.verdict == Verdict::True { *comparison } else { comparison.negated() };
    format!("{subject} is {value} {} {limit}", holding.symbol())
}

/// One line for each condition and each true guard.
pub fn conditions(readings: &[ConditionReading], guards: &[String], indent: &str) -> String {
    let mut lines = String::new();
    for reading in readings {
        let verdict = paint(style::of_verdict(reading.verdict), format!("{:7}", reading.verdict.word()));
        lines += &format!("{indent}{verdict} {}\n", printable(&condition(reading)));
    }
    for guard in guards {
        lines += &format!("{indent}guard   {}\n", printable(guard));
    }
    lines
}

pub fn doubt(Doubt { window, filled }: Doubt) -> String {
    format!("the {window} window had only {} of data", rough(filled))
}

pub fn named(name: &str, labels: &Labels) -> String {
    if labels.is_empty() { name.to_owned() } else { format!("{name} {labels}") }
}

/// The labels that tell its rule from a namesake are among an instance's own, so only the rule's place is added.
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

pub fn reset(reset: &ResetRecord, times: TimeFormat) -> String {
    let by = if reset.by.is_empty() { String::new() } else { format!(" by {}", reset.by) };
    format!("{}  {}{by}: {}", times.show(reset.time), named(&reset.alert, &reset.labels), reset_outcome(reset.outcome))
}

pub fn cause(transition: &Transition, alert: &AlertSummary) -> String {
    let reason = reason(transition, alert);
    match (transition.from.is_alerting(), transition.to.is_alerting()) {
        (false, true) => match transition.doubtful {
            Some(it) => format!("fired: {reason}; doubtful, as {}", doubt(it)),
            None => format!("fired: {reason}"),
        },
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
    }
}

fn reset_outcome(outcome: ResetOutcome) -> &'static str {
    match outcome {
        ResetOutcome::NotOwner => "refused: not the latch's owner",
        ResetOutcome::NotHeld => "refused: no latched alert of that name and labels was alerting",
        ResetOutcome::StillTrue => "refused: the expression is still true",
        ResetOutcome::Accepted => "accepted",
    }
}

/// `3 began earlier, by 1m to 5m (median 2m)`
pub fn shifts(verb: &str, later_by: impl Iterator<Item = Duration>) -> Vec<String> {
    let (later, earlier): (Vec<_>, Vec<_>) =
        later_by.filter(|by| *by != Duration::ZERO).partition(|by| by.is_positive());
    let earlier = earlier.into_iter().map(|by| -by).collect();
    let mut lines = Vec::new();
    for (direction, mut all) in [("earlier", earlier), ("later", later)] {
        all.sort_unstable();
        let (Some(least), Some(most)) = (all.first(), all.last()) else { continue };
        let by = if least == most {
            rough(*most)
        } else {
            format!("{} to {} (median {})", rough(*least), rough(*most), rough(all[(all.len() - 1) / 2]))
        };
        lines.push(format!("{} {verb} {direction}, by {by}", all.len()));
    }
    lines
}

pub fn old_and_new<T: PartialEq + std::fmt::Display>(old: T, new: T) -> String {
    if old == new { new.to_string() } else { format!("{old} → {new}") }
}
