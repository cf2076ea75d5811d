//! Checks a replay against promtool. It would take days over a whole workload, so it gets the first service's first
//! hours, and has to find alerting, at every minute, what the report of the whole workload says.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufReader;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::measure;
use crate::series::{START, Series};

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
    for transition in report?.transitions {
        if transition.labels.service.as_deref() != Some("s0") {
            continue;
        }
        let minute = (chrono::DateTime::parse_from_rfc3339(&transition.time)?.timestamp() as usize - START) / 60;
        changes.entry(transition.alert).or_default().insert(minute, &*transition.to == "firing");
    }
    Ok(changes)
}

/// A case for every alert at every minute, which expects what the replay found.
fn cases(replay: &mut Command) -> Result<Vec<Value>> {
    let mut cases = Vec::new();
    let mut outcomes = BTreeSet::new();
    for (alert, changes) in changes(replay)? {
        let mut is_firing = false;
        for minute in 0..MINUTES {
            if let Some(changed) = changes.get(&minute) {
                is_firing = *changed;
            }
            let alerts = if is_firing { json!([{"exp_labels": {"service": "s0"}}]) } else { json!([]) };
            cases.push(json!({"eval_time": format!("{minute}m"), "alertname": alert, "exp_alerts": alerts}));
            outcomes.insert(is_firing);
        }
    }
    if outcomes.len() < 2 {
        return Err("no alert changes in the first hours, so agreement would show nothing".into());
    }
    Ok(cases)
}

fn input_series(Series { name, first_minute, values }: Series) -> Value {
    let mut words = vec!["_".to_owned(); first_minute];
    words.extend(values.take(MINUTES - first_minute).map(|value| value.to_string()));
    json!({"series": name, "values": words.join(" ")})
}

/// `rules` names the file that has the first service's rules.
pub fn check(directory: &Path, rules: &str, series: Vec<Series>, replay: &mut Command) -> Result<()> {
    let inputs: Vec<_> = series.into_iter().filter(|series| series.first_minute < MINUTES).map(input_series).collect();
    let group = json!({"interval": "1m", "input_series": inputs, "alert_rule_test": cases(replay)?});
    let file = json!({"rule_files": [rules], "tests": [group]});
    std::fs::write(directory.join(TEST_FILE), file.to_string())?;

    let Some(mut promtool) = measure::peer("promtool", directory, &["test", "rules", TEST_FILE]) else { return Ok(()) };
    let output = promtool.output()?;
    if !output.status.success() {
        return Err(format!("promtool disagrees:\n{:.2000}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(())
}
