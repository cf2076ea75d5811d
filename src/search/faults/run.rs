//! Runs one alert over made-up series, and keeps what a drill compares.

use std::collections::BTreeMap;

use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::analysis::fixed_text;
use crate::model::rules::{Counting, Rule};
use crate::model::series::Store;
use crate::run::engine::{AlertKind, Firing, History, Options, Variant, Wanted, run_one};
use crate::search::cases::Contender;

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub alert: &'a Contender<'a>,
    /// The time between evaluations.
    pub step: Duration,
}

pub struct Run {
    /// Of the alert, and of its missing-telemetry alert if it has one.
    pub histories: Vec<History>,
    /// The firings of each instance that fires. Its labels are without those that templates fill in.
    pub firings: BTreeMap<Labels, Vec<Period>>,
    pub failure: Option<RuleFailure>,
    pub steps: Grid,
}

pub struct RuleFailure {
    pub time: Timestamp,
    pub rule: String,
    pub message: String,
}

impl<'a> Runner<'a> {
    /// `usual_interval` is for an alert whose group has none.
    pub fn new(alert: &'a Contender<'a>, usual_interval: Duration) -> Self {
        Self { alert, step: alert.rules.group(alert.id).interval.unwrap_or(usual_interval) }
    }

    pub fn rule(self) -> &'a Rule {
        self.alert.rules.rule(self.alert.id)
    }

    /// `burn()` counts as it does once it is deployed.
    pub const COUNTING: Counting = Counting::Extrapolated;

    pub fn run(self, series: &Store, end: Timestamp, outage: Option<Period>) -> Run {
        let Contender { rules, id } = self.alert;
        let steps = Grid::spanning(Timestamp::EPOCH, end, self.step);
        let options = Options { counting: Self::COUNTING, outages: outage.as_slice(), ..Options::of_test(steps) };
        let wanted = Wanted { rules: vec![*id], ..Wanted::default() };
        let mut outcome = run_one(Variant { rules, series, stand_ins: &[], wanted: &wanted }, &options);
        outcome.histories.retain(|history| history.rule == *id);

        let is_templated = |name: &str| rules.rule(*id).label(name).is_some_and(|label| fixed_text(label).is_none());
        let mut firings = BTreeMap::<_, Vec<_>>::new();
        for instance in outcome.histories.iter().filter(|it| it.kind == AlertKind::Own).flat_map(|it| &it.instances) {
            for firing in Firing::all(&instance.stretches) {
                let labels = instance.labels.filtered(|name| !is_templated(name));
                firings.entry(labels).or_default().push(firing.period(Timestamp::MAX));
            }
        }
        let failure = outcome.failures.iter().min_by_key(|(_, it)| it.first).map(|(id, failures)| RuleFailure {
            time: failures.first,
            rule: rules.rule(*id).name().to_owned(),
            message: failures.message.to_string(),
        });
        Run { histories: outcome.histories, firings, failure, steps }
    }
}

impl Run {
    /// The first firing that is on at `time`, or that begins later.
    pub fn first_firing_from(&self, time: Timestamp) -> Option<Period> {
        self.firings.values().flatten().filter(|firing| firing.to > time).min().copied()
    }

    pub fn count_firing_at(&self, time: Timestamp) -> usize {
        self.firings.values().filter(|firings| firings.iter().any(|firing| firing.contains(time))).count()
    }

    pub fn says_that_telemetry_is_missing(&self) -> bool {
        let instances =
            self.histories.iter().filter(|it| it.kind == AlertKind::MissingTelemetry).flat_map(|it| &it.instances);
        instances.flat_map(|instance| &instance.stretches).any(|stretch| stretch.state.is_alerting())
    }
}
