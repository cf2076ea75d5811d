//! Writes a test file whose timelines pin a replay.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::characters::printable_json;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::{InstanceSummary, ReplayOptions, Report};
use crate::input::series::ReadOptions;

/// What a test needs to repeat a replay. Paths are as the test file should spell them.
pub struct Pin<'a> {
    pub rule_files: Vec<String>,
    pub series_files: Vec<String>,
    pub reading: &'a ReadOptions,
    pub interval: Duration,
    pub first_sample: Timestamp,
    pub options: &'a ReplayOptions,
}

#[derive(Serialize)]
#[serde(untagged)]
enum SeriesFileEntry<'a> {
    Path(&'a str),
    WithOptions { path: &'a str, per_interval: &'a [String] },
}

#[derive(Serialize)]
struct ResetEntry<'a> {
    at: String,
    alertname: &'a str,
    by: &'a str,
    labels: &'a Labels,
}

/// JSON is YAML, and needs no thought about quoting.
fn json(value: &impl Serialize) -> String {
    printable_json(serde_json::to_string(value).expect("every key is text"))
}

pub fn emit(pin: &Pin<'_>, report: &Report) -> String {
    let mut out = format!("rule_files: {}\n", json(&pin.rule_files));
    out += &format!("evaluation_interval: {}\n", pin.interval);
    if pin.options.extrapolate {
        out += "extrapolate: true\n";
    }
    out += "\ntests:\n";
    out += &format!("  - name: replay from {} to {}\n", report.from, report.to);
    out += &format!("    start_timestamp: \"{}\"\n", pin.start());
    out += &format!("    series_files: {}\n", json(&pin.series_file_entries()));
    if let Some(nan) = pin.reading.nan {
        out += &format!("    nan: {}\n", nan.word());
    }
    if let Some(duplicates) = pin.reading.duplicates {
        out += &format!("    duplicates: {}\n", duplicates.word());
    }
    if !pin.options.external_labels.is_empty() {
        out += &format!("    external_labels: {}\n", json(&pin.options.external_labels));
    }
    if !pin.options.resets.is_empty() {
        out += &format!("    resets: {}\n", json(&pin.reset_entries()));
    }
    out += "    alert_timeline_test:\n";
    for alert in &report.alerts {
        let names = label_names(report, &alert.alert);
        for instance in &alert.instances {
            // An empty value tells this instance from one that has more labels.
            let labels: BTreeMap<_, _> = names.iter().map(|name| (name, instance.labels.value(name))).collect();
            out += &format!("      - alertname: {}\n", json(&alert.alert));
            out += &format!("        labels: {}\n", json(&labels));
            out += &format!("        until: {}\n", report.to - pin.start());
            out += "        exp_states:\n";
            out += &pin.expected_states(instance, report.to);
        }
    }
    out
}

/// Those of any instance of any alert of this name.
fn label_names<'a>(report: &'a Report, alert_name: &str) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for alert in report.alerts.iter().filter(|alert| alert.alert == alert_name) {
        for instance in &alert.instances {
            names.extend(instance.labels.iter().map(|(name, _)| name));
        }
    }
    names
}

impl Pin<'_> {
    fn start(&self) -> Timestamp {
        self.first_sample.ceil_to(self.interval)
    }

    fn series_file_entries(&self) -> Vec<SeriesFileEntry<'_>> {
        let paths = self.series_files.iter();
        let per_interval = &self.reading.per_interval;
        if per_interval.is_empty() {
            paths.map(|path| SeriesFileEntry::Path(path)).collect()
        } else {
            paths.map(|path| SeriesFileEntry::WithOptions { path, per_interval }).collect()
        }
    }

    fn reset_entries(&self) -> Vec<ResetEntry<'_>> {
        let start = self.start();
        let entries = self.options.resets.iter().map(|reset| ResetEntry {
            at: (reset.at.max(start) - start).to_string(),
            alertname: &reset.alertname,
            by: &reset.by,
            labels: &reset.labels,
        });
        entries.collect()
    }

    /// A line for each step through `end` at which the state changes.
    fn expected_states(&self, instance: &InstanceSummary, end: Timestamp) -> String {
        let mut stretches = instance.stretches.as_slice();
        // A first stretch that is over before the first step is never seen.
        if let [first, second, ..] = stretches
            && first.start.ceil_to(self.interval) == second.start.ceil_to(self.interval)
        {
            stretches = &stretches[1..];
        }
        let mut lines = String::new();
        let mut previous = None;
        for stretch in stretches {
            let time = stretch.start.ceil_to(self.interval);
            if time <= end && previous != Some(stretch.state) {
                lines += &format!("          {}: {}\n", time - self.start(), stretch.state.word());
                previous = Some(stretch.state);
            }
        }
        lines
    }
}
