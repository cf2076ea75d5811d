//! Runs many versions of one alert over a replay's series, and scores each.

use rayon::prelude::*;

use crate::base::diagnostic::InputError;
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::{self, Note, NoteKind, Prepared};
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::{Counting, Rule, RuleId};
use crate::run::engine::{self, AlertKind, Firing, History, Outcome, Variant, Wanted};
use crate::run::score::{Judge, Score};
use crate::syntax::promql::Selector;

/// How many versions run in one pass of the engine.
const BATCH: usize = 128;

pub struct Trials<'a> {
    prepared: &'a Prepared<'a>,
    pub judge: Judge<'a>,
    /// The alert, what any version of it may read, and the alerts that read it. They run for each version.
    involved: Vec<RuleId>,
    /// The tuned alert's index in `involved`.
    target: RuleId,
    /// The histories of the alerts that no version changes. Empty unless an Alertmanager is to see them.
    unaffected_alerts: Vec<History>,
}

pub struct Trial {
    pub score: Score,
    /// When each firing began; or with Alertmanager, when each notification was sent, whichever alert it is about.
    pub disturbances: Vec<Timestamp>,
    pub time_firing: Duration,
    /// Why the rule, or one that it reads, failed at some step.
    pub failure: Option<String>,
}

impl<'a> Trials<'a> {
    /// `alert` is one of the replay's rules. `may_read` has the selectors of all the versions that will be tried.
    pub fn new(prepared: &'a Prepared<'a>, alert: &Rule, may_read: &[Selector]) -> Option<Self> {
        let rules = &prepared.running.rules;
        let id = rules.ids().find(|id| std::ptr::eq(rules.rule(*id), alert))?;
        let mut roots: Vec<_> = may_read.iter().flat_map(|selector| rules.writers().of(selector)).chain([id]).collect();
        let mut unaffected_alerts = Vec::new();
        if prepared.alertmanager.is_some() {
            let (readers, others): (Vec<_>, _) =
                rules.alerts().partition(|it| rules.dependencies().closure([*it]).contains(&id));
            roots.extend(readers);
            let wanted = Wanted { rules: others, ..Wanted::default() };
            unaffected_alerts = engine::run_one(prepared.variant(&wanted), &prepared.engine).histories;
        }
        let involved = rules.dependencies().closure(roots);
        unaffected_alerts.retain(|history| !involved.contains(&history.rule));
        let target = RuleId::new(involved.iter().position(|other| *other == id)?);
        Some(Self { prepared, judge: replay::judge(prepared)?, involved, target, unaffected_alerts })
    }

    pub fn span(&self) -> Period {
        self.prepared.span()
    }

    /// What `keep` makes of each version's trial.
    pub fn run<T: Send>(&self, versions: &[Rule], keep: impl Fn(Trial) -> T + Sync) -> Result<Vec<T>, InputError> {
        let of_batch = |batch: &[Rule]| -> Result<Vec<T>, InputError> {
            self.outcomes(batch).iter().map(|outcome| self.trial(outcome).map(&keep)).collect()
        };
        let batches: Vec<_> = versions.par_chunks(BATCH).map(of_batch).collect::<Result<_, _>>()?;
        Ok(batches.into_iter().flatten().collect())
    }

    pub fn run_one(&self, rule: &Rule) -> Result<Trial, InputError> {
        Ok(self.run(std::slice::from_ref(rule), |trial| trial)?.swap_remove(0))
    }

    /// Whether the rule, or one that it reads, counts otherwise here than once it is compiled.
    pub fn differs_from_deployed(&self) -> bool {
        let calls_slos = !self.prepared.running.rules.slos_called_by(&self.involved).is_empty();
        calls_slos && self.prepared.engine.counting == Counting::Exact
    }

    /// What the present rule does.
    pub fn history(&self) -> Option<History> {
        let histories = self.prepared.run(&self.prepared.running.wanted()).histories;
        histories.into_iter().find(|it| it.rule == self.involved[self.target.index()] && it.kind == AlertKind::Own)
    }

    /// What makes the scores doubtful.
    pub fn notes(&self) -> Vec<Note> {
        let prepared = self.prepared;
        let outcome = prepared.run(&prepared.running.wanted());
        let own = outcome.histories.iter().filter(|history| history.rule == self.involved[self.target.index()]);
        let mut notes = replay::notes(prepared, &outcome);
        let subjects = replay::subjects(prepared, own.clone());
        notes.extend(replay::notes_on_incidents(prepared, &subjects));
        if own.flat_map(|history| &history.instances).filter(|it| !it.stretches.is_empty()).count() > subjects.len() {
            let message = format!(
                "{} leaves out some instances of the rule. A change applies to them too, untried.",
                OptionName::Matchers
            );
            notes.push(Note::new(NoteKind::Input, message));
        }
        notes
    }

    fn outcomes(&self, versions: &[Rule]) -> Vec<Outcome> {
        let running = &self.prepared.running;
        let mut analyses = Vec::new();
        for version in versions {
            let mut rules: Vec<_> =
                self.involved.iter().map(|id| (running.rules.group(*id), running.rules.rule(*id))).collect();
            rules[self.target.index()].1 = version;
            analyses.push(Analysis::of_rules(rules, Deployment::OneServer));
        }
        let wanted = Wanted { rules: (0..self.involved.len()).map(RuleId::new).collect(), ..Wanted::default() };
        let variants: Vec<_> = analyses
            .iter()
            .map(|rules| Variant { rules, series: &running.series, stand_ins: &running.stand_ins, wanted: &wanted })
            .collect();
        engine::run(&variants, &self.prepared.engine)
    }

    fn trial(&self, outcome: &Outcome) -> Result<Trial, InputError> {
        let prepared = self.prepared;
        let own =
            outcome.histories.iter().filter(|history| history.rule == self.target && history.kind == AlertKind::Own);
        let subjects = replay::subjects(prepared, own);
        let firings = || subjects.iter().flat_map(|subject| &subject.firings);
        let mut sent = replay::notify(prepared, outcome.histories.iter().chain(&self.unaffected_alerts))?;
        let mut disturbances: Vec<_> = match &sent {
            Some(sent) => {
                let selected =
                    sent.notifications.iter().filter(|it| it.alerts().any(|labels| prepared.filter.selects(labels)));
                selected.map(|notification| notification.time).collect()
            }
            None => firings().map(|firing| firing.began).collect(),
        };
        disturbances.retain(|time| *time >= prepared.from);
        if let Some(sent) = &mut sent {
            replay::narrow_notifications(prepared, sent, &subjects);
        }
        let within_span = |firing: &Firing| firing.period(prepared.to).overlap(self.span());
        Ok(Trial {
            score: self.judge.score(&subjects, sent.as_ref()),
            disturbances,
            time_firing: firings().filter_map(within_span).fold(Duration::ZERO, |sum, period| sum + period.length()),
            failure: outcome.failures.values().next().map(|failures| failures.message.to_string()),
        })
    }
}
