use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::diagnostic::Level;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::time::Timestamp;
use crate::commands::check::{Check, Finding, Lint, Routing};
use crate::model::analysis::{PossibleLabels, Presence};
use crate::run::notify::{FieldTemplate, GroupBy, Integration, RouteId, known_annotations, posts_anyway, unknown_text};
use crate::syntax::template::{Library, ListedAlert, Message};

pub const LINT: Lint = Lint {
    name: "broken-notification",
    level: Level::Warning,
    summary: "a receiver's template does not parse, calls one that is not defined, or fails on the alerts that reach it",
    why: "Alertmanager loads it, and then drops the notification; to Slack it posts one with empty fields",
    fix: "correct the template; a label whose name has a dash is written `index .CommonLabels \"team-name\"`",
    bad: r#"
route:
  receiver: chat
receivers:
  - name: chat
    discord_configs:
      - webhook_url_file: /etc/discord
        title: '{{ .Labels.service }} is in trouble'"#,
    good: r#"
route:
  receiver: chat
receivers:
  - name: chat
    discord_configs:
      - webhook_url_file: /etc/discord
        title: '{{ .CommonLabels.service }} is in trouble'"#,
    check: Check::Routing(check),
};

static NAMED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(function|template) `([\w.-]+)`").expect("it is valid"));

/// An alert that reaches a receiver.
struct Arrival<'a> {
    /// `None` stands for any alert.
    name: Option<&'a str>,
    labels: &'a PossibleLabels,
    annotations: Labels,
    group_by: &'a GroupBy,
}

struct Fault {
    words: String,
    is_proved: bool,
}

impl Arrival<'_> {
    /// The labels that it is sure or expected to have, and those of `optional` that it may have.
    fn example(&self, optional: &BTreeSet<String>) -> Labels {
        let may_have = optional.iter().filter(|name| *self.labels.get(name) != Presence::Absent);
        let mut labels = Labels::default().with(may_have.map(|name| (name, unknown_text())));
        labels = labels.with([(ALERT_NAME, unknown_text())]);
        for (name, presence) in self.labels.named() {
            match presence {
                Presence::Is(value) => labels = labels.with([(name, value)]),
                Presence::Present | Presence::Expected => labels = labels.with([(name, unknown_text())]),
                Presence::Absent | Presence::Possible => {}
            }
        }
        labels
    }

    fn failure(
        &self,
        field: &FieldTemplate,
        library: &Library,
        optional: &BTreeSet<String>,
        is_firing: bool,
    ) -> Option<String> {
        let labels = self.example(optional);
        let mut annotations = self.annotations.clone();
        if self.name.is_none() {
            annotations = annotations.with(optional.iter().map(|name| (name, unknown_text())));
        }
        let message = Message {
            time: Timestamp::EPOCH,
            receiver: &unknown_text(),
            group_labels: &self.group_by.key(&labels),
            alerts: vec![ListedAlert { is_firing, labels: &labels, annotations: &annotations }],
        };
        field.failure(&message, library)
    }
}

fn fault(
    field: &FieldTemplate,
    integration: &Integration,
    arrivals: &[Arrival<'_>],
    library: &Library,
) -> Option<Fault> {
    let mentions = match &field.template {
        Ok(template) => template.mentions(library),
        Err(error) => return Some(Fault { words: format!("does not parse: {error}"), is_proved: true }),
    };
    if let Some(name) = mentions.undefined.first() {
        return Some(Fault { words: format!("calls the template `{name}`, which is not defined"), is_proved: true });
    }
    let mut possible = None;
    for arrival in arrivals {
        let mut optional = mentions.words.clone();
        if let GroupBy::Labels(names) = arrival.group_by {
            optional.extend(names.iter().cloned());
        }
        for is_firing in [true, false].into_iter().filter(|is_firing| *is_firing || integration.sends_resolved) {
            let Some(error) = arrival.failure(field, library, &optional, is_firing) else { continue };
            let name = arrival.name.unwrap_or("an alert");
            let when = if is_firing { format!("{name} fires") } else { format!("{name} resolves") };
            if arrival.failure(field, library, &BTreeSet::new(), is_firing).is_some() {
                return Some(Fault { words: format!("fails when {when}: {error}"), is_proved: true });
            }
            possible.get_or_insert(Fault { words: format!("may fail when {when}: {error}"), is_proved: false });
        }
    }
    possible
}

fn check(routing: &Routing<'_>, found: &mut Vec<Finding>) {
    let config = routing.config;
    let any_labels = &PossibleLabels::ANY;
    for (id, receiver) in config.receivers.iter_enumerated() {
        if receiver.integrations.iter().all(|integration| integration.templates.is_empty()) {
            continue;
        }
        let leads_here = |route: &RouteId| config.routes[*route].options.receiver == id;
        let mut arrivals = Vec::new();
        for alert in &routing.alerts {
            for route in alert.reach.destinations.iter().map(|it| it.route).filter(leads_here) {
                arrivals.push(Arrival {
                    name: Some(&alert.name),
                    labels: &alert.labels,
                    annotations: known_annotations(alert.rule.annotations_of(&alert.name)),
                    group_by: &config.routes[route].options.group_by,
                });
            }
        }
        if arrivals.is_empty() {
            let group_by = config
                .routes
                .indices()
                .find(leads_here)
                .map_or(&GroupBy::All, |route| &config.routes[route].options.group_by);
            arrivals.push(Arrival { name: None, labels: any_labels, annotations: Labels::default(), group_by });
        }
        for integration in &receiver.integrations {
            for field in &integration.templates {
                let Some(Fault { words, is_proved }) = fault(field, integration, &arrivals, &config.library) else {
                    continue;
                };
                let what = format!("`{}` of {} in `{}`", field.key, integration.kind, receiver.name);
                let result = if posts_anyway(integration.kind) {
                    "the message is posted with empty fields"
                } else {
                    "nothing is sent"
                };
                // Beside a secret, what stands in backticks is hidden. The names of receivers and functions are none.
                let words = NAMED.replace_all(&words, "$1 \"$2\"");
                let message =
                    format!("`{}` of {} in {:?} {words}; then {result}", field.key, integration.kind, receiver.name);
                // An anchor repeats one field in many receivers.
                if !found.iter().any(|earlier: &Finding| earlier.location.is_same(&field.location)) {
                    found.push(Finding::at(field.location.clone(), message).about(&what).proved_if(is_proved));
                }
            }
        }
    }
}
