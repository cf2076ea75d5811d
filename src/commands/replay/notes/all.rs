//! Every note of a replay, the gravest first.

use std::collections::{BTreeMap, BTreeSet};

use super::counters::{counters, falling_counters, impossible_counts, late_counters};
use super::kept_nan::kept_nans;
use super::latches::stuck_latch;
use super::latency::{bound_off_edge, changes_of_form};
use super::server;
use crate::base::number::counted;
use crate::base::time::Duration;
use crate::base::zone::Zone;
use crate::commands::replay::prepared::Prepared;
use crate::commands::replay::report::{Note, NoteKind};
use crate::model::analysis::{Analysis, reaches};
use crate::model::rules::RuleId;
use crate::model::series::Store;
use crate::render::unmatched::unmatched;
use crate::run::engine::{Outcome, Reset, RunningRules};
use crate::syntax::promql::{Expr, Selector};

fn add(notes: &mut Vec<Note>, kind: NoteKind, messages: impl IntoIterator<Item = String>) {
    notes.extend(messages.into_iter().map(|message| Note::new(kind, message)));
}

pub fn notes(replay: &Prepared<'_>, outcome: &Outcome) -> Vec<Note> {
    let needed = replay.running.needed();
    let sources = needed.iter().flat_map(|id| replay.running.rules.rule(*id).expressions());
    let expressions: Vec<_> = sources.map(|source| source.as_written(replay.engine.counting)).collect();
    let mut notes = Vec::new();
    add(&mut notes, NoteKind::EvaluationError, errors(&replay.running.rules, replay.zone, outcome));
    add(&mut notes, NoteKind::ServerDown, server::outages(replay));
    add(&mut notes, NoteKind::EarlierState, server::earlier_states(replay));
    add(&mut notes, NoteKind::Input, server::narrowed_fetch(replay));
    notes.extend(kept_nans(replay, outcome));
    let changes = replay.running.slos.iter().flat_map(|slo| changes_of_form(slo, &outcome.store, replay.zone));
    add(&mut notes, NoteKind::HistogramChanged, changes);
    add(&mut notes, NoteKind::EvaluationWarning, warnings(&replay.running.rules, outcome));
    add(&mut notes, NoteKind::Input, replay.series.warnings.iter().cloned());
    add(
        &mut notes,
        NoteKind::Input,
        replay.series.notes_for(replay.engine.settings.lookback).into_iter().chain(idle_run(replay, &needed)),
    );
    add(&mut notes, NoteKind::Assumed, server::assumptions(replay, &needed));
    // After a fetch for only some instances, the server may well have what a selector does not find.
    if replay.series.fetch.as_ref().is_none_or(|fetch| fetch.narrowed_by.is_none()) {
        add(&mut notes, NoteKind::NoMatch, unmatched_selectors(&replay.running, &expressions, &outcome.store));
    }
    let off_edge = replay.running.slos.iter().filter_map(|slo| bound_off_edge(slo, &outcome.store));
    add(&mut notes, NoteKind::BoundBetweenEdges, off_edge.map(|clause| format!("T{}.", &clause[1..])));
    add(&mut notes, NoteKind::RecordingGiven, server::stand_ins(replay));
    let history = whole_seconds(replay.to - replay.start);
    add(&mut notes, NoteKind::ShortHistory, short_history(history, &expressions));
    add(&mut notes, NoteKind::ShortHistory, offset_beyond_history(history, &expressions));
    if replay.series.server_results.is_none() {
        let mut counters = counters(&expressions, &replay.series.store);
        counters.retain(|series| replay.filter.allows(&series.labels));
        add(&mut notes, NoteKind::ProbablyPerInterval, falling_counters(&counters));
        add(
            &mut notes,
            NoteKind::LateCounter,
            late_counters(replay.start, replay.engine.settings.interval, replay.zone, &counters),
        );
        let impossible = replay.running.slos.iter().filter_map(|slo| impossible_counts(replay, slo, &outcome.store));
        add(&mut notes, NoteKind::GoodAboveEligible, impossible);
    }
    add(&mut notes, NoteKind::StuckLatch, outcome.histories.iter().filter_map(|it| stuck_latch(replay, it)));
    add(&mut notes, NoteKind::UnusedReset, unused_resets(replay));
    notes
}

fn errors(rules: &Analysis<'_>, zone: Zone, outcome: &Outcome) -> Vec<String> {
    let mut errors = Vec::new();
    for (rule, failures) in &outcome.failures {
        let name = &rules.rule(*rule).name;
        let steps = counted(failures.count, "step");
        errors.push(format!(
            "{} ({}) failed at {steps}, first at {}: {}",
            &**name,
            name.location,
            zone.exact(failures.first),
            failures.message
        ));
    }
    errors
}

/// One message for each warning that Prometheus would give. It names the first rule and counts the others.
fn warnings(rules: &Analysis<'_>, outcome: &Outcome) -> Vec<String> {
    let mut rules_by_message = BTreeMap::<String, Vec<RuleId>>::new();
    for (rule, annotations) in &outcome.annotations {
        for annotation in annotations.iter().filter(|annotation| annotation.is_worth_showing()) {
            rules_by_message.entry(annotation.message()).or_default().push(*rule);
        }
    }
    let describe = |(message, ids): (String, Vec<RuleId>)| {
        let name = &rules.rule(ids[0]).name;
        let others =
            if ids.len() > 1 { format!(" and {}", counted(ids.len() - 1, "other rule")) } else { String::new() };
        format!("Of {} ({}){others}, Prometheus would say: {message}.", &**name, name.location)
    };
    rules_by_message.into_iter().map(describe).collect()
}

fn idle_run(replay: &Prepared<'_>, needed: &[RuleId]) -> Option<String> {
    if needed.is_empty() {
        return replay.scope.alerts.is_none().then(|| "The rules have no alerts.".to_owned());
    }
    let idle = *needed.iter().find(|id| replay.steps(**id).len == 0)?;
    Some(format!(
        "The group {} never ran: no multiple of its {} interval lies within the samples.",
        &*replay.running.rules.group(idle).name,
        replay.steps(idle).step
    ))
}

fn unmatched_selectors(running: &RunningRules<'_>, expressions: &[Expr], store: &Store) -> Vec<String> {
    let rules = &running.rules;
    let is_recorded = |selector: &Selector| {
        selector.metric_name().is_some()
            && rules.writers().of(selector).iter().any(|id| rules.rule(*id).alert.is_none())
    };
    let of_slos = running.slos.iter().flat_map(|slo| slo.selectors());
    let selectors = expressions.iter().flat_map(Expr::selectors).chain(of_slos);
    // A latency SLO reads both kinds of histogram, and needs only one.
    let latencies: Vec<_> = running.slos.iter().filter_map(|slo| slo.latency()).collect();
    let is_spare = |selector: &Selector| {
        latencies.iter().any(|it| {
            selector.narrows(&it.buckets) || (*selector == it.native && !store.matching(&it.buckets).is_empty())
        })
    };
    unmatched(selectors.filter(|selector| !is_recorded(selector) && !is_spare(selector)), store)
}

fn whole_seconds(length: Duration) -> Duration {
    Duration(length.millis() / 1000 * 1000)
}

fn offset_beyond_history(history: Duration, expressions: &[Expr]) -> Option<String> {
    let offsets = expressions.iter().flat_map(reaches).map(|(_, reach)| reach.offset);
    let longest = offsets.max().filter(|offset| *offset > history)?;
    Some(format!("An offset of {longest} reaches back beyond the {history} of history, so it found no samples."))
}

fn short_history(history: Duration, expressions: &[Expr]) -> Option<String> {
    let windows = expressions.iter().flat_map(Expr::descendants).filter_map(Expr::window);
    let long: BTreeSet<_> = windows.filter(|window| *window > history).collect();
    let list = long.iter().map(Duration::to_string).collect::<Vec<_>>().join(", ");
    match long.len() {
        0 => None,
        1 => Some(format!(
            "The {list} window is longer than the {history} of history, so it saw less than a live server would have."
        )),
        _ => Some(format!(
            "The windows of {list} are longer than the {history} of history, so they saw less than a live server would have."
        )),
    }
}

fn unused_resets(replay: &Prepared<'_>) -> Vec<String> {
    let unused = replay.engine.resets.iter().filter(|reset| replay.reset_time(reset).is_none());
    let describe = |it: &Reset| {
        format!("The reset of {} at {} comes after the end of this replay.", it.alertname, replay.zone.exact(it.at))
    };
    unused.map(describe).collect()
}
