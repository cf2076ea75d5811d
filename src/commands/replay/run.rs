//! A replay from start to finish.

use super::options::ReplayOptions;
use super::prepared::Prepared;
use super::report::Report;
use super::summary::summary;
use crate::base::diagnostic::InputError;
use crate::base::labels::ALERT_NAME;
use crate::model::rules::RuleSet;
use crate::model::series::{Content, SeriesSet};
use crate::run::alert::ResetOutcome;
use crate::run::engine::{self, History, Options, Outcome, ResetRecord, Transition, Wanted, Watcher};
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
    let replays: Vec<_> =
        variants.iter().map(|rules| Prepared::new(rules, series, options)).collect::<Result<_, _>>()?;
    Prepared::check_alert_filter(&replays, options)?;
    reports(&replays, None)
}

/// The replays must have been prepared with the same series and options.
pub fn reports(replays: &[Prepared<'_>], watcher: Option<&dyn Watcher>) -> Result<Vec<Report>, InputError> {
    let Some(first) = replays.first() else { return Ok(Vec::new()) };
    let wanted: Vec<_> = replays.iter().map(Prepared::wanted_for_report).collect();
    let variants: Vec<_> = replays.iter().zip(&wanted).map(|(replay, wanted)| replay.variant(wanted)).collect();
    let settings = Settings { lineage: Lineage::Kept, ..first.engine.settings };
    let outcomes = engine::run(&variants, &Options { watcher, settings, ..first.engine.clone() });
    let mut every_instance = Vec::new();
    let mut reports = Vec::new();
    for (replay, outcome) in replays.iter().zip(outcomes) {
        let mut sent = replay.notify(&outcome.histories)?;
        let outcome = replay.narrowed(outcome);
        if !replay.filter.is_empty() {
            let instances = outcome.histories.iter().flat_map(|history| &history.instances);
            every_instance.extend(instances.filter(|it| !it.stretches.is_empty()).map(|it| it.labels.clone()));
        }
        let is_judged = replay.alertmanager.is_some() || replay.incidents.is_some();
        let subjects = if is_judged { replay.subjects(&outcome.histories) } else { Vec::new() };
        if let Some(sent) = &mut sent {
            replay.narrow_notifications(sent, &subjects);
        }
        let mut report = replay.write_up(outcome);
        report.score = replay.judge().map(|judge| judge.score(&subjects, sent.as_ref()));
        report.notes.extend(replay.notes_on_incidents(&subjects));
        replay.add_notifications(sent, &mut report);
        reports.push(report);
    }
    if !first.filter.is_empty() && reports.iter().all(|report| report.alerts.is_empty()) {
        return Err(first.filter.selects_nothing(&every_instance));
    }
    Ok(reports)
}

impl Prepared<'_> {
    fn wanted_for_report(&self) -> Wanted {
        let mut wanted = Wanted { transitions_from: Some(self.from), ..self.roster.wanted() };
        if self.alertmanager.is_some() {
            wanted.rules = self.roster.rules.alerts().collect();
        }
        wanted
    }

    fn write_up(&self, mut outcome: Outcome) -> Report {
        let mut resets = self.reset_records(&outcome.histories);
        resets.retain(|reset| self.filter.allows(&reset.labels.with([(ALERT_NAME, &reset.alert)])));
        self.apply_filter(&mut outcome.histories);
        let mut report = Report {
            version: 1,
            from: self.from,
            to: self.to,
            transitions: Vec::new(),
            gaps: Vec::new(),
            resets,
            budgets: self.budgets(&outcome.store, self.to),
            alerts: Vec::new(),
            notes: self.notes(&outcome),
            score: None,
            notifications: None,
            receivers: Vec::new(),
            external_labels: self.engine.external.labels.clone(),
            zone: self.zone,
        };
        let distinctions = self.distinctions(&outcome.histories);
        for (mut history, distinction) in outcome.histories.into_iter().zip(distinctions) {
            let alert_index = report.alerts.len();
            let mut alert = summary(&history, distinction, self.steps(history.rule), self.from, self.to);
            if !outcome.failures.is_empty() {
                let read = self.roster.rules.dependencies().closure([history.rule]);
                alert.has_failed = read.iter().any(|rule| outcome.failures.contains_key(rule));
            }
            report.alerts.push(alert);
            report.gaps.extend(self.gaps(&history, alert_index));
            self.mark_doubtful(&mut history);
            report.transitions.extend(history.transitions.into_iter().map(|it| Transition { alert_index, ..it }));
        }
        report.transitions.sort_by(|a, b| (a.time, a.alert_index, &a.labels).cmp(&(b.time, b.alert_index, &b.labels)));
        report.gaps.sort_by(|a, b| (a.from, a.alert_index, &a.labels).cmp(&(b.from, b.alert_index, &b.labels)));
        self.restore_selectors(&mut report);
        report
    }

    /// Shows what the user wrote in place of the names under which a server's results were stored.
    fn restore_selectors(&self, report: &mut Report) {
        let Content::ServerResults { shown_as } = &self.series.content else { return };
        let conditions = report.transitions.iter_mut().flat_map(|transition| &mut transition.conditions);
        let of_gaps = report.gaps.iter_mut().map(|gap| &mut gap.selector);
        for selector in conditions.filter_map(|condition| condition.selector.as_mut()).chain(of_gaps) {
            if let Some(written) = shown_as.get(selector) {
                selector.clone_from(written);
            }
        }
    }

    fn reset_records(&self, histories: &[History]) -> Vec<ResetRecord> {
        let mut records: Vec<_> = histories.iter().flat_map(|history| history.resets.iter().cloned()).collect();
        for (place, reset) in self.engine.resets.iter().enumerate() {
            if !self.scope.includes(&reset.alertname) || records.iter().any(|(matched, _)| *matched == place) {
                continue;
            }
            if let Some(time) = self.reset_time(reset) {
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
        records.into_iter().map(|(_, record)| record).filter(|record| record.time >= self.from).collect()
    }
}
