//! The curves of a replay, for drawing.

use rustc_hash::FxHashMap;

use super::engine::{Options, Trace, Tracing};
use super::{Prepared, Report};
use crate::labels::{ALERT_NAME, Labels};
use crate::time::{Duration, Grid};

const MAX_CELLS: usize = 400;
const MAX_INSTANCES: usize = 50;

pub struct Charts {
    /// The start of each cell.
    pub cells: Grid,
    /// The instances worth drawing, as places in the report's alerts and in their instances, with their conditions.
    pub instances: Vec<(usize, usize, Vec<Trace>)>,
    /// For each of the report's budgets, the share of the span's allowance that is left at the end of each cell.
    pub budgets: Vec<Vec<Option<f64>>>,
}

impl Prepared<'_> {
    /// Runs the rules again, now that `report` says which instances matter.
    pub fn charts(&self, report: &Report, step: Duration) -> Charts {
        let start = report.from.ceil_to(step).min(report.to);
        let cells = Grid::spanning(
            start,
            report.to,
            step.times(Grid::spanning(start, report.to, step).len.div_ceil(MAX_CELLS)),
        );
        let mut chosen: Vec<_> = report
            .alerts
            .iter()
            .enumerate()
            .flat_map(|(index, alert)| (0..alert.instances.len()).map(move |instance| (index, instance)))
            .collect();
        let pages = |(alert, instance): &(usize, usize)| report.alerts[*alert].instances[*instance].pages;
        chosen.retain(|it| pages(it) > 0 || !report.alerts[it.0].is_missing_telemetry);
        chosen.sort_by_key(|it| pages(it) == 0);
        chosen.truncate(MAX_INSTANCES);
        let labels = |(alert, instance): (usize, usize)| {
            report.alerts[alert].instances[instance].labels.with([(ALERT_NAME, &report.alerts[alert].alert)])
        };

        let tracing = Some(Tracing { instances: chosen.iter().copied().map(labels).collect(), cells });
        let (histories, store) =
            self.run(Options { tracing, ..Options::default() }, |world| (world.histories, world.store));
        let traced = histories
            .into_iter()
            .enumerate()
            .flat_map(|(alert, history)| history.instances.into_iter().map(move |it| ((alert, it.labels), it.traces)));
        let mut traces: FxHashMap<(usize, Labels), _> = traced.collect();
        let instances =
            chosen.into_iter().map(|it| (it.0, it.1, traces.remove(&(it.0, labels(it))).unwrap_or_default())).collect();

        let slos = self.slos(&self.needed());
        let so_far: Vec<_> = cells
            .times()
            .map(|start| self.budgets(&slos, &store, (start + cells.step - step).min(report.to).max(report.from)))
            .collect();
        let left = |(index, whole): (usize, &super::Budget)| {
            let is_same = |budget: &&super::Budget| budget.slo == whole.slo && budget.labels == whole.labels;
            let bad = so_far
                .iter()
                .map(|budgets| budgets.get(index).filter(is_same).or_else(|| budgets.iter().find(is_same))?.bad);
            bad.map(|bad| Some(1.0 - bad? / whole.allowed_bad).filter(|left| left.is_finite())).collect()
        };
        Charts { cells, instances, budgets: report.budgets.iter().enumerate().take(MAX_INSTANCES).map(left).collect() }
    }
}
