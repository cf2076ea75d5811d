//! What held an alert back, in words.

use serde::Serialize;

use super::load::Alertmanager;
use super::outcome::{Fate, Held, Hold, TemplateFailure};
use super::silences::Silence;
use crate::base::diagnostic::Location;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HeldBack {
    pub kind: Fate,
    /// When its group was first looked at with this in the way.
    pub since: Timestamp,
    /// `inhibited by Rollout{service="notify"}, through the rule at alertmanager.yml:15`
    pub cause: String,
    /// `Rollout{service="notify"} inhibited it, by alertmanager.yml:15`
    #[serde(skip)]
    pub clause: String,
    /// The file and line of the inhibition, the silence, the time interval or the template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inhibitor: Option<Labels>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inhibitor_began: Option<Timestamp>,
    #[serde(skip)]
    pub inhibitor_ended: Option<Timestamp>,
    /// The id of a silence, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub silence: Option<String>,
    /// When the silence ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_interval: Option<String>,
}

/// `Rollout{service="notify"}`
pub fn selector_of(alert: &Labels) -> String {
    let rest = alert.without(ALERT_NAME);
    if rest.is_empty() { alert.value(ALERT_NAME).to_owned() } else { format!("{}{rest}", alert.value(ALERT_NAME)) }
}

pub fn line_of(location: &Location) -> String {
    format!("{}:{}", location.source.name, location.position().0)
}

fn silence_in_words(silence: &Silence) -> String {
    let mut words = "the silence".to_owned();
    if !silence.author.is_empty() {
        words += &format!(" by {}", silence.author);
    }
    if !silence.comment.is_empty() {
        words += &format!(" (\"{}\")", silence.comment.trim());
    }
    let matchers: Vec<_> = silence.matchers.iter().map(ToString::to_string).collect();
    let place = if silence.id.is_empty() {
        format!("at {}", line_of(&silence.location))
    } else {
        format!("with the id {}", silence.id)
    };
    format!("{words} on {} {place}", matchers.join(", "))
}

impl TemplateFailure {
    pub fn in_words(&self) -> String {
        let Self { integration, key, error, .. } = self;
        format!("the template in {integration}'s `{key}` at {} fails ({error})", line_of(&self.location))
    }
}

impl HeldBack {
    pub fn new(held: &Held, alertmanager: &Alertmanager, failures: &[TemplateFailure]) -> Self {
        let config = &alertmanager.config;
        let mut back = Self {
            kind: held.hold.fate(),
            since: held.since,
            cause: String::new(),
            clause: String::new(),
            location: None,
            inhibitor: held.inhibitor.as_ref().map(|it| it.labels.clone()),
            inhibitor_began: held.inhibitor.as_ref().map(|it| it.firing.from),
            inhibitor_ended: held.inhibitor.as_ref().map(|it| it.firing.to),
            silence: None,
            until: None,
            time_interval: None,
        };
        match held.hold {
            Hold::Inhibited(rule) => {
                let line = line_of(&config.inhibit_rules[rule].location);
                let source = back.inhibitor.as_ref().map(selector_of).unwrap_or_default();
                back.cause = format!("inhibited by {source}, through the rule at {line}");
                back.clause = format!("{source} inhibited it, by {line}");
                back.location = Some(line);
            }
            Hold::Silenced(place) => {
                let silence = &alertmanager.silences[place];
                back.cause = format!("silenced by {}", silence_in_words(silence));
                back.clause = format!("it was {}", back.cause);
                back.location = Some(line_of(&silence.location));
                back.silence = Some(silence.id.clone()).filter(|id| !id.is_empty());
                back.until = Some(silence.period.to);
            }
            Hold::MutedIn(id) => {
                let interval = &config.intervals[id];
                let line = line_of(&interval.location);
                back.cause = format!("muted in the time interval `{}` at {line}", interval.name);
                back.clause = format!("its route was {}", back.cause);
                back.location = Some(line);
                back.time_interval = Some(interval.name.clone());
            }
            Hold::NotActive(route) => {
                let route = &config.routes[route];
                let names: Vec<_> = route.active_in.iter().map(|id| config.intervals[*id].name.as_str()).collect();
                let line = line_of(&route.location);
                back.cause = format!("muted outside the active_time_intervals `{}` at {line}", names.join("`, `"));
                back.clause = format!("its route was {}", back.cause);
                back.location = Some(line);
                back.time_interval = Some(names.join(", "));
            }
            Hold::Template(place) => {
                back.clause = failures[place].in_words();
                back.cause = format!("dropped, as {}", back.clause);
                back.location = Some(line_of(&failures[place].location));
            }
        }
        back
    }
}
