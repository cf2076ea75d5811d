//! Operators with one element: scalars, `absent`, and the expression that always fails.

use super::{Context, Operator, Sources};
use crate::eval::block::{Block, Failure, View};
use crate::labels::{Labels, METRIC_NAME, MatchOp};
use crate::promql::Selector;
use crate::verdict::Truth;

pub struct Constant(pub f64);

impl Operator for Constant {
    fn evaluate(&self, _: &Context<'_>, _: &[View<'_>], out: &mut Block) {
        let row = out.add(0);
        row.truths.fill(Truth::True);
        row.values.fill(self.0);
    }
}

/// Each step's time in seconds: `time()`, or with an input, `timestamp()` of anything but a selector.
pub struct StepTime;

impl Operator for StepTime {
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let always = vec![Truth::True; out.width()];
        let rows = inputs
            .first()
            .map_or_else(|| vec![(0, &*always)], |input| input.rows().map(|(id, row)| (id, row.truths)).collect());
        for (id, truths) in rows {
            let row = out.add(id);
            row.truths.copy_from_slice(truths);
            row.values.iter_mut().zip(context.steps.times()).for_each(|(value, time)| *value = time.seconds());
        }
    }
}

/// `scalar()`: the value of the only true element, or else NaN.
pub struct OnlyElement;

impl Operator for OnlyElement {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let counts = inputs[0].count_true(inputs[0].rows().map(|(id, _)| id));
        let only = out.add(0);
        only.truths.fill(Truth::True);
        for (_, row) in inputs[0].rows() {
            super::true_steps(row.truths)
                .filter(|step| counts[*step] == 1)
                .for_each(|step| only.values[step] = row.values[step]);
        }
    }

    fn sources(&self, _: usize) -> Sources {
        vec![None]
    }
}

pub struct Absent;

impl Absent {
    /// The labels that the selector pins to one value.
    pub fn labels(selector: Option<&Selector>) -> Labels {
        let matchers = selector.map_or(&[][..], |selector| &selector.0);
        let mut labels = Labels::default();
        for (index, matcher) in matchers.iter().enumerate().filter(|(_, matcher)| matcher.name != METRIC_NAME) {
            let is_pinned =
                matchers[..index].iter().any(|earlier| earlier.name == matcher.name && earlier.op == MatchOp::Equal);
            labels = labels.with([(
                &*matcher.name,
                if matcher.op == MatchOp::Equal && !is_pinned { &*matcher.value } else { "" },
            )]);
        }
        labels
    }
}

impl Operator for Absent {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let counts = inputs[0].count_true(inputs[0].rows().map(|(id, _)| id));
        let row = out.add(0);
        for (step, count) in counts.into_iter().enumerate() {
            (row.truths[step], row.values[step]) =
                if count == 0 { (Truth::True, 1.0) } else { (Truth::False, f64::NAN) };
        }
    }

    fn sources(&self, _: usize) -> Sources {
        vec![None]
    }
}

/// No elements, and if Prometheus would refuse the expression when it runs, its error at every step.
pub struct Nothing(pub Option<Failure>);

impl Operator for Nothing {
    fn evaluate(&self, _: &Context<'_>, _: &[View<'_>], out: &mut Block) {
        if let Some(failure) = &self.0 {
            (0..out.width()).for_each(|step| out.fail(step, failure.clone()));
        }
    }

    fn can_fail(&self) -> bool {
        self.0.is_some()
    }
}
