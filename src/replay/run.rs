//! A replay from start to finish.

use super::engine::{Engine, History, Job, MAX_STEPS, Options, Schedule, World};
use super::*;
use crate::alert::{ResetOutcome, State};
use crate::diagnostic::{Diagnostic, InputError, did_you_mean};
use crate::eval::{ALERTS, ALERTS_FOR_STATE, Clock, Failure, LAST_TURN, Planner, QueryResult, Settings, instant_query};
use crate::labels::{ALERT_NAME, Anchoring, Labels, Pattern};
use crate::promql::Expr;
use crate::rules::{Counting, RuleSet};
use crate::series::{Series, SeriesSet, Store};
use crate::time::{Duration, Grid, Timestamp};
use crate::verdict::{Gap, Verdict};

/// How to replay. The defaults are Prometheus's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// How often groups without an `interval` run.
    pub interval: Duration,
    /// How far back an instant selector looks for a sample.
    pub lookback: Duration,
    /// Where the report starts. Earlier samples still feed windows and states.
    pub from: Option<Timestamp>,
    /// Where the report ends.
    pub to: Option<Timestamp>,
    /// Run only the alerts whose whole name matches this regular expression, and the rules that they read.
    pub alert: Option<String>,
    /// Count `burn()` with plain `increase()` instead of exactly.
    pub extrapolate: bool,
    /// Run recording rules even if their output is among the series, and drop that.
    pub recompute: bool,
    /// Requests to let go of latches.
    pub resets: Vec<Reset>,
    pub(crate) block_len: Option<usize>,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        let Settings { interval, lookback, block_len } = Settings::default();
        Self {
            interval,
            lookback,
            from: None,
            to: None,
            alert: None,
            extrapolate: false,
            recompute: false,
            resets: Vec::new(),
            block_len,
        }
    }
}

impl ReplayOptions {
    pub(crate) fn counting(&self) -> Counting {
        if self.extrapolate { Counting::Extrapolated } else { Counting::Exact }
    }

    pub(crate) fn alert_filter(&self) -> Result<Option<Pattern>, InputError> {
        self.alert.as_ref().map(|regex| Pattern::new(regex, Anchoring::Whole)).transpose().map_err(InputError::new)
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings { lookback: self.lookback, interval: self.interval, block_len: self.block_len }
    }
}

/// Runs `rules` over `series`, from the first sample to the last, and reports every transition.
///
/// A rule that fails at some steps does not fail the replay: the report has a note of kind
/// [`NoteKind::EvaluationError`].
pub fn replay(rules: &RuleSet, series: &SeriesSet, options: &ReplayOptions) -> Result<Report, InputError> {
    Ok(Prepared::new(rules, series, options)?.report(None))
}

/// Evaluates `expr` at `time`, after running the rules that it reads. Also returns the series that it could see.
pub fn query(
    expr: &Expr,
    time: Timestamp,
    rules: &RuleSet,
    series: &SeriesSet,
    options: &ReplayOptions,
) -> Result<(Result<QueryResult, Failure>, Store), InputError> {
    let prepared = Prepared::new(rules, series, options)?;
    let engine_options = prepared.engine_options(Options::default());
    let mut engine =
        Engine::new(&prepared.jobs, &prepared.schedule, World::new(&engine_options, prepared.store.clone(), true));
    engine.run(expr.selectors().flat_map(|selector| prepared.schedule.writers(&prepared.jobs, selector)));
    Ok((
        instant_query(&engine.world.store, expr, time, (Timestamp::MAX, LAST_TURN), options.settings()),
        engine.world.store,
    ))
}

/// A replay whose inputs have been checked against one another.
pub struct Prepared<'a> {
    pub(super) rules: &'a RuleSet,
    pub(super) series: &'a SeriesSet,
    pub(super) options: &'a ReplayOptions,
    pub(super) jobs: Vec<Job<'a>>,
    schedule: Schedule,
    /// The given series, without those that the rules will write afresh.
    store: Store,
    /// Recording rules whose output was given.
    pub(super) not_run: Vec<Job<'a>>,
    alert_filter: Option<Pattern>,
    pub(super) history: (Timestamp, Timestamp),
    pub(super) reported: (Timestamp, Timestamp),
}

fn is_output_of(job: &Job<'_>, series: &Series) -> bool {
    job.rule.labels.iter().all(|label| series.labels.value(&label.name) == &*label.text)
}

/// Rules can share a name and labels, so where the rule's inputs are given too, they say which series are its own.
fn is_given(job: &Job<'_>, namesakes: &[Labels], store: &Store, options: &ReplayOptions) -> bool {
    if namesakes.is_empty() {
        return false;
    }
    let mut planner =
        Planner::new(store, vec![job.query_steps()], Clock::Following(job.author.delay), options.settings(), LAST_TURN);
    let (root, plan) = (planner.output(&job.expr), planner.finish());
    let outputs = root.map_or(&[][..], |root| plan.labels(root));
    let own = |output: &Labels| output.without_name().filtered(|name| job.rule.label(name).is_none());
    outputs.is_empty() || outputs.iter().map(own).any(|output| namesakes.iter().any(|given| given.includes(&output)))
}

impl<'a> Prepared<'a> {
    pub fn new(rules: &'a RuleSet, series: &'a SeriesSet, options: &'a ReplayOptions) -> Result<Self, InputError> {
        if !options.interval.is_positive() || !options.lookback.is_positive() {
            return Err(InputError::new("the interval and the lookback must be longer than 0"));
        }
        let history @ (first, last) = series.span.ok_or_else(|| {
            InputError::new("the series have no samples: a file has only its header, or a query matched nothing")
        })?;
        let reported @ (from, to) =
            (options.from.map_or(first, |from| from.max(first)), options.to.map_or(last, |to| to.min(last)));
        if from > to {
            return Err(InputError::new(format!("nothing is left to report: the samples run from {first} to {last}")));
        }
        let all = Job::all(rules.groups(), options.counting(), |group| {
            Grid::aligned(first, to, group.interval.unwrap_or(options.interval))
        });
        if let Some(job) = all.iter().find(|job| job.steps.len > MAX_STEPS) {
            let error = Diagnostic::error(format!(
                "from {first} to {to} this group would run more than the limit of {MAX_STEPS} times"
            ));
            return Err(error
                .at(job.group.name.location.clone())
                .help("check the series' times, or lengthen the interval".to_owned())
                .into());
        }

        let given = |job: &Job<'_>| {
            let named = if job.rule.alert.is_none() { series.store.named(&job.rule.name) } else { &[] };
            named
                .iter()
                .map(|id| series.store.get(*id))
                .filter(|series| is_output_of(job, series))
                .map(|series| series.labels.clone())
                .collect::<Vec<_>>()
        };
        let recomputed: rustc_hash::FxHashSet<Labels> =
            all.iter().filter(|_| options.recompute).flat_map(given).collect();
        let (mut jobs, not_run): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|job| options.recompute || !is_given(job, &given(job), &series.store, options));
        jobs.iter_mut().zip(1..).for_each(|(job, turn)| job.author.turn = turn);
        let names: Vec<_> = jobs.iter().flat_map(|job| job.rule.alert_names()).collect();
        let is_own_alert = |labels: &Labels| {
            matches!(labels.metric_name(), ALERTS | ALERTS_FOR_STATE)
                && names.iter().any(|name| name == labels.value(ALERT_NAME))
        };
        let store = series.store.retain(|series| !recomputed.contains(&series.labels) && !is_own_alert(&series.labels));

        let alert_filter = options.alert_filter()?;
        if let Some(regex) = options
            .alert
            .as_ref()
            .filter(|_| alert_filter.iter().all(|filter| !names.iter().any(|name| filter.is_match(name))))
        {
            let error = Diagnostic::error(format!("no alert's whole name matches `{regex}`"));
            return Err(error.help(did_you_mean(regex, names.iter().map(String::as_str))).into());
        }
        Ok(Self {
            rules,
            series,
            options,
            schedule: Schedule::new(&jobs),
            jobs,
            store,
            not_run,
            alert_filter,
            history,
            reported,
        })
    }

    fn is_asked_for(&self, alert: &str) -> bool {
        self.alert_filter.as_ref().is_none_or(|filter| filter.is_match(alert))
    }

    fn engine_options<'p>(&'p self, base: Options<'p>) -> Options<'p> {
        Options { settings: self.options.settings(), resets: &self.options.resets, ..base }
    }

    /// The jobs of the alerts that were asked for.
    pub(super) fn roots(&self) -> Vec<usize> {
        (0..self.jobs.len())
            .filter(|job| self.jobs[*job].rule.alert_names().iter().any(|name| self.is_asked_for(name)))
            .collect()
    }

    /// Those, and the rules that they read.
    pub(super) fn needed(&self) -> Vec<&Job<'a>> {
        self.jobs
            .iter()
            .zip(self.schedule.closure(self.roots()))
            .filter_map(|(job, is_needed)| is_needed.then_some(job))
            .collect()
    }

    pub(super) fn run<T>(&self, options: Options<'_>, finish: impl FnOnce(World<'_>) -> T) -> T {
        let (needed, options) = (self.needed(), self.engine_options(options));
        let writers = |selector| self.schedule.writers(&self.jobs, selector);
        let reads_alerts = needed
            .iter()
            .flat_map(|job| job.selectors())
            .flat_map(writers)
            .any(|writer| self.jobs[writer].rule.alert.is_some());
        let mut engine =
            Engine::new(&self.jobs, &self.schedule, World::new(&options, self.store.clone(), reads_alerts));
        let counted = self.slos(&needed).into_iter().flat_map(|slo| [&slo.eligible, &slo.counted]).flat_map(writers);
        engine.run(self.roots().into_iter().chain(counted));
        engine.world.histories.retain(|history| self.is_asked_for(&history.name));
        finish(engine.world)
    }

    pub fn report(&self, progress: Option<&(dyn Fn(f64) + Sync)>) -> Report {
        self.run(Options { transitions_from: Some(self.reported.0), progress, ..Options::default() }, |world| {
            self.write_up(world)
        })
    }

    fn write_up(&self, world: World<'_>) -> Report {
        let ((from, to), needed) = (self.reported, self.needed());
        let slos = self.slos(&needed);
        let (budgets, notes) = (self.budgets(&slos, &world.store, to), self.notes(&needed, &slos, &world));
        let mut report = Report {
            version: 1,
            from,
            to,
            transitions: Vec::new(),
            resets: self.reset_records(&world.histories),
            budgets,
            alerts: Vec::new(),
            notes,
        };
        for mut history in world.histories {
            history.transitions.iter_mut().for_each(|transition| transition.alert_index = report.alerts.len());
            report.alerts.push(self.summary(&history));
            report.transitions.append(&mut history.transitions);
        }
        report.transitions.sort_by(|a, b| (a.time, a.alert_index, &a.labels).cmp(&(b.time, b.alert_index, &b.labels)));
        report
    }

    /// The evaluation at which a reset applies, if there is one.
    pub(super) fn reset_time(&self, reset: &Reset) -> Option<Timestamp> {
        let named = self.jobs.iter().find(|job| job.rule.alert_names().contains(&reset.alertname));
        let steps =
            named.map_or(Grid::aligned(self.history.0, self.reported.1, self.options.interval), |job| job.steps);
        Some(reset.at.ceil_to(steps.step).max(steps.start)).filter(|time| steps.len > 0 && *time <= steps.last())
    }

    fn reset_records(&self, histories: &[History]) -> Vec<ResetRecord> {
        let mut records: Vec<_> = histories.iter().flat_map(|history| history.resets.iter().cloned()).collect();
        for (place, reset) in
            self.options.resets.iter().enumerate().filter(|(_, reset)| self.is_asked_for(&reset.alertname))
        {
            if let Some(time) = self.reset_time(reset).filter(|_| records.iter().all(|(matched, _)| *matched != place))
            {
                let Reset { alertname, labels, by, .. } = reset.clone();
                records
                    .push((place, ResetRecord { time, alert: alertname, labels, by, outcome: ResetOutcome::NotHeld }));
            }
        }
        records.sort_by(|(a_place, a), (b_place, b)| (a.time, a_place, &a.labels).cmp(&(b.time, b_place, &b.labels)));
        records.into_iter().map(|(_, record)| record).filter(|record| record.time >= self.reported.0).collect()
    }

    fn summary(&self, history: &History) -> AlertSummary {
        let (from, to) = self.reported;
        let start = Stretch {
            start: from.max(self.jobs[history.job].steps.start.min(to)),
            state: State::Unknown,
            verdict: Verdict::Unknown(Gap::NoData),
        };
        let mut summary = AlertSummary {
            alert: history.name.clone(),
            pages: 0,
            had_data: history.had_data,
            seconds: Tally::default(),
            instances: Vec::new(),
            policy: history.policy.clone(),
            is_missing_telemetry: *self.jobs[history.job].rule.name != *history.name,
        };
        for instance in history.instances.iter().filter(|instance| !instance.stretches.is_empty()) {
            let (before, within) =
                instance.stretches.split_at(instance.stretches.partition_point(|stretch| stretch.start < from));
            let opening = before.last().map_or(start, |last| Stretch { start: from, ..*last });
            let mut stretches: Vec<_> = [opening].into_iter().chain(within.iter().copied()).collect();
            let pages =
                stretches.windows(2).filter(|pair| pair[1].state.is_alerting() && !pair[0].state.is_alerting()).count();
            stretches.drain(..usize::from(within.first().is_some_and(|first| first.start == opening.start)));
            let mut seconds = Tally::default();
            seconds.count(&stretches, to);
            summary.seconds.count(&stretches, to);
            summary.pages += pages;
            summary.instances.push(InstanceSummary {
                labels: instance.labels.without(ALERT_NAME),
                pages,
                seconds,
                stretches,
            });
        }
        if summary.instances.is_empty() && !history.had_data {
            summary.seconds.count(&[start], to);
        }
        summary
    }
}
