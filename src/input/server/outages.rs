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
    let mut outages = Vec::new();
    for standstill in candidates.into_iter().take(MOST_STANDSTILLS) {
        let is_cut_off = scraped.iter().any(|series| overdue_since(series, standstill).is_some());
        let spacing = if is_cut_off { usual } else { longest_interval };
        for silence in without_up(calls, standstill, spacing)?.into_iter().filter(|silence| silence.from < started) {
            // Where rules went on writing, only the scraping had stopped.
            let patience = Duration(silence.length().millis() / 2);
            let Some(&unwritten) = standstills(&of_rules, silence, patience).first() else { continue };
            let overdue = scraped.iter().chain(&of_rules).filter_map(|series| overdue_since(series, unwritten));
            let from = overdue.min().unwrap_or(silence.from + spacing).max(unwritten.from + Duration::MILLISECOND);
            let from = from.min(started);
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

/// When the server began to evaluate again.
fn ready(facts: &ServerFacts, silence: Period, unwritten: Period) -> Timestamp {
    let guess = unwritten.to.min(silence.to - ServerFacts::DISCOVERY_DELAY);
    let Some(started) = facts.started.filter(|started| silence.contains(*started)) else { return guess };
    // It loads its configuration once it has opened its storage.
    facts.reloaded.filter(|reloaded| *reloaded <= silence.to).unwrap_or(guess).max(started)
}

/// The parts of `standstill` from a sample of `up` that was not marked stale, until the next sample of any `up`.
fn without_up(calls: &mut Calls<'_>, standstill: Period, spacing: Duration) -> Result<Vec<Period>, InputError> {
    let step = Duration((spacing.millis() / 4).max(standstill.length().millis() / MOST_STEPS).max(1));
    let query = format!("max(timestamp({UP}))");
    let steps = Grid::spanning(standstill.from, standstill.to, step);
    let mut latest = Vec::new();
    let lookback = calls.request.options.settings.lookback;
    calls.run(&[Slice::at_steps(&query, steps, lookback)], |received| {
        let samples = received.samples.floats.into_iter();
        latest.extend(samples.filter_map(|(step, seconds)| Some((step, Timestamp::from_seconds(seconds)?))));
    })?;
    let runs: Vec<_> = latest.chunk_by(|(_, one), (_, other)| one == other).collect();
    let mut silences = Vec::new();
    for (place, run) in runs.iter().enumerate() {
        let (last_step, sample) = run[run.len() - 1];
        let next = runs.get(place + 1).map_or(standstill.to, |next| next[0].1);
        let was_not_marked = last_step - sample > spacing + Duration(spacing.millis() / 8);
        if was_not_marked && next - sample > spacing.and_a_half() {
            silences.push(Period { from: sample, to: next });
        }
    }
    Ok(silences)
}
