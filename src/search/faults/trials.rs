//! Lays each fault over each of an alert's targets, at each moment.

use std::cell::OnceCell;

use super::judge::{Judge, Verdict};
use super::outcome::DrillOutcome;
use super::plot::{Moment, Plot};
use super::run::{Run, Runner};
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::model::series::Store;
use crate::model::server::ServerFacts;
use crate::run::fault::{Counters, Fault, FaultKind};
use crate::syntax::promql::Selector;

/// One fault at one moment on one target, and what came of it.
#[derive(Clone)]
pub struct Trial {
    pub fault: Fault,
    pub moment: Moment,
    pub verdict: Verdict,
}

/// What one fault does to one alert.
#[derive(Clone)]
pub struct Drilled {
    pub kind: FaultKind,
    /// `None` if the fault cannot befall the alert.
    pub gravest: Option<Trial>,
    /// A false firing, if a graver outcome would hide it.
    pub false_firing: Option<Trial>,
}

impl Drilled {
    pub fn outcome(&self) -> DrillOutcome {
        self.gravest.as_ref().map_or(DrillOutcome::NotApplicable, |trial| trial.verdict.outcome)
    }

    pub fn fires_falsely(&self) -> bool {
        self.outcome() == DrillOutcome::FiresFalsely || self.false_firing.is_some()
    }

    /// Whether this has a harm that `other` has not.
    pub fn is_worse_than(&self, other: &Self) -> bool {
        (self.outcome().is_harmful() && self.outcome() < other.outcome())
            || (self.fires_falsely() && !other.fires_falsely())
    }
}

impl Trial {
    /// The disturbed series.
    pub fn series(&self, runner: Runner<'_>, plot: &Plot) -> Store {
        let mut store = plot.series(self.moment).store();
        self.fault.lay_over(&mut store, &Counters::of(&runner.alert.rules));
        store
    }

    /// The undisturbed run, and the disturbed one.
    pub fn runs(&self, runner: Runner<'_>, plot: &Plot) -> [Run; 2] {
        let end = plot.end(self.moment);
        [
            runner.run(&plot.series(self.moment).store(), end, None),
            runner.run(&self.series(runner, plot), end, self.fault.outage()),
        ]
    }
}

struct Undisturbed {
    series: Store,
    run: Run,
}

struct Drill<'a> {
    runner: Runner<'a>,
    plot: &'a Plot,
    counters: Counters,
    calm: OnceCell<Undisturbed>,
    trouble: OnceCell<Undisturbed>,
    burst: OnceCell<Undisturbed>,
}

pub fn drill_alert(runner: Runner<'_>, plot: &Plot, faults: &[FaultKind]) -> Vec<Drilled> {
    let [calm, trouble, burst] = [const { OnceCell::new() }; 3];
    let drill = Drill { runner, plot, counters: Counters::of(&runner.alert.rules), calm, trouble, burst };
    faults.iter().map(|kind| drill.under(*kind)).collect()
}

impl Drill<'_> {
    fn undisturbed(&self, moment: Moment) -> &Undisturbed {
        let cell = match moment {
            Moment::InCalm => &self.calm,
            Moment::AtABurst => &self.burst,
            Moment::BeforeIt | Moment::AtItsStart | Moment::DuringTheTrouble => &self.trouble,
        };
        cell.get_or_init(|| {
            let series = self.plot.series(moment).store().shareable();
            Undisturbed { run: self.runner.run(&series, self.plot.end(moment), None), series }
        })
    }

    fn moments(&self, kind: FaultKind) -> Vec<Moment> {
        match kind {
            _ if kind.gives_a_successor() && self.plot.purpose.is_about_instance => Vec::new(),
            // Errors that go on are seen one scrape later. Only an alert that one burst sets off can miss them.
            FaultKind::FirstError
                if self.undisturbed(Moment::AtABurst).run.first_firing_from(self.plot.onset).is_some() =>
            {
                vec![Moment::AtABurst]
            }
            FaultKind::FirstError => vec![Moment::BeforeIt],
            _ => vec![Moment::DuringTheTrouble, Moment::InCalm, Moment::AtItsStart, Moment::BeforeIt],
        }
    }

    fn under(&self, kind: FaultKind) -> Drilled {
        let everything = [Labels::default()];
        let targets = if kind == FaultKind::ServerRestart { &everything[..] } else { &self.plot.targets };
        let mut trials = Vec::new();
        for moment in self.moments(kind) {
            for target in targets {
                trials.extend(self.trials(self.fault(kind, moment, target), moment));
            }
        }
        let gravest = trials.iter().min_by_key(|trial| trial.verdict.outcome).cloned();
        let hides_false_firing = gravest.as_ref().is_some_and(|it| it.verdict.outcome < DrillOutcome::FiresFalsely);
        let false_firing =
            trials.into_iter().find(|it| hides_false_firing && it.verdict.outcome == DrillOutcome::FiresFalsely);
        Drilled { kind, gravest, false_firing }
    }

    fn fault(&self, kind: FaultKind, moment: Moment, target: &Labels) -> Fault {
        let length = kind.usual_length();
        // The scrape that an evaluation sees is the last one before it.
        let at = self.plot.start(moment, length).floor_to(self.plot.states.calm.interval);
        Fault { kind, at, length, target: Selector::of_pairs(target.iter()) }
    }

    /// One for each harm, or one that holds. None if the fault changes no series.
    fn trials(&self, fault: Fault, moment: Moment) -> Vec<Trial> {
        let undisturbed = self.undisturbed(moment);
        let mut series = undisturbed.series.clone();
        if !fault.lay_over(&mut series, &self.counters) {
            return Vec::new();
        }
        let disturbed = self.runner.run(&series, self.plot.end(moment), fault.outage());
        let mut harms = self.judge(&fault, moment).harms(&undisturbed.run, &disturbed);
        harms.retain(|harm| !self.is_meant(fault.kind, harm.outcome, &disturbed));
        if harms.is_empty() {
            harms.push(Verdict::holds());
        }
        harms.into_iter().map(|verdict| Trial { fault: fault.clone(), moment, verdict }).collect()
    }

    fn judge(&self, fault: &Fault, moment: Moment) -> Judge {
        let Plot { step, settled, onset, .. } = *self.plot;
        let pending_for = self.runner.rule().policy().map(|it| it.pending_for).unwrap_or_default();
        // Prometheus restores an alert after its second evaluation.
        let restoring = if pending_for >= ServerFacts::USUAL_GRACE_PERIOD { step.times(2) } else { Duration::ZERO };
        let scrape = self.plot.states.calm.interval;
        Judge {
            from: settled,
            onset: if moment == Moment::InCalm { Timestamp::MAX } else { onset },
            // A rate needs two scrapes to come back.
            tolerance: step.times((fault.length + scrape.times(2)).steps_of(step)),
            excused: fault.outage().map(|it| Period { from: it.from, to: it.to.ceil_to(step) + restoring }),
        }
    }

    /// Whether the alert does just what its author wants of it under this fault.
    fn is_meant(&self, kind: FaultKind, outcome: DrillOutcome, disturbed: &Run) -> bool {
        let is_its_subject = match kind {
            FaultKind::TargetDown => self.plot.purpose.watches_presence,
            FaultKind::NoTraffic => self.plot.purpose.watches_traffic,
            _ => false,
        };
        match outcome {
            DrillOutcome::Fails => false,
            DrillOutcome::FiresFalsely => is_its_subject,
            _ => kind == FaultKind::TargetDown && disturbed.says_that_telemetry_is_missing(),
        }
    }
}
