//! What a replay has taken from the server that its series came from, and what it could not.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::doubts::unsettled;
use crate::commands::replay::filter::Filter;
use crate::commands::replay::prepared::Prepared;
use crate::input::series::Unsettled;
use crate::model::rules::RuleId;
use crate::render::times::rough;
use crate::render::words::named;
use crate::run::engine::{StandIn, StandInCause};

/// How far before a report's start a server is asked for history, each time that less was not enough.
pub const DEPTHS: [Duration; 4] = [Duration::hours(2), Duration::hours(8), Duration::hours(24), Duration::hours(72)];
const MOST_NAMED: usize = 3;

fn some_of(names: impl IntoIterator<Item = String>) -> String {
    let names = BTreeSet::from_iter(names);
    let mut text = names.iter().take(MOST_NAMED).cloned().collect::<Vec<_>>().join(", ");
    if names.len() > MOST_NAMED {
        text += &format!(" and {} more", names.len() - MOST_NAMED);
    }
    text
}

/// For a query that reads the output of the `needed` rules.
pub fn notes_on_server(replay: &Prepared<'_>, needed: &[RuleId]) -> Vec<String> {
    let mut notes = Vec::from_iter(stand_ins(replay));
    if !needed.is_empty() {
        notes.extend(outages(replay));
        notes.extend(earlier_states(replay));
        notes.extend(assumptions(replay, needed));
    }
    notes
}

pub fn outages(replay: &Prepared<'_>) -> Vec<String> {
    let describe = |outage: Period| {
        let [from, to] = [outage.from, outage.to].map(|time| replay.zone.exact(time.floor_to(Duration(1000))));
        if from == to {
            return format!("The server started at {to}, and alerts began afresh then.");
        }
        format!("The server was down from {from} to {to}. No rule ran then, and alerts began afresh after it.")
    };
    replay.outages().into_iter().map(describe).collect()
}

/// One line on the settings that matter here, and that neither the server nor the options gave.
pub fn assumptions(replay: &Prepared<'_>, needed: &[RuleId]) -> Option<String> {
    let (server, options, engine) = (replay.engine.server?, replay.options, &replay.engine);
    let groups = || needed.iter().map(|id| replay.running.rules.group(*id));
    let mut assumed = Vec::new();
    if server.interval.or(options.given_interval()).is_none() && groups().any(|group| group.interval.is_none()) {
        assumed.push(format!("an evaluation interval of {}", engine.settings.interval));
    }
    if server.lookback.or(options.given_lookback()).is_none() {
        assumed.push(format!("a lookback of {}", engine.settings.lookback));
    }
    if server.query_offset.or(options.query_offset).is_none() {
        assumed.push("no query offset".to_owned());
    }
    if server.external_labels.is_none() && options.external_labels.is_empty() {
        assumed.push("no external labels".to_owned());
    }
    if replay.alertmanager.is_some() && server.resend_delay.or(options.resend_delay).is_none() {
        assumed.push(format!("a resend delay of {}", replay.sender.resend_delay));
    }
    let unphased: Vec<_> =
        groups().filter(|group| group.origin == Timestamp::EPOCH && engine.phase(group).is_none()).collect();
    if !unphased.is_empty() {
        let names = some_of(unphased.iter().map(|group| format!("`{}`", &*group.name)));
        assumed.push(format!("a phase of 0 for {names}"));
    }
    (!assumed.is_empty()).then(|| format!("Not learned from the server, and so assumed: {}.", assumed.join("; ")))
}

/// One line on the stored series that took the place of recording rules within the reported span.
pub fn stand_ins(replay: &Prepared<'_>) -> Option<String> {
    let within =
        |stand_in: &&StandIn<'_>| stand_in.periods.iter().any(|it| it.from <= replay.to && it.to > replay.from);
    let describe = |stand_in: &StandIn<'_>| {
        let name = stand_in.rule.name();
        match stand_in.periods[..] {
            [only] if only.to <= replay.to && stand_in.cause == StandInCause::ShortHistory => {
                format!("{name} until {}", replay.zone.exact(only.to))
            }
            [only] if only.from > replay.from => format!("{name} from {}", replay.zone.exact(only.from)),
            _ => name.to_owned(),
        }
    };
    let mut parts = Vec::new();
    for (cause, words) in [
        (StandInCause::Loaded, "that the server has loaded"),
        (StandInCause::ShortHistory, "whose windows the raw samples cannot fill"),
    ] {
        let all: Vec<_> = replay.running.stand_ins.iter().filter(within).filter(|it| it.cause == cause).collect();
        if !all.is_empty() {
            let by_name: BTreeMap<_, _> = all.iter().rev().map(|it| (it.rule.name(), describe(it))).collect();
            let names = some_of(by_name.into_values());
            parts.push(format!("{} {words} ({names})", counted(all.len(), "recording rule")));
        }
    }
    let parts = parts.join(", and for ");
    (!parts.is_empty())
        .then(|| format!("Stored series stood in for {parts}. {} runs every rule.", OptionName::Recompute))
}

pub fn earlier_states(replay: &Prepared<'_>) -> Vec<String> {
    let name = |labels: &Labels| named(labels.value(ALERT_NAME), &labels.without(ALERT_NAME));
    let (mut states, mut timers) = (Vec::new(), Vec::new());
    for unsettled in unsettled(replay) {
        match unsettled {
            Unsettled::State(labels) => states.push(name(labels)),
            Unsettled::Timers(labels) => timers.push(name(labels)),
        }
    }
    let bound = rough(DEPTHS[DEPTHS.len() - 1]);
    let mut notes = Vec::new();
    if !states.is_empty() {
        notes.push(format!(
            "These are doubtful, as they may have been alerting from before the start: {}. History is fetched for at \
             most {bound} before it, and that did not tell.",
            some_of(states)
        ));
    }
    if !timers.is_empty() {
        notes.push(format!(
            "The times of notifications are doubtful for {}. History is fetched for at most {bound} before the start, \
             and did not show when Alertmanager's timers began.",
            some_of(timers)
        ));
    }
    notes
}

/// A fetch for some instances is of no use for others.
pub fn narrowed_fetch(replay: &Prepared<'_>) -> Option<String> {
    let matchers = replay.series.fetch.as_ref()?.narrowed_by.as_ref()?;
    let is_kept_to = Filter::parse(matchers).is_ok_and(|fetched| replay.filter.includes(&fetched));
    (!is_kept_to).then(|| format!("The series were fetched only for {matchers}, so other instances lack their data."))
}
