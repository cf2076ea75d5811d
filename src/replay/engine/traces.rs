//! Each condition's value over time, thinned to the lowest and highest in each cell so that peaks survive.

use rustc_hash::FxHashSet;

use super::scene::Scene;
use crate::labels::Labels;
use crate::replay::ConditionReading;
use crate::time::{Grid, Timestamp};

/// The instances to trace, by their labels with `alertname`, and the start of each cell.
pub struct Tracing {
    pub instances: FxHashSet<Labels>,
    pub cells: Grid,
}

#[derive(Clone)]
pub struct Trace {
    /// From the first step that was traced: the condition's text and threshold.
    pub condition: ConditionReading,
    pub cells: Vec<Option<(f64, f64)>>,
}

impl Tracing {
    /// `first` is the time of the scene's first evaluation.
    pub(super) fn follow(&self, scene: Scene<'_, '_>, element: usize, first: Timestamp, traces: &mut Vec<Trace>) {
        let binding = scene.binder.binding(scene.plan, element);
        if traces.is_empty() {
            let (conditions, _) = scene.binder.readings(scene.plan, binding, scene.frame, 0);
            traces
                .extend(conditions.into_iter().map(|condition| Trace { condition, cells: vec![None; self.cells.len] }));
        }
        let steps = Grid { start: first, ..scene.frame.steps };
        for (trace, elements) in
            traces.iter_mut().zip(binding.conditions.iter().filter_map(|(_, elements)| elements.as_ref()))
        {
            for (step, time) in steps.times().enumerate() {
                let value = elements.read(scene.frame, step).1.filter(|value| value.is_finite());
                if let Some((cell, value)) = self.cells.count_through(time).checked_sub(1).zip(value) {
                    trace.cells[cell] =
                        Some(trace.cells[cell].map_or((value, value), |(low, high)| (low.min(value), high.max(value))));
                }
            }
        }
    }
}
