//! Checks a replay against promtool. It would take days over a whole workload, so it gets the first service's first
//! hours, and has to find alerting, at every minute, what the report of the whole workload says.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufReader;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::json;

use crate::series::{START, Series};
use crate::{Result, measure};

const MINUTES: usize = 600;
pub const TEST_FILE: &str = "first-hours.yaml";

#[derive(Deserialize)]
struct Report {
    transitions: Vec<Transition>,
}

#[derive(Deserialize)]
struct Transition {
    time: Box<str>,
    alert: Box<str>,
    labels: Labels,
    to: Box<str>,
}

#[derive(Deserialize)]
struct Labels {
    service: Option<Box<str>>,
}

/// For each of the first service's alerts, whether it is firing from each minute at which its state changes.
fn changes(replay: &mut Command) -> Result<BTreeMap<Box<str>, BTreeMap<usize, bool>>> {
    let mut child = replay.args(["--format", "json"]).stdout(Stdio::piped()).spawn()?;
    let report: serde_json::Result<Report> =
        serde_json::from_reader(BufReader::new(child.stdout.take().ok_or("no output")?));
    child.wait()?;
    let mut changes = BTreeMap::<_, BTreeMap<_, _>>::new();
    for transition in report?.transitions.into_iter().filter(|it| it.labels.service.as_deref() == Some("s0")) {
        let minute = (chrono::DateTime::parse_from_rfc3339(&transition.time)?.timestamp() as usize - START) / 60;
        changes.entry(transition.alert).or_default().insert(minute, &*transition.to == "firing");
    }
    Ok(changes)
}

/// `rules` names the file that has the first service's rules.
pub fn check(directory: &Path, rules: &str, series: Vec<Series>, replay: &mut Command) -> Result<()> {
    let (mut cases, mut outcomes) = (Vec::new(), BTreeSet::new());
    for (alert, changes) in changes(replay)? {
        for minute in 0..MINUTES {
            let is_firing = changes.range(..=minute).next_back().is_some_and(|(_, is_firing)| *is_firing);
            let alerts = Vec::from_iter(is_firing.then(|| json!({"exp_labels": {"service": "s0"}})));
            cases.push(json!({"eval_time": format!("{minute}m"), "alertname": alert, "exp_alerts": alerts}));
            outcomes.insert(is_firing);
        }
    }
    if outcomes.len() < 2 {
        return Err("no alert changes in the first hours, so agreement would show nothing".into());
    }
    let input = |Series { name, first_minute, values }| {
        let values = values.take(MINUTES - first_minute).map(|value| format!(" {value}"));
        json!({"series": name, "values": ("_ ".repeat(first_minute) + &values.collect::<String>()).trim()})
    };
    let inputs: Vec<_> = series.into_iter().filter(|series| series.first_minute < MINUTES).map(input).collect();
    let test =
        json!({"rule_files": [rules], "tests": [{"interval": "1m", "input_series": inputs, "alert_rule_test": cases}]});
    std::fs::write(directory.join(TEST_FILE), test.to_string())?;
    let Some(mut promtool) = measure::peer("promtool", directory, &["test", "rules", TEST_FILE]) else { return Ok(()) };
    let output = promtool.output()?;
    match output.status.success() {
        true => Ok(()),
        false => Err(format!("promtool disagrees:\n{:.2000}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}
