//! One label set of an alert.

use crate::base::labels::Labels;
use crate::base::verdict::Truth;
use crate::model::rules::Latch;
use crate::run::alert::{Machine, Observation, State};
use crate::run::engine::alert_block::AlertBlock;
use crate::run::engine::alerts_metric::AlertsMetric;
use crate::run::engine::history::{Stretch, Trace, TrueElement};
use crate::run::eval::ElementId;

index_vec::define_index_type! {
    pub struct InstanceId = u32;
}

/// When it is known which instance an element belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    /// Known beforehand, because the rule's labels depend only on the element's labels.
    Fixed,
    /// Known only while the element is true, because a label uses the value, the time or a query.
    Volatile,
}

#[derive(Default)]
pub struct Instance {
    /// The instance's labels, including `alertname`.
    pub labels: Labels,
    pub machine: Machine,
    pub truth: Truth,
    /// The elements that give its labels, as far as that is known before they are true.
    pub elements: Vec<ElementId>,
    /// The element that last made it true.
    pub following: Option<ElementId>,
    pub last_true: Option<TrueElement>,
    /// The element that is true for it at the current step.
    pub hit: Option<ElementId>,
    pub stretches: Vec<Stretch>,
    /// The places of the conditions that have not been false since its latch took hold.
    pub never_false: Vec<usize>,
    pub traces: Vec<Trace>,
    pub metric: AlertsMetric,
}

/// The element whose verdict is an instance's, and that verdict.
#[derive(Clone, Copy)]
pub struct Source {
    pub element: Option<ElementId>,
    pub truth: Truth,
}

impl Instance {
    /// Whether the instance writes to `ALERTS` at the next step, whatever its verdict.
    pub fn is_writing(&self) -> bool {
        self.machine.state().is_active() || self.metric.is_open()
    }

    fn is_at_rest(&self) -> bool {
        let at_rest = if self.truth == Truth::False { State::Inactive } else { State::Unknown };
        self.machine.state() == at_rest && !self.truth.is_true()
    }

    /// Whether the instance stays as it is for as long as its verdict does.
    pub fn is_steady(&self) -> bool {
        self.is_at_rest() || (self.machine.state() == State::Firing && self.truth.is_true())
    }

    /// Most instances stay quiet through most blocks, and need no steps taken.
    pub fn may_change(&self, block: &AlertBlock<'_, '_>, identity: Identity) -> bool {
        if !self.is_at_rest() || self.metric.is_open() {
            return true;
        }
        if identity == Identity::Fixed && self.has_lost_its_element() && self.truth != block.view.idle() {
            return true;
        }
        self.elements.iter().any(|element| match block.view.live_row(*element) {
            Some(row) => row.any(|truth| truth != self.truth),
            None => block.idle_truth(*element) != self.truth,
        })
    }

    fn has_lost_its_element(&self) -> bool {
        self.following.is_none() && (self.elements.is_empty() || self.last_true.is_some())
    }

    /// Whether the instance only moves between `inactive` and `unknown` in the block.
    pub fn stays_at_rest(&self, block: &AlertBlock<'_, '_>) -> bool {
        let is_ever_true = |element: &ElementId| block.view.row(*element).any(Truth::is_true);
        self.is_at_rest()
            && !self.metric.is_open()
            && !self.has_lost_its_element()
            && !self.elements.iter().any(is_ever_true)
    }

    /// The first step from `first` on at which one of its elements has a verdict other than its own.
    pub fn next_difference(&self, block: &AlertBlock<'_, '_>, first: usize) -> Option<usize> {
        let of_element = |element: &ElementId| match block.view.live_row(*element) {
            Some(row) => row.truths[first..].iter().position(|truth| *truth != self.truth),
            None => (first < block.steps.len && block.idle_truth(*element) != self.truth).then_some(0),
        };
        Some(first + self.elements.iter().filter_map(of_element).min()?)
    }

    pub fn source(&self, block: &AlertBlock<'_, '_>, step: usize) -> Source {
        if self.hit.is_some() {
            return Source { element: self.hit, truth: Truth::True };
        }
        let element = match self.last_true {
            Some(_) => self.following,
            None => self.elements.iter().rev().copied().max_by_key(|element| block.truth(*element, step)),
        };
        let truth = element.map_or(block.view.idle(), |element| block.truth(element, step));
        // An element that is true, but not for this instance, now gives other labels.
        Source { element, truth: truth.min(Truth::False) }
    }

    /// Builds the observation that the instance's state machine is given.
    pub fn observe(
        &mut self,
        source: Source,
        latch: Option<Latch>,
        block: &AlertBlock<'_, '_>,
        step: usize,
    ) -> Observation {
        let verdict = source.truth.into();
        if source.truth.is_true() || !self.machine.state().is_alerting() {
            return Observation::new(verdict, false);
        }
        if source.element.is_some_and(|element| block.truth(element, step).is_true()) {
            return Observation::SUPERSEDED;
        }
        let lets_go = match (latch, source.element) {
            (Some(Latch::Clear), _) => block.binder.is_cleared(block.plan, &self.labels, block.frame, step),
            (Some(Latch::AllClear), Some(element)) => self.is_all_clear(element, block, step),
            (Some(Latch::AllClear), None) | (Some(Latch::Reset) | None, _) => false,
        };
        Observation::new(verdict, lets_go)
    }

    fn is_all_clear(&mut self, element: ElementId, block: &AlertBlock<'_, '_>, step: usize) -> bool {
        let binding = block.binding(element);
        let not_false = binding.not_false(block.frame, step);
        let is_all_clear = not_false.is_empty() || binding.true_guards(block.frame, step).next().is_some();
        if self.machine.state() == State::Firing {
            self.never_false = not_false;
        } else {
            self.never_false.retain(|condition| not_false.contains(condition));
        }
        is_all_clear
    }
}
