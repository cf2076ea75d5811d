//! Operators that need next to nothing of their input: scalars, `absent`, and the expression that always fails.

use super::operator::{Context, Operator, Sources};
use crate::base::time::Grid;
use crate::base::verdict::Truth;
use crate::run::eval::block::{Block, ElementId, Failure, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::true_steps;

pub struct Constant(pub f64);

impl Operator for Constant {
    fn evaluate(&self, _: &Context<'_>, _: &[View<'_>], out: &mut Block) {
        let row = out.add(ElementId::ONLY);
        row.truths.fill(Truth::True);
        row.values.fill(self.0);
    }
}

/// `time()`
pub struct Time;

impl Operator for Time {
    fn evaluate(&self, context: &Context<'_>, _: &[View<'_>], out: &mut Block) {
        let row = out.add(ElementId::ONLY);
        row.truths.fill(Truth::True);
        write_times(context.steps, row.values);
    }
}

/// `timestamp()` of anything but a selector.
pub struct StepTime;

impl Operator for StepTime {
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        for (id, row) in inputs[0].rows() {
            let result = out.add_copy(id, row);
            result.histograms.fill(None);
            write_times(context.steps, result.values);
        }
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        inputs[0][id]
    }
}

fn write_times(steps: Grid, values: &mut [f64]) {
    for (value, time) in values.iter_mut().zip(steps.times()) {
        *value = time.seconds();
    }
}

/// `scalar()`: the value of the only true float element, or else NaN.
pub struct OnlyElement;

impl Operator for OnlyElement {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let mut counts = vec![0; out.width()];
        let only = out.add(ElementId::ONLY);
        only.truths.fill(Truth::True);
        for (_, row) in inputs[0].rows() {
            for step in true_steps(row.truths).filter(|step| row.histogram(*step).is_none()) {
                counts[step] += 1;
                only.values[step] = if counts[step] == 1 { row.values[step] } else { f64::NAN };
            }
        }
    }

    fn sources(&self, _: ElementId) -> Sources {
        vec![None]
    }
}

pub struct Absent;

impl Operator for Absent {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let mut row = out.add(ElementId::ONLY);
        for (step, count) in inputs[0].count_true().into_iter().enumerate() {
            if count == 0 {
                row.set(step, 1.0);
            } else {
                row.truths[step] = Truth::False;
            }
        }
    }

    fn sources(&self, _: ElementId) -> Sources {
        vec![None]
    }
}

/// An empty result. If Prometheus would reject the expression at evaluation, every step fails with that error.
pub struct Nothing(pub Option<Failure>);

impl Operator for Nothing {
    fn evaluate(&self, _: &Context<'_>, _: &[View<'_>], out: &mut Block) {
        if let Some(failure) = &self.0 {
            for step in 0..out.width() {
                out.fail(step, failure.clone());
            }
        }
    }

    fn can_fail(&self) -> bool {
        self.0.is_some()
    }
}
