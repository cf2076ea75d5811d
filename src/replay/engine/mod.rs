//! Runs rules over their whole timelines, each after the rules that it reads. `replay` and `test` share it.

mod alerts_metric;
mod conditions;
mod history;
mod instances;
mod runner;
mod scene;
mod schedule;
mod sink;
mod telemetry;
mod traces;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub use self::history::{Failures, History, InstanceHistory, InstanceSnapshot, LastTrue, Snapshot};
pub use self::runner::Engine;
pub use self::schedule::{Job, Schedule};
pub use self::traces::{Trace, Tracing};
use super::Reset;
use crate::eval::{Failure, Settings, instant_query};
use crate::promql::{self, Features};
use crate::rules::Field;
use crate::series::{Conflict, Store};
use crate::template::{Context, External};
use crate::time::Timestamp;

/// How many times one group may be evaluated in a run: a year and a half at one second.
pub const MAX_STEPS: usize = 50_000_000;

#[derive(Default)]
pub struct Options<'a> {
    pub settings: Settings,
    pub external: External,
    pub resets: &'a [Reset],
    /// From when to keep transitions, with their causes. Without it only states are kept.
    pub transitions_from: Option<Timestamp>,
    /// For each alert, the evaluations at which to take a snapshot.
    pub probes: FxHashMap<String, Vec<Timestamp>>,
    pub tracing: Option<Tracing>,
    /// Told what share of the work is done.
    pub progress: Option<&'a (dyn Fn(f64) + Sync)>,
}

/// What rules read and write.
pub struct World<'a> {
    pub options: &'a Options<'a>,
    pub store: Store,
    /// Whether anything can tell if `ALERTS` is written.
    pub records_alerts: bool,
    pub histories: Vec<History>,
    /// By job.
    pub failures: BTreeMap<usize, Failures>,
}

impl<'a> World<'a> {
    pub fn new(options: &'a Options<'a>, store: Store, records_alerts: bool) -> Self {
        Self { options, store, records_alerts, histories: Vec::new(), failures: BTreeMap::new() }
    }

    fn fail(&mut self, job: usize, time: Timestamp, message: Failure) {
        let failures =
            self.failures.entry(job).or_insert_with(|| Failures { first: time, message: message.clone(), count: 0 });
        failures.count += 1;
        if (time, &message) < (failures.first, &failures.message) {
            (failures.first, failures.message) = (time, message);
        }
    }

    fn report_conflicts(&mut self, conflicts: Vec<(usize, Conflict)>) {
        for (id, Conflict { loser, time }) in conflicts {
            let message =
                format!("duplicate sample for timestamp: {} already has another value", self.store.get(id).labels);
            self.fail(loser.turn - 1, time + loser.delay, message.into());
        }
    }

    /// The labels or annotations as they were at `source`'s evaluation.
    pub fn expand<'f>(&self, job: &Job<'_>, fields: &'f [Field], source: &LastTrue) -> Vec<(&'f str, String)> {
        let query = |text: &str| {
            let expr = promql::parse(text)
                .and_then(|expr| Features::Evaluable.check(&expr).map(|()| expr))
                .map_err(|error| error.message)?;
            let result =
                instant_query(&self.store, &expr, source.time, (source.time, job.author.turn), self.options.settings);
            result.and_then(|result| result.into_samples()).map_err(|failure| failure.to_string())
        };
        let context = Context {
            labels: &source.element,
            value: source.value,
            time: source.time,
            external: &self.options.external,
            query: &query,
        };
        let text = |field: &Field| {
            field.template.as_ref().map_or_else(|| field.text.to_string(), |template| template.expand(&context))
        };
        fields.iter().map(|field| (&*field.name, text(field))).collect()
    }
}
