//! What is kept of the instances as they step: transitions, snapshots and traces.

use index_vec::{IndexVec, index_vec};

use super::instance::{Identity, InstanceId};
use super::set::Instances;
use super::traced::Traced;
use crate::base::labels::ALERT_NAME;
use crate::base::period::{Period, merged};
use crate::base::room::check_room;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::series::Feeds;
use crate::run::alert::{Change, State};
use crate::run::engine::alert_block::AlertBlock;
use crate::run::engine::history::{
    AlertKind, History, InstanceHistory, InstanceSnapshot, Snapshot, Stretch, Transition,
};
use crate::run::engine::options::Wanted;
use crate::run::engine::readings::Readings;
use crate::run::engine::traces;
use crate::run::engine::world::World;
use crate::run::eval::ElementId;

/// An instance whose state or verdict has just changed.
pub(super) struct Move {
    pub instance: InstanceId,
    /// The element whose verdict it has.
    pub element: Option<ElementId>,
    /// `None` if only its verdict has changed.
    pub change: Option<Change>,
}

impl Instances<'_> {
    /// Call this after the block's steps, because they tell a volatile instance which element it follows.
    pub(super) fn trace(&mut self, block: &AlertBlock<'_, '_>, wanted: &Wanted) {
        let (Some(tracing), AlertKind::Own) = (&wanted.tracing, self.history.kind) else { return };
        if block.steps.last() < tracing.period.from || block.steps.start > tracing.period.to {
            return;
        }
        let first_step = self.job.steps.count_through(block.steps.start) - 1;
        let due = match self.identity {
            Identity::Fixed => {
                let traced = self
                    .by_element
                    .iter_enumerated()
                    .filter(|(_, id)| tracing.instances.contains(&self.instances[**id].labels));
                self.traced
                    .get_or_insert_with(|| Traced::new(block, traced.map(|(element, id)| (element, *id))))
                    .due(block)
            }
            Identity::Volatile => self.instances.indices().collect(),
        };
        for id in due {
            let instance = &mut self.instances[id];
            // There may be one for every value that a label has shown, so each is followed only while it lasts.
            let has_moved = instance.stretches.last().is_some_and(|last| last.start >= block.steps.start);
            let elements = match self.identity {
                Identity::Fixed => &instance.elements[..],
                Identity::Volatile if has_moved || instance.machine.state().is_active() => {
                    instance.following.as_slice()
                }
                Identity::Volatile => continue,
            };
            if tracing.instances.contains(&instance.labels) {
                traces::follow(block, first_step, elements, tracing.digits, &mut instance.traces);
            }
        }
    }

    pub(super) fn note(&mut self, moved: Move, block: &AlertBlock<'_, '_>, step: usize, wanted: &Wanted) {
        let element = moved.element;
        self.note_at(block.steps.at(step), moved, || block.readings(element, step), wanted);
    }

    pub(super) fn note_at(&mut self, time: Timestamp, moved: Move, readings: impl Fn() -> Readings, wanted: &Wanted) {
        self.moves += 1;
        let instance = &mut self.instances[moved.instance];
        let verdict = instance.truth.into();
        instance.stretches.push(Stretch { start: time, state: instance.machine.state(), verdict });
        let Some(Change { from, to, reason }) = moved.change else { return };
        if wanted.transitions_from.is_none_or(|from| time < from) {
            return;
        }
        let Readings { conditions, guards } = readings();
        self.history.transitions.push(Transition {
            time,
            alert: self.history.name.clone(),
            labels: instance.labels.without(ALERT_NAME),
            from,
            to,
            reason,
            verdict,
            conditions,
            guards,
            doubtful: None,
            alert_index: 0,
        });
    }

    /// Takes note of the steps at which the rule failed, or the server was down.
    pub(super) fn note_silent_steps(&mut self, steps: Grid, is_silent: &[bool]) {
        for time in steps.times().zip(is_silent).filter(|(_, is_silent)| **is_silent).map(|(time, _)| time) {
            match self.history.silent.last_mut() {
                Some(last) if last.to == time => last.to = time + steps.step,
                Some(_) | None => self.history.silent.push(Period { from: time, to: time + steps.step }),
            }
        }
    }

    /// Gives the alert up, with an error, before its history outgrows memory. Half a history would read as a whole one.
    pub(super) fn keep_within_memory(&mut self, time: Timestamp, world: &mut World<'_>) {
        /// So many changes of verdict without a transition take as much memory as one transition.
        const MOVES_PER_TRANSITION: usize = 20;
        if self.moves < self.moves_with_room + self.moves_with_room / 4 {
            return;
        }
        self.moves_with_room = self.moves.max(1000);
        let count = self.history.transitions.len().max(self.moves / MOVES_PER_TRANSITION);
        let Err(too_large) = check_room("the alert", count, "transitions") else { return };
        world.fail(self.job.id, time, format!("its history is left out: {too_large}"));
        self.is_abandoned = true;
        self.history.transitions = Vec::new();
        for instance in &mut self.instances {
            instance.stretches = Vec::new();
        }
    }

    pub(super) fn snapshot(&mut self, block: &AlertBlock<'_, '_>, step: usize) {
        let mut instances = Vec::new();
        for instance in &self.instances {
            instances.push(InstanceSnapshot {
                labels: instance.labels.clone(),
                state: instance.machine.state(),
                verdict: instance.truth.into(),
                active_since: instance.machine.active_since(),
                last_true: instance.last_true.clone(),
                readings: block.readings(instance.source(block, step).element, step),
            });
        }
        // An element that has never been true has no instance yet, but says more than none.
        let element = match self.identity {
            Identity::Volatile => block.elements.indices().next(),
            Identity::Fixed => None,
        };
        let without_instances = block.readings(element, step).conditions;
        self.history.snapshots.push(Snapshot { time: block.steps.at(step), instances, without_instances });
    }

    /// An element that has raised many volatile instances counts for the last, so that each of its gaps counts once.
    fn take_feeds_of_instances(&mut self) -> IndexVec<InstanceId, Feeds> {
        let mut of_elements = index_vec![Vec::new(); self.instances.len()];
        for (element, id) in &self.by_element_labels {
            of_elements[*id].extend(self.feeds.remove(element));
        }
        if self.identity == Identity::Volatile {
            let raised = self.instances.iter_enumerated().filter_map(|(id, it)| Some((id, it.last_true.as_ref()?)));
            let mut raised: Vec<_> = raised.collect();
            raised.sort_by_key(|(_, last)| std::cmp::Reverse(last.time));
            for (id, last) in raised {
                of_elements[id].extend(self.feeds.remove(&last.labels));
            }
        }
        of_elements.iter().map(Feeds::of_any).collect()
    }

    pub fn finish(mut self, outages: &[Period]) -> History {
        self.history.silent = merged([&self.history.silent, outages].concat(), Duration::MILLISECOND);
        let feeds = self.take_feeds_of_instances();
        if self.identity == Identity::Volatile {
            self.history.has_volatile_labels = true;
            self.history.unraised = self.feeds.into_iter().collect();
            self.history.unraised.sort_by(|(a, _), (b, _)| a.cmp(b));
        }
        for (instance, feeds) in self.instances.into_iter().zip(feeds) {
            let is_held = instance.machine.state() == State::Held;
            self.history.instances.push(InstanceHistory {
                labels: instance.labels,
                stretches: instance.stretches,
                never_false: if is_held { instance.never_false } else { Vec::new() },
                traces: instance.traces,
                feeds,
            });
        }
        self.history.instances.sort_by(|a, b| a.labels.cmp(&b.labels));
        self.history
    }
}
