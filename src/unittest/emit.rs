//! Writes a test file whose timelines pin a replay.

use serde_json::{Value, json};

use crate::replay::{AlertSummary, InstanceSummary, ReplayOptions, Report};
use crate::time::{Duration, Timestamp};

/// What a test needs to repeat a replay. Paths are as the test file should spell them.
pub struct Pin<'a> {
    pub rule_files: Vec<String>,
    pub series_files: Vec<String>,
    pub per_interval: &'a [String],
    pub interval: Duration,
    pub first_sample: Timestamp,
    pub options: &'a ReplayOptions,
}

/// JSON is YAML, and needs no thought about quoting.
pub fn emit(pin: &Pin<'_>, report: &Report) -> String {
    let start = pin.first_sample.ceil_to(pin.interval);
    let series = pin.series_files.iter().map(|path| {
        if pin.per_interval.is_empty() { json!(path) } else { json!({"path": path, "per_interval": pin.per_interval}) }
    });
    let mut out = format!("rule_files: {}\nevaluation_interval: {}\n", json!(pin.rule_files), pin.interval);
    out += if pin.options.extrapolate { "extrapolate: true\n" } else { "" };
    out += &format!(
        "\ntests:\n  - name: replay from {} to {}\n    start_timestamp: \"{start}\"\n    series_files: {}\n",
        report.from,
        report.to,
        series.collect::<Value>()
    );
    let resets = pin.options.resets.iter().map(|reset| json!({"at": (reset.at.max(start) - start).to_string(), "alertname": reset.alertname, "by": reset.by, "labels": reset.labels}));
    out.extend((!pin.options.resets.is_empty()).then(|| format!("    resets: {}\n", resets.collect::<Value>())));
    out += "    alert_timeline_test:\n";
    for alert in &report.alerts {
        let namesakes =
            || report.alerts.iter().filter(|other| other.alert == alert.alert).flat_map(|other| &other.instances);
        let names: std::collections::BTreeSet<_> =
            namesakes().flat_map(|instance| instance.labels.iter().map(|(name, _)| name)).collect();
        for instance in &alert.instances {
            // An empty value tells this instance from one that has more labels.
            let labels: serde_json::Map<_, _> =
                names.iter().map(|name| ((*name).to_owned(), json!(instance.labels.value(name)))).collect();
            out += &timeline(alert, instance, &labels.into(), start, pin.interval, report.to);
        }
    }
    out
}

fn timeline(
    alert: &AlertSummary,
    instance: &InstanceSummary,
    labels: &Value,
    start: Timestamp,
    step: Duration,
    end: Timestamp,
) -> String {
    let mut states: Vec<_> = instance
        .stretches
        .iter()
        .map(|stretch| (stretch.start.ceil_to(step), stretch.state))
        .filter(|(time, _)| *time <= end)
        .collect();
    states.drain(..usize::from(states.get(1).is_some_and(|second| second.0 == states[0].0)));
    states.dedup_by_key(|(_, state)| *state);
    let listed: String =
        states.iter().map(|(time, state)| format!("          {}: {}\n", *time - start, state.word())).collect();
    format!(
        "      - alertname: {}\n        labels: {labels}\n        until: {}\n        exp_states:\n{listed}",
        json!(alert.alert),
        end - start
    )
}
