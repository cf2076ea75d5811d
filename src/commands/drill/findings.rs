//! Makes one finding of each alert and cause, ranks them, and looks for mends.

use rayon::prelude::*;

use super::cause::Cause;
use super::mending::proved_mend;
use super::options::DrillOptions;
use super::report::{Drill, Finding};
use super::subject::{Subject, Tried};
use super::timelines::{story, timelines};
use crate::base::labels::{ALERT_NAME, INSTANCE, JOB};
use crate::commands::replay::Detail;
use crate::commands::replay::output::spread::{gravity, severity};
use crate::model::analysis::fixed_labels;
use crate::model::rules::RuleSet;
use crate::search::faults::{Plot, Trial};

/// Among more findings than this, only the first few of each cause get a mend.
const FEW_FINDINGS: usize = 40;
const MENDED_OF_A_CAUSE: usize = 3;

/// The labels that service discovery commonly gives a target.
const OF_TARGETS: [&str; 6] = [JOB, INSTANCE, "cluster", "namespace", "service", "pod"];

/// A harmful trial that stands for an alert's weakness.
pub struct Weakness<'a> {
    pub subject: &'a Subject<'a>,
    pub plot: &'a Plot,
    pub trial: &'a Trial,
    drill: &'a Drill,
    cause: Cause,
    severity: Option<String>,
}

impl Weakness<'_> {
    /// Whether the alert has only labels that its target may have too. Then the trouble may well end with that target.
    fn may_be_about_target(&self) -> bool {
        let is_of_series = |name: &&str| *name != ALERT_NAME && self.subject.rule().label(name).is_none();
        self.trial
            .verdict
            .instance
            .iter()
            .map(|(name, _)| name)
            .filter(is_of_series)
            .all(|name| OF_TARGETS.contains(&name))
    }
}

/// `drills` has those of each subject in turn. The result is ranked.
pub fn weaknesses<'a>(subjects: &'a [Subject<'a>], drills: &'a [Drill], fault_count: usize) -> Vec<Weakness<'a>> {
    let mut all = Vec::new();
    for (subject, drills) in subjects.iter().zip(drills.chunks(fault_count)) {
        let Tried::OnPlot(plot, drilled) = &subject.result else { continue };
        let labels = fixed_labels(&subject.rule().labels);
        let severity = severity(&labels).map(str::to_owned);
        let mut own = Vec::new();
        for (drilled, drill) in
            drilled.iter().zip(drills).filter(|(_, drill)| !drill.is_known && drill.outcome.is_harmful())
        {
            for trial in drilled.gravest.iter().chain(&drilled.false_firing) {
                let cause = Cause::of(drilled.kind, trial.verdict.outcome, plot.keeps_instance);
                own.push(Weakness { subject, plot, trial, drill, cause, severity: severity.clone() });
            }
        }
        own.sort_by_key(|it| (it.cause, it.trial.verdict.outcome));
        own.dedup_by_key(|it| it.cause);
        all.extend(own);
    }
    all.sort_by_cached_key(|it| {
        let is_excusable =
            !it.drill.covered_by.is_empty() || (it.cause == Cause::InstanceLabel && it.may_be_about_target());
        (it.cause, is_excusable, gravity(it.severity.as_deref().unwrap_or_default()), it.trial.verdict.outcome)
    });
    all
}

pub fn findings(weaknesses: &[Weakness<'_>], rules: &RuleSet, options: &DrillOptions) -> Vec<Finding> {
    let is_close_up = !options.alerts.is_empty();
    let mends_all = is_close_up || matches!(options.detail, Detail::Details) || weaknesses.len() <= FEW_FINDINGS;
    let places = weaknesses.chunk_by(|one, other| one.cause == other.cause).flat_map(|alike| 0..alike.len());
    let numbered: Vec<_> = weaknesses.iter().zip(places).collect();
    let finding = |&(Weakness { subject, plot, trial, drill, cause, severity }, place): &(&Weakness<'_>, usize)| {
        let runner = subject.runner();
        let is_of_drill = trial.verdict.outcome == drill.outcome;
        Finding {
            cause: *cause,
            alert: drill.alert.clone(),
            file: drill.file.clone(),
            line: drill.line,
            severity: severity.clone(),
            fault: drill.fault,
            outcome: trial.verdict.outcome,
            story: story(runner, plot, trial),
            covered_by: if is_of_drill { drill.covered_by.clone() } else { Vec::new() },
            paging: if is_of_drill { drill.paging } else { None },
            mend: if mends_all || place < MENDED_OF_A_CAUSE { proved_mend(rules, runner, plot, trial) } else { None },
            timelines: is_close_up.then(|| timelines(runner, plot, trial)),
            location: subject.rule().own_location(),
        }
    };
    numbered.par_iter().map(finding).collect()
}
