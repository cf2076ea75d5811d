//! A tuning from start to finish.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::goal::{Goal, Measure};
use super::holdout::{self, Holdout, hold_out};
use super::knob::{Choice, KnobId, KnobKind};
use super::search::{Bench, Search};
use super::space::{Space, Wishes};
use super::target::Target;
use super::tries::Try;
use crate::base::diagnostic::InputError;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::trials::{Trial, Trials};
use crate::commands::replay::{Note, NoteKind, Prepared, ReplayOptions};
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{Rule, RuleId, RuleSet};
use crate::model::series::SeriesSet;
use crate::run::score::Score;

pub struct TuneOptions {
    pub tries: Vec<Try>,
    pub max_delay: Duration,
    /// Add nothing that has to be compiled.
    pub is_stock: bool,
}

pub struct Tuner<'r> {
    pub target: Target<'r>,
    space: Space<'r>,
    options: &'r TuneOptions,
}

#[derive(Serialize)]
pub struct Tuning {
    version: u32,
    pub alert: String,
    pub from: Timestamp,
    pub to: Timestamp,
    /// What `cost` counts.
    pub objective: Objective,
    #[serde(rename = "max_delay_seconds")]
    pub max_delay: Duration,
    /// How many versions were tried.
    pub variants: usize,
    pub present: Candidate,
    /// Nothing if no version beats the present rule.
    pub best: Option<Candidate>,
    pub trade_offs: Vec<Candidate>,
    pub holdout: Option<Holdout>,
    /// From the rule's file to the one with the best version.
    pub diff: String,
    pub notes: Vec<Note>,
    /// Whether `--match` was given, so that other instances and their incidents were not judged.
    #[serde(skip)]
    pub is_narrowed: bool,
    /// The rule's file with the best version.
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    Firings,
    Notifications,
}

#[derive(Serialize)]
pub struct Candidate {
    pub merit: Merit,
    pub changes: Vec<Change>,
    pub expr: String,
    pub cost: usize,
    /// The most by which it is later than the present rule.
    #[serde(rename = "delay_seconds")]
    pub delay: Duration,
    #[serde(rename = "firing_seconds")]
    pub time_firing: Duration,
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
    /// It breaks `max_delay`.
    Later,
}

#[derive(Serialize)]
pub struct Change {
    pub knob: &'static str,
    pub from: String,
    pub to: String,
}

impl<'r> Tuner<'r> {
    pub fn new(rules: &'r RuleSet, name: &str, matchers: &str, options: &'r TuneOptions) -> Result<Self, InputError> {
        let target = Target::find(rules, name, matchers)?;
        let analysis = Analysis::new(rules.groups(), Deployment::OneServer);
        let wishes = Wishes {
            tries: &options.tries,
            max_delay: options.max_delay,
            may_latch: !options.is_stock && target.can_latch(),
        };
        let space = Space::new(target.rule, &analysis.facts(RuleId::new(target.place)), &wishes)?;
        Ok(Self { target, space, options })
    }

    /// Versions of the rules that, between them, read all that any version will, and as far back.
    pub fn farthest_versions(&self) -> Result<Vec<RuleSet>, InputError> {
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
    pub fn tune(
        &self,
        series: &SeriesSet,
        replay: &ReplayOptions,
        progress: &dyn Fn(usize),
    ) -> Result<Tuning, InputError> {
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
        let mut bench =
            Bench { space: &self.space, trials: &trials, parts: &parts, measures: BTreeMap::new(), progress };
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
            text: self.target.file().source.text.clone(),
        };
        // With nothing to keep, the best rule would be one that never fires.
        if present.caught() == 0 {
            return Ok(tuning);
        }
        let best = Search::best(&mut bench, &goal)?;
        if best != self.space.present() {
            tuning.best = Some(self.candidate(Merit::Best, &best, &trials, &goal)?);
            tuning.holdout = hold_out(&mut bench, &goal, &first.score)?;
            tuning.text = self.target.written(&self.space.rule(&best)?, &self.space.edits(&best))?;
            tuning.diff = self.target.file().source.diff(&tuning.text);
            tuning.notes.extend(self.remarks(&best).into_iter().map(|remark| Note::new(NoteKind::Input, remark)));
        }
        for (merit, choice) in self.trade_offs(&bench, &goal, &best) {
            tuning.trade_offs.push(self.candidate(merit, &choice, &trials, &goal)?);
        }
        tuning.variants = bench.measures.len();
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

    fn changes(&self, choice: &Choice) -> Vec<Change> {
        let change = |id: KnobId| {
            let knob = &self.space.knobs[id];
            Change {
                knob: knob.kind.word(),
                from: knob.present_value().to_string(),
                to: knob.values[choice[id]].to_string(),
            }
        };
        self.space.changed(choice).into_iter().map(change).collect()
    }

    /// The best of the versions that were tried, for other wishes than the goal's. None loses an incident.
    fn trade_offs(&self, bench: &Bench<'_>, goal: &Goal<'_>, best: &Choice) -> Vec<(Merit, Choice)> {
        let space = &self.space;
        let is_latched =
            |choice: &Choice| space.changed(choice).iter().any(|id| space.knobs[*id].kind == KnobKind::Latch);
        let of_best = &bench.measures[best];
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
            let fitting =
                bench.measures.iter().filter(|(choice, measure)| is_allowed(measure) && has_merit(choice, measure));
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
        for Change { knob, from, to } in self.changes(best) {
            let mentions = |text: &str| {
                text.split(|c: char| !c.is_alphanumeric() && c != '.').any(|it| it.trim_end_matches(['.', 'x']) == from)
            };
            let stale: Vec<_> = rule.labels.iter().chain(rule.annotations()).filter(|it| mentions(&it.text)).collect();
            if !stale.is_empty() && from != "0" {
                let names: Vec<_> = stale.iter().map(|field| &*field.name).collect();
                remarks.push(format!("The {knob} is now {to}, but `{}` may still say {from}.", names.join("`, `")));
            }
            if knob == KnobKind::Latch.word() && !needs_compiling {
                remarks.push("Prometheus does not load `latch`: compile the file, or tune with --stock.".to_owned());
            }
        }
        if self.options.is_stock && needs_compiling {
            remarks.push(
                "The file has to be compiled already, so --stock only keeps a latch from being added.".to_owned(),
            );
        }
        remarks
    }
}

fn run_one(trials: &Trials<'_>, rule: &Rule) -> Result<Trial, InputError> {
    Ok(trials.run(std::slice::from_ref(rule), |trial| trial)?.swap_remove(0))
}
