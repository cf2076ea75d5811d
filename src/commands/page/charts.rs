//! The curves of a replay, for drawing.

use rustc_hash::FxHashMap;

use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::period::Period;
use crate::base::time::Grid;
use crate::commands::replay::budgets::budgets;
use crate::commands::replay::{Prepared, Report};
use crate::model::series::Store;
use crate::run::engine::{AlertKind, Trace, Tracing, Wanted};

/// Each point of a budget costs a query over the whole span.
const BUDGET_POINTS: usize = 400;
/// While instances times steps is at most this, values keep more digits than the text report shows.
const FEW_STEPS: usize = 200_000;
const DIGITS_OF_FEW: u32 = 7;
const DIGITS_OF_MANY: u32 = 4;

pub struct Charts {
    /// How many significant digits a value keeps.
    pub digits: u32,
    /// For each of the report's alerts, and each of its instances, the conditions.
    pub traces: Vec<Vec<Vec<Trace>>>,
    pub budget_times: Grid,
    /// For each of the report's budgets, the share of the span's allowance that is left at those times.
    pub budgets: Vec<Vec<Option<f64>>>,
}

/// How many significant digits the values of a page with these replays keep.
pub fn digits(reports: &[&Report]) -> u32 {
    let alerts = reports.iter().flat_map(|report| &report.alerts);
    let steps: usize = alerts.map(|alert| alert.instances.len() * alert.steps.len).sum();
    if steps <= FEW_STEPS { DIGITS_OF_FEW } else { DIGITS_OF_MANY }
}

impl Charts {
    /// Runs the rules again, now that `report` says which instances there are.
    pub fn new(replay: &Prepared<'_>, report: &Report, digits: u32) -> Self {
        let mut tracing =
            Tracing { instances: Default::default(), digits, period: Period { from: replay.start, to: replay.to } };
        for alert in &report.alerts {
            tracing.instances.extend(alert.instances.iter().map(|it| it.labels.with([(ALERT_NAME, &alert.alert)])));
        }
        let outcome = replay.run(&Wanted { tracing: Some(tracing), ..replay.running.wanted() });
        let mut traced = FxHashMap::default();
        for history in outcome.histories.into_iter().filter(|history| history.kind == AlertKind::Own) {
            for instance in history.instances {
                traced.insert((history.rule, instance.labels), instance.traces);
            }
        }
        let mut traces = Vec::new();
        for alert in &report.alerts {
            let mut take = |labels: &Labels| traced.remove(&(alert.rule, labels.with([(ALERT_NAME, &alert.alert)])));
            traces.push(alert.instances.iter().map(|instance| take(&instance.labels).unwrap_or_default()).collect());
        }
        let budget_times = budget_times(report);
        Self { digits, traces, budget_times, budgets: budgets_left(replay, report, &outcome.store, budget_times) }
    }
}

fn budgets_left(replay: &Prepared<'_>, report: &Report, store: &Store, times: Grid) -> Vec<Vec<Option<f64>>> {
    let mut curves = vec![Vec::new(); report.budgets.len()];
    for time in times.times() {
        let so_far = budgets(replay, store, time);
        let spent: FxHashMap<_, _> = so_far.iter().map(|budget| ((&budget.slo, &budget.labels), budget.bad)).collect();
        for (whole, curve) in report.budgets.iter().zip(&mut curves) {
            let spent = spent.get(&(&whole.slo, &whole.labels)).copied().flatten();
            curve.push(spent.map(|spent| 1.0 - spent / whole.allowed_bad).filter(|left| left.is_finite()));
        }
    }
    curves
}

/// The times of the budget curves. They end with the report, so that the last point is the report's budget.
fn budget_times(report: &Report) -> Grid {
    let step = report.step;
    let steps = Grid::spanning(report.from, report.to, step).len;
    Grid::in_phase_with(report.to, report.from, report.to, step.times(steps.div_ceil(BUDGET_POINTS)))
}
