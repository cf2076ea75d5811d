//! States, policies and the report, through `replay`.

use crate::common::{Output, Sandbox, burnlatch};
use serde_json::{Value, json};

/// `columns` are `name=v v v`, a value a minute, with `_` for none.
fn csv(columns: &[&str]) -> String {
    let (names, values): (Vec<_>, Vec<Vec<_>>) = columns
        .iter()
        .map(|column| column.rsplit_once('=').unwrap())
        .map(|(name, all)| (name, all.split(' ').collect()))
        .unzip();
    let row = |minute: usize| {
        format!("{minute},{}\n", values.iter().map(|all| all[minute].replace('_', "")).collect::<Vec<_>>().join(","))
    };
    format!("minute,{}\n{}", names.join(","), (0..values[0].len()).map(row).collect::<String>())
}

fn run(group: &str, columns: &[&str], flags: &[&str]) -> Output {
    let sandbox = Sandbox::new().file("r.yaml", format!("groups: [{{name: g, {group}}}]")).file("s.csv", csv(columns));
    let resets = "[{at: 0m, alertname: A, by: ops}, {at: 1m, alertname: A, by: ops}, {at: 2m, alertname: A, by: intern}, {at: 150s, alertname: A, by: ops}, {at: 3m, alertname: B, by: ops}]";
    sandbox.file("resets.yaml", resets).run(&[&["replay", "r.yaml", "--series", "s.csv"], flags].concat())
}

fn report(rules: &str, columns: &[&str], flags: &[&str]) -> Value {
    run(&format!("rules: [{rules}]"), columns, &[flags, &["--format", "json"]].concat()).exits(0).json()
}

/// The transitions of one alert, as `minute:state/reason`.
fn story(report: &Value, alert: &str) -> String {
    let brief = |it: &Value| {
        format!(
            "{}:{}/{}",
            it["time"].as_str().unwrap()[14..16].parse::<u8>().unwrap(),
            it["to"].as_str().unwrap(),
            it["reason"].as_str().unwrap()
        )
    };
    report["transitions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["alert"] == alert)
        .map(brief)
        .collect::<Vec<_>>()
        .join(" ")
}

fn story_of(alert: &str, columns: &[&str]) -> String {
    story(&report(&format!("{{alert: A, {alert}}}"), columns, &[]), "A")
}

fn notes(report: &Value) -> Vec<&str> {
    report["notes"].as_array().unwrap().iter().map(|note| note["kind"].as_str().unwrap()).collect()
}

#[test]
fn a_stock_alert_takes_each_state_from_its_verdict() {
    let expected = "0:inactive/verdict 1:pending/verdict 3:firing/for 4:unknown/verdict 5:inactive/verdict";
    assert_eq!(story_of("expr: x > 0, for: 2m", &["x=0 1 1 1 stale 0"]), expected);
}

#[test]
fn keep_firing_for_holds_and_starts_over() {
    let expected =
        "0:firing/verdict 1:held/keep_firing_for 2:firing/verdict 3:held/keep_firing_for 5:inactive/keep_firing_for";
    assert_eq!(story_of("expr: x > 0, keep_firing_for: 2m", &["x=1 0 1 0 0 0"]), expected);
}

#[test]
fn all_clear_needs_every_condition_false_or_a_true_guard() {
    let expected = "0:firing/verdict 1:held/latch 3:inactive/all_clear";
    assert_eq!(story_of("expr: x > 0 and y > 0, latch: true", &["x=1 0 0 0", "y=1 1 stale 0"]), expected);
    assert_eq!(
        story_of("expr: x > 0 and y > 0 unless z > 0, latch: true", &["x=1 0 0 0", "y=1 1 1 1", "z=0 0 0 1"]),
        expected
    );
}

#[test]
fn an_instance_finds_its_conditions_by_the_operators_matching() {
    let columns = [r#"x{job="a",i="1"}=1 0 0 0"#, r#"y{job="a"}=1 1 1 0"#, r#"y{job="b"}=1 1 1 1"#];
    assert_eq!(
        story_of("expr: x > 0 and on (job) y > 0, latch: true", &columns),
        "0:firing/verdict 1:held/latch 3:inactive/all_clear"
    );
}

#[test]
fn a_clear_expression_lets_go_of_the_instances_that_carry_its_labels() {
    let columns = [r#"x{job="a",i="1"}=1 0 0 0"#, r#"ok{job="a"}=0 0 0 1"#, r#"ok{job="b"}=1 1 1 1"#];
    assert_eq!(
        story_of("expr: x > 0, latch: {clear: ok > 0}", &columns),
        "0:firing/verdict 1:held/latch 3:inactive/clear"
    );
}

#[test]
fn on_unknown_holds_only_while_unknown_and_beside_a_latch() {
    assert_eq!(
        story_of("expr: x > 0, on_unknown: hold", &["x=1 stale _ 0"]),
        "0:firing/verdict 1:held/on_unknown 3:inactive/verdict"
    );
    let beside = story_of("expr: x > 0, on_unknown: hold, latch: {clear: ok}", &["x=1 stale 0", "ok=1 1 1"]);
    assert_eq!(beside, "0:firing/verdict 1:held/on_unknown 2:inactive/clear");
}

#[test]
fn max_hold_counts_from_the_last_true_step_and_keep_firing_for_from_its_end() {
    let columns = ["x=1 1 0 0 0 0 0"];
    assert_eq!(
        story_of("expr: x > 0, latch: {until: reset}, max_hold: 3m", &columns),
        "0:firing/verdict 2:held/latch 4:inactive/max_hold"
    );
    let lingering = story_of("expr: x > 0, latch: {until: reset}, max_hold: 3m, keep_firing_for: 2m", &columns);
    assert_eq!(lingering, "0:firing/verdict 2:held/latch 6:inactive/keep_firing_for");
}

#[test]
fn a_pending_alert_never_latches() {
    assert_eq!(
        story_of("expr: x > 0, for: 2m, latch: {until: reset}", &["x=1 1 0"]),
        "0:pending/verdict 2:inactive/verdict"
    );
}

#[test]
fn an_instance_whose_element_yields_other_labels_is_not_held() {
    let story = story_of("expr: x > 0, latch: {until: reset}, labels: {v: '{{ $value }}'}", &["x=1 2 0"]);
    assert_eq!(story, "0:firing/verdict 1:inactive/verdict 1:firing/verdict 2:held/latch");
}

#[test]
fn each_reset_gets_the_first_outcome_that_applies() {
    let rule = "{alert: A, expr: x > 0, keep_firing_for: 1h, latch: {until: reset, owner: ops}}";
    let report = report(rule, &["x=1 1 0 stale _"], &["--resets", "resets.yaml"]);
    let outcomes: Vec<_> =
        report["resets"].as_array().unwrap().iter().map(|reset| reset["outcome"].as_str().unwrap()).collect();
    assert_eq!(outcomes, ["not_held", "still_true", "not_owner", "accepted", "not_held"]);
    assert_eq!(story(&report, "A"), "0:firing/verdict 2:held/latch 3:unknown/reset");
}

#[test]
fn missing_telemetry_remembers_label_sets_and_then_speaks_for_the_empty_one() {
    let rule = "{alert: A, expr: x / x > 5, labels: {s: page}, missing_telemetry: {for: 0s, remember: 3m, labels: {s: ticket}}}";
    let report = report(rule, &[r#"x{job="a"}=0 0 stale _ _ _"#, "other=1 1 1 1 1 1"], &[]);
    let raised: Vec<_> = report["transitions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["to"] == "firing")
        .map(|it| json!([it["time"], it["alert"], it["labels"]]))
        .collect();
    let expected = [
        json!(["1970-01-01T00:02:00Z", "AMissingTelemetry", {"job": "a", "s": "ticket"}]),
        json!(["1970-01-01T00:04:00Z", "AMissingTelemetry", {"s": "ticket"}]),
    ];
    assert_eq!(raised, expected);
}

#[test]
fn a_failed_step_changes_no_state_and_a_limit_drops_every_instance() {
    let columns = [r#"x{i="1"}=1 1 0"#, r#"x{i="2"}=0 1 0"#];
    let clash = run("rules: [{alert: A, expr: x > 0, labels: {i: same}}]", &columns, &["--format", "json"])
        .exits(1)
        .says("same labelset")
        .json();
    assert_eq!(story(&clash, "A"), "0:firing/verdict 2:inactive/verdict");
    let limited = run("limit: 1, rules: [{alert: A, expr: x > 0}]", &columns, &["--format", "json"])
        .exits(1)
        .says("exceeded limit")
        .json();
    assert_eq!(
        story(&limited, "A"),
        "0:firing/verdict 0:inactive/verdict 1:unknown/error 1:unknown/error 2:inactive/verdict 2:inactive/verdict"
    );
}

#[test]
fn a_rule_reads_this_step_of_an_earlier_rule_and_the_last_of_a_later_one() {
    let report =
        report("{alert: Before, expr: r > 0}, {record: r, expr: x}, {alert: After, expr: r > 0}", &["x=0 1 1"], &[]);
    assert_eq!(
        [story(&report, "Before"), story(&report, "After")],
        ["1:inactive/verdict 2:firing/verdict", "0:inactive/verdict 1:firing/verdict"]
    );
}

#[test]
fn a_rule_can_read_its_own_alerts() {
    let story = story_of("expr: 'max(x) > 5 or (max(ALERTS{alertname=\"A\"}) unless max(x) < 1)'", &["x=9 3 3 0 3"]);
    assert_eq!(story, "0:firing/verdict 3:inactive/verdict");
}

#[test]
fn flags_try_policies_and_narrow_the_report_but_not_the_history() {
    let rules = "{alert: Two, expr: x > 0 and y > 0}, {alert: One, expr: x > 0}, {alert: Own, expr: x > 0 and y > 0, latch: false}";
    let all = report(rules, &["x=1 1 0 0", "y=1 1 1 1"], &["--latch", "--from", "1m"]);
    assert_eq!(
        ["Two", "One", "Own"].map(|alert| story(&all, alert)),
        ["2:held/latch", "2:inactive/verdict", "2:inactive/verdict"]
    );
    assert_eq!(
        json!([all["alerts"][0]["pages"], all["alerts"][0]["seconds"]["firing"], all["alerts"][0]["seconds"]["held"]]),
        json!([0, 60, 60])
    );
    assert_eq!(report(rules, &["x=1", "y=1"], &["--alert", "O.*"])["alerts"].as_array().unwrap().len(), 2);
}

#[test]
fn a_missing_numerator_is_kept_apart_from_blind_time() {
    let report = report("{alert: A, expr: errors / total > 0.1}", &["total=1 1 stale _", "other=1 1 1 1"], &[]);
    let seconds = &report["alerts"][0]["seconds"];
    assert_eq!(
        json!([seconds["no_error_series"], seconds["blind"], report["alerts"][0]["had_data"]]),
        json!([120, 60, false])
    );
}

#[test]
fn an_unknown_condition_names_the_selector_at_fault() {
    let report = report("{alert: A, expr: x > 0 and sum(y) > 0}", &["x=1 1", "y=1 stale"], &[]);
    let expected =
        json!({"expr": "sum(y) > 0", "verdict": "unknown", "value": null, "reason": "no_data", "selector": "y"});
    assert_eq!(report["transitions"][1]["conditions"][1], expected);
}

#[test]
fn notes_say_what_is_doubtful() {
    let rules = "rules: [{alert: A, expr: 'rate(rows[1h]) > 0 and rate(late[2m]) > 0 and requets > 0'}, {alert: B, expr: x > 0 and requests > 0, latch: true}]";
    let columns = ["rows=5 3 6 2 7", "late=_ _ _ 40 50", "requests=1 1 1 1 1", "x=1 0 0 0 0"];
    assert_eq!(
        notes(&run(rules, &columns, &["--format", "json"]).json()),
        ["no_match", "short_history", "probably_per_interval", "late_counter", "stuck_latch"]
    );
    run(rules, &columns, &[])
        .says("nearest name is requests")
        .says("--per-interval rows")
        .says("`requests > 0` was never false");
    let sandbox = Sandbox::new()
        .file("r.yaml", "slos: [{name: s, objective: 99, eligible: all, good: good}]")
        .file("s.csv", csv(&["all=0 5 20", "good=0 5 21"]));
    sandbox.run(&["replay", "r.yaml", "--series", "s.csv"]).exits(0).says("more good events than eligible");
}

#[test]
fn every_error_in_a_rule_file_is_reported_with_its_line() {
    let rules = "groups:\n- name: g\n  rules:\n  - alert: A\n    expr: |\n      up\n        > rte(x[5m])\n    anotations: {}\n  - {record: r, expr: mad_over_time(x), for: 5}\n  - {alert: B, expr: 'mad_over_time(x[1m])'}\n";
    let output = Sandbox::new().file("r.yaml", rules).run(&["replay", "r.yaml", "--series", "none.csv"]).exits(1);
    output
        .says("r.yaml:7:11")
        .says("did you mean `rate`?")
        .says("r.yaml:8:5")
        .says("did you mean `annotations`?")
        .says("cannot have `for`")
        .says("`mad_over_time` is experimental");
}

#[test]
fn kubernetes_objects_load_from_a_stream() {
    let object = |kind: &str, name: &str| {
        format!("{{kind: {kind}, spec: {{groups: [{{name: g, rules: [{{alert: {name}, expr: x}}]}}]}}}}")
    };
    let stream = format!(
        "kind: Service\n---\n{}\n---\nkind: List\nitems: [{}]\n",
        object("PrometheusRule", "A"),
        object("VMRule", "B")
    );
    let report = Sandbox::new()
        .file("s.csv", csv(&["x=1"]))
        .pipe(stream, &["replay", "-", "--series", "s.csv", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!([story(&report, "A"), story(&report, "B")], ["0:firing/verdict"; 2]);
}

#[test]
fn label_values_cannot_drive_the_terminal() {
    let output =
        run("rules: [{alert: A, expr: x}]", &[r#"x{a="\x1b]0;\u009b"}=1"#], &[]).exits(0).says(r"\x1b]0;\u009b");
    assert!(!output.stdout.contains(['\x1b', '\u{9b}']));
}

#[test]
fn the_report_of_vanishing_telemetry_reads_well() {
    insta::assert_snapshot!(
        burnlatch(&["replay", "rules/latched-page.yaml", "--series", "testdata/vanishing-telemetry.csv"])
            .exits(0)
            .stdout
    );
}

#[test]
fn an_or_arm_that_cannot_yield_the_instance_does_not_hold_it() {
    let columns = [r#"a{x="1"}=1 0"#, r#"c{x="1"}=0 0"#, r#"d{x="2"}=_ 1"#];
    assert!(
        story_of("expr: (a > 0 and a > 0) or (c > 0 and d > 0), latch: true", &columns)
            .ends_with("1:inactive/all_clear")
    );
}

#[test]
fn a_per_interval_row_after_a_long_gap_is_counted() {
    let rule = "{alert: A, expr: 'increase(x[2m] anchored) == 90'}";
    let report = report(rule, &["x=0 0 0 _ _ _ _ _ _ _ _ _ 90"], &["--per-interval", "x"]);
    assert!(story(&report, "A").ends_with("12:firing/verdict"));
}

#[test]
fn a_total_that_comes_back_without_an_error_series_is_data() {
    let rules = "rules: [{alert: A, expr: errors / requests > 0.1, missing_telemetry: {for: 0s}}]";
    let output = run(rules, &["requests=9 stale 9"], &[]).exits(0).says("resolved: the data is there");
    assert!(!output.stdout.contains("remember"));
}
