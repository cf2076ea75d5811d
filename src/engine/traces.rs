//! Follows each condition's value over time.

use super::alert_block::AlertBlock;
use super::history::Trace;
use crate::eval::ElementId;
use crate::time::Grid;

/// Adds a block's values to the traces of one element's conditions. `cells` has the start of each cell.
pub fn follow(block: &AlertBlock<'_, '_>, element: ElementId, cells: Grid, traces: &mut Vec<Trace>) {
    if traces.is_empty() {
        for condition in block.readings(Some(element), 0).conditions {
            traces.push(Trace { condition, cells: vec![None; cells.len] });
        }
    }
    for (trace, elements) in traces.iter_mut().zip(block.binding(element).conditions()) {
        for (step, time) in block.steps.times().enumerate() {
            let Some(value) = elements.value(block.frame, step).filter(|value| value.is_finite()) else { continue };
            let Some(cell) = cells.count_through(time).checked_sub(1) else { continue };
            let (low, high) = trace.cells[cell].unwrap_or((value, value));
            trace.cells[cell] = Some((low.min(value), high.max(value)));
        }
    }
}
