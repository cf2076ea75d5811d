use super::filter::Filter;
use super::options::ReplayOptions;
use crate::base::diagnostic::{Diagnostic, InputError, did_you_mean};
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::base::zone::Zone;
use crate::input::series::SeriesSet;
use crate::model::analysis::{Analysis, fixed_labels};
use crate::model::rules::{RuleId, RuleSet};
use crate::model::series::Store;
use crate::run::engine::{self, History, MAX_STEPS, Options, Outcome, Reset, RunningRules, Scope, Variant, Wanted};
use crate::run::eval::{QueryResult, Viewpoint, instant_query};
use crate::run::notify::{Alertmanager, Sender};
use crate::run::score::Incident;
use crate::syntax::promql::Expr;

/// A replay whose inputs have been checked against one another.
pub struct Prepared<'a> {
    pub(crate) series: &'a SeriesSet,
    pub(crate) options: &'a ReplayOptions,
    pub(crate) sender: Sender,
    pub(crate) running: RunningRules<'a>,
    pub(crate) scope: Scope,
    pub(crate) filter: Filter,
    pub(crate) alertmanager: Option<&'a Alertmanager>,
    pub(crate) incidents: Option<&'a [Incident]>,
    pub(crate) grace: Duration,
    pub(crate) zone: Zone,
    pub(crate) engine: Options<'a>,
    pub(crate) shortest_interval: Duration,
    /// The time of the first sample. The rules run from here, even if the report starts later.
    pub(crate) start: Timestamp,
    /// The reported span.
    pub(crate) from: Timestamp,
    pub(crate) to: Timestamp,
}

impl<'a> Prepared<'a> {
    pub fn new(rules: &'a RuleSet, series: &'a SeriesSet, options: &'a ReplayOptions) -> Result<Self, InputError> {
        let Some((first, last)) = series.span else {
            let message = "the series have no samples: a file has only its header, or a query matched nothing";
            return Err(InputError::new(message));
        };
        let from =
            options.from.or(series.fetch.as_ref().and_then(|fetch| fetch.from)).map_or(first, |from| from.max(first));
        let to = options.to.map_or(last, |to| to.min(last));
        let zone = options.zone;
        if from > to {
            let span = format!("from {} to {}", zone.exact(first), zone.exact(last));
            return Err(InputError::new(format!("nothing is left to report: the samples run {span}")));
        }
        let rules = series.rules_to_run(rules)?;
        let mut engine = options.for_engine(Period { from: first, to }, series.server());
        engine.outages = &series.outages;
        if !engine.settings.interval.is_positive() || !engine.settings.lookback.is_positive() {
            return Err(InputError::new("the interval and the lookback must be longer than 0"));
        }
        engine.counting = series.counting.unwrap_or(engine.counting);
        let intervals = rules.groups().map(|group| engine.interval(group));
        let shortest_interval = intervals.min().unwrap_or(engine.settings.interval);
        if let Some(group) = rules.groups().find(|it| !it.rules.is_empty() && engine.steps(it).len > MAX_STEPS) {
            let span = format!("from {} to {}", zone.exact(first), zone.exact(to));
            let message = format!("{span} this group would run more than the limit of {MAX_STEPS} times");
            let help = "check the series' times, or lengthen the interval".to_owned();
            return Err(Diagnostic::error(message).at(group.name.location.clone()).with_help(help).into());
        }
        let scope = options.scope()?;
        let running = RunningRules::new(rules, &series.store, &engine, &scope);
        let filter = options.matchers.as_deref().map(Filter::parse).transpose()?.unwrap_or_default();
        let alertmanager = options.alertmanager.as_ref();
        Ok(Self {
            series,
            options,
            sender: options.sender(series.server()).after_outages(&series.outages),
            running,
            scope,
            filter,
            alertmanager,
            incidents: options.incidents.as_deref(),
            grace: options.grace,
            zone,
            engine,
            shortest_interval,
            start: first,
            from,
            to,
        })
    }

    /// Fails if `options` ask for some alerts, and none of `replays` has one.
    pub fn check_alert_filter(replays: &[Self], options: &ReplayOptions) -> Result<(), InputError> {
        let Some(regex) = &options.alert else { return Ok(()) };
        if replays.iter().any(|replay| !replay.running.asked_for.is_empty()) {
            return Ok(());
        }
        let mut names = Vec::new();
        for rules in replays.iter().map(|replay| &replay.running.rules) {
            names.extend(rules.ids().flat_map(|id| rules.rule(id).alert_names()));
        }
        let error = Diagnostic::error(format!("no alert's whole name matches `{regex}`"));
        Err(error.with_help(did_you_mean(regex, names.iter().map(String::as_str))).into())
    }

    pub(crate) fn variant<'v>(&'v self, wanted: &'v Wanted) -> Variant<'v> {
        Variant { rules: &self.running.rules, series: &self.running.series, stand_ins: &self.running.stand_ins, wanted }
    }

    /// Runs the rules by themselves.
    pub(crate) fn run(&self, wanted: &Wanted) -> Outcome {
        self.narrowed(engine::run_one(self.variant(wanted), &self.engine))
    }

    /// Drops the alerts that ran only because other rules read them.
    pub(crate) fn narrowed(&self, mut outcome: Outcome) -> Outcome {
        outcome.histories.retain(|history| self.scope.includes(&history.name));
        outcome
    }

    /// When the server was down, within the reported span.
    pub(crate) fn outages(&self) -> Vec<Period> {
        self.series.outages.iter().filter_map(|outage| outage.overlap(self.span())).collect()
    }

    /// The span that is reported.
    pub(crate) fn span(&self) -> Period {
        Period { from: self.from, to: self.to }
    }

    /// Leaves the instances that the matchers select, and the alerts that have some.
    pub(crate) fn apply_filter(&self, histories: &mut Vec<History>) {
        histories.retain_mut(|history| self.filter.narrow(history, &fixed_labels_of(&self.running.rules, history)));
    }

    /// The times of the rule's evaluations.
    pub(crate) fn steps(&self, rule: RuleId) -> Grid {
        self.engine.steps(self.running.rules.group(rule))
    }

    /// The evaluation at which a reset applies, if there is one.
    pub(crate) fn reset_time(&self, reset: &Reset) -> Option<Timestamp> {
        let rules = &self.running.rules;
        let steps = match rules.ids().find(|id| rules.rule(*id).alert_names().contains(&reset.alertname)) {
            Some(rule) => self.steps(rule),
            None => Grid::aligned(self.start, self.to, self.engine.settings.interval),
        };
        let earlier = steps.count_through(reset.at - Duration::MILLISECOND);
        (earlier < steps.len).then(|| steps.at(earlier))
    }

    /// The true elements of one of our own expressions, which cannot fail.
    pub(crate) fn samples_at(&self, time: Timestamp, store: &Store, expr: &Expr) -> Vec<(Labels, f64)> {
        let result = instant_query(store, expr, time, Viewpoint::HINDSIGHT, self.engine.settings);
        result.and_then(QueryResult::into_floats).unwrap_or_default()
    }
}

/// The labels that an alert's rule sets to plain text, and that all its instances therefore share.
pub fn fixed_labels_of(rules: &Analysis<'_>, history: &History) -> Labels {
    fixed_labels(&rules.rule(history.rule).labels_of(&history.name))
}
