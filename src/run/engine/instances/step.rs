//! Takes the instances through a block of steps. Only those that may change in it are awake.

use super::instance::{Identity, InstanceId};
use super::record::Move;
use super::set::Instances;
use crate::base::labels::ALERT_NAME;
use crate::base::time::Timestamp;
use crate::base::verdict::Truth;
use crate::run::alert::State;
use crate::run::engine::alert_block::AlertBlock;
use crate::run::engine::alerts_metric::Writer;
use crate::run::engine::reset::ResetRecord;
use crate::run::engine::world::World;
use crate::run::eval::{ElementId, Row};

/// The rule has more active instances than its group's `limit` allows.
struct OverLimit;

impl Instances<'_> {
    pub fn consume(&mut self, block: &AlertBlock<'_, '_>, world: &mut World<'_>) {
        self.take_steps(block, world);
        self.trace(block, world.wanted);
    }

    fn take_steps(&mut self, block: &AlertBlock<'_, '_>, world: &mut World<'_>) {
        let view = block.view;
        let has_data = |row: Row<'_>| row.truths.iter().any(|truth| truth.has_data());
        self.history.had_data =
            self.history.had_data || view.idle().has_data() || view.rows().any(|(_, row)| has_data(row));
        let live: Vec<_> = view.rows().filter_map(|(element, _)| self.by_element.get(element).copied()).collect();
        let mut awake = [&self.unsettled[..], &live].concat();
        awake.sort();
        awake.dedup();
        if self.interruptions.are_due_by(block.steps.last()) {
            awake = self.instances.indices().collect();
        } else {
            awake.retain(|id| self.instances[*id].may_change(block, self.identity));
        }
        let mut resting = Vec::new();
        if self.are_independent(block, world) {
            resting.extend(awake.extract_if(.., |id| self.instances[*id].stays_at_rest(block)));
        }
        let failed = self.step_together(block, &mut awake, world);
        self.note_silent_steps(block.steps, &failed);
        for &id in &resting {
            self.step_resting(id, block, &failed, world);
        }
        self.unsettled = [awake, resting, live].concat();
    }

    /// Whether nothing needs to see all the instances at one step.
    fn are_independent(&self, block: &AlertBlock<'_, '_>, world: &World<'_>) -> bool {
        self.identity == Identity::Fixed
            && !self.interruptions.are_due_by(block.steps.last())
            && self.job.group.limit.is_none()
            && self.resets.is_empty()
            && !world.wanted.snapshots.contains_key(&self.history.name)
    }

    /// Returns for each step whether the rule failed at it.
    fn step_together(
        &mut self,
        block: &AlertBlock<'_, '_>,
        awake: &mut Vec<InstanceId>,
        world: &mut World<'_>,
    ) -> Vec<bool> {
        let mut failed = block.failed.to_vec();
        let ever_true: Vec<_> = block.view.rows().filter(|(_, row)| row.any(Truth::is_true)).collect();
        let are_independent = self.are_independent(block, world);
        if are_independent && awake.is_empty() && ever_true.is_empty() {
            return failed;
        }
        let uneventful = if are_independent && !world.records_alerts { block.uneventful_steps() } else { Vec::new() };
        let snapshots = world.wanted.snapshots.get(&self.history.name).map_or(&[][..], Vec::as_slice);
        let mut is_steady = false;
        for (step, time) in block.steps.times().enumerate() {
            if is_steady && uneventful[step] {
                continue;
            }
            self.keep_within_memory(time, world);
            if self.is_abandoned {
                break;
            }
            self.interrupt(time, awake, world);
            if !failed[step] {
                match self.mark_hits(&ever_true, block, step, awake, world) {
                    Ok(()) => failed[step] = self.advance(block, step, awake, world).is_err(),
                    Err(claimed_twice) => {
                        self.fail_for_duplicate(claimed_twice, time, awake, world);
                        failed[step] = true;
                    }
                }
            }
            self.restore_if_due(time, world);
            is_steady =
                !uneventful.is_empty() && !failed[step] && awake.iter().all(|id| self.instances[*id].is_steady());
            if snapshots.contains(&time) {
                self.snapshot(block, step);
            }
        }
        failed
    }

    /// Steps one instance, but only at the steps where its verdict may change.
    fn step_resting(&mut self, id: InstanceId, block: &AlertBlock<'_, '_>, failed: &[bool], world: &mut World<'_>) {
        self.keep_within_memory(block.steps.start, world);
        let mut next = 0;
        while !self.is_abandoned
            && let Some(step) = self.instances[id].next_difference(block, next)
        {
            if !failed[step]
                && let Some(moved) = self.step_instance(id, block, step)
            {
                self.note(moved, block, step, world.wanted);
            }
            next = step + 1;
        }
    }

    /// Tells each instance which element is true for it. The error is an instance for which two are.
    fn mark_hits(
        &mut self,
        rows: &[(ElementId, Row<'_>)],
        block: &AlertBlock<'_, '_>,
        step: usize,
        awake: &mut Vec<InstanceId>,
        world: &World<'_>,
    ) -> Result<(), InstanceId> {
        let mut result = Ok(());
        for &(element, row) in rows {
            if !row.truths[step].is_true() {
                continue;
            }
            let id = match self.identity {
                Identity::Fixed => self.by_element[element],
                Identity::Volatile => self.instance_for(&block.true_element(element, step), world),
            };
            if self.instances[id].hit.replace(element).is_some() {
                result = Err(id);
            } else if self.identity == Identity::Volatile {
                awake.push(id);
            }
        }
        if self.identity == Identity::Volatile {
            awake.sort();
            awake.dedup();
        }
        result
    }

    fn fail_for_duplicate(&mut self, id: InstanceId, time: Timestamp, awake: &[InstanceId], world: &mut World<'_>) {
        let message = "vector contains metrics with the same labelset after applying alert labels";
        world.fail(self.job.id, time, format!("{message}: {}", self.instances[id].labels));
        for id in awake {
            self.instances[*id].hit = None;
        }
    }

    fn advance(
        &mut self,
        block: &AlertBlock<'_, '_>,
        step: usize,
        awake: &mut Vec<InstanceId>,
        world: &mut World<'_>,
    ) -> Result<(), OverLimit> {
        self.apply_resets(block, step, world);
        let mut moves = Vec::new();
        for &id in awake.iter() {
            moves.extend(self.step_instance(id, block, step));
        }
        if let Some(limit) = self.job.group.limit {
            let active = awake.iter().filter(|id| self.instances[**id].machine.state().is_active()).count();
            if active > limit {
                world.fail(
                    self.job.id,
                    block.steps.at(step),
                    format!("exceeded limit of {limit} with {active} alerts"),
                );
                self.drop_all(block, step, awake, world);
                return Err(OverLimit);
            }
        }
        for moved in moves {
            self.note(moved, block, step, world.wanted);
        }
        // After a restart, Prometheus writes no `ALERTS` until it has restored `for`.
        if world.records_alerts && self.interruptions.restoring.is_none() {
            self.write_alerts_metric(block.frame.steps.at(step), awake, world);
        }
        if self.identity == Identity::Volatile {
            awake.retain(|id| self.instances[*id].machine.state().is_active());
        }
        Ok(())
    }

    fn step_instance(&mut self, id: InstanceId, block: &AlertBlock<'_, '_>, step: usize) -> Option<Move> {
        let instance = &mut self.instances[id];
        let policy = &self.history.policy;
        let source = instance.source(block, step);
        let observation = instance.observe(source, policy.latch, block, step);
        if let Some(element) = instance.hit.take() {
            instance.following = Some(element);
            instance.last_true = Some(block.true_element(element, step));
        }
        let before = (instance.machine.state(), instance.truth);
        instance.truth = source.truth;
        let change = instance.machine.step(policy, block.steps.at(step), observation);
        if before == (instance.machine.state(), instance.truth) {
            return None;
        }
        Some(Move { instance: id, element: source.element, change })
    }

    fn write_alerts_metric(&mut self, time: Timestamp, awake: &[InstanceId], world: &mut World<'_>) {
        let mut conflicts = Vec::new();
        for &id in awake {
            let instance = &mut self.instances[id];
            if instance.is_writing() {
                let writer = Writer {
                    store: &mut world.outcome.store,
                    author: self.job.author(),
                    time,
                    rule_labels: &self.labels,
                    instance_labels: &instance.labels,
                    conflicts: &mut conflicts,
                };
                instance.metric.write(&instance.machine, writer);
            }
        }
        world.report_conflicts(conflicts);
    }

    /// Past the group's `limit` every instance becomes unknown, from the state that it had before this step.
    fn drop_all(&mut self, block: &AlertBlock<'_, '_>, step: usize, awake: &mut Vec<InstanceId>, world: &World<'_>) {
        self.history.forgotten_at.push(block.steps.at(step));
        if self.identity == Identity::Fixed {
            *awake = self.instances.indices().collect();
        }
        for &id in awake.iter() {
            let instance = &mut self.instances[id];
            let before = instance.stretches.last().map_or(State::Unknown, |stretch| stretch.state);
            if let Some(change) = instance.machine.drop_for_error(before) {
                let element = instance.source(block, step).element;
                self.note(Move { instance: id, element, change: Some(change) }, block, step, world.wanted);
            }
        }
    }

    fn apply_resets(&mut self, block: &AlertBlock<'_, '_>, step: usize, world: &World<'_>) {
        let time = block.steps.at(step);
        while let Some(place) = self.resets.pop_if(|place| world.options.resets[*place].at <= time) {
            let reset = &world.options.resets[place];
            for instance in self.instances.iter_mut().filter(|instance| instance.labels.includes(&reset.labels)) {
                let truth = instance.source(block, step).truth;
                let has_had_data = truth != Truth::NoData || !instance.stretches.is_empty();
                let exists = instance.machine.state().is_active()
                    || truth.is_true()
                    || (self.identity == Identity::Fixed && has_had_data);
                if !exists {
                    continue;
                }
                let record = ResetRecord {
                    time,
                    alert: reset.alertname.clone(),
                    labels: instance.labels.without(ALERT_NAME),
                    by: reset.by.clone(),
                    outcome: instance.machine.reset(&self.history.policy, &reset.by, truth.into()),
                };
                self.history.resets.push((place, record));
            }
        }
    }
}
