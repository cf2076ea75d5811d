//! `notification_test`: who is notified of what in a span of time.

use super::coverage::Assertion;
use super::dispatched::{Dispatched, alert_name};
use super::file::{ExpectedNotification, NotificationCase, Pairs, has_all};
use super::outcome::TestResult;
use super::pairing::pair;
use super::run::EvaluatedTest;
use crate::base::diagnostic::{Diagnostic, did_you_mean};
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::number::counted;
use crate::run::notify::{Delivery, Notification};

const MOST_STORIES: usize = 5;
const MOST_FAILURES: usize = 3;

struct Check<'a> {
    dispatched: &'a Dispatched,
    case: &'a NotificationCase,
}

pub fn check(run: &EvaluatedTest<'_>, dispatched: &Dispatched, case: &NotificationCase, result: &mut TestResult) {
    let check = Check { dispatched, case };
    if let Some(failure) = check.unknown_receiver() {
        return result.failures.push(failure);
    }
    if !case.labels.is_empty() && !check.picks_some_instance(run) {
        let warning = Diagnostic::warning("`labels` picks no instance of any alert, so this asserts nothing");
        result.warnings.push(warning.at(case.location.clone()));
    }
    let sent: Vec<_> = dispatched.outcome.notifications.iter().filter(|it| check.covers(it)).collect();
    let fits = |expected: usize, actual: usize| check.differences(&case.expected[expected], sent[actual]).is_empty();
    let owners = pair(case.expected.len(), sent.len(), fits);
    let missing: Vec<_> = (0..case.expected.len()).filter(|place| !owners.contains(&Some(*place))).collect();
    let mut unclaimed: Vec<_> = sent.iter().zip(&owners).filter(|(_, owner)| owner.is_none()).map(|it| *it.0).collect();
    if missing.is_empty() && unclaimed.is_empty() {
        let named = sent.iter().zip(&owners).filter_map(|(sent, owner)| Some((*sent, &case.expected[(*owner)?])));
        let asserted = named.filter(|(_, expected)| expected.firing.is_some()).flat_map(|(sent, _)| &sent.firing);
        return add_evidence(run, &asserted.collect::<Vec<_>>(), result);
    }
    let mut failures: Vec<_> =
        missing.into_iter().map(|it| check.missing(&case.expected[it], &mut unclaimed)).collect();
    failures.extend(unclaimed.into_iter().take(MOST_FAILURES).map(|notification| check.unexpected(notification)));
    if let Some(last) = failures.last_mut() {
        last.help = Some(check.what_happened(&sent));
    }
    result.failures.extend(failures);
}

fn add_evidence(run: &EvaluatedTest<'_>, firing: &[&Labels], result: &mut TestResult) {
    let sender = run.setup.sender();
    for history in &run.outcome.histories {
        let mut fired = history.instances.iter().filter(|it| it.stretches.iter().any(|it| it.state.is_alerting()));
        if fired.any(|instance| firing.contains(&&sender.labels(&instance.labels))) {
            result.evidence.push(run.evidence(history, Assertion::Firing));
        }
    }
}

fn listed(alerts: impl Iterator<Item = String>) -> String {
    let all: Vec<_> = alerts.collect();
    if all.is_empty() { "none".to_owned() } else { all.join(", ") }
}

fn are_alike(expected: &[Pairs], actual: &[Labels]) -> bool {
    let fits = |one: usize, other: usize| has_all(&actual[other], &expected[one]);
    expected.len() == actual.len() && pair(expected.len(), actual.len(), fits).iter().all(Option::is_some)
}

/// JSON is YAML.
fn flow(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

impl Check<'_> {
    /// A misspelt name would let a test that nobody is notified pass.
    fn unknown_receiver(&self) -> Option<Diagnostic> {
        let known = || self.dispatched.alertmanager.config.receivers.iter().map(|receiver| receiver.name.as_str());
        let mut named = self.case.receiver.iter().chain(self.case.expected.iter().flat_map(|it| &it.receiver));
        let unknown = named.find(|name| known().all(|known| known != &***name))?;
        let failure = Diagnostic::error(format!("no receiver is named `{}`", &**unknown));
        Some(failure.at(unknown.location.clone()).with_help(did_you_mean(unknown, known())))
    }

    /// Whether the case's labels select some instance that had data, whether or not it fired.
    fn picks_some_instance(&self, run: &EvaluatedTest<'_>) -> bool {
        let sender = run.setup.sender();
        let is_given =
            self.dispatched.given.iter().any(|(labels, _)| has_all(&sender.labels(labels), &self.case.labels));
        is_given
            || run.outcome.histories.iter().any(|history| {
                let mut instances = history.instances.iter().filter(|instance| !instance.stretches.is_empty());
                history.has_volatile_labels
                    || instances.any(|it| has_all(&sender.labels(&it.labels), &self.case.labels))
            })
    }

    fn is_about(&self, alert: &Labels) -> bool {
        self.case.alertname.as_deref().is_none_or(|name| alert.value(ALERT_NAME) == name)
            && has_all(alert, &self.case.labels)
    }

    fn covers(&self, sent: &Notification) -> bool {
        (self.case.from..=self.case.until).contains(&(sent.time - self.dispatched.start))
            && self.case.receiver.as_deref().is_none_or(|name| name == sent.receiver)
            && sent.alerts().any(|alert| self.is_about(alert))
    }

    fn differences(&self, expected: &ExpectedNotification, sent: &Notification) -> Vec<String> {
        let mut found = Vec::new();
        let mut differ = |what: &str, expected: &dyn ToString, actual: &dyn ToString| {
            found.push(format!("{what}\n  expected {}\n  actual   {}", expected.to_string(), actual.to_string()));
        };
        if let Some(receiver) = expected.receiver.as_deref().filter(|receiver| *receiver != sent.receiver) {
            differ("receiver", &receiver, &sent.receiver);
        }
        let time = sent.time - self.dispatched.start;
        if let Some(at) = expected.at.filter(|at| *at != time) {
            differ("time", &at, &time);
        }
        if let Some(reason) = expected.reason.filter(|reason| *reason != sent.reason) {
            differ("reason", &reason.word(), &sent.reason.word());
        }
        if let Some(labels) = expected.group_labels.as_ref().filter(|labels| **labels != sent.group_labels) {
            differ("group_labels", labels, &sent.group_labels);
        }
        for (what, wanted, actual) in
            [("firing", &expected.firing, &sent.firing), ("resolved", &expected.resolved, &sent.resolved)]
        {
            if let Some(wanted) = wanted.as_ref().filter(|wanted| !are_alike(wanted, actual)) {
                let wanted = listed(wanted.iter().map(|pairs| alert_name(&pairs.iter().collect())));
                differ(what, &wanted, &listed(actual.iter().map(alert_name)));
            }
        }
        found
    }

    fn stories<'d>(&self, deliveries: impl Iterator<Item = &'d Delivery>) -> Vec<String> {
        let all: Vec<_> = deliveries.collect();
        let mut stories: Vec<_> = all.iter().take(MOST_STORIES).map(|it| self.dispatched.story(it)).collect();
        if all.len() > MOST_STORIES {
            stories.push(format!("and {}", counted(all.len() - MOST_STORIES, "more firing")));
        }
        stories
    }

    /// Takes from `unclaimed` the notification that was most likely meant, if any lists an alert that was expected.
    fn missing(&self, expected: &ExpectedNotification, unclaimed: &mut Vec<&Notification>) -> Diagnostic {
        let wanted: Vec<_> = expected.firing.iter().chain(&expected.resolved).flatten().collect();
        let is_wanted = |alert: &Labels| wanted.is_empty() || wanted.iter().any(|pairs| has_all(alert, pairs));
        let related = (0..unclaimed.len()).filter(|place| unclaimed[*place].alerts().any(is_wanted));
        let nearest = related.min_by_key(|place| {
            let is_elsewhere = expected.receiver.as_deref().is_some_and(|name| name != unclaimed[*place].receiver);
            (is_elsewhere, self.differences(expected, unclaimed[*place]).len())
        });
        let end = self.dispatched.start + self.case.until;
        let fired = || {
            self.dispatched.outcome.deliveries.iter().filter(|it| it.firing.from <= end && self.is_about(&it.labels))
        };
        let mut why = self.stories(fired().filter(|delivery| is_wanted(&delivery.labels)));
        if why.is_empty() {
            why.push(format!("no such alert fires by {}", self.case.until));
            why.extend(self.stories(fired()));
        }
        let message = match nearest.map(|place| unclaimed.remove(place)) {
            Some(sent) => {
                why.splice(..0, self.differences(expected, sent));
                format!("{} is notified at {}, but not as expected", sent.receiver, sent.time - self.dispatched.start)
            }
            None => {
                let receiver = expected.receiver.as_ref().or(self.case.receiver.as_ref());
                let to = receiver.map(|name| format!(" to {}", &**name)).unwrap_or_default();
                format!("no such notification is sent{to} from {} to {}", self.case.from, self.case.until)
            }
        };
        Diagnostic::error(message).at(expected.location.clone()).why(why.join("\n"))
    }

    fn unexpected(&self, sent: &Notification) -> Diagnostic {
        let time = sent.time - self.dispatched.start;
        let message =
            format!("{} is notified at {time} ({}), which was not expected", sent.receiver, sent.reason.word());
        let why = self.stories(self.dispatched.deliveries_in(sent));
        Diagnostic::error(message).at(self.case.location.clone()).why(why.join("\n"))
    }

    fn what_happened(&self, sent: &[&Notification]) -> String {
        let mut text = "what happened, to paste if it is right:\nexp_notifications:".to_owned();
        if sent.is_empty() {
            text += " []";
        }
        for it in sent {
            let time = it.time - self.dispatched.start;
            text += &format!("\n- {{receiver: {}, at: {time}, reason: {}", flow(&it.receiver), it.reason.word());
            for (key, alerts) in [("firing", &it.firing), ("resolved", &it.resolved)] {
                if !alerts.is_empty() {
                    text += &format!(", {key}: {}", flow(alerts));
                }
            }
            text += "}";
        }
        text
    }
}
