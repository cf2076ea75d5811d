//! Causes and conditions in words.

use super::style::{self, paint};
use crate::alert::{Reason, ResetOutcome, State};
use crate::diagnostic::render::printable;
use crate::number;
use crate::replay::{AlertSummary, ConditionReading, Limit, Transition};
use crate::rules::Latch;
use crate::verdict::{Gap, Verdict};

/// Why a verdict is unknown. `is_ratio` says whether a NaN is 0/0.
pub fn gap(gap: Gap, selector: Option<&str>, is_ratio: bool) -> String {
    match (gap, selector) {
        (Gap::NoData, Some(selector)) => format!("no samples of {selector}"),
        (Gap::NoData, None) => "no data".to_owned(),
        (Gap::NoErrorSeries, Some(selector)) => format!("no error series ({selector})"),
        (Gap::NoErrorSeries, None) => "no error series".to_owned(),
        (Gap::TooFewSamples, Some(selector)) => format!("too few samples of {selector}"),
        (Gap::TooFewSamples, None) => "too few samples".to_owned(),
        (Gap::Nan, _) if is_ratio => "no traffic".to_owned(),
        (Gap::Nan, _) => "the value is NaN".to_owned(),
    }
}

/// Two numbers, with as many digits as it takes to tell them apart.
fn distinctly(value: f64, limit: f64) -> [String; 2] {
    let with_digits = |digits| [value, limit].map(|number| number::rounded(number, digits));
    (4..=17).map(with_digits).find(|[a, b]| a != b || value == limit).unwrap_or_else(|| with_digits(17))
}

/// `burn(api[1h]) = 17.5 >= 14.4`, with the comparison turned round if it failed.
fn condition(reading: &ConditionReading) -> String {
    match (reading.verdict, &reading.limit, reading.value) {
        (Verdict::Unknown(why), limit, _) => {
            let is_ratio = limit.as_ref().is_some_and(|limit| limit.is_ratio);
            format!(
                "{}: {}",
                limit.as_ref().map_or(&reading.expr, |limit| &limit.subject),
                gap(why, reading.selector.as_deref(), is_ratio)
            )
        }
        (verdict, Some(Limit { subject, comparison, value: Some(limit), .. }), Some(value)) => {
            let [value, limit] = distinctly(value, *limit);
            let shown = if verdict == Verdict::True { *comparison } else { comparison.negated() };
            format!("{subject} is {value} {} {limit}", shown.symbol())
        }
        (_, _, Some(value)) => format!("{} (value {})", reading.expr, number::rounded(value, 4)),
        (_, _, None) => reading.expr.clone(),
    }
}

/// One line for each condition and each true guard.
pub fn conditions(readings: &[ConditionReading], guards: &[String], indent: &str) -> String {
    let line = |reading: &ConditionReading| {
        let style = match reading.verdict {
            Verdict::True => style::BAD,
            Verdict::False => style::GOOD,
            Verdict::Unknown(_) => style::of_state(State::Unknown),
        };
        format!(
            "{indent}{} {}\n",
            paint(style, format!("{:7}", reading.verdict.word())),
            printable(&condition(reading))
        )
    };
    readings
        .iter()
        .map(line)
        .chain(guards.iter().map(|guard| format!("{indent}guard   {}\n", printable(guard))))
        .collect()
}

pub fn cause(transition: &Transition, alert: &AlertSummary) -> String {
    let policy = &alert.policy;
    let Transition { from, to, reason, verdict, guards, .. } = transition;
    let now = match (alert.is_missing_telemetry, verdict) {
        (true, Verdict::True) => "data is missing".to_owned(),
        (true, _) if transition.conditions.iter().any(|it| it.reason.is_some_and(|gap| gap != Gap::Nan)) => {
            "the data has been missing for longer than `remember`".to_owned()
        }
        (true, _) => "the data is there".to_owned(),
        (false, _) => format!("the expression is {}", verdict.word()),
    };
    let cause = match (reason, to) {
        (Reason::Verdict, State::Pending) => format!("{now}; it must stay so for {}", policy.pending_for),
        (Reason::Verdict, State::Firing) if *from == State::Held => format!("{now} again; no new page"),
        (Reason::Verdict, _) if *from == State::Pending => {
            format!("{now} before {} were over; no page", policy.pending_for)
        }
        (Reason::Verdict, State::Unknown) if from.is_alerting() => format!("{now}, which is not recovery"),
        (Reason::Verdict, _) => now,
        (Reason::For, _) if alert.is_missing_telemetry => format!("data has been missing for {}", policy.pending_for),
        (Reason::For, _) => format!("the expression has been true for {}", policy.pending_for),
        (Reason::Latch, _) => match policy.latch {
            Some(Latch::Clear) => format!("{now}, but the latch holds until its `clear` is true"),
            Some(Latch::Reset) => format!("{now}, but the latch holds until it is reset"),
            _ => format!("{now}, but the latch holds until every condition is false"),
        },
        (Reason::OnUnknown, _) => format!("{now}, and on_unknown holds the alert"),
        (Reason::KeepFiringFor, State::Held) => {
            format!("{now}, but keep_firing_for keeps the alert for {}", policy.keep_firing_for)
        }
        (Reason::KeepFiringFor, _) => format!("keep_firing_for ({}) ran out", policy.keep_firing_for),
        (Reason::AllClear, _) if guards.is_empty() => "every condition is false".to_owned(),
        (Reason::AllClear, _) => "a guard is true".to_owned(),
        (Reason::Clear, _) => "the latch's `clear` is true".to_owned(),
        (Reason::MaxHold, _) => format!("max_hold ({}) ran out while {now}", policy.max_hold.unwrap_or_default()),
        (Reason::Reset, _) => "it was reset".to_owned(),
        (Reason::Error, _) => "the rule exceeded its group's limit".to_owned(),
    };
    match (from.is_alerting(), to.is_alerting()) {
        (false, true) => format!("paged: {cause}"),
        (true, false) => format!("resolved: {cause}"),
        _ => cause,
    }
}

pub fn reset_outcome(outcome: ResetOutcome) -> &'static str {
    match outcome {
        ResetOutcome::NotOwner => "refused: not the latch's owner",
        ResetOutcome::NotHeld => "refused: no latched alert of that name and labels was alerting",
        ResetOutcome::StillTrue => "refused: the expression is still true",
        ResetOutcome::Accepted => "accepted",
    }
}
