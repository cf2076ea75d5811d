//! A replay from start to finish.

use serde::{Serialize, Serializer};

use super::agreement::agreement;
use super::budgets::budgets;
use super::doubts::{mark_doubtful, mark_unsettled};
use super::explain::{AlertExplanation, explain_alerts};
use super::gaps::gaps;
use super::incidents::with_incidents;
use super::notes::notes;
use super::notifications::{add_notifications, explain_not_told, narrow_notifications, notify};
use super::options::ReplayOptions;
use super::output::{self, Detail};
use super::prepared::Prepared;
use super::report::Report;
use super::same_name::distinctions;
use super::scoring::{judge, notes_on_incidents, subjects, why_none_is_judged};
use super::summary::summary;
use super::when_compiled::difference_when_compiled;
use crate::base::diagnostic::InputError;
use crate::base::labels::ALERT_NAME;
use crate::base::progress::Progress;
use crate::base::time::Timestamp;
use crate::input::series::SeriesSet;
use crate::model::rules::RuleSet;
use crate::render::style::plain;
use crate::run::alert::ResetOutcome;
use crate::run::engine::{self, History, Options, Outcome, ResetRecord, Transition, Wanted};
use crate::run::eval::{Lineage, Settings};

/// Runs `rules` over `series`, from the first sample to the last, and reports every transition.
///
/// A rule that fails at some steps does not fail the replay: the report has a note of kind
/// [`NoteKind::EvaluationError`](crate::NoteKind::EvaluationError).
pub fn replay(rules: &RuleSet, series: &SeriesSet, options: &ReplayOptions) -> Result<Report, InputError> {
    Ok(replay_variants(std::slice::from_ref(rules), series, options)?.swap_remove(0))
}

/// Gives for each of `variants` the report that [`replay`] would, in one pass over the series.
///
/// What the variants have in common is computed once. None sees another's `ALERTS` or recorded series.
pub fn replay_variants(
    variants: &[RuleSet],
    series: &SeriesSet,
    options: &ReplayOptions,
) -> Result<Vec<Report>, InputError> {
    let Some(first) = variants.first() else { return Ok(Vec::new()) };
    let options = &with_incidents(options, first, series)?;
    let replays: Vec<_> =
        variants.iter().map(|rules| Prepared::new(rules, series, options)).collect::<Result<_, _>>()?;
    Prepared::check_alert_filter(&replays, options)?;
    let mut reports = reports(&replays, options.progress)?;
    for (replay, report) in replays.iter().zip(&mut reports) {
        report.when_compiled = difference_when_compiled(replay, report);
    }
    Ok(reports)
}

/// Each alert's expression tree at one time, with every node's verdict and value. It serialises to the command's JSON.
#[non_exhaustive]
pub struct Explanation {
    /// The replay that the time is part of.
    pub report: Report,
    alerts: Vec<AlertExplanation>,
}

/// Replays, and says why each alert is in the state that it has at `time`, and who was told.
pub fn explain(
    time: Timestamp,
    rules: &RuleSet,
    series: &SeriesSet,
    options: &ReplayOptions,
) -> Result<Explanation, InputError> {
    let report = replay(rules, series, options)?;
    let alerts = explain_alerts(&Prepared::new(rules, series, options)?, &report, time);
    if alerts.is_empty() || time > report.to {
        let [time, from, to] = [time, report.from, report.to].map(|time| report.zone.exact(time));
        return Err(InputError::new(format!("no alert is evaluated at {time}: the replay runs from {from} to {to}")));
    }
    Ok(Explanation { report, alerts })
}

impl Explanation {
    /// The text that the command prints.
    pub fn to_text(&self) -> String {
        plain(&self.styled(Detail::Summary))
    }

    /// The same as Markdown, for an incident review.
    pub fn to_markdown(&self, detail: Detail) -> String {
        output::explain::markdown(&self.alerts, &self.report, detail.length())
    }

    pub(crate) fn styled(&self, detail: Detail) -> String {
        output::explain::text(&self.alerts, &self.report, detail.length())
    }
}

impl Serialize for Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        output::explain::json(&self.alerts, &self.report).serialize(serializer)
    }
}

/// The replays must have been prepared with the same series and options.
pub fn reports(replays: &[Prepared<'_>], progress: Progress) -> Result<Vec<Report>, InputError> {
    let Some(first) = replays.first() else { return Ok(Vec::new()) };
    let wanted: Vec<_> = replays.iter().map(wanted_for_report).collect();
    let variants: Vec<_> = replays.iter().zip(&wanted).map(|(replay, wanted)| replay.variant(wanted)).collect();
    let settings = Settings { lineage: Lineage::Kept, ..first.engine.settings };
    let meter = progress.start("evaluating");
    let outcomes = engine::run(&variants, &Options { meter: Some(&*meter), settings, ..first.engine.clone() });
    let mut every_instance = Vec::new();
    let mut reports = Vec::new();
    for (replay, outcome) in replays.iter().zip(outcomes) {
        let mut sent = notify(replay, &outcome.histories)?;
        let outcome = replay.narrowed(outcome);
        if !replay.filter.is_empty() {
            let instances = outcome.histories.iter().flat_map(|history| &history.instances);
            every_instance.extend(instances.filter(|it| !it.stretches.is_empty()).map(|it| it.labels.clone()));
        }
        let is_judged = replay.alertmanager.is_some() || replay.incidents.is_some();
        let subjects = if is_judged { subjects(replay, &outcome.histories) } else { Vec::new() };
        if let Some(sent) = &mut sent {
            narrow_notifications(replay, sent, &subjects);
        }
        let mut report = write_up(replay, outcome);
        report.score = judge(replay).map(|judge| judge.score(&subjects, sent.as_ref()));
        if let Some(score) = &mut report.score {
            explain_not_told(replay, sent.as_ref(), score);
        }
        report.notes.extend(notes_on_incidents(replay, &subjects));
        add_notifications(replay, sent, &mut report);
        reports.push(report);
    }
    if !first.filter.is_empty() && reports.iter().all(|report| report.alerts.is_empty()) {
        return Err(first.filter.selects_nothing(&every_instance));
    }
    Ok(reports)
}

fn wanted_for_report(replay: &Prepared<'_>) -> Wanted {
    let mut wanted = Wanted { transitions_from: Some(replay.from), ..replay.running.wanted() };
    if replay.alertmanager.is_some() {
        wanted.rules = replay.running.rules.alerts().collect();
    }
    wanted
}

fn write_up(replay: &Prepared<'_>, mut outcome: Outcome) -> Report {
    let mut resets = reset_records(replay, &outcome.histories);
    resets.retain(|reset| replay.filter.allows(&reset.labels.with([(ALERT_NAME, &reset.alert)])));
    replay.apply_filter(&mut outcome.histories);
    let mut report = Report {
        version: 1,
        from: replay.from,
        to: replay.to,
        transitions: Vec::new(),
        gaps: Vec::new(),
        resets,
        budgets: budgets(replay, &outcome.store, replay.to),
        alerts: Vec::new(),
        notes: notes(replay, &outcome),
        score: None,
        agreement: None,
        outages: replay.outages(),
        notifications: None,
        receivers: Vec::new(),
        mishaps: Vec::new(),
        when_compiled: None,
        sender: replay.sender.clone(),
        zone: replay.zone,
        step: replay.shortest_interval,
        start: replay.start,
        is_of_server: replay.series.fetch.is_some(),
        why_none_is_judged: why_none_is_judged(replay),
    };
    let distinctions = distinctions(&replay.running.rules, &outcome.histories);
    for history in &mut outcome.histories {
        mark_doubtful(replay, history);
    }
    report.agreement = agreement(replay, &outcome.histories);
    for (history, distinction) in outcome.histories.into_iter().zip(distinctions) {
        let alert_index = report.alerts.len();
        let mut alert = summary(&history, distinction, replay.steps(history.rule), replay.from, replay.to);
        if !outcome.failures.is_empty() {
            let read = replay.running.rules.dependencies().closure([history.rule]);
            alert.has_failed = read.iter().any(|rule| outcome.failures.contains_key(rule));
        }
        mark_unsettled(replay, &mut alert);
        report.alerts.push(alert);
        report.gaps.extend(gaps(replay, &history, alert_index));
        report.transitions.extend(history.transitions.into_iter().map(|it| Transition { alert_index, ..it }));
    }
    report.transitions.sort_by(|a, b| (a.time, a.alert_index, &a.labels).cmp(&(b.time, b.alert_index, &b.labels)));
    report.gaps.sort_by(|a, b| (a.from, a.alert_index, &a.labels).cmp(&(b.from, b.alert_index, &b.labels)));
    restore_selectors(replay.series, &mut report);
    report
}

/// Shows what the user wrote in place of the names under which a server's results were stored.
fn restore_selectors(series: &SeriesSet, report: &mut Report) {
    let Some(results) = &series.server_results else { return };
    let conditions = report.transitions.iter_mut().flat_map(|transition| &mut transition.conditions);
    let of_gaps = report.gaps.iter_mut().map(|gap| &mut gap.selector);
    for selector in conditions.filter_map(|condition| condition.selector.as_mut()).chain(of_gaps) {
        if let Some(written) = results.shown_as.get(selector) {
            selector.clone_from(written);
        }
    }
}

fn reset_records(replay: &Prepared<'_>, histories: &[History]) -> Vec<ResetRecord> {
    let mut records: Vec<_> = histories.iter().flat_map(|history| history.resets.iter().cloned()).collect();
    for (place, reset) in replay.engine.resets.iter().enumerate() {
        if !replay.scope.includes(&reset.alertname) || records.iter().any(|(matched, _)| *matched == place) {
            continue;
        }
        if let Some(time) = replay.reset_time(reset) {
            let record = ResetRecord {
                time,
                alert: reset.alertname.clone(),
                labels: reset.labels.clone(),
                by: reset.by.clone(),
                outcome: ResetOutcome::NotHeld,
            };
            records.push((place, record));
        }
    }
    records.sort_by(|(a_place, a), (b_place, b)| (a.time, a_place, &a.labels).cmp(&(b.time, b_place, &b.labels)));
    records.into_iter().map(|(_, record)| record).filter(|record| record.time >= replay.from).collect()
}
