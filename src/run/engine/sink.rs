//! What becomes of a rule's result: samples in the store, or alert instances.

use super::alert_block::AlertBlock;
use super::conditions::{Binder, RuleOutputs};
use super::instances::Instances;
use super::job::Job;
use super::telemetry::Telemetry;
use super::world::World;
use crate::base::period::containing;
use crate::run::eval::{Failure, FeedFinder, Frame, Lineage, Plan, Recorder, Recording, Visibility};

pub struct Sink<'j> {
    job: &'j Job<'j>,
    /// The binder for the latest plan.
    binder: Option<Binder<'j>>,
    target: Target<'j>,
}

enum Target<'j> {
    Store(Recorder),
    Alert { own: Box<Instances<'j>>, telemetry_alert: Option<Box<TelemetryAlert<'j>>> },
}

/// The alert for missing telemetry.
struct TelemetryAlert<'j> {
    telemetry: Telemetry,
    instances: Instances<'j>,
}

impl<'j> Sink<'j> {
    pub fn new(job: &'j Job<'j>, visibility: Visibility, world: &World<'_>) -> Self {
        let Some(alert) = &job.rule.alert else {
            let fresh_starts = world.options.outages.iter().map(|it| job.steps.next_from(it.to) - job.query_offset);
            let recorder =
                Recorder::new(job.author(), job.query_steps(), visibility).with_fresh_starts(fresh_starts.collect());
            return Self { job, binder: None, target: Target::Store(recorder) };
        };
        let own = Box::new(Instances::own(job, &alert.policy, world));
        let telemetry_alert = alert.missing_telemetry.as_ref().map(|missing| {
            let telemetry = Telemetry::new(missing.remember);
            Box::new(TelemetryAlert { telemetry, instances: Instances::missing_telemetry(job, missing, world) })
        });
        Self { job, binder: None, target: Target::Alert { own, telemetry_alert } }
    }

    /// Takes up the elements of a new plan.
    pub fn bind(&mut self, plan: &Plan, outputs: &RuleOutputs, world: &mut World<'_>) {
        let binder = self.binder.insert(Binder::new(self.job, outputs, plan));
        let elements = plan.labels(binder.root);
        match &mut self.target {
            Target::Store(recorder) => recorder.bind(elements, &mut world.outcome.store),
            Target::Alert { own, telemetry_alert } => {
                own.bind(elements, world);
                if let Some(telemetry_alert) = telemetry_alert {
                    telemetry_alert.telemetry.bind(elements);
                    telemetry_alert.instances.bind(telemetry_alert.telemetry.labels(), world);
                }
            }
        }
    }

    /// Takes note of the given series behind each element of the plan that was bound last.
    pub fn note_feeds(&mut self, plan: &Plan, finder: &mut FeedFinder<'_>, world: &mut World<'_>) {
        let (Some(binder), Lineage::Kept) = (&self.binder, world.options.settings.lineage) else { return };
        let feeds = finder.feeds(binder.root);
        match &mut self.target {
            Target::Store(recorder) => recorder.note_feeds(feeds, &mut world.outcome.store),
            Target::Alert { own, .. } => own.note_feeds(plan.labels(binder.root), feeds),
        }
    }

    /// Whether the sink will write nothing until its rule's result changes.
    pub fn is_silent(&self) -> bool {
        match &self.target {
            Target::Store(recorder) => recorder.is_silent(),
            Target::Alert { own, telemetry_alert } => telemetry_alert.is_none() && !own.is_writing(),
        }
    }

    /// The first of a frame's steps at which a silent sink may write.
    pub fn first_write(&self, frame: &Frame<'_>) -> Option<usize> {
        let view = frame.view(self.binder.as_ref()?.root);
        match &self.target {
            Target::Store(recorder) => recorder.first_change(view),
            Target::Alert { .. } => {
                view.rows().filter_map(|(_, row)| row.truths.iter().position(|truth| truth.is_true())).min()
            }
        }
    }

    pub fn consume(&mut self, plan: &Plan, frame: &Frame<'_>, world: &mut World<'_>) {
        let Some(binder) = &self.binder else { return };
        let view = frame.view(binder.root);
        let steps = frame.steps.shifted(self.job.query_offset);
        if !view.annotations().is_empty() {
            world.outcome.annotations.entry(self.job.id).or_default().include(view.annotations());
        }
        // A step at which the server was down is passed over like one at which the rule fails.
        let mut failed: Vec<_> = steps.times().map(|time| containing(world.options.outages, time).is_some()).collect();
        for (step, message) in failures(self.job, binder, frame) {
            if !failed[step] {
                failed[step] = true;
                world.fail(self.job.id, steps.at(step), message);
            }
        }
        match &mut self.target {
            Target::Store(recorder) => {
                let recording = Recording { view, steps: frame.steps, is_skipped: &failed };
                let conflicts = recorder.record(recording, &mut world.outcome.store);
                world.report_conflicts(conflicts);
            }
            Target::Alert { own, telemetry_alert } => {
                let elements = plan.labels(binder.root);
                let block = AlertBlock { plan, frame, binder, steps, elements, view, telemetry: None, failed: &failed };
                own.consume(&block, world);
                if let Some(TelemetryAlert { telemetry, instances }) = telemetry_alert.as_deref_mut() {
                    let verdicts = telemetry.verdicts(binder, plan, frame, &failed);
                    let elements = telemetry.labels();
                    let block = AlertBlock { elements, view: verdicts.view(), telemetry: Some(telemetry), ..block };
                    instances.consume(&block, world);
                }
            }
        }
    }

    pub fn finish(self, world: &mut World<'_>) {
        match self.target {
            Target::Store(recorder) => {
                let written = recorder.series();
                let conflicts = recorder.finish(&mut world.outcome.store);
                world.report_conflicts(conflicts);
                if let Some(stand_in) = self.job.stand_in {
                    stand_in.apply(written, self.job.author(), &mut world.outcome.store);
                }
            }
            Target::Alert { own, telemetry_alert } => {
                world.outcome.histories.push(own.finish(world.options.outages));
                if let Some(telemetry_alert) = telemetry_alert {
                    world.outcome.histories.push(telemetry_alert.instances.finish(world.options.outages));
                }
            }
        }
    }
}

/// The steps at which the rule fails before any instance is looked at. Of several failures at one, the first counts.
fn failures(job: &Job<'_>, binder: &Binder<'_>, frame: &Frame<'_>) -> Vec<(usize, Failure)> {
    let mut found = Vec::new();
    for node in [binder.root].into_iter().chain(binder.clear) {
        found.extend(frame.view(node).failures().map(|(step, message)| (step, message.clone())));
    }
    if let (Some(limit), None) = (job.group.limit, &job.rule.alert) {
        for (step, count) in frame.view(binder.root).count_true().into_iter().enumerate() {
            if count > limit {
                found.push((step, format!("exceeded limit of {limit} with {count} series").into()));
            }
        }
    }
    found
}
