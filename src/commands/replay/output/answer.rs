//! Why an alert is or is not firing at one step, in a sentence.

use std::collections::BTreeSet;

use super::causes;
use super::spread;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::number::counted;
use crate::base::time::Timestamp;
use crate::base::verdict::{Gap, Verdict};
use crate::commands::replay::explain::AlertExplanation;
use crate::commands::replay::{AlertSummary, DataGap, InstanceSummary, Report};
use crate::model::rules::{Latch, OnUnknown};
use crate::render::columns::Length;
use crate::render::times::{TimeFormat, rough};
use crate::render::words;
use crate::run::alert::State;
use crate::run::engine::{ConditionReading, InstanceSnapshot};

/// Sums up which of several alerts are firing, pending or unknown.
pub fn of_all(explanations: &[AlertExplanation], report: &Report, times: TimeFormat) -> String {
    let titles_where = |holds: &dyn Fn(&AlertExplanation) -> bool| -> Vec<String> {
        explanations.iter().filter(|it| holds(it)).map(|it| report.alerts[it.alert_index].title()).collect()
    };
    let has = |it: &AlertExplanation, is: fn(State) -> bool| it.snapshot.instances.iter().any(|one| is(one.state));
    let firing = titles_where(&|it| has(it, State::is_alerting));
    let pending = titles_where(&|it| !has(it, State::is_alerting) && has(it, State::is_active));
    let unknown = titles_where(&|it| !has(it, |state| state != State::Unknown));
    let time = explanations.iter().map(|it| it.snapshot.time).max().unwrap_or_default();
    let mut sentence = format!("At {}, ", times.in_full(time));
    if firing.is_empty() {
        sentence += &format!("none of the {} is firing", counted(explanations.len(), "alert"));
    } else {
        sentence += &clause(&firing, "firing");
    }
    for (titles, state) in [(pending, "pending"), (unknown, "unknown")] {
        if !titles.is_empty() {
            sentence += &format!("; {}", clause(&titles, state));
        }
    }
    sentence + "."
}

fn clause(titles: &[String], state: &str) -> String {
    let verb = if titles.len() == 1 { "is" } else { "are" };
    format!("{} {verb} {state}", spread::names(titles.iter().map(String::as_str), Length::Bounded))
}

/// `chosen` is the instance to speak of.
pub fn of_alert(
    explanation: &AlertExplanation,
    chosen: Option<&InstanceSnapshot>,
    report: &Report,
    times: TimeFormat,
) -> String {
    let alert = &report.alerts[explanation.alert_index];
    let snapshot = &explanation.snapshot;
    let opening = format!("At {}, {}", times.in_full(snapshot.time), alert.title());
    if let Some(failure) = explanation.trees.iter().find_map(|tree| tree.result.as_ref().err()) {
        return format!("{opening} cannot be evaluated: {failure}.");
    }
    let instances: Vec<_> = snapshot.instances.iter().filter(|it| summary_of(it, alert).is_some()).collect();
    let Some(chosen) = chosen else {
        return format!("{opening} is not firing: {}.", list(snapshot.without_instances.iter(), "it has no instance"));
    };
    let labels = chosen.labels.without(ALERT_NAME);
    let mut why = why(chosen, alert, snapshot.time);
    why += &missing_data(explanation, &labels, report, times);
    if chosen.verdict == Verdict::Unknown(Gap::Nan)
        && let Some(note) = report.kept_nan(alert)
    {
        why += &format!(". {}", note.message.trim_end_matches('.'));
    }
    let state = state_words(chosen.state);
    if instances.len() == 1 {
        let labels = if labels.is_empty() { String::new() } else { format!(" for {labels}") };
        return format!("{opening} is {state}{labels}: {why}.");
    }
    let all = counted(instances.len(), "instance");
    let alike = instances.iter().filter(|instance| state_words(instance.state) == state).count();
    match chosen.state {
        State::Inactive => format!("{opening} is not firing for any of its {all}, such as {labels}: {why}."),
        State::Unknown => {
            format!("{opening} is not firing, and is unknown for {alike} of its {all}, such as {labels}: {why}.")
        }
        State::Pending | State::Firing | State::Held => {
            let which = if alike == 1 { "" } else { "such as " };
            format!("{opening} is {state} for {alike} of its {all}, {which}{labels}: {why}.")
        }
    }
}

/// The gaps at this step: the chosen instance's own, and those of others, which would otherwise pass for healthy.
fn missing_data(explanation: &AlertExplanation, chosen: &Labels, report: &Report, times: TimeFormat) -> String {
    let is_current = |gap: &&DataGap| {
        gap.alert_index == explanation.alert_index && (gap.from..=gap.to).contains(&explanation.snapshot.time)
    };
    let (own, others): (Vec<_>, Vec<_>) = report.gaps.iter().filter(is_current).partition(|gap| gap.labels == *chosen);
    let mut text = String::new();
    if let Some(gap) = own.first() {
        text += &format!(
            "; it is in a gap since {}, with {}",
            times.show(gap.from),
            causes::missing(gap.kind, &gap.selector)
        );
    }
    let instances: BTreeSet<_> = others.iter().map(|gap| &gap.labels).collect();
    if !instances.is_empty() {
        let count = counted(instances.len(), "other instance");
        text += &format!("; data is missing for {count} ({})", spread::labels(instances, Length::Bounded));
    }
    text
}

/// `None` for an instance that never had data.
pub fn summary_of<'a>(instance: &InstanceSnapshot, alert: &'a AlertSummary) -> Option<&'a InstanceSummary> {
    let order = |known: &InstanceSummary| known.labels.with([(ALERT_NAME, &alert.alert)]).cmp(&instance.labels);
    alert.instances.binary_search_by(order).ok().map(|place| &alert.instances[place])
}

fn state_words(state: State) -> &'static str {
    match state {
        State::Inactive => "not firing",
        State::Unknown => "unknown, and so not firing",
        State::Pending => "pending",
        State::Firing | State::Held => "firing",
    }
}

/// The greatest is the instance that the reader most likely asks about.
pub fn nearness(instance: &InstanceSnapshot) -> (u8, usize) {
    let conditions = &instance.readings.conditions;
    let true_conditions = conditions.iter().filter(|condition| condition.verdict == Verdict::True).count();
    let gravity = match instance.state {
        // Most that have no data at all are pods that are long gone.
        State::Unknown if instance.verdict == Verdict::Unknown(Gap::NoData) && true_conditions == 0 => 0,
        State::Inactive | State::Unknown => 1,
        State::Pending => 2,
        State::Held => 3,
        State::Firing => 4,
    };
    (gravity, true_conditions)
}

fn list<'a>(conditions: impl Iterator<Item = &'a ConditionReading>, otherwise: &str) -> String {
    let described = |condition: &ConditionReading| match (condition.verdict, &condition.limit, condition.value) {
        (Verdict::True | Verdict::False, Some(limit), Some(_)) if limit.value.is_some() => words::condition(condition),
        (Verdict::True | Verdict::False, _, _) => {
            format!("{} is {}", words::condition(condition), condition.verdict.word())
        }
        (Verdict::Unknown(_), _, _) => words::condition(condition),
    };
    let all: Vec<_> = conditions.map(described).collect();
    if all.is_empty() { otherwise.to_owned() } else { all.join(" and ") }
}

/// What gives the instance its verdict.
fn cause(instance: &InstanceSnapshot, alert: &AlertSummary) -> String {
    let readings = &instance.readings;
    if alert.is_missing_telemetry {
        let lacking = readings.conditions.iter().filter(|it| it.reason.is_some_and(Gap::is_missing_telemetry));
        return match instance.verdict {
            Verdict::True => format!("data is missing ({})", list(lacking, "the expression has no element")),
            Verdict::False | Verdict::Unknown(_) => "no data that it remembers is missing".to_owned(),
        };
    }
    let deciding = readings.conditions.iter().filter(|it| it.verdict.word() == instance.verdict.word());
    match readings.guards.first() {
        Some(guard) if instance.verdict != Verdict::True => format!("the guard {guard} is true"),
        Some(_) | None => list(deciding, &format!("the expression is {}", instance.verdict.word())),
    }
}

fn why(instance: &InstanceSnapshot, alert: &AlertSummary, now: Timestamp) -> String {
    let reason = cause(instance, alert);
    let policy = &alert.policy;
    match instance.state {
        State::Inactive | State::Unknown | State::Firing => reason,
        State::Pending if now == instance.active_since => {
            format!("{reason}, but that has just begun, and must last for {}", policy.pending_for)
        }
        State::Pending => {
            format!(
                "{reason}, but only for {} of the {} that it needs",
                rough(now - instance.active_since),
                policy.pending_for
            )
        }
        State::Held if policy.latch == Some(Latch::AllClear) => {
            let not_false = instance.readings.conditions.iter().filter(|it| it.verdict != Verdict::False);
            format!("{reason}, but its latch holds it while {}", list(not_false, "not every condition is false"))
        }
        State::Held if policy.latch.is_some() => format!("{reason}, but its latch holds it"),
        State::Held if instance.verdict.gap().is_some() && policy.on_unknown == OnUnknown::Hold => {
            format!("{reason}, but on_unknown holds it")
        }
        State::Held => format!("{reason}, but keep_firing_for holds it"),
    }
}
