//! A range query's result gives the same alerts in each form that Grafana and the API have for it.

use serde_json::{Value, json};

use crate::common::{Output, Sandbox};

const RULES: &str = "groups: [{name: g, rules: [{alert: Down, expr: up == 0, for: 3m}]}]";
const START: i64 = 1_767_225_600;
/// The pod is down for two steps, and then gone. With the lookback, it would seem to be down for long enough.
const LEAVING: [Option<u8>; 10] = [Some(1), Some(0), Some(0), None, None, None, None, None, None, None];

fn replay(series: &str) -> Output {
    Sandbox::new().file("r.yaml", RULES).pipe(series, &["replay", "r.yaml", "--series=-", "--format=json"])
}

fn transitions(series: &str) -> Value {
    replay(series).exits(0).json()["transitions"].clone()
}

/// Each series has a name, the seconds between its samples, and their values.
fn api_answer(all: &[(&str, i64, Vec<u8>)]) -> String {
    let mut result = Vec::new();
    for (pod, step, values) in all {
        let values: Vec<_> = (0..).zip(values).map(|(n, value)| json!([START + n * step, value.to_string()])).collect();
        result.push(json!({"metric": {"__name__": "up", "pod": pod}, "values": values}));
    }
    json!({"status": "success", "data": {"resultType": "matrix", "result": result}}).to_string()
}

fn panel(header: &str) -> String {
    let cell = |value: &Option<u8>| value.map(|value| value.to_string()).unwrap_or_default();
    let rows =
        LEAVING.iter().enumerate().map(|(minute, value)| format!("2026-01-01 00:0{minute}:00,{},1\n", cell(value)));
    format!("{header}\n{}", rows.collect::<String>())
}

fn frame(pod: &str, values: Value) -> Value {
    let times: Vec<_> = (0..10).map(|minute| (START + minute * 60) * 1000).collect();
    let fields = json!([{"name": "Time", "type": "time"}, {"name": "up", "type": "number", "labels": {"pod": pod}}]);
    json!({"schema": {"refId": "A", "fields": fields}, "data": {"values": [times, values]}})
}

#[test]
fn a_panels_export_and_its_frames_give_the_alerts_of_its_query() {
    let expected = transitions(&api_answer(&[("a", 60, vec![1, 0, 0]), ("b", 60, vec![1; 10])]));
    assert!(expected.to_string().contains("pending") && !expected.to_string().contains("firing"));

    let series = r#""up{pod=""a""}","up{pod=""b""}""#;
    let frames = json!([frame("a", json!(LEAVING)), frame("b", json!(vec![1; 10]))]);
    for export in [
        panel(&format!("\"Time\",{series}")),
        panel(&format!("\u{feff}sep=,\r\n\"Time\",{series}")),
        panel(&format!("Time,{series}")),
        frames.to_string(),
        json!({"results": {"A": {"status": 200, "frames": frames}}}).to_string(),
    ] {
        assert_eq!(transitions(&export), expected, "{export}");
    }
    // In any other table, an empty cell is only a missing sample.
    assert!(transitions(&panel(&format!("time,{series}"))).to_string().contains("firing"));
}

#[test]
fn frames_that_hold_no_series_are_named_in_the_refusal() {
    let failed = json!({"results": {"A": {"error": "timeout", "frames": []}}});
    replay(&failed.to_string()).exits(1).says("Grafana's data frames, but its query A failed: timeout");
    replay(&frame("a", json!(vec![1; 10])).to_string().replace("\"up\"", "\"Value\"")).exits(1).says("no metric name");
}

#[test]
fn a_step_beyond_the_lookback_draws_a_note() {
    let csv = "\"Time\",\"up\"\n2026-01-01 00:00:00,0\n2026-01-01 00:10:00,0\n2026-01-01 00:20:00,0\n";
    for export in [csv, &api_answer(&[("a", 600, vec![0; 3])])] {
        replay(export).exits(0).says("a step of 10m, which exceeds the lookback of 5m");
    }
}

#[test]
fn raw_samples_at_different_intervals_get_no_markers() {
    let raw = transitions(&api_answer(&[("fast", 10, vec![1; 60]), ("slow", 60, vec![0; 10])]));
    let fired = raw.as_array().unwrap().iter().find(|it| it["to"] == "firing").unwrap();
    assert_eq!(fired["time"], "2026-01-01T00:03:00Z");
}
