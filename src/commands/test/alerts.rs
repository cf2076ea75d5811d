//! `alert_rule_test`: the alerts that fire at one time.

use std::collections::BTreeSet;

use super::coverage::{Assertion, Evidence};
use super::diff::line_diff;
use super::file::{AlertCase, AnnotationMatch, ExpectedAlert, Pairs, pairs};
use super::outcome::TestResult;
use super::run::EvaluatedTest;
use super::{describe, edges};
use crate::base::diagnostic::{Diagnostic, did_you_mean};
use crate::base::labels::{ALERT_NAME, Labels, Quoted};
use crate::base::time::Timestamp;
use crate::model::rules::RuleId;
use crate::render::words::named;
use crate::run::alert::State;
use crate::run::engine::{Expander, History, InstanceSnapshot, Snapshot};

const MAX_EXPLAINED_INSTANCES: usize = 3;

/// An instance at the time of a case.
#[derive(Clone, Copy)]
struct Seen<'a> {
    history: &'a History,
    instance: &'a InstanceSnapshot,
}

/// An alerting instance, with its annotations expanded.
struct Firing<'a> {
    seen: Seen<'a>,
    labels: Pairs,
    annotations: Pairs,
}

/// The alerts of one name at the time of a case.
struct Moment<'a> {
    run: &'a EvaluatedTest<'a>,
    case: &'a AlertCase,
    name: &'a str,
    time: Timestamp,
}

pub fn check(run: &EvaluatedTest<'_>, case: &AlertCase, result: &mut TestResult) {
    let Some(name) = case.alertname.as_deref().filter(|name| !name.is_empty()) else {
        return result.failures.push(Diagnostic::error("an alert test needs `alertname`").at(case.location.clone()));
    };
    let rules = &run.setup.suite.rules;
    if let Some(group) = case.groupname.as_ref().filter(|name| rules.ids().all(|id| *rules.group(id).name != ***name)) {
        // A misspelt name would let a test that nothing fires pass.
        let failure = Diagnostic::error(format!("no group is named `{}`", &**group));
        return result.failures.push(failure.at(group.location.clone()));
    }
    let moment = Moment { run, case, name, time: run.setup.step_at(case.eval_time) };
    let mut unclaimed = moment.firing();
    let whole = run.setup.suite.options.shows_diff.then(|| whole_diff(case, &unclaimed));
    let mut missing = Vec::new();
    let mut matched = Vec::new();
    for expected in &case.expected {
        match unclaimed.iter().position(|firing| moment.differences(expected, firing).is_empty()) {
            Some(place) => matched.push(unclaimed.remove(place).seen),
            None => missing.push(expected),
        }
    }
    if missing.is_empty() && unclaimed.is_empty() {
        return moment.add_evidence(&matched, result);
    }
    result.failures.extend(moment.failures(missing, unclaimed));
    if let Some(last) = result.failures.last_mut() {
        last.help = whole;
        let edges = edges::of_rules(run, run.setup.suite.rules.raising(name).to_vec(), moment.time);
        last.why = Some(format!("{}{edges}", last.detail().unwrap_or_default().trim_end()).into());
    }
    result.evidence.extend(run.setup.suite.failed(name));
}

impl<'a> Moment<'a> {
    fn snapshots(&self) -> impl Iterator<Item = (&'a History, &'a Snapshot)> + use<'a> {
        let (time, rules, group) = (self.time, &self.run.setup.suite.rules, self.case.groupname.as_deref());
        self.run
            .histories(self.name)
            .filter(move |history| group.is_none_or(|name| *rules.group(history.rule).name == *name))
            .filter_map(move |history| Some((history, history.snapshots.iter().find(|it| it.time == time)?)))
    }

    fn instances(&self) -> impl Iterator<Item = Seen<'a>> + use<'a> {
        self.snapshots()
            .flat_map(|(history, snapshot)| snapshot.instances.iter().map(move |instance| Seen { history, instance }))
    }

    /// The firing instances, sorted by labels.
    fn firing(&self) -> Vec<Firing<'a>> {
        let mut all = Vec::new();
        for seen in self.instances().filter(|seen| seen.instance.state.is_alerting()) {
            let labels = pairs(&seen.instance.labels.without(ALERT_NAME));
            all.push(Firing { seen, labels, annotations: self.annotations(seen) });
        }
        all.sort_by(|a, b| a.labels.cmp(&b.labels));
        all
    }

    fn annotations(&self, Seen { history, instance }: Seen<'_>) -> Pairs {
        let Some(element) = &instance.last_true else { return Pairs::new() };
        if self.case.leniency.annotations == AnnotationMatch::Ignore {
            return Pairs::new();
        }
        let EvaluatedTest { setup, outcome, .. } = self.run;
        let rule = setup.suite.rules.rule(history.rule);
        let expander = Expander {
            rule: history.rule,
            features: rule.expr.features,
            store: &outcome.store,
            options: &setup.options,
        };
        let expanded = expander.expand(rule.annotations_of(&history.name), element);
        expanded.into_iter().map(|(name, text)| (name.to_owned(), text)).collect()
    }

    fn add_evidence(&self, matched: &[Seen<'_>], result: &mut TestResult) {
        for Seen { history, instance } in matched {
            result.evidence.push(self.run.evidence(history, Assertion::Firing));
            if instance.state == State::Held {
                result.evidence.push(self.run.evidence(history, Assertion::Hold));
            }
        }
        if matched.is_empty() {
            let silent =
                |rule: &RuleId| Evidence { rule: *rule, alert: self.name.to_owned(), assertion: Assertion::Silent };
            result.evidence.extend(self.run.setup.suite.rules.raising(self.name).iter().map(silent));
        }
    }

    fn failures(&self, mut missing: Vec<&ExpectedAlert>, mut unclaimed: Vec<Firing<'_>>) -> Vec<Diagnostic> {
        let name = self.name;
        let at = self.case.eval_time;
        let mut failures = Vec::new();
        // Those with the right labels go first, so that no other expectation is paired with their alert.
        missing.sort_by_key(|expected| !unclaimed.iter().any(|it| label_differences(expected, &it.labels).is_empty()));
        for expected in missing {
            let failure = match self.take_nearest(expected, &mut unclaimed) {
                Some(firing) => Diagnostic::error(format!("{name} fires at {at}, but not as expected"))
                    .why(self.differences(expected, &firing).join("\n")),
                None => Diagnostic::error(format!("{} is not firing at {at}", shown(name, &expected.labels)))
                    .why(self.why_absent(expected)),
            };
            failures.push(failure.at(expected.location.clone()));
        }
        for Firing { seen, labels, .. } in &unclaimed {
            let failure = Diagnostic::error(format!("{} is firing at {at}, and was not expected", shown(name, labels)));
            let why = describe::instance(seen.instance, self.run.setup.start());
            failures.push(failure.at(self.case.location.clone()).why(why));
        }
        failures
    }

    /// The alert that was most likely meant. There is none if the expected instance is there and does not fire.
    fn take_nearest<'f>(&self, expected: &ExpectedAlert, unclaimed: &mut Vec<Firing<'f>>) -> Option<Firing<'f>> {
        if self.instances().any(|seen| !seen.instance.state.is_alerting() && is_instance(expected, seen.instance)) {
            return None;
        }
        let distance = |firing: &Firing<'_>| {
            (label_differences(expected, &firing.labels).len(), self.differences(expected, firing).len())
        };
        let nearest = (0..unclaimed.len()).min_by_key(|place| distance(&unclaimed[*place]))?;
        Some(unclaimed.remove(nearest))
    }

    fn differences(&self, expected: &ExpectedAlert, actual: &Firing<'_>) -> Vec<String> {
        let is_checked = |name: &str| match self.case.leniency.annotations {
            AnnotationMatch::Exact => true,
            AnnotationMatch::Subset => expected.annotations.contains_key(name),
            AnnotationMatch::Ignore => false,
        };
        let mut found = label_differences(expected, &actual.labels);
        found.extend(compare("annotation", &expected.annotations, &actual.annotations, is_checked));
        found
    }

    fn why_absent(&self, expected: &ExpectedAlert) -> String {
        let mut all: Vec<_> = self.instances().collect();
        let alike = all.iter().filter(|seen| is_instance(expected, seen.instance));
        if let Some(seen) = alike.max_by_key(|seen| seen.instance.state.is_active()) {
            return self.with_wait(*seen);
        }
        let Some((_, snapshot)) = self.snapshots().next() else {
            let names = self.run.setup.suite.tested.written.alert_names();
            return match did_you_mean(self.name, names.iter().map(String::as_str)) {
                Some(guess) => format!("no rule has this alert; {guess}"),
                None => "no rule has this alert".to_owned(),
            };
        };
        if all.is_empty() {
            return format!("the expression has no true element\n{}", describe::without_instances(snapshot));
        }
        all.sort_by_key(|seen| label_differences(expected, &pairs(&seen.instance.labels)).len());
        let mut why = "no instance has these labels; the nearest:\n".to_owned();
        for seen in all.into_iter().take(MAX_EXPLAINED_INSTANCES) {
            why += &format!("{}: {}", seen.instance.labels.without(ALERT_NAME), self.with_wait(seen));
        }
        why
    }

    /// Describes an instance, and says when a pending one would fire.
    fn with_wait(&self, Seen { history, instance }: Seen<'_>) -> String {
        let start = self.run.setup.start();
        let mut state = describe::state(instance, start);
        if instance.state == State::Pending {
            let wait = history.policy.pending_for;
            state += &format!(", and with `for: {wait}` would fire at {}", instance.active_since - start + wait);
        }
        format!("{state}\n{}", describe::conditions(instance))
    }
}

fn shown(name: &str, labels: &Pairs) -> String {
    named(name, &labels.iter().collect::<Labels>().without(ALERT_NAME))
}

fn compare(what: &str, expected: &Pairs, actual: &Pairs, is_checked: impl Fn(&str) -> bool) -> Vec<String> {
    let names: BTreeSet<_> = expected.keys().chain(actual.keys()).filter(|name| is_checked(name)).collect();
    let mut differences = Vec::new();
    for name in names {
        differences.push(match (expected.get(name), actual.get(name)) {
            (Some(expected), Some(actual)) if expected != actual => {
                format!("{what} {name}\n  expected {}\n  actual   {}", Quoted(expected), Quoted(actual))
            }
            (Some(expected), None) => format!("{what} {name} is missing; expected {}", Quoted(expected)),
            (None, Some(actual)) => format!("{what} {name} was not expected; it is {}", Quoted(actual)),
            (Some(_), Some(_)) | (None, None) => continue,
        });
    }
    differences
}

fn label_differences(expected: &ExpectedAlert, actual: &Pairs) -> Vec<String> {
    compare("label", &expected.labels, actual, |name| name != ALERT_NAME)
}

fn is_instance(expected: &ExpectedAlert, instance: &InstanceSnapshot) -> bool {
    label_differences(expected, &pairs(&instance.labels)).is_empty()
}

fn whole_diff(case: &AlertCase, actual: &[Firing<'_>]) -> String {
    let expected = case.expected.iter().map(|alert| alert_lines(&alert.labels, &alert.annotations));
    line_diff(expected.collect(), actual.iter().map(|alert| alert_lines(&alert.labels, &alert.annotations)).collect())
}

fn alert_lines(labels: &Pairs, annotations: &Pairs) -> String {
    let mut lines = shown("alert", labels) + "\n";
    for (name, text) in annotations {
        lines += &format!("  {name}: {}\n", Quoted(text));
    }
    lines
}
