//! A drill from start to finish.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::covers::Watchers;
use super::emit::{self, Case};
use super::findings::{Weakness, findings, weaknesses};
use super::known;
use super::options::DrillOptions;
use super::paging::paging;
use super::real_series::present_series;
use super::report::{Drill, DrillReport};
use super::subject::{Subject, Tried};
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::time::Duration;
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{RuleId, RuleSet};
use crate::model::server::ServerFacts;
use crate::render::words::some_names;
use crate::run::fault::FaultKind;
use crate::search::cases::Scraping;
use crate::search::faults::DrillOutcome;

/// Lays each fault over made-up series for each alert, and says what the alert does then. It needs no data.
pub fn drill(rules: &RuleSet, options: &DrillOptions) -> Result<DrillReport, InputError> {
    rules.require_alerts(&options.alerts)?;
    let analysis = Analysis::new(rules.groups(), Deployment::OneServer);
    let is_chosen =
        |id: &RuleId| options.alerts.is_empty() || options.alerts.iter().any(|it| analysis.rule(*id).raises(it));
    let alerts: Vec<_> = analysis.alerts().filter(is_chosen).collect();
    if alerts.is_empty() {
        return Err(InputError::new("there is no alert to drill"));
    }
    let real = options
        .series
        .as_ref()
        .map(|source| present_series(&analysis, &alerts, source, options.progress))
        .transpose()?;
    let server = real.as_ref().and_then(|series| series.server());
    let usual_interval = options.usual_interval(server.and_then(|it| it.interval));
    let scraping = Scraping { interval: options.scrape_interval, real: real.as_ref().map(|series| &series.store) };
    let faults = options.chosen_faults();

    let meter = options.progress.start("drilling");
    let done = AtomicUsize::new(0);
    let subject = |id: &RuleId| {
        let subject = Subject::drill(&analysis, *id, usual_interval, scraping, &faults);
        meter.share((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / alerts.len() as f64);
        subject
    };
    let subjects: Vec<_> = alerts.par_iter().map(subject).collect();

    let watchers = Watchers::of(&analysis, usual_interval);
    let external_labels = server.and_then(|it| it.external_labels.clone()).unwrap_or_default();
    let of_subject = |subject| drills(subject, &faults, &watchers, &external_labels, options);
    let drills: Vec<_> = subjects.par_iter().map(of_subject).collect::<Result<_, _>>()?;
    let mut report = DrillReport {
        version: 1,
        passed: true,
        drills: drills.into_iter().flatten().collect(),
        findings: Vec::new(),
        notes: notes(&subjects, &faults),
        new_baseline: None,
        test_file: None,
        fail_on: options.fail_on.clone(),
        fault_count: faults.len(),
        is_close_up: !options.alerts.is_empty(),
    };
    if let Some(baseline) = &options.baseline {
        known::apply(baseline, &mut report)?;
    }
    report.passed = !report.drills.iter().any(|drill| drill.fails_for(&options.fail_on));
    let weaknesses = weaknesses(&subjects, &report.drills, faults.len());
    let test_file = options
        .test_path
        .as_ref()
        .map(|path| emit::test_file(rules, path, &cases(&subjects, &weaknesses, options), usual_interval));
    let findings = findings(&weaknesses, rules, options);
    Ok(DrillReport { findings, test_file: test_file.transpose()?, ..report })
}

/// One for each of `faults`.
fn drills(
    subject: &Subject<'_>,
    faults: &[FaultKind],
    watchers: &Watchers<'_>,
    external_labels: &Labels,
    options: &DrillOptions,
) -> Result<Vec<Drill>, InputError> {
    let location = subject.rule().own_location();
    let line = location.position().0;
    let mut all = Vec::new();
    for (place, &fault) in faults.iter().enumerate() {
        let mut drill = Drill {
            alert: subject.rule().name().to_owned(),
            file: location.source.name.clone(),
            line,
            fault,
            outcome: DrillOutcome::NotApplicable,
            also_fires_falsely: false,
            reason: None,
            covered_by: Vec::new(),
            paging: None,
            is_known: false,
        };
        match &subject.result {
            Tried::ReadsNoSeries => {}
            Tried::CannotTell(reason) => {
                (drill.outcome, drill.reason) = (DrillOutcome::CannotTell, Some(reason.clone()))
            }
            Tried::OnPlot(plot, drilled) => {
                drill.outcome = drilled[place].outcome();
                drill.also_fires_falsely = drilled[place].false_firing.is_some();
                if let Some(trial) = &drilled[place].gravest {
                    drill.covered_by = watchers.covering(subject.runner(), plot, trial);
                    let count = |alertmanager| paging(alertmanager, external_labels, subject.runner(), plot, trial);
                    drill.paging = options.alertmanager.as_ref().map(count).transpose()?;
                }
            }
        }
        all.push(drill);
    }
    Ok(all)
}

/// A test for each finding. A fault that was asked for by name gets one even where the alert holds.
fn cases<'a>(subjects: &'a [Subject<'a>], weaknesses: &[Weakness<'a>], options: &DrillOptions) -> Vec<Case<'a>> {
    let mut cases: Vec<_> =
        weaknesses.iter().map(|it| Case { runner: it.subject.runner(), plot: it.plot, trial: it.trial }).collect();
    if options.faults.is_empty() {
        return cases;
    }
    for subject in subjects {
        let Tried::OnPlot(plot, drilled) = &subject.result else { continue };
        let holding =
            drilled.iter().filter(|it| it.outcome() == DrillOutcome::Holds).filter_map(|it| it.gravest.as_ref());
        cases.extend(holding.map(|trial| Case { runner: subject.runner(), plot, trial }));
    }
    cases
}

fn notes(subjects: &[Subject<'_>], faults: &[FaultKind]) -> Vec<String> {
    let names_where = |is_so: &dyn Fn(&Subject<'_>) -> bool| {
        Some(some_names(subjects.iter().filter(|it| is_so(it)).map(|it| it.rule().name())))
            .filter(|names| !names.is_empty())
    };
    let waits_again = |subject: &Subject<'_>| {
        let is_unrestored = |length: Duration| length.is_positive() && length < ServerFacts::USUAL_GRACE_PERIOD;
        faults.contains(&FaultKind::ServerRestart)
            && subject.rule().policy().is_some_and(|it| it.holds() && is_unrestored(it.pending_for))
    };
    let made_up = names_where(&|subject| subject.lacks_real_series)
        .map(|names| format!("The given series could not make these fire, so made-up labels were used: {names}."));
    let pending = names_where(&waits_again).map(|names| {
        format!("After a restart, a compiled hold is kept, but its alert is pending again for its `for`: {names}.")
    });
    made_up.into_iter().chain(pending).collect()
}
