//! The curves of a replay, for drawing.

use super::prepared::Prepared;
use super::report::{Budget, Report};
use crate::engine::{Trace, Tracing, Wanted};
use crate::labels::{ALERT_NAME, Labels};
use crate::series::Store;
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

/// An instance's places in the report's alerts, and in that alert's instances.
#[derive(Clone, Copy)]
struct Place {
    alert: usize,
    instance: usize,
}

impl Place {
    fn labels(self, report: &Report) -> Labels {
        let alert = &report.alerts[self.alert];
        alert.instances[self.instance].labels.with([(ALERT_NAME, &alert.alert)])
    }
}

impl Prepared<'_> {
    /// Runs the rules again, now that `report` says which instances matter.
    pub fn charts(&self, report: &Report, step: Duration) -> Charts {
        let start = report.from.ceil_to(step).min(report.to);
        let steps_per_cell = Grid::spanning(start, report.to, step).len.div_ceil(MAX_CELLS);
        let cells = Grid::spanning(start, report.to, step.times(steps_per_cell));
        let chosen = worth_drawing(report);
        let tracing = Tracing { instances: chosen.iter().map(|place| place.labels(report)).collect(), cells };
        let mut outcome = self.run(&Wanted { tracing: Some(tracing), ..self.roster.wanted() });
        let mut instances = Vec::new();
        for place in chosen {
            let labels = place.labels(report);
            let traced = outcome.histories[place.alert].instances.iter_mut().find(|it| it.labels == labels);
            let traces = traced.map(|instance| std::mem::take(&mut instance.traces)).unwrap_or_default();
            instances.push((place.alert, place.instance, traces));
        }
        Charts { cells, instances, budgets: self.budgets_left(report, &outcome.store, cells, step) }
    }

    fn budgets_left(&self, report: &Report, store: &Store, cells: Grid, step: Duration) -> Vec<Vec<Option<f64>>> {
        let wholes = &report.budgets[..report.budgets.len().min(MAX_INSTANCES)];
        let mut curves = vec![Vec::new(); wholes.len()];
        for start in cells.times() {
            let so_far = self.budgets(store, (start + cells.step - step).min(report.to).max(report.from));
            for (whole, curve) in wholes.iter().zip(&mut curves) {
                curve.push(share_left(whole, &so_far));
            }
        }
        curves
    }
}

/// Those that paged come first.
fn worth_drawing(report: &Report) -> Vec<Place> {
    let mut paged = Vec::new();
    let mut quiet = Vec::new();
    for (alert, summary) in report.alerts.iter().enumerate() {
        for (instance, totals) in summary.instances.iter().enumerate() {
            if totals.pages > 0 {
                paged.push(Place { alert, instance });
            } else if !summary.is_missing_telemetry {
                quiet.push(Place { alert, instance });
            }
        }
    }
    paged.into_iter().chain(quiet).take(MAX_INSTANCES).collect()
}

fn share_left(whole: &Budget, so_far: &[Budget]) -> Option<f64> {
    let spent = so_far.iter().find(|budget| budget.slo == whole.slo && budget.labels == whole.labels)?.bad?;
    let left = 1.0 - spent / whole.allowed_bad;
    left.is_finite().then_some(left)
}
