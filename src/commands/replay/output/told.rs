//! What the receivers were told of one firing, in words.

use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::commands::replay::Report;
use crate::commands::replay::receivers::{NEVER_ARRIVED, RoutedFiring};
use crate::render::times::{TimeFormat, rough};
use crate::render::words::some_names;
use crate::run::notify::Fate;

/// A firing at each receiver that it was routed to.
pub struct Hearings<'r>(pub Vec<(&'r str, &'r RoutedFiring)>);

pub fn show(times: TimeFormat, time: Timestamp) -> String {
    times.also_showing([time].into_iter()).show(time)
}

impl<'r> Hearings<'r> {
    /// `labels` are those that Alertmanager gets. `None` if it took no part.
    pub fn of(report: &'r Report, labels: &Labels, firing: Period) -> Option<Self> {
        report.notifications.as_ref()?;
        let own: Vec<_> = report.routed_firings().filter(|(_, routed)| routed.labels == *labels).collect();
        Some(Self::among(&own, firing))
    }

    /// `own` has all the routed firings of one instance, in the order of `Report::routed_firings`.
    pub fn among(own: &[(&'r str, &'r RoutedFiring)], firing: Period) -> Self {
        let mut overlapping = own.to_vec();
        overlapping.retain(|(_, it)| it.firing.began < firing.to && it.firing.period(Timestamp::MAX).to > firing.from);
        let mut all = Vec::new();
        // A firing that lapsed while its rule failed comes more than once.
        for of_receiver in overlapping.chunk_by(|a, b| a.0 == b.0) {
            all.extend(of_receiver.iter().min_by_key(|(_, it)| (it.outcome, it.told)));
        }
        all.sort_by_key(|(_, routed): &(&str, &RoutedFiring)| (routed.outcome, routed.told));
        Self(all)
    }

    pub fn is_sent(&self) -> bool {
        self.0.iter().any(|(_, routed)| routed.outcome == Fate::Sent)
    }

    /// Continues "It fired at 03:04".
    pub fn clause(&self, times: TimeFormat) -> String {
        let is_prompt = self.0.first().is_some_and(|(_, it)| it.outcome == Fate::Sent && it.held_back.is_none());
        format!(", {} {}", if is_prompt { "and" } else { "but" }, self.words(times))
    }

    /// `pager was told at 03:05`
    pub fn words(&self, times: TimeFormat) -> String {
        let Some((name, first)) = self.0.first() else { return format!("nobody was told: {NEVER_ARRIVED}") };
        let (Fate::Sent, Some(told)) = (first.outcome, first.told) else {
            let whom = if first.outcome == Fate::NoIntegration { format!(" (`{name}`)") } else { String::new() };
            let again = if first.outcome == Fate::KnownAlready { " again" } else { "" };
            return format!("nobody was told{again}: {}{whom}", first.why_not_told());
        };
        let mut clause = match &first.held_back {
            Some(held) => format!("{name} was told only at {}: until then {}", show(times, told), held.clause),
            None => {
                let names = some_names(self.0.iter().filter(|(_, it)| it.told == first.told).map(|(name, _)| *name));
                let verb = if names == *name { "was" } else { "were" };
                format!("{names} {verb} told at {}", show(times, told))
            }
        };
        let is_kept_from = |(_, it): &&(&str, &RoutedFiring)| !matches!(it.outcome, Fate::Sent | Fate::NoIntegration);
        if let Some((name, routed)) = self.0.iter().find(is_kept_from) {
            // After a late notification, a second cause would bury the first. The steps below have it.
            clause += &match first.held_back {
                Some(_) => format!("; {name} was not told at all"),
                None => format!(", but {name} was not: {}", routed.why_not_told()),
            };
        }
        clause
    }
}

/// What happened to a firing at one receiver until it ended, in order of time. Each text follows the receiver's name.
pub fn events_while_firing(routed: &RoutedFiring, times: TimeFormat) -> Vec<(Timestamp, String)> {
    let mut events = Vec::new();
    for held in &routed.holds {
        let mut text = format!("was not told: {}", held.cause);
        if let Some(began) = held.inhibitor_began {
            text += &format!("; that had been firing for {}, since {}", rough(held.since - began), show(times, began));
        }
        if let Some(until) = held.until {
            text += &format!("; it ends at {}", times.in_full(until));
        }
        events.push((held.since, text));
    }
    events.extend(routed.told.map(|told| (told, "was told that it is firing".to_owned())));
    if events.is_empty() {
        let time = if routed.outcome == Fate::NoIntegration { routed.firing.began } else { routed.due };
        events.push((time, format!("was not told: {}", routed.why_not_told())));
    }
    events.sort_by_key(|(time, _)| *time);
    events
}

/// A line for each of those events, and for the resolve.
pub fn events(receiver: &str, routed: &RoutedFiring, report: &Report, times: TimeFormat) -> Vec<String> {
    let mut events = events_while_firing(routed, times);
    if routed.outcome.is_known()
        && let Some(ended) = routed.firing.ended
    {
        let mut later = report.notifications.iter().flatten().filter(|it| it.time >= ended && it.receiver == receiver);
        let next = later.find(|it| it.alerts().any(|labels| *labels == routed.labels));
        let resolve = next.filter(|it| it.resolved.contains(&routed.labels));
        events.extend(resolve.map(|it| (it.time, "was told that it is resolved".to_owned())));
    }
    events.sort_by_key(|(time, _)| *time);
    events.into_iter().map(|(time, text)| format!("{}  {receiver} {text}", show(times, time))).collect()
}
