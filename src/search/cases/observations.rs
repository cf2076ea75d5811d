//! What a test could see of one alert, or of one recorded metric, in a run.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::test::{Check, Expected, ExpectedAlert, TestSubject};
use crate::base::labels::{ALERT_NAME, ALERTS, METRIC_NAME, Matcher};
use crate::base::number::tidy;
use crate::base::time::{Grid, Timestamp};
use crate::model::analysis::{Analysis, writes};
use crate::model::rules::{Rule, RuleId};
use crate::model::series::Store;
use crate::run::engine::{Expander, History, Options, Outcome, Variant, Wanted, run_one};
use crate::run::eval::{QueryResult, Viewpoint, instant_query};
use crate::syntax::promql::{Build, Selector};

/// A digest of what a test would see at each step.
pub struct Observations(Vec<Observation>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Observation {
    /// A hash of the firing alerts or of the samples, which does not depend on their order.
    digest: u64,
    count: usize,
    /// Set if a rule has failed by this step, or if a sample is NaN or infinite.
    cannot_be_asserted: bool,
}

impl Observations {
    pub fn first_nonempty(&self) -> Option<usize> {
        self.0.iter().position(|seen| seen.count > 0 && !seen.cannot_be_asserted)
    }

    pub fn can_assert(&self, step: usize) -> bool {
        self.0.get(step).is_some_and(|seen| !seen.cannot_be_asserted)
    }

    pub fn is_empty_at(&self, step: usize) -> bool {
        self.can_assert(step) && self.0[step].count == 0
    }

    /// The steps at which a test that expects these observations would fail on `other`.
    pub fn differences(&self, other: &Self) -> Vec<usize> {
        (0..self.0.len()).filter(|step| self.can_assert(*step) && other.0.get(*step) != self.0.get(*step)).collect()
    }

    fn add(&mut self, step: usize, digest: u64) {
        if let Some(seen) = self.0.get_mut(step) {
            seen.digest = seen.digest.wrapping_add(digest);
            seen.count += 1;
        }
    }
}

impl TestSubject {
    pub fn of(rule: &Rule) -> Self {
        match rule.policy() {
            Some(policy) => Self::Alert { name: rule.name().to_owned(), owner: policy.owner.clone() },
            None => {
                let pairs = [(METRIC_NAME, rule.name())].into_iter().chain(rule.label_pairs());
                Self::Recorded(Selector::of_pairs(pairs))
            }
        }
    }

    /// The same, but a record is seen whatever labels its rule gives it.
    pub fn of_any_labels(rule: &Rule) -> Self {
        match Self::of(rule) {
            Self::Recorded(_) => Self::Recorded(Selector(vec![Matcher::equal(METRIC_NAME, rule.name())])),
            alert => alert,
        }
    }

    pub fn pending(alert: &str) -> Self {
        Self::series_of_alert(alert, &[(METRIC_NAME, ALERTS), (ALERT_NAME, alert)])
    }

    /// The alert as the series with these labels show it, without its annotations.
    pub fn series_of_alert(alert: &str, labels: &[(&str, &str)]) -> Self {
        let selector = Selector::of_pairs(labels.iter().copied());
        Self::Pending { name: alert.to_owned(), selector }
    }

    /// What the engine must keep so that the subject can be observed.
    pub fn wanted(&self) -> Wanted {
        let mut wanted = Wanted::default();
        wanted.reads.selectors.extend(self.selector().cloned());
        wanted
    }

    /// The rules whose output a test of this subject sees.
    pub fn rules(&self, all: &Analysis<'_>) -> Vec<RuleId> {
        match self {
            Self::Alert { name, .. } => all.raising(name).to_vec(),
            Self::Pending { selector, .. } | Self::Recorded(selector) => all.writers().of(selector),
        }
    }

    pub fn is_written_by(&self, rule: &Rule) -> bool {
        match self {
            Self::Alert { name, .. } => rule.raises(name),
            Self::Pending { selector, .. } | Self::Recorded(selector) => writes(rule, selector).is_possible(),
        }
    }

    pub fn histories<'o>(&self, outcome: &'o Outcome) -> Vec<&'o History> {
        let Self::Alert { name, .. } = self else { return Vec::new() };
        outcome.histories.iter().filter(|history| history.name == *name).collect()
    }

    /// Digests each step of the outcome. A test should not depend on annotations or on a value's last digits, so both
    /// are left out.
    pub fn observations(&self, outcome: &Outcome, steps: Grid) -> Observations {
        let mut observations = Observations(vec![Observation::default(); steps.len]);
        let step_at = |time: Timestamp| steps.count_through(time).saturating_sub(1);
        for instance in self.histories(outcome).into_iter().flat_map(|history| &history.instances) {
            for (index, stretch) in instance.stretches.iter().enumerate().filter(|(_, it)| it.state.is_alerting()) {
                let end = instance.stretches.get(index + 1).map_or(steps.len, |next| step_at(next.start));
                for step in step_at(stretch.start)..end {
                    observations.add(step, FxBuildHasher.hash_one(&instance.labels));
                }
            }
        }
        if let Some(selector) = self.selector() {
            for series in outcome.store.matching(selector).into_iter().map(|id| outcome.store.get(id)) {
                for (time, value) in series.samples.times.iter().zip(&series.values) {
                    observations.add(step_at(time), FxBuildHasher.hash_one((&series.labels, tidy(*value).to_bits())));
                    observations.0[step_at(time)].cannot_be_asserted |= !value.is_finite();
                }
            }
        }
        if let Some(failed) = outcome.failures.values().map(|failures| failures.first).min() {
            observations.0[step_at(failed)..].fill(Observation { cannot_be_asserted: true, ..Observation::default() });
        }
        observations
    }

    /// What a test should expect at `time`. For an alert, `outcome` must have a snapshot at that time.
    fn expected(&self, rules: &Analysis<'_>, outcome: &Outcome, options: &Options<'_>, time: Timestamp) -> Expected {
        if let Some(selector) = self.selector() {
            let expr = Build::default().instant(selector.clone());
            let result = instant_query(&outcome.store, &expr, time, Viewpoint::HINDSIGHT, options.settings);
            return Expected::Samples(result.and_then(QueryResult::into_floats).unwrap_or_default());
        }
        let mut alerts = Vec::new();
        for history in self.histories(outcome) {
            let rule = rules.rule(history.rule);
            let expander =
                Expander { rule: history.rule, features: rule.expr.features, store: &outcome.store, options };
            let fields = rule.annotations_of(&history.name);
            let instances = history.snapshots.iter().filter(|it| it.time == time).flat_map(|it| &it.instances);
            for instance in instances.filter(|instance| instance.state.is_alerting()) {
                let expanded = instance.last_true.iter().flat_map(|element| expander.expand(fields, element));
                let annotations = expanded.map(|(name, text)| (name.to_owned(), text)).collect();
                alerts.push(ExpectedAlert { labels: instance.labels.without(ALERT_NAME), annotations });
            }
        }
        alerts.sort_by(|a, b| a.labels.cmp(&b.labels));
        Expected::Alerts(alerts)
    }

    /// Runs the rules, and makes a check for each of `times`, which must be ascending.
    pub fn checks(
        &self,
        rules: &Analysis<'_>,
        series: &Store,
        options: &Options<'_>,
        times: &[Timestamp],
        start: Timestamp,
    ) -> Vec<Check> {
        let mut wanted = Wanted { rules: rules.ids().collect(), ..Default::default() };
        wanted.reads.is_open_ended = true;
        wanted.snapshots.insert(self.name(), times.to_vec());
        let outcome = run_one(Variant { rules, series, stand_ins: &[], wanted: &wanted }, options);
        times
            .iter()
            .map(|time| Check { at: *time - start, expected: self.expected(rules, &outcome, options, *time) })
            .collect()
    }
}
