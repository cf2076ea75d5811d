//! A test whose rules have run.

use super::coverage::{Assertion, Evidence};
use super::file::TestGroup;
use super::inputs::Inputs;
use super::suite::Suite;
use crate::base::time::{Duration, Timestamp};
use crate::run::engine::{self, History, Options, Outcome, Reset, Variant, Wanted};

/// All that it takes to run a test's rules.
pub struct Setup<'a> {
    pub suite: &'a Suite<'a>,
    pub inputs: &'a Inputs,
    pub options: Options<'a>,
}

impl<'a> Setup<'a> {
    pub fn new(suite: &'a Suite<'a>, test: &TestGroup, inputs: &'a Inputs, resets: &'a [Reset]) -> Self {
        let options = Options {
            counting: test.counting,
            external: test.external.clone(),
            resets,
            ..Options::of_test(inputs.steps)
        };
        Self { suite, inputs, options }
    }

    pub fn evaluate(&self, wanted: &Wanted) -> Outcome {
        engine::run_one(Variant { rules: &self.suite.rules, series: &self.inputs.series, wanted }, &self.options)
    }

    pub fn start(&self) -> Timestamp {
        self.inputs.steps.start
    }

    /// The evaluation whose result stands at `offset` from the start.
    pub fn step_at(&self, offset: Duration) -> Timestamp {
        let steps = self.inputs.steps;
        steps.at(steps.count_through(steps.start + offset).saturating_sub(1))
    }

    /// The first evaluation at or after `offset` from the start.
    pub fn step_from(&self, offset: Duration) -> Timestamp {
        self.start() + ((Timestamp::EPOCH + offset).ceil_to(self.inputs.steps.step) - Timestamp::EPOCH)
    }
}

pub struct EvaluatedTest<'a> {
    pub setup: Setup<'a>,
    pub outcome: Outcome,
}

impl EvaluatedTest<'_> {
    pub fn histories<'s>(&'s self, alert: &'s str) -> impl Iterator<Item = &'s History> {
        self.outcome.histories.iter().filter(move |history| history.name == alert)
    }

    pub fn evidence(&self, history: &History, assertion: Assertion) -> Evidence {
        Evidence { rule: history.rule, alert: history.name.clone(), assertion }
    }
}
