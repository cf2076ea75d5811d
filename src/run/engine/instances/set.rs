//! Which element is which instance.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::instance::{Identity, Instance, InstanceId};
use super::interruptions::Interruptions;
use super::traced::Traced;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::time::Timestamp;
use crate::model::analysis::TemplateUses;
use crate::model::rules::{Field, MissingTelemetry, Policy};
use crate::model::series::Feeds;
use crate::run::engine::history::{AlertKind, History, TrueElement};
use crate::run::engine::job::Job;
use crate::run::engine::options::Ruler;
use crate::run::engine::templates::Expander;
use crate::run::engine::world::World;
use crate::run::eval::ByElement;

pub struct Instances<'j> {
    pub(super) job: &'j Job<'j>,
    pub(super) history: History,
    pub(super) labels: Vec<Field>,
    pub(super) identity: Identity,
    pub(super) instances: IndexVec<InstanceId, Instance>,
    by_labels: FxHashMap<Labels, InstanceId>,
    /// Maps each element to its instance. Empty if identity is volatile.
    pub(super) by_element: ByElement<InstanceId>,
    /// Maps each element's labels to its instance. Unlike element ids, labels outlast a plan.
    pub(super) by_element_labels: FxHashMap<Labels, InstanceId>,
    /// Maps each element's labels to the given series behind that element.
    pub(super) feeds: FxHashMap<Labels, Feeds>,
    /// The instances that may change even if none of their elements is live.
    pub(super) unsettled: Vec<InstanceId>,
    /// The places of the resets still to apply, the next one last.
    pub(super) resets: Vec<usize>,
    /// How often an instance's state or verdict has changed, and how often it had when room was last asked for.
    pub(super) moves: usize,
    pub(super) moves_with_room: usize,
    /// Whether the alert has been given up for lack of memory.
    pub(super) is_abandoned: bool,
    pub(super) interruptions: Interruptions,
    /// For the latest plan, once a block of it has been traced.
    pub(super) traced: Option<Traced>,
}

impl<'j> Instances<'j> {
    pub fn own(job: &'j Job<'j>, policy: &Policy, world: &World<'_>) -> Self {
        let history = new_history(job, AlertKind::Own, job.rule.name.to_string(), policy.clone());
        let mut instances = Self::new(job, history, job.rule.labels.clone(), world);
        if policy.latch.is_some() {
            let all = world.options.resets;
            instances.resets = (0..all.len()).filter(|place| all[*place].alertname == *job.rule.name).collect();
            instances.resets.sort_by_key(|place| std::cmp::Reverse((all[*place].at, *place)));
        }
        instances
    }

    pub fn missing_telemetry(job: &'j Job<'j>, missing: &MissingTelemetry, world: &World<'_>) -> Self {
        let policy = Policy { pending_for: missing.pending_for, ..Policy::default() };
        let history = new_history(job, AlertKind::MissingTelemetry, job.rule.missing_telemetry_name(), policy);
        let labels = job.rule.labels_of(&history.name);
        Self::new(job, history, labels, world)
    }

    fn new(job: &'j Job<'j>, history: History, labels: Vec<Field>, world: &World<'_>) -> Self {
        let is_volatile = labels.iter().any(|label| TemplateUses::of(label).changes_between_steps().is_possible());
        Self {
            job,
            interruptions: Interruptions::new(&history, world),
            history,
            labels,
            identity: if is_volatile { Identity::Volatile } else { Identity::Fixed },
            instances: IndexVec::new(),
            by_labels: FxHashMap::default(),
            by_element: ByElement::new(),
            by_element_labels: FxHashMap::default(),
            feeds: FxHashMap::default(),
            unsettled: Vec::new(),
            resets: Vec::new(),
            moves: 0,
            moves_with_room: 0,
            is_abandoned: false,
            traced: None,
        }
    }

    /// Takes up the elements of a new plan.
    pub fn bind(&mut self, elements: &ByElement<Labels>, world: &World<'_>) {
        self.traced = None;
        // The others had no element in the last plan, have none in this one, and have come to rest.
        let mut affected = std::mem::take(&mut self.unsettled);
        for id in self.by_element.drain(..) {
            self.instances[id].elements.clear();
            affected.push(id);
        }
        if self.identity == Identity::Fixed {
            for (element, labels) in elements.iter_enumerated() {
                let id = self.fixed_instance(labels, world);
                self.instances[id].elements.push(element);
                self.by_element.push(id);
            }
        }
        match self.identity {
            Identity::Fixed => affected.extend(&self.by_element),
            Identity::Volatile => affected.extend(self.instances.indices()),
        }
        affected.sort_unstable();
        affected.dedup();
        if affected.iter().any(|id| self.instances[*id].last_true.is_some()) {
            let ids: FxHashMap<_, _> = elements.iter_enumerated().map(|(id, labels)| (labels, id)).collect();
            for id in &affected {
                let instance = &mut self.instances[*id];
                instance.following = instance.last_true.as_ref().and_then(|last| ids.get(&last.labels).copied());
            }
        }
        self.unsettled = affected;
    }

    pub fn note_feeds(&mut self, elements: &ByElement<Labels>, feeds: &ByElement<Feeds>) {
        self.feeds = elements.iter().cloned().zip(feeds.iter().cloned()).collect();
    }

    fn fixed_instance(&mut self, element: &Labels, world: &World<'_>) -> InstanceId {
        if let Some(id) = self.by_element_labels.get(element) {
            return *id;
        }
        let id = self.instance_for(
            &TrueElement { time: Timestamp::EPOCH, labels: element.clone(), value: f64::NAN.into() },
            world,
        );
        self.by_element_labels.insert(element.clone(), id);
        id
    }

    /// The instance that the element raises, which is added if it is new.
    pub(super) fn instance_for(&mut self, element: &TrueElement, world: &World<'_>) -> InstanceId {
        let expander = Expander {
            rule: self.job.id,
            features: self.job.rule.expr.features,
            store: &world.outcome.store,
            options: world.options,
        };
        let mut added = expander.expand(&self.labels, element);
        added.push((ALERT_NAME, self.history.name.clone()));
        let exported = if self.job.ruler == Ruler::Vmalert { element.labels.exported(&added) } else { Vec::new() };
        let labels = element.labels.without_name().with(exported).with(added);
        let add = |labels: &Labels| self.instances.push(Instance { labels: labels.clone(), ..Instance::default() });
        *self.by_labels.entry(labels).or_insert_with_key(add)
    }

    /// Whether any instance writes to `ALERTS` at the next step, whatever its verdict.
    pub fn is_writing(&self) -> bool {
        self.unsettled.iter().any(|id| self.instances[*id].is_writing())
    }
}

fn new_history(job: &Job<'_>, kind: AlertKind, name: String, policy: Policy) -> History {
    History {
        rule: job.id,
        kind,
        annotations: job.rule.annotations_of(&name).to_vec(),
        name,
        policy,
        steps: job.steps,
        silent: Vec::new(),
        forgotten_at: Vec::new(),
        instances: Vec::new(),
        transitions: Vec::new(),
        resets: Vec::new(),
        snapshots: Vec::new(),
        had_data: false,
        has_volatile_labels: false,
        unraised: Vec::new(),
    }
}
