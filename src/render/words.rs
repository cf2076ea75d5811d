//! Causes and conditions in words.

use std::collections::BTreeSet;

use super::columns::Length;
use super::style::{self, paint};
use super::times::{TimeFormat, rough};
use crate::base::characters::printable;
use crate::base::labels::Labels;
use crate::base::number;
use crate::base::time::Duration;
use crate::base::verdict::{Gap, Verdict};
use crate::run::alert::ResetOutcome;
use crate::run::engine::{ConditionReading, Doubt, Limit, ResetRecord};

const MOST_NAMES: usize = 3;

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

pub fn reset(reset: &ResetRecord, times: TimeFormat) -> String {
    let by = if reset.by.is_empty() { String::new() } else { format!(" by {}", reset.by) };
    format!("{}  {}{by}: {}", times.show(reset.time), named(&reset.alert, &reset.labels), reset_outcome(reset.outcome))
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

/// Each once, in the order given.
pub fn names<'a>(all: impl IntoIterator<Item = &'a str>, length: Length) -> String {
    let mut seen = BTreeSet::new();
    let mut distinct: Vec<_> = all.into_iter().filter(|name| seen.insert(*name)).collect();
    if distinct.len() <= MOST_NAMES + 1 || length == Length::Whole {
        return distinct.join(", ");
    }
    let others = distinct.split_off(MOST_NAMES);
    format!("{} and {} more", distinct.join(", "), others.len())
}

/// The first few, and how many more there are.
pub fn some_names<'a>(all: impl IntoIterator<Item = &'a str>) -> String {
    names(all, Length::Bounded)
}
