//! What becomes of a rule's result: samples in the store, or alert instances.

use super::conditions::{Binder, RuleNodes};
use super::instances::Instances;
use super::scene::Scene;
use super::telemetry::Telemetry;
use super::{Job, World};
use crate::eval::{Frame, Plan, Recorder};
use crate::rules::{Field, Policy};

pub struct Sink<'j> {
    job: &'j Job<'j>,
    binder: Option<Binder<'j>>,
    target: Target<'j>,
}

enum Target<'j> {
    Store(Recorder),
    Alert(Box<Instances<'j>>, Option<Box<(Telemetry, Instances<'j>)>>),
}

impl<'j> Sink<'j> {
    pub fn new(job: &'j Job<'j>, world: &World<'_>) -> Self {
        let rule = job.rule;
        let Some(alert) = &rule.alert else {
            return Self { job, binder: None, target: Target::Store(Recorder::new(job.author, job.query_steps())) };
        };
        let own = Instances::new(
            job,
            rule.name.to_string(),
            rule.labels.clone(),
            alert.annotations.clone(),
            alert.policy.clone(),
            world,
        );
        let companion = alert.missing_telemetry.as_ref().map(|missing| {
            let (labels, policy) = (
                Field::merged(&rule.labels, &missing.labels),
                Policy { pending_for: missing.pending_for, ..Policy::default() },
            );
            Box::new((
                Telemetry::new(missing.remember),
                Instances::new(job, rule.missing_telemetry_name(), labels, Vec::new(), policy, world),
            ))
        });
        Self { job, binder: None, target: Target::Alert(Box::new(own), companion) }
    }

    /// Takes up the elements of a new plan.
    pub fn bind(&mut self, plan: &Plan, nodes: RuleNodes, world: &mut World<'_>) {
        let elements = plan.labels(nodes.root);
        match &mut self.target {
            Target::Store(recorder) => recorder.bind(elements, &mut world.store),
            Target::Alert(own, companion) => {
                own.bind(elements, world);
                if let Some((telemetry, instances)) = companion.as_deref_mut() {
                    telemetry.bind(elements);
                    instances.bind(telemetry.labels(), world);
                }
            }
        }
        self.binder = Some(Binder::new(self.job, nodes, plan));
    }

    /// Whether it will write nothing before some element is true.
    pub fn is_silent(&self) -> bool {
        matches!(&self.target, Target::Alert(own, None) if !own.has_active())
    }

    pub fn first_true_step(&self, frame: &Frame<'_>) -> Option<usize> {
        let rows = frame.view(self.binder.as_ref()?.nodes.root).rows();
        rows.filter_map(|(_, row)| row.truths.iter().position(|truth| truth.is_true())).min()
    }

    pub fn consume(&mut self, plan: &Plan, frame: &Frame<'_>, world: &mut World<'_>) {
        let Some(binder) = &self.binder else { return };
        let (job, view) = (self.job, frame.view(binder.nodes.root));
        let mut failed = vec![false; view.width()];
        let mut fail = |step: usize, message| {
            if !std::mem::replace(&mut failed[step], true) {
                world.fail(job.author.turn - 1, frame.steps.at(step) + job.author.delay, message);
            }
        };
        let clear_failures = binder.nodes.clear.into_iter().flat_map(|clear| frame.view(clear).failures());
        view.failures().chain(clear_failures).for_each(|(step, message)| fail(step, message.clone()));
        match &mut self.target {
            Target::Store(recorder) => {
                if let Some(limit) = job.group.limit {
                    let counts = view.count_true(view.rows().map(|(id, _)| id)).into_iter().enumerate();
                    counts.filter(|(_, count)| *count > limit).for_each(|(step, count)| {
                        fail(step, format!("exceeded limit of {limit} with {count} series").into())
                    });
                }
                let conflicts = recorder.record(view, frame.steps, &failed, &mut world.store);
                world.report_conflicts(conflicts);
            }
            Target::Alert(own, companion) => {
                let scene = Scene {
                    plan,
                    frame,
                    binder,
                    elements: plan.labels(binder.nodes.root),
                    view,
                    telemetry: None,
                    failed: &failed,
                };
                own.consume(scene, world);
                if let Some((telemetry, instances)) = companion.as_deref_mut() {
                    let verdicts = telemetry.verdicts(binder, plan, frame, &failed);
                    instances.consume(
                        Scene {
                            elements: telemetry.labels(),
                            view: verdicts.view(),
                            telemetry: Some(telemetry),
                            ..scene
                        },
                        world,
                    );
                }
            }
        }
    }

    pub fn finish(self, world: &mut World<'_>) {
        if let Target::Alert(own, companion) = self.target {
            world.histories.push(own.finish());
            world.histories.extend(companion.map(|companion| companion.1.finish()));
        }
    }
}
