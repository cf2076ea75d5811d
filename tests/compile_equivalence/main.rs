//! A source and its compiled form alert on the same labels at every step.

#[path = "../common/mod.rs"]
mod common;
mod generate;

use std::collections::BTreeSet;

use common::Sandbox;
use generate::{Case, STEPS};
use rayon::prelude::*;
use serde_json::{Value, json};

/// For each step, the names and labels (as JSON) of what is alerting.
type Timeline = Vec<BTreeSet<(String, String)>>;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("COMPILE_CASES").map_or(63, |count| count.parse().unwrap())
}

fn compiled(case: &Case) -> Sandbox {
    let header: String = case.series.iter().map(|(name, _)| format!(",\"{}\"", name.replace('"', "\"\""))).collect();
    let row = |step: usize| case.series.iter().fold(format!("\n{step}"), |row, (_, cells)| row + "," + &cells[step]);
    let csv = format!("minute{header}{}\n", (0..STEPS).map(row).collect::<String>());
    let sandbox = Sandbox::new().file("source.yaml", &case.rules).file("series.csv", csv);
    sandbox.run(&["compile", "source.yaml", "-o", "stock.yaml"]).exits(0);
    sandbox
}

fn replay(sandbox: &Sandbox, rules: &str) -> Vec<Value> {
    let output = sandbox.run(&["replay", rules, "--series", "series.csv", "--extrapolate", "--format", "json"]);
    output.exits(0).json()["transitions"].as_array().unwrap().clone()
}

fn timeline(transitions: &[Value]) -> Timeline {
    let mut alerting = BTreeSet::new();
    let at_step = |step: usize| {
        let time = format!("1970-01-01T00:{step:02}:00Z");
        for transition in transitions.iter().filter(|transition| transition["time"] == time) {
            let instance = (transition["alert"].as_str().unwrap().to_owned(), transition["labels"].to_string());
            match transition["to"].as_str() {
                Some("firing" | "held") => alerting.insert(instance),
                _ => alerting.remove(&instance),
            };
        }
        alerting.clone()
    };
    (0..STEPS).map(at_step).collect()
}

fn promtool_test(case: &Case, expected: &Timeline) -> Value {
    let input = |(name, cells): &(String, Vec<String>)| {
        let values: Vec<_> = cells.iter().map(|cell| if cell.is_empty() { "_" } else { cell }).collect();
        json!({"series": name, "values": values.join(" ")})
    };
    let assertion = |step: usize, name: &str| {
        let instances = expected[step].iter().filter(|(alert, _)| alert == name);
        let alerts: Value =
            instances.map(|(_, labels)| json!({"exp_labels": labels.parse::<Value>().unwrap()})).collect();
        json!({"eval_time": format!("{step}m"), "alertname": name, "exp_alerts": alerts})
    };
    let assertions: Value =
        (0..STEPS).flat_map(|step| ["A", "AMissingTelemetry"].map(|name| assertion(step, name))).collect();
    let series: Value = case.series.iter().map(input).collect();
    json!({
        "rule_files": ["stock.yaml"],
        "group_eval_order": ["inputs", "alerts"],
        "tests": [{"interval": "1m", "input_series": series, "alert_rule_test": assertions}],
    })
}

#[test]
fn the_output_alerts_as_its_source_does() {
    let holds_in = |seed| {
        let case = generate::case(seed);
        let sandbox = compiled(&case);
        let transitions = replay(&sandbox, "source.yaml");
        let (source, stock) = (timeline(&transitions), timeline(&replay(&sandbox, "stock.yaml")));
        for step in 0..STEPS {
            assert_eq!(source[step], stock[step], "seed {seed}, step {step}:\n{}", case.rules);
        }
        transitions.iter().any(|it| it["to"] == "held" && it["reason"] != "keep_firing_for")
    };
    let holding = seeds().into_par_iter().filter(|seed| holds_in(*seed)).count();
    assert!(holding > seeds().count() / 2, "only {holding} cases held an alert");
}

#[test]
#[ignore = "needs promtool"]
fn the_output_alerts_under_promtool_as_its_source_does_here() {
    seeds().into_par_iter().for_each(|seed| {
        let case = generate::case(seed);
        let sandbox = compiled(&case);
        let test = promtool_test(&case, &timeline(&replay(&sandbox, "source.yaml")));
        let output = sandbox.file("test.yaml", test.to_string()).peer("promtool", &["test", "rules", "test.yaml"]);
        assert_eq!(output.code, 0, "seed {seed}:\n{}\n{}", case.rules, output.stderr);
    });
}
