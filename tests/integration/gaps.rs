//! Missing data never reads as healthy: gaps, a NaN that a window keeps, and windows that are barely filled.

use std::ops::Range;

use crate::common::{Output, Sandbox};
use serde_json::{Value, json};

/// A counter with a sample at each of these minutes.
fn counter(name: &str, per_minute: usize, minutes: impl IntoIterator<Item = usize>) -> String {
    minutes.into_iter().map(|minute| format!("{name} {} {}\n", minute * per_minute, minute * 60)).collect()
}

fn except(gap: Range<usize>) -> impl Iterator<Item = usize> {
    (0..240).filter(move |minute| !gap.contains(minute))
}

fn replay(rules: &str, series: &[String], flags: &[&str]) -> Output {
    let sandbox = Sandbox::new().file("r.yaml", format!("groups: [{{name: g, rules: [{rules}]}}]"));
    let sandbox = sandbox.file("s.om", series.concat() + "# EOF\n");
    sandbox.run(&[&["replay", "r.yaml", "--series", "s.om"], flags].concat()).exits(0)
}

fn report(rules: &str, series: &[String]) -> Value {
    replay(rules, series, &["--format", "json"]).json()
}

/// Each as `from-to kind selector`, and the values of its labels.
fn gaps(rules: &str, series: &[String]) -> Vec<String> {
    let brief = |gap: &Value| {
        let text = |field: &str| gap[field].as_str().unwrap();
        let labels: String = gap["labels"].as_object().unwrap().values().map(|value| format!(" {value}")).collect();
        format!("{}-{} {} {}{labels}", &text("from")[11..16], &text("to")[11..16], text("kind"), text("selector"))
    };
    report(rules, series)["gaps"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn a_gap_is_shown_beside_a_verdict_that_stays_false() {
    let rule = "{alert: Burn, expr: 'rate(errors[1h]) / rate(requests[1h]) > 0.1 and rate(errors[5m]) / rate(requests[5m]) > 0.1'}";
    let series = [counter("requests", 100, except(120..165)), counter("errors", 1, except(120..165))];
    let report = report(rule, &series);
    assert_eq!(report["transitions"].as_array().unwrap().len(), 1);
    assert_eq!(
        report["gaps"],
        json!([{"alert": "Burn", "labels": {}, "from": "1970-01-01T02:00:00Z", "to": "1970-01-01T02:45:00Z",
                "selector": "requests", "kind": "interrupted"}])
    );
    replay(rule, &series, &[]).says("02:00 to 02:45  gap of 45m, no samples of requests").says("·░░░░░░░░░░░░·");
    replay(rule, &series, &["--from", "150m"]).says("02:30 to 02:45  gap of 15m");
    assert!(!replay(rule, &series, &["--against", "r.yaml"]).stdout.contains("gap of"));
}

#[test]
fn a_gap_is_found_through_whatever_would_hide_it() {
    let series = [counter("x", 1, except(100..110))];
    for rules in [
        "{alert: A, expr: 'rate(x[3h]) > 1'}",
        "{alert: A, expr: '(sum(rate(x[5m])) or vector(0)) > 1'}",
        "{alert: A, expr: 'max_over_time(rate(x[30m])[1h:1m]) > 1'}",
        "{record: r, expr: 'rate(x[1h])'}, {record: s, expr: r > 5}, {alert: A, expr: s}",
        "{alert: A, expr: 'rate(x[1h]) > 1 or ALERTS{alertname=\"B\"}'}, {alert: B, expr: 'ALERTS{alertname=\"A\"}'}",
        "{alert: A, expr: 'rate(x[1h] offset -1m) > 1'}",
    ] {
        assert_eq!(gaps(rules, &series).first().map(String::as_str), Some("01:40-01:50 interrupted x"), "{rules}");
    }
}

#[test]
fn pods_that_take_over_from_one_another_leave_no_gap_in_their_sum() {
    let pods = [counter(r#"x{pod="a"}"#, 1, 0..100), counter(r#"x{pod="b"}"#, 1, 101..240)];
    assert!(gaps("{alert: A, expr: 'sum(rate(x[5m])) > 1'}", &pods).is_empty());
    assert_eq!(gaps("{alert: A, expr: 'rate(x[5m]) > 1'}", &pods), [r#"01:40-03:59 ended x "a""#]);
}

#[test]
fn one_region_that_is_missing_from_a_sum_is_a_partial_gap() {
    let regions = [counter(r#"x{region="eu"}"#, 1, except(60..120)), counter(r#"x{region="us"}"#, 1, except(80..90))];
    assert_eq!(
        gaps("{alert: A, expr: 'sum(rate(x[5m])) > 1'}", &regions),
        ["01:00-01:20 partial x", "01:20-01:30 interrupted x", "01:30-02:00 partial x"]
    );
}

#[test]
fn what_is_sparse_or_late_by_nature_is_no_gap() {
    let steady = counter("up", 0, 0..240);
    for (expr, series) in [
        ("x > 1", counter("x", 0, except(100..101))),
        ("x > 1", counter("x", 0, 100..240)),
        ("last_over_time(x[1h]) > 1", counter("x", 0, (0..240).step_by(30))),
        ("x > 1", counter("x", 0, (0..100).chain((100..240).step_by(4)))),
        ("up > 1 unless x", counter("x", 0, except(100..150))),
        ("absent(x)", counter("x", 0, except(100..150))),
        ("rate(x[5m]) / rate(up[5m]) > 1", counter("x", 0, 0..240)),
    ] {
        assert_eq!(gaps(&format!("{{alert: A, expr: '{expr}'}}"), &[steady.clone(), series]), [""; 0], "{expr}");
    }
}

#[test]
fn a_nan_that_a_long_window_keeps_is_named_with_its_time() {
    let idle = |name: &str, per_minute: usize| -> String {
        let busy_minutes = |minute: usize| minute.min(10) + minute.saturating_sub(20);
        (0..60).map(|minute| format!("{name} {} {}\n", busy_minutes(minute) * per_minute, minute * 60)).collect()
    };
    let series = [idle("bad", 5), idle("all", 50)];
    let notes = |rules: &str| -> Vec<String> {
        let notes = report(rules, &series)["notes"].take();
        let kept = notes.as_array().unwrap().iter().filter(|note| note["kind"] == "kept_nan");
        kept.map(|note| note["message"].as_str().unwrap().to_owned()).collect()
    };
    let recorded = |filter| {
        format!(
            "{{record: ratio, expr: 'rate(bad[5m]) / rate(all[5m]){filter}'}}, \
             {{record: month, expr: 'avg_over_time(ratio[30d])'}}, {{alert: Gone, expr: month > 0.01}}"
        )
    };
    let said = "A NaN came into ratio at 1970-01-01T00:14:00Z, and `avg_over_time(ratio[30d])` in month is NaN for as long \
                as its window holds one. For that series, Gone cannot fire on it until 1970-01-31T00:20:00Z";
    replay(&recorded(""), &series, &[]).says("with a NaN; see the notes");
    replay(&recorded(""), &series, &["--explain", "1970-01-01T00:50:00Z"]).says("A NaN came into ratio");
    assert!(notes(&recorded(""))[0].starts_with(said));
    assert_eq!(notes(&recorded(" >= 0")), [""; 0]);
    let subquery = notes("{alert: Gone, expr: 'sum_over_time((rate(bad[5m]) / rate(all[5m]))[1d:1m]) > 1000'}");
    assert!(subquery[0].contains("into a subquery at 1970-01-01T00:14:00Z"), "{subquery:?}");
}

#[test]
fn a_firing_on_a_barely_filled_window_is_doubtful() {
    let doubt = |rules: &str, series: String| {
        let report = report(rules, &[counter("up", 0, 0..240), series]);
        let mut transitions = report["transitions"].as_array().unwrap().iter();
        transitions.find(|transition| transition["to"] == "firing").unwrap()["doubtful"].clone()
    };
    let rule = "{alert: A, expr: 'increase(x[1h]) > 0', for: 4m}";
    let five_minutes = json!({"window_seconds": 3600, "filled_seconds": 300});
    assert_eq!(doubt(rule, counter("x", 1, 0..240)), five_minutes);
    assert_eq!(doubt(rule, counter("x", 1, 100..240)), five_minutes);
    let recorded = "{record: r, expr: 'increase(x[1h])'}, {alert: A, expr: r > 0, for: 4m}";
    assert_eq!(doubt(recorded, counter("x", 1, 0..240)), five_minutes);
    assert_eq!(doubt("{alert: A, expr: 'increase(x[1h]) > 30'}", counter("x", 1, 0..240)), Value::Null);
    let other_arm = "{alert: A, expr: 'increase(x[5m]) > 3 or increase(x[1d]) > 1000'}";
    assert_eq!(doubt(other_arm, counter("x", 1, 0..240)), Value::Null);
    replay(rule, &[counter("x", 1, 0..240)], &[])
        .says("fired at 00:05 (doubtful)")
        .says("1h window had only 5m of data");
}

#[test]
fn an_explanation_does_not_pass_over_missing_data() {
    let series = [counter(r#"c{i="a"}"#, 60, except(0..0)), counter(r#"c{i="b"}"#, 60, except(100..145))];
    let explain = |rules| replay(rules, &series, &["--explain", "1970-01-01T02:00:00Z"]);
    explain("{alert: A, expr: 'rate(c[1h]) > 5'}").says("missing for 1 other instance (i=b)");
    explain("{alert: A, expr: 'rate(c[5m]) > 5', missing_telemetry: {for: 1m}}")
        .says("Telemetry is firing for 1 of its")
        .says("data is missing (rate(c[5m]):");
}

#[test]
fn an_alert_that_is_labelled_with_its_value_has_each_gap_once_and_no_invented_blindness() {
    let series = [counter(r#"c{i="a"}"#, 1, except(100..145)), counter(r#"c{i="b"}"#, 0, except(100..145))];
    let report = report("{alert: A, expr: c > 230, labels: {v: '{{ $value }}'}}", &series);
    let labels: Vec<_> = report["gaps"].as_array().unwrap().iter().map(|gap| gap["labels"].clone()).collect();
    assert_eq!(labels, [json!({"i": "a", "v": "239"}), json!({"i": "b"})]);
    assert_eq!(report["alerts"][0]["seconds"]["blind"], 0);
}
