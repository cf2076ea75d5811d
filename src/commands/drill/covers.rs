//! Finds the alerts that fire while another is blind, as one on `up` does.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::base::time::Duration;
use crate::model::analysis::Analysis;
use crate::model::rules::{Counting, RuleId};
use crate::run::fault::FaultKind;
use crate::search::cases::Contender;
use crate::search::faults::{DrillOutcome, Plot, Purpose, Runner, Trial};
use crate::syntax::promql::{BinaryOp, Comparison, Expr, Selector};

const MOST_TRIED: usize = 4;

struct Watcher {
    id: RuleId,
    selectors: Vec<Selector>,
    fault: FaultKind,
}

/// The alerts that could fire when one metric is missing or stands still, by that metric.
pub struct Watchers<'a> {
    rules: &'a Analysis<'a>,
    usual_interval: Duration,
    by_metric: FxHashMap<String, Vec<Watcher>>,
}

impl<'a> Watchers<'a> {
    pub fn of(rules: &'a Analysis<'a>, usual_interval: Duration) -> Self {
        let mut by_metric = FxHashMap::<_, Vec<_>>::default();
        for id in rules.alerts() {
            let alert = Contender::new(rules, id, None);
            let expressions: Vec<_> =
                alert.rules.ids().map(|id| alert.rules.rule(id).expr.as_written(Counting::Extrapolated)).collect();
            let is_scraped = |selector: &&Selector| alert.rules.writers().of(selector).is_empty();
            let selectors: Vec<_> = expressions.iter().flat_map(Expr::selectors).filter(is_scraped).cloned().collect();
            let metrics: BTreeSet<_> = selectors.iter().filter_map(Selector::metric_name).map(str::to_owned).collect();
            let fears_too_little =
                expressions.iter().flat_map(Expr::descendants).filter_map(Expr::as_binary).any(|it| {
                    matches!(it.op, BinaryOp::Filter(Comparison::Less | Comparison::LessOrEqual | Comparison::Equal))
                });
            let fault = if Purpose::watches_presence(&alert) { FaultKind::TargetDown } else { FaultKind::NoTraffic };
            let is_watcher = fears_too_little || fault == FaultKind::TargetDown;
            if is_watcher
                && metrics.len() == 1
                && let Some(metric) = metrics.first()
            {
                by_metric.entry(metric.clone()).or_default().push(Watcher { id, selectors, fault });
            }
        }
        Self { rules, usual_interval, by_metric }
    }

    /// The names of the alerts that begin to fire during the trial's fault.
    pub fn covering(&self, runner: Runner<'_>, plot: &Plot, trial: &Trial) -> Vec<String> {
        if !matches!(
            trial.verdict.outcome,
            DrillOutcome::Misses | DrillOutcome::ResolvesFalsely | DrillOutcome::Delayed
        ) {
            return Vec::new();
        }
        let mut candidates = BTreeSet::new();
        for labels in plot.states.trouble.series.keys().filter(|labels| trial.fault.target.matches(labels)) {
            let watchers = self.by_metric.get(labels.metric_name()).into_iter().flatten();
            let reading =
                watchers.filter(|it| it.fault == trial.fault.kind && it.selectors.iter().any(|it| it.matches(labels)));
            candidates.extend(reading.map(|watcher| watcher.id).take(MOST_TRIED));
        }
        if candidates.is_empty() {
            return Vec::new();
        }
        let (series, period) = (trial.series(runner, plot), trial.fault.period());
        let begins_to_fire = |id: &RuleId| {
            let watcher = Contender::new(self.rules, *id, None);
            let run = Runner::new(&watcher, self.usual_interval).run(&series, period.to, None);
            run.firings.values().flatten().any(|firing| period.contains(firing.from))
        };
        let covering =
            candidates.into_iter().filter(|id| !std::ptr::eq(self.rules.rule(*id), runner.rule())).find(begins_to_fire);
        Vec::from_iter(covering.map(|id| self.rules.rule(id).name().to_owned()))
    }
}
