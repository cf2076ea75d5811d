//! How near an instance came to firing, in words.

use super::told::show;
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::base::verdict::Verdict;
use crate::commands::replay::near_miss::{AROUND, Approach, around};
use crate::commands::replay::{InstanceSummary, Report};
use crate::render::times::{TimeFormat, rough};
use crate::render::words;
use crate::run::alert::{Reason, State};

/// The times around `time` in which the instance was pending and then did not fire.
pub fn vain_waits(instance: &InstanceSummary, time: Timestamp) -> Vec<Period> {
    let mut waits = Vec::new();
    let mut since = None;
    for stretch in &instance.stretches {
        if stretch.state == State::Pending {
            since.get_or_insert(stretch.start);
        } else if let Some(from) = since.take()
            && !stretch.state.is_alerting()
        {
            waits.push(Period { from, to: stretch.start });
        }
    }
    waits.retain(|wait| wait.to >= around(time).from && wait.from <= around(time).to);
    waits
}

/// The longest of `waits`, and what ended it.
pub fn reset(
    waits: &[Period],
    alert_index: usize,
    labels: &Labels,
    report: &Report,
    times: TimeFormat,
) -> Option<String> {
    let wait = waits.iter().rev().max_by_key(|wait| wait.length())?;
    let later = &report.transitions[report.transitions.partition_point(|it| it.time < wait.to)..];
    let mut at_end = later.iter().take_while(|it| it.time == wait.to);
    let transition = at_end.find(|it| it.alert_index == alert_index && it.labels == *labels)?;
    let broken: Vec<_> =
        transition.conditions.iter().filter(|it| it.verdict != Verdict::True).map(words::condition).collect();
    let cause = match (transition.reason, transition.guards.first()) {
        (Reason::ServerDown, _) => "the server was down".to_owned(),
        (Reason::Error, _) => "the rule exceeded its group's limit".to_owned(),
        (_, Some(guard)) => format!("the guard {guard} was true"),
        (_, None) if broken.is_empty() && !transition.conditions.is_empty() => {
            "the rule no longer gave an alert with these labels".to_owned()
        }
        (_, None) if broken.is_empty() => format!("the expression was {}", transition.verdict.word()),
        (_, None) => broken.join(" and "),
    };
    let how_often = if waits.len() > 1 { format!("{} times, longest ", waits.len()) } else { String::new() };
    let needed = report.alerts[alert_index].policy.pending_for;
    let how_long = if wait.length() < needed {
        format!("for {} of the {needed} that it needs", rough(wait.length()))
    } else {
        "up to the very evaluation at which it would have fired".to_owned()
    };
    Some(format!(
        "it was pending {how_often}from {}, {how_long}, and at {} its `for` was reset: {cause}",
        show(times, wait.from),
        show(times, wait.to)
    ))
}

/// The nearest that the conditions came which were never true.
pub fn nearest(approaches: &[Approach], times: TimeFormat) -> Option<String> {
    let in_words = |it: &Approach| format!("{} at {}", words::condition(&it.reading), show(times, it.time));
    let short: Vec<_> = approaches.iter().filter(|it| it.reading.verdict != Verdict::True).map(in_words).collect();
    if !short.is_empty() {
        return Some(format!("the nearest that it came within {AROUND} was when {}", short.join(", and when ")));
    }
    let all: Vec<_> = approaches.iter().map(in_words).collect();
    (all.len() > 1)
        .then(|| format!("within {AROUND} each threshold was passed, but that was not enough: {}", all.join(", and ")))
}
