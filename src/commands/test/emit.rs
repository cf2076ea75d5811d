//! Writes a test file whose timelines pin a replay.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::options::TestOptions;
use super::runner::run_file;
use super::seal::{Writer, as_pattern, path_in_test, sealed};
use crate::base::characters::json_escaping;
use crate::base::diagnostic::{Diagnostic, InputError, Source};
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::{InstanceSummary, ReplayOptions, Report};
use crate::input::series::ReadOptions;
use crate::model::rules::LoadOptions;
use crate::syntax::yaml;

/// The files that a replay ran on, which a test has to name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayFiles {
    /// Rule files, or directories of them.
    pub rules: Vec<PathBuf>,
    /// Series files, or directories of them.
    pub series: Vec<PathBuf>,
    /// How the series were read.
    pub reading: ReadOptions,
    /// Where the test will be written. By default it is for the current directory.
    pub test: Option<PathBuf>,
}

/// What a test needs to repeat a replay. Paths are as the test file should spell them.
struct Pin<'a> {
    rule_files: Vec<String>,
    series_files: Vec<String>,
    reading: &'a ReadOptions,
    interval: Duration,
    first_sample: Timestamp,
    options: &'a ReplayOptions,
    style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// All groups run together, as under promtool. Times are then round, and easier to edit.
    Together,
    AsReplayed,
}

/// The text of a test file whose timelines pin `report`.
///
/// The test is run, and it is an error if it fails: a test file cannot say all that `options` can.
pub fn emit_test(report: &Report, files: &ReplayFiles, options: &ReplayOptions) -> Result<String, InputError> {
    let spelled = |path: &PathBuf| path_in_test(path, files.test.as_deref());
    let mut pin = Pin {
        rule_files: files.rules.iter().map(|path| as_pattern(&spelled(path))).collect(),
        series_files: files.series.iter().map(spelled).collect(),
        reading: &files.reading,
        interval: report.step,
        first_sample: report.start,
        options,
        style: Style::Together,
    };
    if !report.is_of_server
        && let Ok(text) = passing(&pin, report, files)
    {
        return Ok(text);
    }
    pin.style = Style::AsReplayed;
    passing(&pin, report, files)
}

fn passing(pin: &Pin<'_>, report: &Report, files: &ReplayFiles) -> Result<String, InputError> {
    let text = sealed(&emit(pin, report), Writer::Replay);
    let name = files.test.as_ref().map_or("-".to_owned(), |path| path.display().to_string());
    let testing = TestOptions { loading: LoadOptions::lenient(), ..TestOptions::default() };
    let outcome = run_file(Arc::new(Source::new(name, &text)), &testing);
    let mut failures = outcome.errors.iter().chain(outcome.tests.iter().flat_map(|test| &test.failures));
    if let Some(failure) = failures.next() {
        let help = "a test runs the rules as their files have them: write a latch or another hold into the file, and use \
                    series that need no option to be read";
        let message = format!("a test cannot repeat this replay: {}", failure.message());
        return Err(Diagnostic::error(message).with_help(help.to_owned()).into());
    }
    Ok(text)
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
    json_escaping(serde_json::to_string(value).expect("every key is text"), yaml::needs_escape)
}

fn emit(pin: &Pin<'_>, report: &Report) -> String {
    let mut out = format!("rule_files: {}\n", json(&pin.rule_files));
    out += &format!("evaluation_interval: {}\n", pin.interval);
    if pin.options.extrapolate {
        out += "extrapolate: true\n";
    }
    out += "\ntests:\n";
    out += &format!("  - name: replay from {} to {}\n", report.from, report.to);
    out += &format!("    start_timestamp: \"{}\"\n", pin.start());
    out += &format!("    series_files: {}\n", json(&pin.series_file_entries()));
    if pin.style == Style::AsReplayed {
        out += &format!("    as_replayed: {{{}}}\n", pin.replay_keys().join(", "));
    }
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

/// The label names of all instances of all alerts with this name.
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
        self.seen_at(self.first_sample)
    }

    /// The first time from `time` on at which the test looks at the alerts.
    fn seen_at(&self, time: Timestamp) -> Timestamp {
        match self.style {
            Style::Together => time.ceil_to(self.interval),
            Style::AsReplayed => time,
        }
    }

    fn replay_keys(&self) -> Vec<String> {
        let options = self.options;
        let durations = [
            ("interval", options.given_interval()),
            ("lookback", options.given_lookback()),
            ("query_offset", options.query_offset),
            ("resend_delay", options.resend_delay),
        ];
        let mut keys: Vec<_> =
            durations.iter().filter_map(|(key, value)| Some(format!("{key}: {}", (*value)?))).collect();
        keys.extend(options.recompute.then(|| "recompute: true".to_owned()));
        keys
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
            && self.seen_at(first.start) == self.seen_at(second.start)
        {
            stretches = &stretches[1..];
        }
        let mut lines = String::new();
        let mut previous = None;
        for stretch in stretches {
            let time = self.seen_at(stretch.start);
            if time <= end && previous != Some(stretch.state) {
                lines += &format!("          {}: {}\n", time - self.start(), stretch.state.word());
                previous = Some(stretch.state);
            }
        }
        lines
    }
}
