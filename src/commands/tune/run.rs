//! A tuning from start to finish.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::goal::{Goal, Measure};
use super::holdout::{self, Holdout, hold_out};
use super::knob::{Choice, KnobId, KnobKind};
use super::search::{Measurements, Search};
use super::space::{Space, SpaceOptions};
use super::target::Target;
use super::trials::{Trial, Trials};
use super::tries::Try;
use crate::base::diagnostic::InputError;
use crate::base::option_name::OptionName;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::commands::replay::{Note, NoteKind, Prepared, ReplayOptions, with_incidents};
use crate::input::series::SeriesSet;
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{Rule, RuleId, RuleSet};
use crate::run::score::Score;

/// What to tune, and how far.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TuneOptions {
    /// How each version is replayed. It must have incidents. Its `matchers` also pick among alerts of one name.
    pub replay: ReplayOptions,
    /// The values to try, in place of the usual ones.
    pub tries: Vec<Try>,
    /// How much later than now any incident may be detected.
    pub max_delay: Duration,
    /// Add nothing that has to be compiled before Prometheus loads it.
    pub stock: bool,
    alert: String,
}

impl TuneOptions {
    /// For the alert of this name, with the defaults of the command.
    pub fn new(alert: &str, replay: ReplayOptions) -> Self {
        Self {
            replay: ReplayOptions { alert: Some(regex::escape(alert)), ..replay },
            tries: Vec::new(),
            max_delay: Duration::minutes(5),
            stock: false,
            alert: alert.to_owned(),
        }
    }

    /// Versions of `rules` for [`fetch`](crate::fetch). Between them they read all that tuning will, and as far back.
    pub fn versions_to_fetch(&self, rules: &RuleSet) -> Result<Vec<RuleSet>, InputError> {
        let mut versions = vec![rules.clone()];
        versions.extend(Tuner::new(rules, self)?.farthest_versions()?);
        Ok(versions)
    }

    pub(crate) fn target<'r>(&self, rules: &'r RuleSet) -> Result<Target<'r>, InputError> {
        Target::find(rules, &self.alert, self.replay.matchers.as_deref().unwrap_or_default())
    }
}

/// Looks for a small change to one alert that makes it quieter over `series`, and loses no incident.
pub fn tune(rules: &RuleSet, series: &SeriesSet, options: &TuneOptions) -> Result<Tuning, InputError> {
    if series.server_results.is_some() {
        let message = format!("to try other windows, tuning needs raw samples: leave out {}", OptionName::Pushdown);
        return Err(InputError::of_options(message));
    }
    let tuner = Tuner::new(rules, options)?;
    let replay = with_incidents(&options.replay, rules, series)?;
    let meter = replay.progress.start("tuning");
    tuner.tune(series, &replay, &|tried| meter.count(tried))
}

struct Tuner<'r> {
    target: Target<'r>,
    space: Space<'r>,
    options: &'r TuneOptions,
}

/// The result of tuning. It serialises to the command's JSON.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Tuning {
    version: u32,
    pub(super) alert: String,
    pub(super) from: Timestamp,
    pub(super) to: Timestamp,
    /// What `cost` counts.
    pub(super) objective: Objective,
    #[serde(rename = "max_delay_seconds")]
    pub(super) max_delay: Duration,
    /// How many versions were tried.
    pub variants: usize,
    /// The rule as it is.
    pub present: Candidate,
    /// `None` if no version beats the present rule.
    pub best: Option<Candidate>,
    /// The best versions by other criteria, such as a single change.
    pub trade_offs: Vec<Candidate>,
    pub(super) holdout: Option<Holdout>,
    /// A unified diff from the rule's file to `tuned_file`.
    pub diff: String,
    /// What makes the result doubtful.
    pub notes: Vec<Note>,
    /// The text of the rule's file, with the best version.
    #[serde(skip)]
    pub tuned_file: String,
    /// Whether matchers were given, so that other instances and their incidents were not judged.
    #[serde(skip)]
    pub(super) is_narrowed: bool,
    #[serde(skip)]
    pub(super) zone: Zone,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    Firings,
    Notifications,
}

/// One version of the rule, and how it did.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Candidate {
    pub(super) merit: Merit,
    /// How it differs from the present rule.
    pub changes: Vec<KnobChange>,
    /// The expression of this version.
    pub expr: String,
    /// The number of firings, or with an Alertmanager, of notifications.
    pub cost: usize,
    /// The most by which it is later than the present rule.
    #[serde(rename = "delay_seconds")]
    pub delay: Duration,
    /// How long this version's instances were firing, added up.
    #[serde(rename = "firing_seconds")]
    pub time_firing: Duration,
    /// How its firings answer to the incidents.
    pub score: Score,
}

/// Why a version is shown.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Merit {
    Present,
    Best,
    OneChange,
    NoLater,
    NoLatch,
    CatchesMore,
    /// The version detects later than `max_delay` allows.
    Later,
}

/// One thing that a version changes.
#[derive(Serialize)]
#[non_exhaustive]
pub struct KnobChange {
    /// Such as `threshold` or `for`.
    pub knob: &'static str,
    /// The present value, as a rule file writes it.
    pub from: String,
    /// The version's value.
    pub to: String,
}

impl<'r> Tuner<'r> {
    fn new(rules: &'r RuleSet, options: &'r TuneOptions) -> Result<Self, InputError> {
        let target = options.target(rules)?;
        let analysis = Analysis::new(rules.groups(), Deployment::OneServer);
        let space_options = SpaceOptions {
            tries: &options.tries,
            max_delay: options.max_delay,
            may_latch: !options.stock && target.can_latch(),
        };
        let space = Space::new(target.rule, &analysis.facts(RuleId::new(target.place)), &space_options)?;
        Ok(Self { target, space, options })
    }

    /// Versions of the rules that, between them, read all that any version will, and as far back.
    fn farthest_versions(&self) -> Result<Vec<RuleSet>, InputError> {
        let knobs = &self.space.knobs;
        let longest: Choice = knobs.iter().map(|knob| knob.values.len() - 1).collect();
        let mut choices = vec![longest.clone()];
        for (id, knob) in knobs.iter_enumerated().filter(|(_, knob)| knob.kind == KnobKind::Window) {
            for place in 0..knob.values.len() - 1 {
                let mut choice = longest.clone();
                choice[id] = place;
                choices.push(choice);
            }
        }
        choices.iter().map(|choice| Ok(self.target.replaced_by(self.space.rule(choice)?))).collect()
    }

    /// `replay` has the incidents.
    fn tune(&self, series: &SeriesSet, replay: &ReplayOptions, progress: &dyn Fn(usize)) -> Result<Tuning, InputError> {
        let prepared = Prepared::new(self.target.rules, series, replay)?;
        let trials = Trials::new(&prepared, self.target.rule, &self.space.other_selectors());
        let trials = trials.ok_or_else(|| InputError::new("tuning needs incidents"))?;
        let first = run_one(&trials, self.target.rule)?;
        if let Some(failure) = &first.failure {
            return Err(InputError::new(format!("the rule fails as it is: {failure}")));
        }
        let parts = holdout::parts(&first.score);
        let present = Measure::of(&first, &parts);
        let goal = Goal::new(&present, &first.score, self.options.max_delay);
        let mut measurements =
            Measurements { space: &self.space, trials: &trials, parts: &parts, measures: BTreeMap::new(), progress };
        let mut tuning = Tuning {
            version: 1,
            alert: self.target.rule.name().to_owned(),
            from: trials.span().from,
            to: trials.span().to,
            objective: if replay.alertmanager.is_some() { Objective::Notifications } else { Objective::Firings },
            max_delay: goal.max_delay,
            variants: 0,
            present: self.candidate(Merit::Present, &self.space.present(), &trials, &goal)?,
            best: None,
            trade_offs: Vec::new(),
            holdout: None,
            diff: String::new(),
            notes: trials.notes(),
            is_narrowed: replay.matchers.as_ref().is_some_and(|matchers| !matchers.is_empty()),
            zone: replay.zone,
            tuned_file: self.target.file().source.text.clone(),
        };
        // With nothing to keep, the best rule would be one that never fires.
        if present.caught() == 0 {
            return Ok(tuning);
        }
        let best = Search::best(&mut measurements, &goal)?;
        if best != self.space.present() {
            tuning.best = Some(self.candidate(Merit::Best, &best, &trials, &goal)?);
            tuning.holdout = hold_out(&mut measurements, &goal, &first.score)?;
            tuning.tuned_file = self.target.written(&self.space.rule(&best)?, &self.space.edits(&best))?;
            tuning.diff = self.target.file().source.diff(&tuning.tuned_file);
            tuning.notes.extend(self.remarks(&best).into_iter().map(|remark| Note::new(NoteKind::Input, remark)));
        }
        for (merit, choice) in self.trade_offs(&measurements, &goal, &best) {
            tuning.trade_offs.push(self.candidate(merit, &choice, &trials, &goal)?);
        }
        tuning.variants = measurements.measures.len();
        Ok(tuning)
    }

    fn candidate(
        &self,
        merit: Merit,
        choice: &Choice,
        trials: &Trials<'_>,
        goal: &Goal<'_>,
    ) -> Result<Candidate, InputError> {
        let rule = self.space.rule(choice)?;
        let trial = run_one(trials, &rule)?;
        Ok(Candidate {
            merit,
            changes: self.changes(choice),
            expr: rule.expr().to_owned(),
            cost: trial.disturbances.len(),
            delay: goal.delay(&Measure::of(&trial, &[])).unwrap_or_default(),
            time_firing: trial.time_firing,
            score: trial.score,
        })
    }

    fn changes(&self, choice: &Choice) -> Vec<KnobChange> {
        let change = |id: KnobId| {
            let knob = &self.space.knobs[id];
            KnobChange {
                knob: knob.kind.word(),
                from: knob.present_value().to_string(),
                to: knob.values[choice[id]].to_string(),
            }
        };
        self.space.changed(choice).into_iter().map(change).collect()
    }

    /// The best of the versions that were tried, by other criteria than the goal. None loses an incident.
    fn trade_offs(&self, measurements: &Measurements<'_>, goal: &Goal<'_>, best: &Choice) -> Vec<(Merit, Choice)> {
        let space = &self.space;
        let is_latched =
            |choice: &Choice| space.changed(choice).iter().any(|id| space.knobs[*id].kind == KnobKind::Latch);
        let of_best = &measurements.measures[best];
        let mut found: Vec<(Merit, Choice)> = Vec::new();
        for merit in [Merit::OneChange, Merit::NoLater, Merit::NoLatch, Merit::CatchesMore, Merit::Later] {
            let has_merit = |choice: &Choice, measure: &Measure| match merit {
                Merit::OneChange => space.changed(choice).len() <= 1,
                Merit::NoLater => goal.delay(measure) == Some(Duration::ZERO),
                Merit::NoLatch => !is_latched(choice),
                Merit::CatchesMore => measure.caught() > of_best.caught(),
                Merit::Later => 4 * goal.cost(measure) < 3 * goal.cost(of_best),
                Merit::Present | Merit::Best => false,
            };
            let is_allowed = |measure: &Measure| match merit {
                Merit::Later => goal.delay(measure).is_some(),
                Merit::CatchesMore => goal.admits(measure) && goal.cost(measure) <= goal.cost(goal.present),
                _ => goal.admits(measure) && goal.cost(measure) < goal.cost(goal.present),
            };
            let rank = |(choice, measure): &(&Choice, &Measure)| {
                let caught = if merit == Merit::CatchesMore { measure.caught() } else { 0 };
                let delay = if merit == Merit::Later { goal.delay(measure) } else { None };
                (Reverse(caught), delay, goal.cost(measure), space.changed(choice).len(), space.distance(choice))
            };
            let fitting = measurements
                .measures
                .iter()
                .filter(|(choice, measure)| is_allowed(measure) && has_merit(choice, measure));
            if !has_merit(best, of_best)
                && let Some((choice, _)) = fitting.min_by_key(rank)
                && found.iter().all(|(_, shown)| shown != choice)
            {
                found.push((merit, choice.clone()));
            }
        }
        found
    }

    /// What else the user may have to do.
    fn remarks(&self, best: &Choice) -> Vec<String> {
        let rule = self.target.rule;
        let mut remarks = Vec::new();
        let needs_compiling = self.target.file().need_of_compiling().is_some();
        for KnobChange { knob, from, to } in self.changes(best) {
            let mentions = |text: &str| {
                text.split(|c: char| !c.is_alphanumeric() && c != '.').any(|it| it.trim_end_matches(['.', 'x']) == from)
            };
            let stale: Vec<_> = rule.labels.iter().chain(rule.annotations()).filter(|it| mentions(&it.text)).collect();
            if !stale.is_empty() && from != "0" {
                let names: Vec<_> = stale.iter().map(|field| &*field.name).collect();
                remarks.push(format!("The {knob} is now {to}, but `{}` may still say {from}.", names.join("`, `")));
            }
            if knob == KnobKind::Latch.word() && !needs_compiling {
                remarks.push(format!(
                    "Prometheus does not load `latch`: compile the file, or tune with {}.",
                    OptionName::Stock
                ));
            }
        }
        if self.options.stock && needs_compiling {
            remarks.push(format!(
                "The file has to be compiled already, so {} only keeps a latch from being added.",
                OptionName::Stock
            ));
        }
        remarks
    }
}

fn run_one(trials: &Trials<'_>, rule: &Rule) -> Result<Trial, InputError> {
    Ok(trials.run(std::slice::from_ref(rule), |trial| trial)?.swap_remove(0))
}
