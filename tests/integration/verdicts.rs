//! Three-valued evaluation and `burn()`, through `query`.

use crate::common::Sandbox;
use serde_json::{Value, json};

/// At minute 10, `one` is 1, `zero` is 0, `gone` has been stale for long, and `fresh` has its first sample.
const SERIES: &str = r#"minute,one,zero,gone,fresh,m{i="1"},m{i="2"},m{i="3"}
0,1,0,1,,1,1,1
1,1,0,stale,,1,1,stale
9,1,0,,,1,5,
10,1,0,,7,1,5,
"#;

const RULES: &str = "groups: [{name: g, rules: [{record: filtered, expr: one > 5}, {record: lost, expr: gone > 5}, {alert: Quiet, expr: one > 5}]}]";

/// Each element's verdict, or for an unknown one its reason.
fn verdicts(expr: &str) -> String {
    let sandbox = Sandbox::new().file("s.csv", SERIES).file("r.yaml", RULES);
    let expr = expr
        .replace('T', "(one > 0)")
        .replace("ALER(one > 0)S", "ALERTS")
        .replace('F', "(one > 5)")
        .replace('U', "(gone > 0)");
    let result =
        sandbox.run(&["query", &expr, "--series", "s.csv", "--rules", "r.yaml", "--format", "json"]).exits(0).json();
    let words = result["result"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.get("reason").unwrap_or(&it["verdict"]).as_str().unwrap());
    words.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_verdicts(cases: &[(&str, &str)]) {
    for (expr, expected) in cases {
        assert_eq!(verdicts(expr), *expected, "{expr}");
    }
}

#[test]
fn a_selector_without_samples_is_unknown() {
    assert_verdicts(&[
        ("one", "true"),
        ("gone", "no_data"),
        ("rate(gone[5m])", "no_data"),
        ("rate(fresh[5m])", "too_few_samples"),
    ]);
}

#[test]
fn a_selector_sees_a_recording_rules_verdict_and_a_missing_alert_is_false() {
    assert_verdicts(&[
        ("filtered", "false"),
        ("lost", "no_data"),
        ("max_over_time(filtered[5m])", "no_data"),
        ("T and on () ALERTS", "false"),
    ]);
}

#[test]
fn a_failed_comparison_is_false_unless_a_side_is_nan() {
    assert_verdicts(&[("F", "false"), ("zero / zero > 1", "nan"), ("one > NaN", "nan"), ("zero / zero != 1", "true")]);
}

#[test]
fn an_operation_is_false_if_an_operand_is_and_else_unknown() {
    assert_verdicts(&[
        ("abs(F)", "false"),
        ("abs(U)", "no_data"),
        ("F + U", "false"),
        ("U + F", "false"),
        ("T + U", "no_data"),
        ("T > F", "false"),
    ]);
}

#[test]
fn and_is_kleenes() {
    assert_verdicts(&[
        ("T and T", "true"),
        ("T and F", "false"),
        ("F and U", "false"),
        ("U and F", "false"),
        ("T and U", "no_data"),
        ("U and U", "no_data"),
    ]);
    assert_verdicts(&[("never > 0 and F", "false"), ("never > 0 and T", "no_data")]);
}

#[test]
fn or_is_kleenes_among_the_sides_that_can_yield_the_labels() {
    assert_verdicts(&[
        ("F or T", "true"),
        ("F or F", "false"),
        ("F or U", "no_data no_data"),
        ("F or never", "false"),
        ("F or m > 9", "false false false no_data"),
    ]);
}

#[test]
fn unless_is_false_if_its_left_is_false_or_its_right_true() {
    assert_verdicts(&[
        ("T unless U", "true"),
        ("F unless U", "false"),
        ("T unless T", "false"),
        ("U unless T", "false"),
        ("U unless F", "no_data"),
    ]);
}

#[test]
fn many_into_one_is_false_if_a_member_is() {
    assert_verdicts(&[
        ("sum(m > 9)", "false"),
        ("sum(U)", "no_data"),
        ("max_over_time(F[5m:1m])", "false"),
        ("max_over_time(U[5m:1m])", "no_data"),
        ("T and on () m > 9", "false"),
        ("topk(1, m)", "true false no_data"),
    ]);
}

#[test]
fn absent_is_false_where_there_is_data() {
    assert_verdicts(&[("absent(one)", "false"), ("absent_over_time(one[5m])", "false"), ("absent(gone)", "true")]);
}

fn burn(slo: &str, series: &str, expr: &str, flags: &[&str]) -> Value {
    let sandbox =
        Sandbox::new().file("s.csv", series).file("r.yaml", format!("slos: [{{name: s, objective: 99.9%, {slo}}}]"));
    let element = sandbox
        .run(&[&["query", expr, "--series", "s.csv", "--rules", "r.yaml", "--format", "json"], flags].concat())
        .exits(0)
        .json()["result"][0]
        .take();
    json!([element.get("reason").unwrap_or(&element["verdict"]), element["value"]])
}

const SEPARATE: &str = "eligible: all, bad: bad";

#[test]
fn the_threshold_is_exact() {
    let series = "minute,all,bad,good\n0,0,0,0\n1,10000,144,9856\n";
    assert_eq!(burn(SEPARATE, series, "burn(s[5m]) >= 14.4", &[]), json!(["true", 14.4]));
    assert_eq!(burn("eligible: all, good: good", series, "burn(s[5m]) > 14.4", &[]), json!(["false", 14.4]));
}

#[test]
fn no_traffic_is_unknown_even_if_errors_are_counted() {
    assert_eq!(burn(SEPARATE, "minute,all,bad\n0,5,1\n1,5,1\n", "burn(s[5m]) >= 1", &[]), json!(["nan", null]));
    assert_eq!(burn(SEPARATE, "minute,all,bad\n0,5,1\n1,5,2\n", "burn(s[5m]) >= 1", &[]), json!(["nan", null]));
}

#[test]
fn unequal_traffic_is_summed_before_dividing() {
    let series = "minute,host,all,bad\n0,busy,0,0\n0,idle,0,0\n1,busy,9990,0\n1,idle,10,10\n";
    assert_eq!(burn(SEPARATE, series, "burn(s[5m])", &[]), json!(["true", 1]));
}

#[test]
fn counter_resets_are_corrected_and_the_window_is_anchored() {
    let series = "minute,all,bad\n0,9000,90\n1,9500,95\n2,200,0\n3,500,15\n";
    assert_eq!(burn(SEPARATE, series, "burn(s[3m])", &[]), json!(["true", 20]));
    assert_eq!(burn(SEPARATE, series, "burn(s[3m])", &["--extrapolate"]), json!(["true", 30]));
}

#[test]
fn a_missing_error_series_is_zero_only_if_it_narrows_the_eligible_one() {
    let series = "minute,all{code=\"200\"}\n0,0\n1,100\n";
    assert_eq!(burn("eligible: all, bad: 'all{code=\"500\"}'", series, "burn(s[5m]) >= 1", &[]), json!(["false", 0]));
    assert_eq!(burn(SEPARATE, series, "burn(s[5m]) >= 1", &[]), json!(["no_data", null]));
}
