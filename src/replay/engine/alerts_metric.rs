//! The `ALERTS` and `ALERTS_FOR_STATE` series of one instance.

use crate::alert::{Machine, State};
use crate::eval::{ALERTS, ALERTS_FOR_STATE};
use crate::labels::{Labels, METRIC_NAME};
use crate::rules::Field;
use crate::series::{Author, Conflict, STALE, Store};
use crate::time::Timestamp;

#[derive(Default)]
pub struct AlertsMetric {
    /// The series being written: for the pending state, for the firing state, and `ALERTS_FOR_STATE`.
    open: [Option<usize>; 3],
}

impl AlertsMetric {
    pub fn is_open(&self) -> bool {
        self.open.iter().any(Option::is_some)
    }

    pub fn write(
        &mut self,
        machine: &Machine,
        labels: (&[Field], &Labels),
        at: (Timestamp, Author),
        store: &mut Store,
    ) -> Vec<(usize, Conflict)> {
        let (state, mut conflicts) = (machine.state(), Vec::new());
        let samples = [
            (state == State::Pending, ALERTS, Some("pending"), 1.0),
            (state.is_alerting(), ALERTS, Some("firing"), 1.0),
            (state.is_active(), ALERTS_FOR_STATE, None, machine.active_since().seconds().floor()),
        ];
        for (open, (is_present, metric, alert_state, value)) in self.open.iter_mut().zip(samples) {
            let series = || {
                // Prometheus starts from the rule's unexpanded labels, so one that expands to nothing shows its template.
                let written: Labels = labels.0.iter().map(|label| (&*label.name, &*label.text)).collect();
                written.with(
                    labels
                        .1
                        .iter()
                        .chain([(METRIC_NAME, metric)])
                        .chain(alert_state.map(|state| ("alertstate", state))),
                )
            };
            let sample = if is_present {
                Some((*open.get_or_insert_with(|| store.intern(&series())), value))
            } else {
                open.take().zip(Some(STALE))
            };
            conflicts
                .extend(sample.and_then(|(id, value)| Some((id, store.get_mut(id).write(at.0, value, at.1).err()?))));
        }
        conflicts
    }
}
