use super::conditions::Binder;
use super::telemetry::Telemetry;
use crate::eval::{Frame, Plan, View};
use crate::labels::Labels;
use crate::replay::ConditionReading;

/// One block of steps, as an alert sees it.
#[derive(Clone, Copy)]
pub struct Scene<'a, 'j> {
    pub plan: &'a Plan,
    pub frame: &'a Frame<'a>,
    pub binder: &'a Binder<'j>,
    /// The alert's elements and their verdicts: the rule's own, or those of `telemetry`.
    pub elements: &'a [Labels],
    pub view: View<'a>,
    pub telemetry: Option<&'a Telemetry>,
    pub failed: &'a [bool],
}

impl Scene<'_, '_> {
    pub fn readings(self, element: Option<usize>, step: usize) -> (Vec<ConditionReading>, Vec<String>) {
        let of_rule = element.and_then(|element| {
            self.telemetry.map_or(Some(element), |telemetry| telemetry.elements(element).first().copied())
        });
        match of_rule {
            Some(element) => self.binder.readings(self.plan, self.binder.binding(self.plan, element), self.frame, step),
            // For missing telemetry, the empty label set stands for all of them, and says nothing while some are there.
            None if self.telemetry.is_some()
                && element.is_some_and(|element| !self.view.row(element).truths[step].is_true()) =>
            {
                Default::default()
            }
            None => self.binder.readings(self.plan, &self.binder.bind(self.plan, Vec::new()), self.frame, step),
        }
    }
}
