//! `alert_rule_test`: the alerts that fire at one time.

use super::coverage::{Assertion, Evidence};
use super::file::{AlertCase, AnnotationMatch, ExpectedAlert, Pairs, pairs};
use super::group::Run;
use super::outcome::{GroupOutcome, line_diff};
use crate::alert::State;
use crate::diagnostic::{Diagnostic, did_you_mean};
use crate::labels::{ALERT_NAME, Labels, Quoted};
use crate::replay::engine::{History, InstanceSnapshot, Snapshot};
use crate::report::{style, words};
use crate::time::Timestamp;

const MAX_EXPLAINED_INSTANCES: usize = 3;

/// An alerting instance, with its annotations expanded.
struct Firing<'a> {
    history: &'a History,
    instance: &'a InstanceSnapshot,
    labels: Pairs,
    annotations: Pairs,
}

fn snapshots<'a>(
    run: &'a Run<'_>,
    name: &'a str,
    time: Timestamp,
) -> impl Iterator<Item = (&'a History, &'a Snapshot)> {
    run.histories(name)
        .filter_map(move |history| Some((history, history.snapshots.iter().find(|snapshot| snapshot.time == time)?)))
}

pub fn check(run: &Run<'_>, case: &AlertCase, outcome: &mut GroupOutcome) {
    let Some(name) = case.alertname.as_deref().filter(|name| !name.is_empty()) else {
        return outcome.failures.push(Diagnostic::error("an alert test needs `alertname`").at(case.location.clone()));
    };
    let (time, mode) = (run.step_at(case.eval_time), case.leniency.annotations);
    let instances = snapshots(run, name, time)
        .flat_map(|(history, snapshot)| snapshot.instances.iter().map(move |instance| (history, instance)));
    let firing = |(history, instance): (&'_ History, &'_ InstanceSnapshot)| {
        let fields = if mode == AnnotationMatch::Ignore { &[][..] } else { &history.annotations };
        let expanded =
            instance.last_true.iter().flat_map(|source| run.world.expand(&run.jobs[history.job], fields, source));
        (pairs(&instance.labels.without(ALERT_NAME)), expanded.map(|(name, text)| (name.to_owned(), text)).collect())
    };
    let mut actual: Vec<_> = (instances.filter(|(_, instance)| instance.state.is_alerting()))
        .map(|(history, instance)| {
            let (labels, annotations) = firing((history, instance));
            Firing { history, instance, labels, annotations }
        })
        .collect();
    actual.sort_by(|a, b| a.labels.cmp(&b.labels));
    let whole = run.suite.options.shows_diff.then(|| whole_diff(case, &actual));

    let (mut missing, mut evidence) = (Vec::new(), Vec::new());
    for expected in &case.expected {
        match actual
            .iter()
            .position(|firing| differences(expected, firing, mode).is_empty())
            .map(|found| actual.remove(found))
        {
            Some(Firing { history, instance, .. }) => {
                evidence.push(Evidence::new(history, run, Assertion::Firing));
                evidence.extend((instance.state == State::Held).then(|| Evidence::new(history, run, Assertion::Hold)));
            }
            None => missing.push(expected),
        }
    }
    if missing.is_empty() && actual.is_empty() {
        evidence.extend(
            run.histories(name)
                .filter(|_| case.expected.is_empty())
                .map(|history| Evidence::new(history, run, Assertion::Silent)),
        );
        return outcome.evidence.extend(evidence);
    }

    let at = case.eval_time;
    // Those with the right labels go first, so that no other expectation is paired with their alert.
    missing.sort_by_key(|expected| !actual.iter().any(|firing| label_differences(expected, &firing.labels).is_empty()));
    for expected in missing {
        let is_known = snapshots(run, name, time)
            .flat_map(|(_, snapshot)| &snapshot.instances)
            .any(|instance| !instance.state.is_alerting() && is_instance(expected, instance));
        let nearest = (0..actual.len()).min_by_key(|index| {
            (
                label_differences(expected, &actual[*index].labels).len(),
                differences(expected, &actual[*index], mode).len(),
            )
        });
        let failure = match nearest.filter(|_| !is_known).map(|index| actual.remove(index)) {
            Some(firing) => Diagnostic::error(format!("{name} fires at {at}, but not as expected"))
                .why(differences(expected, &firing, mode).join("\n")),
            None => Diagnostic::error(format!("{} is not firing at {at}", shown(name, &expected.labels)))
                .why(why_absent(run, name, time, expected)),
        };
        outcome.failures.push(failure.at(expected.location.clone()));
    }
    for Firing { instance, labels, .. } in &actual {
        let failure = Diagnostic::error(format!("{} is firing at {at}, and was not expected", shown(name, labels)));
        outcome.failures.push(failure.at(case.location.clone()).why(describe(run, instance)));
    }
    outcome.failures.last_mut().into_iter().for_each(|last| last.help = whole.clone());
}

fn shown(name: &str, labels: &Pairs) -> String {
    crate::report::replay::named(name, &labels.iter().collect::<Labels>().without(ALERT_NAME))
}

fn compare(what: &str, expected: &Pairs, actual: &Pairs, is_checked: impl Fn(&str) -> bool) -> Vec<String> {
    let names: std::collections::BTreeSet<_> =
        expected.keys().chain(actual.keys()).filter(|name| is_checked(name)).collect();
    let describe = |name: &String| match (
        expected.get(name).map(|text| Quoted(text)),
        actual.get(name).map(|text| Quoted(text)),
    ) {
        (Some(expected), Some(actual)) if expected.0 == actual.0 => None,
        (Some(expected), Some(actual)) => Some(format!("{what} {name}\n  expected {expected}\n  actual   {actual}")),
        (Some(expected), None) => Some(format!("{what} {name} is missing; expected {expected}")),
        (None, actual) => Some(format!("{what} {name} was not expected; it is {}", actual?)),
    };
    names.into_iter().filter_map(describe).collect()
}

fn label_differences(expected: &ExpectedAlert, actual: &Pairs) -> Vec<String> {
    compare("label", &expected.labels, actual, |name| name != ALERT_NAME)
}

fn is_instance(expected: &ExpectedAlert, instance: &InstanceSnapshot) -> bool {
    label_differences(expected, &pairs(&instance.labels)).is_empty()
}

fn differences(expected: &ExpectedAlert, actual: &Firing<'_>, mode: AnnotationMatch) -> Vec<String> {
    let is_checked = |name: &str| {
        mode == AnnotationMatch::Exact || (mode == AnnotationMatch::Subset && expected.annotations.contains_key(name))
    };
    [
        label_differences(expected, &actual.labels),
        compare("annotation", &expected.annotations, &actual.annotations, is_checked),
    ]
    .concat()
}

fn whole_diff(case: &AlertCase, actual: &[Firing<'_>]) -> String {
    let lines = |(labels, annotations): (&Pairs, &Pairs)| {
        let annotations: String =
            annotations.iter().map(|(name, text)| format!("  {name}: {}\n", Quoted(text))).collect();
        format!("{}\n{annotations}", shown("alert", labels))
    };
    let expected = case.expected.iter().map(|alert| (&alert.labels, &alert.annotations));
    line_diff(
        expected.map(lines).collect(),
        actual.iter().map(|alert| (&alert.labels, &alert.annotations)).map(lines).collect(),
    )
}

/// An instance's state, and each condition's value.
pub fn describe(run: &Run<'_>, instance: &InstanceSnapshot) -> String {
    let since = instance.active_since - run.steps.start;
    let state = match instance.state {
        State::Pending => format!("it is pending, since {since}"),
        State::Firing => format!("it has been active since {since}"),
        State::Held => format!("it is held, while the expression is {}", instance.verdict.word()),
        _ => format!("the expression is {}", instance.verdict.word()),
    };
    format!("{state}\n{}", style::plain(&words::conditions(&instance.conditions, &instance.guards, "  ")))
}

fn why_absent(run: &Run<'_>, name: &str, time: Timestamp, expected: &ExpectedAlert) -> String {
    let all: Vec<_> = snapshots(run, name, time)
        .flat_map(|(history, snapshot)| snapshot.instances.iter().map(move |instance| (history, instance)))
        .collect();
    let with_wait = |history: &History, instance: &InstanceSnapshot| {
        let due = instance.active_since - run.steps.start + history.policy.pending_for;
        let wait = format!(", and with `for: {}` would fire at {due}\n", history.policy.pending_for);
        describe(run, instance).replacen('\n', if instance.state == State::Pending { &wait } else { "\n" }, 1)
    };
    if let Some((history, instance)) = all
        .iter()
        .filter(|(_, instance)| is_instance(expected, instance))
        .max_by_key(|(_, instance)| instance.state.is_active())
    {
        return with_wait(history, instance);
    }
    let Some((_, snapshot)) = snapshots(run, name, time).next() else {
        let names = run.world.histories.iter().map(|history| history.name.as_str());
        return format!(
            "no rule has this alert{}",
            did_you_mean(name, names).map_or(String::new(), |guess| format!("; {guess}"))
        );
    };
    if all.is_empty() {
        return format!(
            "the expression has no true element\n{}",
            style::plain(&words::conditions(&snapshot.without_instances, &[], "  "))
        );
    }
    let mut nearest = all;
    nearest.sort_by_key(|(_, instance)| label_differences(expected, &pairs(&instance.labels)).len());
    let others = nearest.iter().take(MAX_EXPLAINED_INSTANCES).map(|(history, instance)| {
        format!("{}: {}", instance.labels.without(ALERT_NAME), with_wait(history, instance))
    });
    format!("no instance has these labels; the nearest:\n{}", others.collect::<String>())
}
