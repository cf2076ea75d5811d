//! The alerts that reach other receivers than before.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::options::Harm;
use super::reach::Both;
use super::report::{Break, Rerouting};
use crate::commands::check::{Destinations, RoutedAlert, Routing};
use crate::model::analysis::{Presence, fixed_labels};
use crate::render::words::some_names;
use crate::run::notify::could_match;

/// Where an alert goes.
struct Way {
    words: Vec<String>,
    is_heard: bool,
    /// What can hold it back, in words.
    holds: BTreeSet<String>,
}

fn way(routing: &Routing<'_>, alert: &RoutedAlert<'_>, destinations: &Destinations) -> Way {
    let is_heard = alert.reach.destinations.iter().any(|it| !routing.config.receiver(it.route).integrations.is_empty());
    let mut words = destinations.in_words();
    words.sort();
    Way { words, is_heard, holds: holds(routing, alert) }
}

fn holds(routing: &Routing<'_>, alert: &RoutedAlert<'_>) -> BTreeSet<String> {
    let config = routing.config;
    let mut holds = BTreeSet::new();
    for route in alert.reach.destinations.iter().map(|it| &config.routes[it.route]) {
        holds.extend(route.muted_in.iter().map(|id| format!("muted in `{}`", config.intervals[*id].name)));
        holds.extend(route.active_in.iter().map(|id| format!("muted outside `{}`", config.intervals[*id].name)));
    }
    for rule in config.inhibit_rules.iter().filter(|rule| could_match(&alert.labels, &rule.target)) {
        let source: Vec<_> = rule.source.iter().map(ToString::to_string).collect();
        let equal: Vec<_> = rule.equal.iter().map(|(name, _)| name.as_str()).collect();
        let same = if equal.is_empty() { String::new() } else { format!(" of the same {}", equal.join(" and ")) };
        holds.insert(format!("inhibited by any `{{{}}}`{same}", source.join(", ")));
    }
    holds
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
        if was.is_some_and(|was| was.words == is.words && was.is_heard == is.is_heard && was.holds == is.holds) {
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
            holds_gained: was.iter().flat_map(|was| is.holds.difference(&was.holds)).cloned().collect(),
            holds_lost: was.iter().flat_map(|was| was.holds.difference(&is.holds)).cloned().collect(),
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
