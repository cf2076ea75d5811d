//! Follows each condition of an instance through every step.

use std::ops::Range;

use super::alert_block::AlertBlock;
use super::curve::{Curve, Fidelity, code};
use super::history::Trace;
use crate::run::eval::ElementId;

/// Adds a block to an instance's traces. `first_step` is the block's place among all the rule's steps.
pub fn follow(
    block: &AlertBlock<'_, '_>,
    first_step: usize,
    elements: &[ElementId],
    digits: u32,
    traces: &mut Vec<Trace>,
) {
    let follower = Follower { block, first_step, digits };
    let width = block.steps.len;
    match elements {
        [] => {}
        [only] => follower.follow(*only, 0..width, traces),
        several => {
            for step in 0..width {
                let knows_most = several.iter().rev().max_by_key(|element| block.truth(**element, step));
                follower.follow(*knows_most.unwrap_or(&several[0]), step..step + 1, traces);
            }
        }
    }
}

struct Follower<'a, 'j> {
    block: &'a AlertBlock<'a, 'j>,
    first_step: usize,
    digits: u32,
}

impl Follower<'_, '_> {
    fn follow(&self, element: ElementId, steps: Range<usize>, traces: &mut Vec<Trace>) {
        let binding = self.block.binding(element);
        let is_traced = |trace: &&Trace| binding.condition(trace.condition.place).is_some();
        if traces.iter().filter(is_traced).count() < binding.conditions().count() {
            for condition in self.block.readings(Some(element), steps.start).conditions {
                if let Err(index) = traces.binary_search_by_key(&condition.place, |trace| trace.condition.place) {
                    traces.insert(index, Trace { condition, values: Curve::new(self.digits), limits: None });
                }
            }
        }
        for trace in traces {
            self.extend(trace, element, steps.clone());
        }
    }

    fn extend(&self, trace: &mut Trace, element: ElementId, steps: Range<usize>) {
        let AlertBlock { plan, frame, binder, .. } = *self.block;
        let binding = self.block.binding(element);
        let Some(tested) = binding.condition(trace.condition.place) else {
            return trace.values.set_verdict(self.first_step + steps.start, Default::default());
        };
        let view = frame.view(tested.node);
        if tested.ids.iter().all(|id| view.live_row(*id).is_none()) {
            return trace.values.set_verdict(self.first_step + steps.start, view.idle());
        }
        let varying = binder.varying_limit(plan, binding, trace.condition.place);
        let constant = trace.condition.limit.as_ref().and_then(|limit| limit.value);
        let constant_code = constant.and_then(|limit| code(limit, self.digits));
        for step in steps {
            trace.values.set_verdict(self.first_step + step, tested.truth(frame, step));
            let Some(value) = tested.value(frame, step) else { continue };
            let limit = varying.as_ref().and_then(|limit| limit.value(frame, step));
            let limit_code = if varying.is_some() { limit.and_then(|it| code(it, self.digits)) } else { constant_code };
            // Rounded, the two would look equal.
            let fidelity = if code(value, self.digits) == limit_code { Fidelity::Exact } else { Fidelity::Rounded };
            trace.values.set_value(self.first_step + step, value, fidelity);
            if let Some(limit) = limit {
                let limits = trace.limits.get_or_insert_with(|| Curve::new(self.digits));
                limits.set_value(self.first_step + step, limit, fidelity);
            }
        }
    }
}
