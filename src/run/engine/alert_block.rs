use super::conditions::{Binder, Binding};
use super::history::TrueElement;
use super::readings::Readings;
use super::telemetry::Telemetry;
use crate::base::labels::Labels;
use crate::base::time::Grid;
use crate::base::verdict::Truth;
use crate::run::eval::{ByElement, ElementId, Frame, Plan, View};

/// One block of steps, as an alert sees it.
#[derive(Clone, Copy)]
pub struct AlertBlock<'a, 'j> {
    pub plan: &'a Plan,
    pub frame: &'a Frame<'a>,
    pub binder: &'a Binder<'j>,
    /// The times of the evaluations.
    pub steps: Grid,
    /// The alert's elements and their verdicts: the rule's own, or those of `telemetry`.
    pub elements: &'a ByElement<Labels>,
    pub view: View<'a>,
    pub telemetry: Option<&'a Telemetry>,
    /// For each step, whether the rule failed at it.
    pub failed: &'a [bool],
}

impl<'a, 'j> AlertBlock<'a, 'j> {
    pub fn truth(&self, element: ElementId, step: usize) -> Truth {
        self.view.live_row(element).map_or_else(|| self.idle_truth(element), |row| row.truths[step])
    }

    /// The verdict, at every step, of an element that has no row.
    pub fn idle_truth(&self, element: ElementId) -> Truth {
        self.telemetry.map_or(self.view.idle(), |telemetry| telemetry.settled_truth(element))
    }

    /// For each step, whether every verdict is the same at the steps before and after it, and the rule fails at none.
    pub fn uneventful_steps(&self) -> Vec<bool> {
        let mut differs_from_next = vec![false; self.view.width() - 1];
        for (_, row) in self.view.rows() {
            for ((differs, truth), next) in differs_from_next.iter_mut().zip(row.truths).zip(&row.truths[1..]) {
                *differs |= truth != next;
            }
        }
        let mut uneventful = vec![false; self.view.width()];
        for step in 1..differs_from_next.len() {
            let fails = self.failed[step] | self.failed[step + 1];
            uneventful[step] = !(differs_from_next[step - 1] | differs_from_next[step] | fails);
        }
        uneventful
    }

    pub fn true_element(&self, element: ElementId, step: usize) -> TrueElement {
        let value = self.view.row(element).value(step);
        TrueElement { time: self.steps.at(step), labels: self.elements[element].clone(), value }
    }

    /// The elements of each condition that belong to `element`, which is one of the rule's own.
    pub fn binding(&self, element: ElementId) -> &'a Binding<'j> {
        self.binder.binding(self.plan, element)
    }

    /// What the conditions say of an element, or of a label set that has none.
    pub fn readings(&self, element: Option<ElementId>, step: usize) -> Readings {
        let read = |binding| self.binder.readings(self.plan, binding, self.frame, step);
        match (element, self.telemetry) {
            (Some(element), None) => return read(self.binding(element)),
            (Some(label_set), Some(telemetry)) => match telemetry.rule_element(label_set) {
                Some(element) => return read(self.binding(element)),
                // The empty label set stands for all of them, and says nothing while some are there.
                None if !self.truth(label_set, step).is_true() => return Readings::default(),
                None => {}
            },
            (None, _) => {}
        }
        read(&self.binder.bind(self.plan, Vec::new()))
    }
}
