//! The alerts that reach other receivers than before.

use rustc_hash::FxHashMap;

use super::options::Harm;
use super::reach::Both;
use super::report::{Break, Rerouting};
use crate::commands::check::{Destinations, RoutedAlert, Routing};
use crate::model::analysis::{Presence, fixed_labels};
use crate::render::words::some_names;

/// Where an alert goes.
struct Way {
    words: Vec<String>,
    is_heard: bool,
}

fn way(routing: &Routing<'_>, alert: &RoutedAlert<'_>, destinations: &Destinations) -> Way {
    let is_heard = alert.reach.destinations.iter().any(|it| !routing.config.receiver(it.route).integrations.is_empty());
    let mut words = destinations.in_words();
    words.sort();
    Way { words, is_heard }
}

/// Adds to `breaks` the alerts that now reach nobody.
pub fn rerouted(both: &Both<'_>, old: &Routing<'_>, new: &Routing<'_>, breaks: &mut Vec<Break>) -> Vec<Rerouting> {
    // A rule's own alert comes first, and then that for its missing telemetry.
    let key = |alert: &RoutedAlert<'_>| (alert.id, alert.name == alert.rule.name());
    let before: FxHashMap<_, _> =
        old.alerts.iter().zip(&old.destinations()).map(|(alert, it)| (key(alert), way(old, alert, it))).collect();
    let mut found = Vec::new();
    let mut unheard = Vec::new();
    for (alert, destinations) in new.alerts.iter().zip(&new.destinations()) {
        let is = way(new, alert, destinations);
        let (id, is_own) = key(alert);
        let was = both.changes.earlier[id].and_then(|earlier| before.get(&(earlier, is_own)));
        if was.is_some_and(|was| was.words == is.words && was.is_heard == is.is_heard) {
            continue;
        }
        let is_meant = was.is_none() && *alert.labels.get("severity") == Presence::Is("none".to_owned());
        if !is.is_heard && was.is_none_or(|was| was.is_heard) && !is_meant {
            unheard.push(alert);
        }
        let labels = fixed_labels(&alert.rule.labels_of(&alert.name));
        found.push(Rerouting {
            alert: alert.name.clone(),
            labels,
            old: was.map(|was| was.words.clone()),
            new: is.words,
        });
    }
    if let Some(first) = unheard.first() {
        let names = some_names(unheard.iter().map(|alert| alert.name.as_str()));
        let receiver = first.reach.destinations.first().map_or("", |it| &new.config.receiver(it.route).name);
        let verb = if unheard.len() == 1 { "reaches" } else { "reach" };
        let message = format!("{names} {verb} nobody: `{receiver}` has no integration");
        breaks.push(Break::new(Harm::ReachesNobody, Some(&first.rule.name.location), message));
    }
    found
}
