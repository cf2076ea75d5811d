//! One trial, as a sentence and as two timelines.

use super::report::Timelines;
use crate::base::labels::{INSTANCE, JOB};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::render::strip::cells;
use crate::render::times::rough;
use crate::run::engine::{AlertKind, InstanceHistory};
use crate::run::fault::{FaultKind, as_predecessor};
use crate::search::faults::{DrillOutcome, Moment, Plot, Run, Runner, Trial};

/// How many evaluations are shown before the first event, and after the last.
const MARGIN: usize = 5;
const MOST_INSTANCES: usize = 2;

/// `When job="api" is replaced during the trouble, it resolves for 11m.`
pub fn story(runner: Runner<'_>, plot: &Plot, trial: &Trial) -> String {
    let fault = &trial.fault;
    let target = match fault.target.0.iter().find(|matcher| matcher.name == JOB) {
        Some(job) if plot.targets.len() > 1 => format!("the target of {job}"),
        _ => "its target".to_owned(),
    };
    let what = match fault.kind {
        FaultKind::MissedScrape => format!("one scrape of {target} fails"),
        FaultKind::TargetDown => format!("{target} is down for {}", fault.length),
        FaultKind::TargetReplaced => format!("{target} is replaced"),
        FaultKind::TargetDoubled => format!("{target} and its successor overlap for {}", fault.length),
        FaultKind::CounterReset => format!("the counters of {target} start again"),
        FaultKind::FirstError => "a counter is born with its first events".to_owned(),
        FaultKind::NoTraffic => format!("the counters of {target} stand still for {}", fault.length),
        FaultKind::LateSamples => format!("samples begin to arrive {} late", fault.length),
        FaultKind::ServerRestart => format!("Prometheus is down for {}", fault.length),
    };
    let when = match trial.moment {
        Moment::DuringTheTrouble => " during the trouble",
        Moment::AtItsStart => " as the trouble begins",
        Moment::BeforeIt if fault.kind != FaultKind::FirstError => " before the trouble",
        Moment::InCalm => " and nothing is wrong",
        Moment::AtABurst => ", and no more follow",
        Moment::BeforeIt => "",
    };
    format!("When {what}{when}, {}.", consequence(runner, plot, trial))
}

fn consequence(runner: Runner<'_>, plot: &Plot, trial: &Trial) -> String {
    let [undisturbed, disturbed] = trial.runs(runner, plot);
    let time = trial.verdict.time;
    let own = disturbed.firings.iter().filter(|(labels, _)| as_predecessor(labels) == trial.verdict.instance);
    let next = own.flat_map(|(_, firings)| firings).filter(|firing| firing.to > time).min();
    match (trial.verdict.outcome, &disturbed.failure, next) {
        (DrillOutcome::Fails, Some(failure), _) => {
            let rule =
                if failure.rule == runner.rule().name() { "it".to_owned() } else { format!("`{}`", failure.rule) };
            format!("{rule} fails: {}", failure.message.split(';').next().unwrap_or_default())
        }
        (DrillOutcome::Misses, ..) => "it never fires".to_owned(),
        (DrillOutcome::ResolvesFalsely, _, Some(next)) => {
            format!("it resolves, and fires again {} later", rough(next.from - time))
        }
        (DrillOutcome::ResolvesFalsely, _, None) => "it resolves, and does not fire again".to_owned(),
        (DrillOutcome::FiresFalsely, _, Some(firing)) if firing.to < Timestamp::MAX => {
            format!("it fires for {}", rough(firing.length()))
        }
        (DrillOutcome::FiresAgain, ..) => "it fires a second time, under other labels".to_owned(),
        (DrillOutcome::Delayed, _, Some(firing)) => {
            let usual = undisturbed.first_firing_from(plot.onset).map_or(plot.onset, |usual| usual.from);
            format!("it fires {} later", rough(firing.from - usual))
        }
        (outcome, ..) => format!("it {}", outcome.of_one()),
    }
}

/// The instance that is harmed, and its successor.
fn harmed<'r>(run: &'r Run, trial: &Trial) -> Vec<&'r InstanceHistory> {
    let own =
        run.histories.iter().filter(|history| history.kind == AlertKind::Own).flat_map(|history| &history.instances);
    let mut all: Vec<_> = own.filter(|it| as_predecessor(&it.labels).includes(&trial.verdict.instance)).collect();
    all.sort_by_key(|instance| {
        (instance.stretches.iter().all(|it| !it.state.is_active()), instance.labels.get(INSTANCE))
    });
    all.truncate(if trial.fault.kind.gives_a_successor() { MOST_INSTANCES } else { 1 });
    all
}

pub fn timelines(runner: Runner<'_>, plot: &Plot, trial: &Trial) -> Timelines {
    let [undisturbed, disturbed] = trial.runs(runner, plot);
    let (step, end) = (plot.step, disturbed.steps.last());
    let fault = match trial.fault.kind {
        FaultKind::LateSamples => Period { from: trial.fault.at, to: Timestamp::MAX },
        _ => Period { from: trial.fault.at, to: trial.fault.at + trial.fault.length.max(Duration::MILLISECOND) },
    };
    let trouble = match trial.moment {
        Moment::InCalm => None,
        Moment::AtABurst => Some(Period { from: plot.onset + step, to: plot.onset + step.times(2) }),
        _ => Some(Period { from: plot.onset + step, to: Timestamp::MAX }),
    };
    let changes = disturbed.firings.values().flatten().flat_map(|it| [it.from, it.to]).filter(|time| *time <= end);
    let last = changes.chain([trial.verdict.time, trial.fault.period().to]).max().unwrap_or(end);
    let first = trouble.map_or(fault.from, |it| it.from.min(fault.from)).floor_to(step);
    let cells = cells(first - step.times(MARGIN), (last + step.times(MARGIN)).min(end), step);

    let mut spans = vec![("trouble", Vec::from_iter(trouble)), ("fault", vec![fault])];
    if let (Some(failure), Some(history)) = (&disturbed.failure, disturbed.histories.first()) {
        let first_failure = Period { from: failure.time, to: failure.time + step };
        spans.push(("rule fails", [&history.silent[..], &[first_failure]].concat()));
    }
    let mut instances = Vec::new();
    for (names, run) in [(["undisturbed", ""], &undisturbed), (["under the fault", "its successor"], &disturbed)] {
        let shown = harmed(run, trial);
        instances.extend(shown.is_empty().then(|| (names[0], Vec::new())));
        for (name, instance) in names.into_iter().zip(shown).filter(|(name, _)| !name.is_empty()) {
            instances.push((name, instance.stretches.iter().map(|stretch| (stretch.start, stretch.state)).collect()));
        }
    }
    Timelines { cells, spans, instances }
}
