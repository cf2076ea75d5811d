//! A test whose rules have run.

use super::coverage::{Assertion, Evidence};
use super::file::TestGroup;
use super::inputs::{Inputs, Replayed};
use super::suite::Suite;
use crate::base::time::{Duration, Timestamp};
use crate::run::engine::{self, History, Options, Outcome, Reset, Stored, Variant, Wanted};
use crate::run::notify::Sender;

/// All that it takes to run a test's rules.
pub struct Setup<'a> {
    pub suite: &'a Suite<'a>,
    pub inputs: &'a Inputs,
    pub options: Options<'a>,
}

impl<'a> Setup<'a> {
    pub fn new(suite: &'a Suite<'a>, test: &TestGroup, inputs: &'a Inputs, resets: &'a [Reset]) -> Self {
        let usual = match &inputs.replayed {
            Some(Replayed { options, server, span }) => options.for_engine(*span, server.as_ref()),
            None => Options { external: test.external.clone(), ..Options::of_test(inputs.steps) },
        };
        let options =
            Options { counting: test.counting, resets, ruler: test.ruler(), outages: &inputs.outages, ..usual };
        Self { suite, inputs, options }
    }

    pub fn evaluate(&self, wanted: &Wanted) -> Outcome {
        let (rules, series) = (&self.suite.rules, &self.inputs.series);
        let Some(replayed) = &self.inputs.replayed else {
            return engine::run_one(Variant { rules, series, stand_ins: &[], wanted }, &self.options);
        };
        let stored = Stored::of(rules, series, &self.options, replayed.options.recorded());
        let variant = Variant { rules, series: &stored.others(series), stand_ins: &stored.stand_ins, wanted };
        engine::run_one(variant, &self.options)
    }

    pub fn sender(&self) -> Sender {
        let sender = match &self.inputs.replayed {
            Some(replayed) => replayed.options.sender(replayed.server.as_ref()),
            None => Sender::with_labels(self.options.external.labels.clone()),
        };
        sender.after_outages(&self.inputs.outages)
    }

    /// Whether each group runs at times of its own, so that a test's times are taken as they are.
    pub fn is_replayed(&self) -> bool {
        self.inputs.replayed.is_some()
    }

    pub fn start(&self) -> Timestamp {
        self.inputs.steps.start
    }

    /// The evaluation whose result stands at `offset` from the start.
    pub fn step_at(&self, offset: Duration) -> Timestamp {
        if self.is_replayed() {
            return self.start() + offset;
        }
        let steps = self.inputs.steps;
        steps.at(steps.count_through(steps.start + offset).saturating_sub(1))
    }

    /// The first evaluation at or after `offset` from the start.
    pub fn step_from(&self, offset: Duration) -> Timestamp {
        if self.is_replayed() {
            return self.start() + offset;
        }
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
