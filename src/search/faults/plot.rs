//! Puts an alert's states in order of time, so that each fault has room before, at the start of and during the trouble.

use super::purpose::Purpose;
use super::run::Runner;
use super::targets::{targets, with_target_labels, with_up};
use crate::base::labels::{INSTANCE, JOB, Labels};
use crate::base::time::{Duration, Timestamp};
use crate::model::server::ServerFacts;
use crate::run::fault::FaultKind;
use crate::search::cases::{Contender, Scenario, Scraping, States, TestEnvironment, find_states};

/// Long enough for the lookback to run out, and for Alertmanager to take a turn.
const A_WHILE: Duration = Duration::minutes(10);
/// A longer window has begun to fill, but is not full, when a fault comes during the trouble.
const LONGEST_SETTLING: Duration = Duration::hours(1);
/// Of each job. More would only be the same again.
const TARGETS_TRIED: usize = 2;

/// When a fault comes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    DuringTheTrouble,
    AtItsStart,
    BeforeIt,
    /// There is no trouble at all.
    InCalm,
    /// The trouble lasts for one scrape.
    AtABurst,
}

#[derive(Clone)]
pub struct Plot {
    pub states: States,
    pub step: Duration,
    pub purpose: Purpose,
    /// Whether the alert's firings have the label `instance`.
    pub keeps_instance: bool,
    pub targets: Vec<Labels>,
    /// From here on the alert is calm.
    pub settled: Timestamp,
    /// The last moment of the calm.
    pub onset: Timestamp,
    /// How long after that the alert fires.
    pub detection: Duration,
    /// A time at which it has been firing for a while.
    pub height: Timestamp,
    /// How long the alert takes to show what a fault has done to it.
    aftermath: Duration,
}

impl Plot {
    /// The error says why there is none.
    pub fn find(runner: Runner<'_>, scraping: Scraping<'_>) -> Result<Self, String> {
        let Contender { rules, id } = runner.alert;
        let selectors: Vec<_> = rules.ids().flat_map(|id| rules.rule(id).expr.written.selectors()).collect();
        // Only its rule could tell what a fault does to a record.
        let is_foreign_record =
            |name: &&str| name.matches(':').count() >= 2 && rules.writers().recording(name).is_empty();
        if let Some(name) = selectors.iter().filter_map(|selector| selector.metric_name()).find(is_foreign_record) {
            return Err(format!("it reads `{name}`, whose recording rule was not given"));
        }
        let environment = TestEnvironment::new(rules, runner.step, Runner::COUNTING);
        find_states(&environment, *id, scraping, |states| Self::of(runner, with_up(with_target_labels(&states))))
    }

    /// `None` unless the alert is silent in the calm, and fires in the trouble.
    pub fn of(runner: Runner<'_>, states: States) -> Option<Self> {
        let step = runner.step;
        let in_steps = |length: Duration| step.times(length.steps_of(step));
        let policy = runner.rule().policy()?;
        let depth = runner.alert.rules.dependencies().stages.last().map_or(0, |stage| stage.level);
        let a_while = in_steps(A_WHILE.max(step.times(depth + 3)));
        let settled = Timestamp::EPOCH + in_steps(states.warm_up + policy.keep_firing_for) + a_while;
        let onset = settled + in_steps(FaultKind::TargetDown.usual_length()) + step;
        let mut plot = Self {
            purpose: Purpose::of(runner.alert, &states, false),
            targets: some_targets(&states),
            states,
            step,
            keeps_instance: false,
            settled,
            onset,
            detection: Duration::ZERO,
            height: onset,
            aftermath: in_steps(policy.pending_for) + a_while,
        };
        let calm = runner.run(&plot.series(Moment::InCalm).store(), plot.end(Moment::InCalm), None);
        if calm.failure.is_some() || calm.first_firing_from(settled).is_some() {
            return None;
        }

        // A window takes as long to fill with trouble as it has calm in it.
        let settling = in_steps(plot.states.window.min(LONGEST_SETTLING)) + step.times(2);
        plot.height = onset
            + in_steps(plot.states.window).min((onset - Timestamp::EPOCH).times(2))
            + in_steps(plot.states.warm_up)
            + plot.aftermath;
        let probe = runner.run(&plot.series(Moment::AtItsStart).store(), plot.end(Moment::AtItsStart), None);
        let firing =
            probe.first_firing_from(settled).filter(|firing| probe.failure.is_none() && firing.from > onset)?;
        plot.detection = firing.from - onset;
        // By then it would be firing with a `for` that outlasts a restart too, so that such a mend passes the same test.
        let settling = settling.max(in_steps(ServerFacts::USUAL_GRACE_PERIOD - policy.pending_for) + step.times(2));
        plot.height = firing.from
            + settling.min(in_steps(Duration((firing.to.min(probe.steps.last()) - firing.from).millis() / 3)));
        plot.aftermath = plot.aftermath.max(plot.detection + a_while);
        plot.keeps_instance = probe.firings.keys().any(|labels| labels.get(INSTANCE).is_some());
        plot.purpose = Purpose::of(runner.alert, &plot.states, plot.keeps_instance);
        Some(plot)
    }

    /// When a fault of this length begins. It is the time of an evaluation, so that no fault slips between two.
    pub fn start(&self, moment: Moment, length: Duration) -> Timestamp {
        match moment {
            Moment::InCalm => self.settled,
            Moment::BeforeIt => (self.onset - length).floor_to(self.step) - self.step,
            Moment::AtItsStart => self.onset + self.step,
            Moment::AtABurst => self.onset,
            Moment::DuringTheTrouble => self.height,
        }
    }

    pub fn end(&self, moment: Moment) -> Timestamp {
        let latest = if moment == Moment::InCalm { self.settled } else { self.height };
        (latest + FaultKind::TargetDown.usual_length() + self.aftermath).ceil_to(self.step)
    }

    /// The undisturbed series for a fault at this moment.
    pub fn series(&self, moment: Moment) -> Scenario {
        let States { calm, trouble, .. } = &self.states;
        let end = self.end(moment);
        let until_the_onset = calm.until(self.onset - Timestamp::EPOCH);
        match moment {
            Moment::InCalm => calm.until(end - Timestamp::EPOCH),
            Moment::AtABurst => until_the_onset.then(trouble, calm.interval).then(calm, end - self.onset),
            Moment::BeforeIt | Moment::AtItsStart | Moment::DuringTheTrouble => {
                until_the_onset.then(trouble, end - self.onset)
            }
        }
    }
}

fn some_targets(states: &States) -> Vec<Labels> {
    let mut all = Vec::from_iter(targets(states));
    all.sort_by(|one, other| one.get(JOB).cmp(&other.get(JOB)));
    let by_job = all.chunk_by(|one, other| one.get(JOB) == other.get(JOB));
    by_job.flat_map(|of_job| of_job.iter().take(TARGETS_TRIED)).cloned().collect()
}
