//! A tuning from start to finish.

use serde::Serialize;

use super::choosing::{Choices, Chooser, Chosen, Merit};
use super::holdout::Holdout;
use super::knob::{Choice, KnobId, KnobKind};
use super::made_up::{MadeUp, Outage, make_up};
use super::space::{Space, SpaceOptions};
use super::target::Target;
use super::trials::Trials;
use super::tries::Try;
use crate::base::diagnostic::InputError;
use crate::base::option_name::OptionName;
use crate::base::time::{Duration, Timestamp};
use crate::base::zone::Zone;
use crate::commands::replay::episodes::is_severity;
use crate::commands::replay::{Note, NoteKind, Prepared, ReplayOptions, subjects, with_incidents};
use crate::input::series::SeriesSet;
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{RuleId, RuleSet};
use crate::run::score::{IncidentOutcome, Score};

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
    /// For an alert that has only false firings: the outages whose detection was kept in place of incidents.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) made_up_outages: Vec<Outage>,
    /// Whether the versions were also checked with the counting of the compiled rule.
    pub(super) checked_as_deployed: bool,
    /// How many incidents were left out, because no instance of the alert has their labels.
    pub(super) incidents_of_others: usize,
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
    /// The rules with the best version.
    #[serde(skip)]
    pub(super) tuned_rules: Option<RuleSet>,
    /// How the versions were replayed, with the alert's own incidents.
    #[serde(skip)]
    pub(super) replay: ReplayOptions,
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

    fn trials<'a>(&self, prepared: &'a Prepared<'a>) -> Result<Trials<'a>, InputError> {
        let trials = Trials::new(prepared, self.target.rule, &self.space.other_selectors());
        trials.ok_or_else(|| InputError::new("tuning needs incidents"))
    }

    /// `replay` without the incidents that no instance of the alert could belong to.
    fn with_own_incidents(&self, series: &SeriesSet, replay: &ReplayOptions) -> Result<ReplayOptions, InputError> {
        let alone = ReplayOptions { alertmanager: None, ..replay.clone() };
        let prepared = Prepared::new(self.target.rules, series, &alone)?;
        let instances = subjects(&prepared, &self.trials(&prepared)?.history());
        let mut own = replay.clone();
        if let (Some(incidents), false) = (&mut own.incidents, instances.is_empty()) {
            // An incident's severity is on another scale than an alert's, and does not make it another service's.
            let places: Vec<_> = instances.iter().map(|it| it.labels.filtered(|name| !is_severity(name))).collect();
            incidents
                .retain(|it| !prepared.filter.allows(&it.labels) || places.iter().any(|labels| it.matches(labels)));
        }
        Ok(own)
    }

    /// `all` has the incidents.
    fn tune(&self, series: &SeriesSet, all: &ReplayOptions, progress: &dyn Fn(usize)) -> Result<Tuning, InputError> {
        let replay = &self.with_own_incidents(series, all)?;
        let prepared = Prepared::new(self.target.rules, series, replay)?;
        let trials = self.trials(&prepared)?;
        if let Some(failure) = trials.run_one(self.target.rule)?.failure {
            return Err(InputError::new(format!("the rule fails as it is: {failure}")));
        }
        let count = |options: &ReplayOptions| options.incidents.as_ref().map_or(0, Vec::len);
        let present = Chosen { merit: Merit::Present, choice: self.space.present(), delay: Duration::ZERO };
        let mut tuning = Tuning {
            version: 1,
            alert: self.target.rule.name().to_owned(),
            from: trials.span().from,
            to: trials.span().to,
            objective: if replay.alertmanager.is_some() { Objective::Notifications } else { Objective::Firings },
            max_delay: self.options.max_delay,
            variants: 0,
            present: self.candidate(&present, &trials)?,
            best: None,
            trade_offs: Vec::new(),
            holdout: None,
            made_up_outages: Vec::new(),
            checked_as_deployed: trials.differs_from_deployed(),
            incidents_of_others: count(all) - count(replay),
            diff: String::new(),
            notes: trials.notes(),
            is_narrowed: replay.matchers.as_ref().is_some_and(|matchers| !matchers.is_empty()),
            zone: replay.zone,
            tuned_rules: None,
            replay: replay.clone(),
            tuned_file: self.target.file().source.text.clone(),
        };
        let choices = if tuning.present.score.incidents.iter().any(|incident| incident.detection.is_some()) {
            self.choose(&trials, series, replay, progress)?
        } else if let Some(made_up) = trials.history().and_then(|history| make_up(&prepared, &history)) {
            let Some(choices) = self.choose_with_outages(made_up, replay, &mut tuning, progress)? else {
                return Ok(tuning);
            };
            self.judged_on_real_series(choices, &trials, tuning.present.cost)?
        } else {
            return Ok(tuning);
        };
        tuning.variants = choices.variants;
        if let Some(best) = choices.best {
            tuning.best = Some(self.candidate(&best, &trials)?);
            tuning.holdout = choices.holdout;
            let tuned = self.space.rule(&best.choice)?;
            tuning.tuned_file = self.target.written(&tuned, &self.space.edits(&best.choice))?;
            tuning.tuned_rules = Some(self.target.replaced_by(tuned));
            tuning.diff = self.target.file().source.diff(&tuning.tuned_file);
            tuning
                .notes
                .extend(self.remarks(&best.choice).into_iter().map(|remark| Note::new(NoteKind::Input, remark)));
        }
        for chosen in &choices.trade_offs {
            tuning.trade_offs.push(self.candidate(chosen, &trials)?);
        }
        Ok(tuning)
    }

    /// `trials` are those of `series` and `replay`.
    fn choose(
        &self,
        trials: &Trials<'_>,
        series: &SeriesSet,
        replay: &ReplayOptions,
        progress: &dyn Fn(usize),
    ) -> Result<Choices, InputError> {
        let chooser =
            Chooser { space: &self.space, trials, deployed: None, max_delay: self.options.max_delay, progress };
        if !trials.differs_from_deployed() {
            return chooser.choose();
        }
        let extrapolating = ReplayOptions { extrapolate: true, ..replay.clone() };
        let prepared = Prepared::new(self.target.rules, series, &extrapolating)?;
        Chooser { deployed: Some(&self.trials(&prepared)?), ..chooser }.choose()
    }

    /// Notes in `tuning` the outages that the present rule detects. `None` if it detects none.
    fn choose_with_outages(
        &self,
        MadeUp { series, outages }: MadeUp,
        real: &ReplayOptions,
        tuning: &mut Tuning,
        progress: &dyn Fn(usize),
    ) -> Result<Option<Choices>, InputError> {
        // The real incidents stay, since one that is masked must stay so.
        let incidents = outages.iter().map(Outage::as_incident).chain(real.incidents.iter().flatten().cloned());
        // Stored records know nothing of the outages.
        let replay = ReplayOptions {
            incidents: Some(incidents.collect()),
            recompute: true,
            grace: Duration::ZERO,
            ..real.clone()
        };
        let prepared = Prepared::new(self.target.rules, &series, &replay)?;
        let trials = self.trials(&prepared)?;
        let scored = outages.into_iter().zip(trials.run_one(self.target.rule)?.score.incidents);
        let detected =
            scored.filter(|(_, score)| score.outcome != IncidentOutcome::Missed && score.detection.is_some());
        tuning.made_up_outages = detected.map(|(outage, _)| outage).collect();
        if tuning.made_up_outages.is_empty() {
            return Ok(None);
        }
        self.choose(&trials, &series, &replay, progress).map(Some)
    }

    /// What a version saves may lie in the made-up outages alone, so the real series decide among those that were chosen.
    fn judged_on_real_series(
        &self,
        choices: Choices,
        real: &Trials<'_>,
        present_cost: usize,
    ) -> Result<Choices, InputError> {
        let mut quieter = Vec::new();
        for chosen in choices.best.into_iter().chain(choices.trade_offs) {
            let cost = real.run_one(&self.space.rule(&chosen.choice)?)?.disturbances.len();
            if cost < present_cost {
                quieter.push((cost, chosen));
            }
        }
        let in_time = (0..quieter.len()).filter(|place| quieter[*place].1.merit != Merit::Later);
        let best = in_time.min_by_key(|place| (quieter[*place].0, self.space.changed(&quieter[*place].1.choice).len()));
        let best = best.map(|place| Chosen { merit: Merit::Best, ..quieter.remove(place).1 });
        let others = quieter.into_iter().map(|(_, chosen)| chosen).filter(|chosen| chosen.merit != Merit::Best);
        Ok(Choices { best, trade_offs: others.collect(), holdout: None, variants: choices.variants })
    }

    fn candidate(
        &self,
        Chosen { merit, choice, delay }: &Chosen,
        trials: &Trials<'_>,
    ) -> Result<Candidate, InputError> {
        let rule = self.space.rule(choice)?;
        let trial = trials.run_one(&rule)?;
        Ok(Candidate {
            merit: *merit,
            changes: self.changes(choice),
            expr: rule.expr().to_owned(),
            cost: trial.disturbances.len(),
            delay: *delay,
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
