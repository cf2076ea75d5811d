//! The `ALERTS` and `ALERTS_FOR_STATE` series of one instance.

use crate::base::labels::{ALERT_STATE, ALERTS, ALERTS_FOR_STATE, Labels, METRIC_NAME};
use crate::base::time::Timestamp;
use crate::model::rules::Field;
use crate::model::series::{Author, Conflict, STALE, SeriesId, Store};
use crate::run::alert::{Machine, State};

/// The series that are being written.
#[derive(Default)]
pub struct AlertsMetric {
    pending: Option<SeriesId>,
    firing: Option<SeriesId>,
    for_state: Option<SeriesId>,
}

/// Writes the samples of one instance at one step.
pub struct Writer<'a> {
    pub store: &'a mut Store,
    pub author: Author,
    pub time: Timestamp,
    pub rule_labels: &'a [Field],
    pub instance_labels: &'a Labels,
    pub conflicts: &'a mut Vec<Conflict>,
}

impl AlertsMetric {
    pub fn is_open(&self) -> bool {
        self.pending.is_some() || self.firing.is_some() || self.for_state.is_some()
    }

    pub fn write(&mut self, machine: &Machine, mut writer: Writer<'_>) {
        let state = machine.state();
        let pending = (state == State::Pending).then_some(1.0);
        writer.write(&mut self.pending, &[(METRIC_NAME, ALERTS), (ALERT_STATE, "pending")], pending);
        let firing = state.is_alerting().then_some(1.0);
        writer.write(&mut self.firing, &[(METRIC_NAME, ALERTS), (ALERT_STATE, "firing")], firing);
        let since = state.is_active().then_some(machine.active_since().seconds().floor());
        writer.write(&mut self.for_state, &[(METRIC_NAME, ALERTS_FOR_STATE)], since);
    }
}

impl Writer<'_> {
    /// Adds a sample, or without one ends the series if it is open.
    fn write(&mut self, open: &mut Option<SeriesId>, naming: &[(&str, &str)], value: Option<f64>) {
        let (id, value) = match (value, open.take()) {
            (Some(value), id) => (*open.insert(id.unwrap_or_else(|| self.series(naming))), value),
            (None, Some(id)) => (id, STALE),
            (None, None) => return,
        };
        self.conflicts.extend(self.store.get_mut(id).write(self.time, value.into(), self.author).err());
    }

    fn series(&mut self, naming: &[(&str, &str)]) -> SeriesId {
        // Prometheus starts from the rule's unexpanded labels, so one that expands to nothing shows its template.
        let written: Labels = self.rule_labels.iter().map(|label| (&*label.name, &*label.text)).collect();
        self.store.intern(&written.with(self.instance_labels.iter().chain(naming.iter().copied())))
    }
}
