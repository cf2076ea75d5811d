//! What is kept of the instances as they step: transitions, snapshots and traces.

use super::{Instance, Instances};
use crate::alert::{Change, State};
use crate::labels::ALERT_NAME;
use crate::replay::engine::scene::Scene;
use crate::replay::engine::{History, InstanceHistory, InstanceSnapshot, Snapshot, World};
use crate::replay::{Stretch, Transition};
use crate::time::Timestamp;

impl Instances<'_> {
    pub(super) fn trace(&mut self, scene: Scene<'_, '_>, world: &World<'_>) {
        let Some(tracing) = world.options.tracing.as_ref().filter(|_| scene.telemetry.is_none()) else { return };
        for (instance, _) in
            self.instances.iter_mut().zip(self.index.sets()).filter(|(_, labels)| tracing.instances.contains(labels))
        {
            if let Some(element) = instance.following.or(instance.elements.first().copied()) {
                tracing.follow(scene, element, scene.frame.steps.start + self.job.author.delay, &mut instance.traces);
            }
        }
    }

    pub(super) fn note_change(
        &mut self,
        id: usize,
        element: Option<usize>,
        change: Option<Change>,
        (scene, step, time): (Scene<'_, '_>, usize, Timestamp),
        world: &World<'_>,
    ) {
        let instance = &mut self.instances[id];
        let verdict = instance.truth.into();
        instance.stretches.push(Stretch { start: time, state: instance.machine.state(), verdict });
        let Some(Change { from, to, reason }) =
            change.filter(|_| world.options.transitions_from.is_some_and(|from| time >= from))
        else {
            return;
        };
        let (conditions, guards) = scene.readings(element, step);
        let (alert, labels) = (self.history.name.clone(), self.index.sets()[id].without(ALERT_NAME));
        self.history.transitions.push(Transition {
            time,
            alert,
            labels,
            from,
            to,
            reason,
            verdict,
            conditions,
            guards,
            alert_index: 0,
        });
    }

    pub(super) fn snapshot(&mut self, scene: Scene<'_, '_>, step: usize, time: Timestamp) {
        let instance = |(id, instance): (usize, &Instance)| {
            let (conditions, guards) = scene.readings(self.source(id, scene.view, step).0, step);
            let Instance { machine, truth, last_true, .. } = instance;
            let (labels, last_true) = (self.index.sets()[id].clone(), last_true.clone());
            InstanceSnapshot {
                labels,
                state: machine.state(),
                verdict: (*truth).into(),
                active_since: machine.active_since(),
                last_true,
                conditions,
                guards,
            }
        };
        let instances = self.instances.iter().enumerate().map(instance).collect();
        let any_element = (self.is_volatile && !scene.elements.is_empty()).then_some(0);
        self.history.snapshots.push(Snapshot {
            time,
            instances,
            without_instances: scene.readings(any_element, step).0,
        });
    }

    pub fn finish(mut self) -> History {
        for (instance, labels) in self.instances.into_iter().zip(self.index.sets()) {
            let holdouts = if instance.machine.state() == State::Held { instance.holdouts } else { Vec::new() };
            self.history.instances.push(InstanceHistory {
                labels: labels.clone(),
                stretches: instance.stretches,
                traces: instance.traces,
                holdouts,
            });
        }
        self.history.instances.sort_by(|a, b| a.labels.cmp(&b.labels));
        self.history
    }
}
