//! When a server that scrapes was down. It writes `up` whatever its targets do, and marks it stale when a target goes.
//! So it was down where every `up` stops without a marker.

use rustc_hash::FxHashSet;

use super::request::Calls;
use super::slice::Slice;
use crate::base::diagnostic::InputError;
use crate::base::labels::{ALERTS, ALERTS_FOR_STATE, UP};
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Grid, Timestamp};
use crate::input::series::{overdue_since, standstills, usual_spacing};
use crate::model::series::{Series, Store};
use crate::model::server::ServerFacts;

const MOST_STANDSTILLS: usize = 100;
const MOST_STEPS: i64 = 5000;
const MOST_BACKDATING: Duration = Duration::minutes(2);

/// From a sample of `up` that was not marked stale, until the next sample of any `up`.
struct Silence {
    period: Period,
    /// The longest that the server usually goes without a scrape.
    spacing: Duration,
}

/// `store` has the raw series of `span`. `None` if the server does not scrape, or does not say so.
pub fn ask_outages(calls: &mut Calls<'_>, store: &Store, span: Period) -> Result<Option<Vec<Period>>, InputError> {
    let facts = calls.request.facts;
    let Some(longest_interval) = facts.scrape_intervals.values().copied().max() else { return Ok(None) };
    let started = facts.started.unwrap_or(Timestamp::MAX);
    if started <= span.from {
        // The first start counts as a restart, for what the server does not write or send at once.
        let first_start = facts.ready_before(span.from).filter(|ready| *ready == span.from);
        return Ok(Some(Vec::from_iter(first_start.map(|to| Period { from: to - Duration::MILLISECOND, to }))));
    }
    let mut rule_names: FxHashSet<_> = facts.rules().map(|(_, rule)| rule.name.as_str()).collect();
    rule_names.extend([ALERTS, ALERTS_FOR_STATE]);
    let (of_rules, scraped): (Vec<&Series>, Vec<&Series>) =
        store.iter().map(AsRef::as_ref).partition(|series: &&Series| rule_names.contains(series.labels.metric_name()));

    let usual = usual_spacing(&scraped).unwrap_or(longest_interval).min(longest_interval);
    let mut candidates = standstills(&scraped, span, usual.and_a_half());
    candidates.retain(|standstill| standstill.from < started);
    candidates.sort_by_key(|standstill| std::cmp::Reverse(standstill.length()));
    candidates.truncate(MOST_STANDSTILLS);
    if span.contains(started) {
        candidates.push(Period { from: (started - longest_interval.times(2)).max(span.from), to: started });
    }
    let lookback = calls.request.options.settings.lookback;
    // Exporters' own timestamps and query offsets make samples older than their writing, so only `up` tells the time.
    let widened = |it: Period| Period { to: (it.to + MOST_BACKDATING).min(span.to), ..it };
    let mut outages = Vec::new();
    for suspect in merged(candidates.into_iter().map(widened).collect(), Duration::MILLISECOND) {
        for Silence { period: silence, spacing } in without_up(calls, suspect, lookback)? {
            let is_only_scraping = !silence.contains(started) && of_rules.iter().any(|it| goes_through(it, silence));
            if silence.from >= started || is_only_scraping {
                continue;
            }
            let unwritten = unwritten(&of_rules, silence, spacing);
            let overdue = scraped.iter().chain(&of_rules).filter_map(|series| overdue_since(series, unwritten));
            let due = overdue.filter(|time| *time > unwritten.from).fold(silence.from + spacing, Timestamp::min);
            let from = due.max(unwritten.from + Duration::MILLISECOND).min(started);
            let to =
                if silence.to == span.to && started > span.to { span.to } else { ready(facts, silence, unwritten) };
            outages.push(Period { from, to: to.max(from + Duration::MILLISECOND) });
        }
    }
    // A restart may be over before any sample is missed.
    if span.contains(started) {
        outages.push(Period { from: started, to: started + Duration::MILLISECOND });
    }
    Ok(Some(merged(outages, Duration::MILLISECOND.times(2))))
}

/// Whether a rule wrote the series all through the silence, however far its samples are backdated.
fn goes_through(series: &Series, silence: Period) -> bool {
    let times = &series.samples.times;
    let first = times.count_through(silence.from - MOST_BACKDATING);
    let written: Vec<_> = (first..times.count_through(silence.to)).map(|index| times.at(index)).collect();
    let patience = Duration(silence.length().millis() / 2);
    written.first().is_some_and(|first| *first <= silence.from)
        && written.last().is_some_and(|last| silence.to - *last < patience)
        && written.windows(2).all(|pair| pair[1] - pair[0] < patience)
}

/// From the rules' last sample before an outage to their first after it. Each lies near its end of the silence.
fn unwritten(of_rules: &[&Series], silence: Period, spacing: Duration) -> Period {
    let latest_stop = silence.from + spacing;
    let earliest_start = (silence.to - ServerFacts::DISCOVERY_DELAY - spacing).max(latest_stop);
    let mut unwritten = silence;
    for times in of_rules.iter().map(|series| &series.samples.times) {
        if let Some(last) = times.count_through(latest_stop).checked_sub(1) {
            unwritten.from = unwritten.from.max(times.at(last));
        }
        let next = times.count_through(earliest_start);
        if next < times.len() {
            unwritten.to = unwritten.to.min(times.at(next));
        }
    }
    unwritten
}

/// When the server began to evaluate again.
fn ready(facts: &ServerFacts, silence: Period, unwritten: Period) -> Timestamp {
    let guess = unwritten.to.min(silence.to - ServerFacts::DISCOVERY_DELAY);
    let Some(started) = facts.started.filter(|started| silence.contains(*started)) else { return guess };
    // It loads its configuration once it has opened its storage.
    facts.reloaded.filter(|reloaded| *reloaded <= silence.to).unwrap_or(guess).max(started)
}

fn without_up(calls: &mut Calls<'_>, suspect: Period, lookback: Duration) -> Result<Vec<Silence>, InputError> {
    let mut intervals: Vec<_> = calls.request.facts.scrape_intervals.values().copied().collect();
    intervals.sort_unstable();
    let (Some(&shortest), Some(&longest)) = (intervals.first(), intervals.last()) else { return Ok(Vec::new()) };
    let step = Duration((shortest.millis() / 4).max(suspect.length().millis() / MOST_STEPS).max(1));
    let query = format!("max(timestamp({UP}))");
    let steps = Grid::spanning(suspect.from, suspect.to, step);
    let mut latest = Vec::new();
    calls.run(&[Slice::at_steps(&query, steps, lookback)], |received| {
        let samples = received.samples.floats.into_iter();
        latest.extend(samples.filter_map(|(step, seconds)| Some((step, Timestamp::from_seconds(seconds)?))));
    })?;
    let runs: Vec<_> = latest.chunk_by(|(_, one), (_, other)| one == other).collect();

    // A job may have no targets, so its interval counts only if scrapes really come that often.
    let mut waits: Vec<_> = runs.windows(2).map(|pair| pair[1][0].1 - pair[0][0].1).collect();
    waits.sort_unstable();
    let usual_wait = waits.get(waits.len() * 3 / 4).copied().unwrap_or(longest);
    let spacing = intervals.into_iter().find(|interval| interval.and_a_half() >= usual_wait).unwrap_or(longest);

    let mut silences = Vec::new();
    for (place, run) in runs.iter().enumerate() {
        let (last_step, sample) = run[run.len() - 1];
        let next = runs.get(place + 1).map_or(suspect.to, |next| next[0].1);
        let was_not_marked = last_step - sample > spacing + Duration(spacing.millis() / 8);
        if was_not_marked && next - sample > spacing.and_a_half() {
            silences.push(Silence { period: Period { from: sample, to: next }, spacing });
        }
    }
    Ok(silences)
}
