//! What Alertmanager made of a test's alerts, and the story of each firing in words.

use super::file::{Silences, TestGroup};
use super::run::EvaluatedTest;
use crate::base::diagnostic::{Diagnostic, InputError, Location};
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::input::alertmanager::SilenceEntry;
use crate::input::series::ReadOptions;
use crate::render::words::named;
use crate::run::notify::{Alertmanager, Alerts, Delivery, Fate, HeldBack, Notification, Outcome, simulate};

pub struct Dispatched {
    pub alertmanager: Alertmanager,
    pub outcome: Outcome,
    pub start: Timestamp,
    pub given: Vec<(Labels, Period)>,
}

pub fn alert_name(labels: &Labels) -> String {
    named(labels.value(ALERT_NAME), &labels.without(ALERT_NAME))
}

/// An error that has no place of its own is put at the path that led to it.
fn placed(mut error: InputError, location: &Location) -> InputError {
    for diagnostic in &mut error.0 {
        diagnostic.location.get_or_insert_with(|| location.clone());
    }
    error
}

impl Dispatched {
    pub fn new(run: &EvaluatedTest<'_>, test: &TestGroup) -> Result<Self, InputError> {
        let Some(path) = &test.notifying.config else {
            let message = "`notification_test` needs `alertmanager_config`, the path of an alertmanager.yml";
            return Err(Diagnostic::error(message).at(test.location.clone()).into());
        };
        let folder = run.setup.suite.folder;
        let start = run.setup.start();
        let mut alertmanager = Alertmanager::load(folder.join(&**path)).map_err(|it| placed(it, &path.location))?;
        for silences in &test.notifying.silences {
            let entries = match silences {
                Silences::One(entry) => vec![entry.clone()],
                Silences::File(path) => SilenceEntry::load(&folder.join(&**path), &ReadOptions::default())
                    .map_err(|error| placed(error, &path.location))?,
            };
            for entry in entries {
                alertmanager.silences.push(entry.resolved(Some(start))?);
            }
        }
        let mut given = Vec::new();
        for alert in &test.given_alerts {
            let to = alert.until.map_or(Timestamp::MAX, |until| start + until);
            given.push((alert.labels.clone(), Period { from: start + alert.from, to }));
        }
        let alerts = Alerts::of(&run.outcome.histories, &given, &run.setup.sender());
        let outcome = simulate(&alertmanager, &alerts, start + test.last_time())?;
        Ok(Self { alertmanager, outcome, start, given })
    }

    pub fn receiver(&self, delivery: &Delivery) -> &str {
        &self.alertmanager.config.receiver(delivery.route).name
    }

    /// The firings that a notification lists.
    pub fn deliveries_in<'a>(&'a self, sent: &'a Notification) -> impl Iterator<Item = &'a Delivery> {
        sent.alerts().filter_map(move |labels| {
            let is_listed = |it: &&Delivery| {
                it.labels == *labels && it.group_labels == sent.group_labels && self.receiver(it) == sent.receiver
            };
            self.outcome.deliveries.iter().filter(is_listed).take_while(|it| it.firing.from <= sent.time).last()
        })
    }

    /// The firing, its route, and what became of it.
    pub fn story(&self, delivery: &Delivery) -> String {
        let config = &self.alertmanager.config;
        let route = &config.routes[delivery.route];
        let mut story = format!("{} fires from {}", alert_name(&delivery.labels), delivery.firing.from - self.start);
        if delivery.firing.to < Timestamp::MAX {
            story += &format!(" to {}", delivery.firing.to - self.start);
        }
        story +=
            &format!("\n  route: {} ({}), to {}", config.path(delivery.route), route.location, self.receiver(delivery));
        let cause = |held| HeldBack::new(held, &self.alertmanager, &self.outcome.template_failures).cause;
        let mut events: Vec<_> = delivery.holds.iter().map(|held| (held.since, cause(held))).collect();
        events.extend(delivery.told.map(|told| (told, "sent".to_owned())));
        events.sort();
        for (time, event) in events {
            story += &format!("\n  at {}: {event}", time - self.start);
        }
        let due = delivery.due - self.start;
        let options = &route.options;
        let ending = match delivery.fate() {
            Fate::Sent | Fate::Inhibited | Fate::Silenced | Fate::Muted | Fate::TemplateFailed => return story,
            Fate::KnownAlready => "the receiver had not heard that it had ended, so this is no news".to_owned(),
            Fate::OverBeforeGroupWait => format!("it is over before group_wait ({}) ends at {due}", options.group_wait),
            Fate::OverBeforeGroupInterval => {
                format!(
                    "it is over before its group's next turn at {due} (group_interval is {})",
                    options.group_interval
                )
            }
            Fate::NoIntegration => "the receiver has no integration".to_owned(),
            Fate::NotYetDue => format!("its group's turn comes only at {due}"),
        };
        format!("{story}\n  {ending}")
    }
}
