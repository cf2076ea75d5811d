//! What a server's restart does to the instances: it forgets them, and then restores their `for`.

use super::instance::InstanceId;
use super::interruptions::{Remembered, Restoring};
use super::record::Move;
use super::set::Instances;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Truth;
use crate::model::server::ServerFacts;
use crate::run::alert::State;
use crate::run::engine::alerts_metric::AlertsMetric;
use crate::run::engine::history::Stretch;
use crate::run::engine::readings::Readings;
use crate::run::engine::world::World;

impl Instances<'_> {
    /// Applies what has happened since the step before. Every instance that this can change must be in `awake`.
    pub(super) fn interrupt(&mut self, time: Timestamp, awake: &[InstanceId], world: &World<'_>) {
        while let Some(outage) = self.interruptions.outages.pop_if(|outage| outage.from <= time) {
            self.forget(outage, awake, world);
        }
        if self.interruptions.assumption.take_if(|assumed| *assumed <= time).is_some() {
            self.assume_firing(time, awake);
        }
    }

    fn forget(&mut self, outage: Period, awake: &[InstanceId], world: &World<'_>) {
        self.history.forgotten_at.push(outage.from);
        let steps = self.history.steps;
        let last_seen = steps.next_from(outage.from) - steps.step - self.job.query_offset;
        // A server that stops again before it has restored has written nothing new to restore from.
        let earlier = self.interruptions.restoring.take().map(|restoring| restoring.remembered);
        // A compiled rule keeps its hold in recorded series, which outlast an outage.
        let hold_survives = self.history.policy.holds() && outage.length() <= ServerFacts::USUAL_OUTAGE_TOLERANCE;
        let mut remembered = Vec::new();
        for &id in awake {
            let instance = &mut self.instances[id];
            let state = instance.machine.state();
            if state.is_alerting() && hold_survives {
                continue;
            }
            if state.is_active() {
                remembered.push(Remembered { instance: id, active_since: instance.machine.active_since(), last_seen });
            }
            instance.metric = AlertsMetric::default();
            let was_blind = std::mem::replace(&mut instance.truth, Truth::NoData) == Truth::NoData;
            let change = instance.machine.drop_for_outage();
            if change.is_some() || !was_blind {
                self.note_at(
                    outage.from,
                    Move { instance: id, element: None, change },
                    Readings::default,
                    world.wanted,
                );
            }
        }
        let due = steps.next_from(outage.to) + steps.step;
        self.interruptions.restoring = Some(Restoring { due, remembered: earlier.unwrap_or(remembered) });
    }

    /// Call this after each step.
    pub(super) fn restore_if_due(&mut self, now: Timestamp, world: &World<'_>) {
        let Some(restoring) = self.interruptions.restoring.take_if(|restoring| restoring.due <= now) else { return };
        let tolerance = world
            .options
            .server
            .and_then(|server| server.outage_tolerance)
            .unwrap_or(ServerFacts::USUAL_OUTAGE_TOLERANCE);
        let grace =
            world.options.server.and_then(|server| server.grace_period).unwrap_or(ServerFacts::USUAL_GRACE_PERIOD);
        let pending_for = self.history.policy.pending_for;
        if pending_for < grace {
            return;
        }
        // Prometheus keeps these times in whole seconds.
        let whole = |time: Timestamp| time.floor_to(Duration(1000));
        for Remembered { instance, active_since, last_seen } in restoring.remembered {
            let machine = &mut self.instances[instance].machine;
            if machine.state() != State::Pending || now - last_seen > tolerance {
                continue;
            }
            let still_to_wait = pending_for - (whole(last_seen) - whole(active_since));
            // The server reads its clock just after the evaluation, so a wait that ends at a step ends a moment late.
            let clock = now + Duration::MILLISECOND;
            machine.restore(if !still_to_wait.is_positive() {
                whole(active_since)
            } else {
                clock + still_to_wait.max(grace) - pending_for
            });
        }
    }

    fn assume_firing(&mut self, time: Timestamp, awake: &[InstanceId]) {
        let policy = &self.history.policy;
        for &id in awake {
            let instance = &mut self.instances[id];
            // One that is yet to come would be held for lack of data.
            if policy.holds() && instance.stretches.is_empty() {
                continue;
            }
            instance.machine.assume_firing(policy, time);
            instance.stretches.push(Stretch { start: time, state: State::Firing, verdict: instance.truth.into() });
        }
    }
}
