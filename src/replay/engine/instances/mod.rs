//! The instances of one alert: which element is which instance, and each one's machine, step by step.

mod record;

use rustc_hash::FxHashMap;

use super::alerts_metric::AlertsMetric;
use super::history::{History, LastTrue};
use super::scene::Scene;
use super::{Job, World};
use crate::alert::{Machine, Observation, State};
use crate::analysis::TemplateUses;
use crate::eval::View;
use crate::labels::{ALERT_NAME, LabelIndex, Labels};
use crate::replay::{ResetRecord, Stretch};
use crate::rules::{Field, Latch, Policy};
use crate::time::Timestamp;
use crate::verdict::Truth;

#[derive(Default)]
struct Instance {
    machine: Machine,
    truth: Truth,
    /// The elements that yield its labels, as far as that is known before they are true.
    elements: Vec<usize>,
    /// The element that last made it true.
    following: Option<usize>,
    last_true: Option<LastTrue>,
    /// The element that is true for it at the current step.
    hit: Option<usize>,
    stretches: Vec<Stretch>,
    holdouts: Vec<usize>,
    traces: Vec<super::Trace>,
    metric: AlertsMetric,
}

pub struct Instances<'j> {
    job: &'j Job<'j>,
    history: History,
    labels: Vec<Field>,
    /// Whether an element's labels depend on its value, so that its instance is known only when it is true.
    is_volatile: bool,
    index: LabelIndex,
    instances: Vec<Instance>,
    by_element: Vec<usize>,
    known_elements: FxHashMap<Labels, usize>,
    /// The instances that may change even if none of their elements is live.
    unsettled: Vec<usize>,
    /// The places of the resets still to apply, the next one last.
    resets: Vec<usize>,
}

impl<'j> Instances<'j> {
    pub fn new(
        job: &'j Job<'j>,
        name: String,
        labels: Vec<Field>,
        annotations: Vec<Field>,
        policy: Policy,
        world: &World<'_>,
    ) -> Self {
        let all = world.options.resets;
        let mut resets: Vec<_> =
            (0..all.len()).filter(|reset| policy.latch.is_some() && all[*reset].alertname == name).collect();
        resets.sort_by_key(|reset| std::cmp::Reverse((all[*reset].at, *reset)));
        let (instances, transitions, snapshots) = Default::default();
        Self {
            job,
            is_volatile: labels.iter().any(|label| TemplateUses::of(label).changes_between_steps().is_possible()),
            history: History {
                job: job.author.turn - 1,
                name,
                policy,
                annotations,
                instances,
                transitions,
                resets: Vec::new(),
                snapshots,
                had_data: false,
            },
            labels,
            index: LabelIndex::default(),
            instances: Vec::new(),
            by_element: Vec::new(),
            known_elements: FxHashMap::default(),
            unsettled: Vec::new(),
            resets,
        }
    }

    fn instance_for(&mut self, source: &LastTrue, world: &World<'_>) -> usize {
        let own = world.expand(self.job, &self.labels, source);
        let id = self.index.intern(
            source.element.without_name().with(own.into_iter().chain([(ALERT_NAME, self.history.name.clone())])),
        );
        self.instances.resize_with(self.index.len(), Instance::default);
        id
    }

    /// Takes up the elements of a new plan.
    pub fn bind(&mut self, elements: &[Labels], world: &World<'_>) {
        let ids: FxHashMap<_, _> = elements.iter().zip(0..).collect();
        for instance in &mut self.instances {
            instance.elements.clear();
            instance.following = instance.last_true.as_ref().and_then(|last| ids.get(&last.element).copied());
        }
        self.by_element.clear();
        for (element, labels) in elements.iter().enumerate().filter(|_| !self.is_volatile).collect::<Vec<_>>() {
            let source = LastTrue { time: Timestamp::EPOCH, element: labels.clone(), value: f64::NAN };
            let id = self.known_elements.get(labels).copied().unwrap_or_else(|| self.instance_for(&source, world));
            self.known_elements.insert(labels.clone(), id);
            self.instances[id].elements.push(element);
            self.by_element.push(id);
        }
        self.unsettled = (0..self.instances.len()).collect();
    }

    pub fn consume(&mut self, scene: Scene<'_, '_>, world: &mut World<'_>) {
        let view = scene.view;
        self.history.had_data |=
            view.idle().has_data() || view.rows().any(|(_, row)| row.truths.iter().any(|truth| truth.has_data()));
        let ever_true: Vec<_> = view.rows().filter(|(_, row)| row.truths.contains(&Truth::True)).collect();
        let live: Vec<_> = view.rows().filter_map(|(element, _)| self.by_element.get(element).copied()).collect();
        let mut awake = [&self.unsettled[..], &live].concat();
        awake.sort();
        awake.dedup();
        awake.retain(|id| self.may_change(&self.instances[*id], view));
        self.trace(scene, world);
        let probes = world.options.probes.get(&self.history.name).map_or(&[][..], Vec::as_slice);
        for step in 0..view.width() {
            let time = scene.frame.steps.at(step) + self.job.author.delay;
            let mut duplicate = None;
            for (element, row) in ever_true.iter().filter(|(_, row)| row.truths[step].is_true() && !scene.failed[step])
            {
                let source = || LastTrue { time, element: scene.elements[*element].clone(), value: row.values[step] };
                let id = self.by_element.get(*element).copied().unwrap_or_else(|| self.instance_for(&source(), world));
                if self.instances[id].hit.replace(*element).is_some() {
                    duplicate = Some(id);
                } else if self.is_volatile && !awake.contains(&id) {
                    awake.push(id);
                }
            }
            if let Some(id) = duplicate {
                let message = "vector contains metrics with the same labelset after applying alert labels";
                world.fail(self.history.job, time, format!("{message}: {}", self.index.sets()[id]).into());
                awake.iter().for_each(|id| self.instances[*id].hit = None);
            } else if !scene.failed[step] {
                self.advance(scene, step, time, &mut awake, world);
            }
            if probes.contains(&time) {
                self.snapshot(scene, step, time);
            }
        }
        self.unsettled = [awake, live].concat();
    }

    pub fn has_active(&self) -> bool {
        let mut unsettled = self.unsettled.iter().map(|id| &self.instances[*id]);
        unsettled.any(|instance| instance.machine.state().is_active() || instance.metric.is_open())
    }

    /// Most instances stay quiet through most blocks, and need no steps taken.
    fn may_change(&self, instance: &Instance, view: View<'_>) -> bool {
        let at_rest = if instance.truth == Truth::False { State::Inactive } else { State::Unknown };
        let moves = |element: &usize| {
            view.live_row(*element).map_or(view.idle() != instance.truth, |row| {
                row.truths.iter().fold(false, |any, truth| any | (*truth != instance.truth))
            })
        };
        let is_orphan = !self.is_volatile
            && instance.following.is_none()
            && (instance.elements.is_empty() || instance.last_true.is_some());
        instance.machine.state() != at_rest
            || instance.truth.is_true()
            || instance.metric.is_open()
            || is_orphan
            || instance.elements.iter().any(moves)
    }

    /// The element whose verdict is the instance's, and that verdict.
    fn source(&self, id: usize, view: View<'_>, step: usize) -> (Option<usize>, Truth) {
        let instance = &self.instances[id];
        let truth = |element: usize| view.row(element).truths[step];
        let best = || {
            instance
                .elements
                .iter()
                .rev()
                .copied()
                .max_by_key(|element| truth(*element))
                .filter(|_| instance.last_true.is_none())
        };
        let element = instance.hit.or(instance.following).or_else(best);
        // An element that is true, but not for this instance, now yields other labels.
        let cap = if instance.hit.is_some() { Truth::True } else { Truth::False };
        (element, element.map_or(view.idle(), truth).min(cap))
    }

    fn advance(
        &mut self,
        scene: Scene<'_, '_>,
        step: usize,
        time: Timestamp,
        awake: &mut Vec<usize>,
        world: &mut World<'_>,
    ) {
        self.apply_resets(scene.view, step, time, world);
        let mut changes = Vec::new();
        for &id in awake.iter() {
            let (element, truth) = self.source(id, scene.view, step);
            let observation = self.observe(id, element, truth, scene, step);
            let instance = &mut self.instances[id];
            if let Some(element) = instance.hit.take() {
                instance.following = Some(element);
                instance.last_true = Some(LastTrue {
                    time,
                    element: scene.elements[element].clone(),
                    value: scene.view.row(element).values[step],
                });
            }
            let before = (instance.machine.state(), std::mem::replace(&mut instance.truth, truth));
            let change = instance.machine.step(&self.history.policy, time, observation);
            if before != (instance.machine.state(), truth) {
                changes.push((id, element, change));
            }
        }
        let active = || awake.iter().filter(|id| self.instances[**id].machine.state().is_active()).count();
        if let Some(limit) = self.job.group.limit.filter(|limit| active() > *limit) {
            world.fail(self.history.job, time, format!("exceeded limit of {limit} with {} alerts", active()).into());
            return self.drop_all(scene, step, time, awake, world);
        }
        changes
            .into_iter()
            .for_each(|(id, element, change)| self.note_change(id, element, change, (scene, step, time), world));
        if world.records_alerts {
            for &id in awake.iter() {
                let Instance { machine, metric, .. } = &mut self.instances[id];
                if machine.state().is_active() || metric.is_open() {
                    let at = (time - self.job.author.delay, self.job.author);
                    let conflicts = metric.write(machine, (&self.labels, &self.index.sets()[id]), at, &mut world.store);
                    world.report_conflicts(conflicts);
                }
            }
        }
        if self.is_volatile {
            awake.retain(|id| self.instances[*id].machine.state().is_active());
        }
    }

    fn observe(
        &mut self,
        id: usize,
        element: Option<usize>,
        truth: Truth,
        scene: Scene<'_, '_>,
        step: usize,
    ) -> Observation {
        let (Scene { plan, frame, binder, view, .. }, instance) = (scene, &mut self.instances[id]);
        let lets_go = match (self.history.policy.latch, element) {
            _ if truth.is_true() || !instance.machine.state().is_alerting() => false,
            (_, Some(element)) if view.row(element).truths[step].is_true() => return Observation::SUPERSEDED,
            (Some(Latch::Clear), _) => binder.is_cleared(plan, &self.index.sets()[id], frame, step),
            (Some(Latch::AllClear), Some(element)) => {
                let binding = binder.binding(plan, element);
                let (is_new, earlier) =
                    (instance.machine.state() == State::Firing, std::mem::take(&mut instance.holdouts));
                instance.holdouts =
                    binding.not_false(frame, step).filter(|condition| is_new || earlier.contains(condition)).collect();
                binding.is_all_clear(frame, step)
            }
            _ => false,
        };
        Observation::new(truth.into(), lets_go)
    }

    /// Past the group's `limit` every instance becomes unknown, from the state that it had before this step.
    fn drop_all(
        &mut self,
        scene: Scene<'_, '_>,
        step: usize,
        time: Timestamp,
        awake: &mut Vec<usize>,
        world: &World<'_>,
    ) {
        if !self.is_volatile {
            *awake = (0..self.instances.len()).collect();
        }
        for &id in awake.iter() {
            let instance = &mut self.instances[id];
            let from = instance.stretches.last().map_or(State::Unknown, |stretch| stretch.state);
            let change = instance.machine.drop_for_error(from);
            if change.is_some() {
                self.note_change(id, self.source(id, scene.view, step).0, change, (scene, step, time), world);
            }
        }
    }

    fn apply_resets(&mut self, view: View<'_>, step: usize, time: Timestamp, world: &World<'_>) {
        while let Some(place) = self.resets.pop_if(|place| world.options.resets[*place].at <= time) {
            let reset = &world.options.resets[place];
            for id in 0..self.instances.len() {
                let (labels, truth) = (&self.index.sets()[id], self.source(id, view, step).1);
                let instance = &mut self.instances[id];
                let exists = instance.machine.state().is_active()
                    || truth.is_true()
                    || (!self.is_volatile && (truth != Truth::NoData || !instance.stretches.is_empty()));
                if exists && labels.includes(&reset.labels) {
                    let outcome = instance.machine.reset(&self.history.policy, &reset.by, truth.into());
                    let record = ResetRecord {
                        time,
                        alert: reset.alertname.clone(),
                        labels: labels.without(ALERT_NAME),
                        by: reset.by.clone(),
                        outcome,
                    };
                    self.history.resets.push((place, record));
                }
            }
        }
    }
}
