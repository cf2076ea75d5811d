//! What tests prove: their coverage, their mutants, and warnings of what they do not show.

use crate::common::Sandbox;
use serde_json::{Value, json};

const DISK: &str = "groups:
  - name: g
    rules:
      - alert: DiskFull
        expr: disk_used{job='node'} > 80
        for: 5m
";
const FIRING: &str = "[{exp_labels: {job: node}}]";

fn test(job: &str, value: u32, cases: &[(&str, &str)]) -> String {
    let cases: Vec<_> = cases
        .iter()
        .map(|(at, alerts)| format!("{{eval_time: {at}, alertname: DiskFull, exp_alerts: {alerts}}}"))
        .collect();
    let series = format!(r#"[{{series: 'disk_used{{job="{job}"}}', values: {value}x60}}]"#);
    format!("  - input_series: {series}\n    alert_rule_test: [{}]\n", cases.join(", "))
}

fn with_tests(tests: &[String]) -> Sandbox {
    Sandbox::new()
        .file("rules.yaml", DISK)
        .file("test.yaml", format!("rule_files: [rules.yaml]\ntests:\n{}", tests.concat()))
}

fn mutants(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    let report = sandbox.run(&[&["test", "test.yaml", "--mutate", "--format", "json"], flags].concat()).json();
    report["mutants"].as_array().unwrap().clone()
}

fn count(mutants: &[Value], outcome: &str) -> usize {
    mutants.iter().filter(|mutant| mutant["outcome"] == outcome).count()
}

#[test]
fn rules_that_share_an_anchor_are_covered_one_by_one() {
    let rules = DISK.replace("- alert", "- &disk\n        alert") + "      - <<: *disk\n        expr: disk_usde > 95\n";
    let sandbox = with_tests(&[test("node", 85, &[("9m", FIRING)])]).file("rules.yaml", rules);
    sandbox.run(&["test", "test.yaml", "--coverage"]).says("1 of 2 alerts").says("never tested  (rules.yaml:8)");
}

#[test]
fn a_rule_file_that_no_test_names_is_mentioned_or_counted() {
    let sandbox =
        with_tests(&[test("node", 85, &[("9m", FIRING)])]).file("other.yaml", DISK).file("x.yaml", "groups: 3");
    let report = sandbox.run(&["test", "test.yaml", "--coverage", "--format", "json"]).says("not counted").json();
    assert_eq!(
        (&report["coverage"]["not_loaded"], &report["coverage"]["percent"]),
        (&json!(["other.yaml"]), &json!(100.0))
    );
    let both = ["test", "test.yaml", "--rules", "./rules.yaml", "--rules", "other.yaml", "--min-coverage", "51"];
    sandbox.run(&both).exits(1).says("1 of 2 alerts");
    sandbox.run(&["test", "test.yaml", "--rules", "other.yaml"]).exits(0).says("0 of 1 alert");
    sandbox.run(&["test", "test.yaml", "--rules", "missing.yaml"]).exits(1);
    let all = mutants(&sandbox, &["--rules", "other.yaml"]);
    assert_eq!((all.len(), count(&all, "untested")), (8, 8));
}

#[test]
fn a_failing_test_is_told_from_none_and_kills_nothing() {
    let sandbox = with_tests(&[test("node", 10, &[("9m", FIRING)])]);
    sandbox.run(&["test", "test.yaml", "--coverage"]).exits(1).says("DiskFull  its test fails");
    assert_eq!(count(&mutants(&sandbox, &[]), "untested"), 8);
    let beside_a_weak_one = with_tests(&[test("node", 10, &[("9m", FIRING)]), test("node", 999, &[("1h", FIRING)])]);
    assert_eq!(count(&mutants(&beside_a_weak_one, &[]), "killed"), 2);
}

#[test]
fn a_test_at_each_boundary_kills_every_mutant() {
    let tests = [
        test("node", 81, &[("4m", "[]"), ("5m", FIRING)]),
        test("node", 80, &[("9m", "[]")]),
        test("db", 99, &[("9m", "[]")]),
    ];
    with_tests(&tests).run(&["test", "test.yaml", "--min-killed", "100"]).exits(0).says("8 of 8 killed");
}

#[test]
fn one_huge_value_long_after_for_leaves_most_alive() {
    let sandbox = with_tests(&[test("node", 999, &[("1h", FIRING)])]);
    insta::assert_snapshot!(sandbox.run(&["test", "test.yaml", "--mutate"]).exits(0).stdout);
    sandbox.run(&["test", "test.yaml", "--min-killed", "50"]).exits(1).says("--min-killed 50%");
    sandbox.run(&["test", "test.yaml", "--mutate", "--format", "github"]).says("::warning file=rules.yaml,line=6");
    let first = &mutants(&sandbox, &[])[0];
    assert_eq!([&first["rule"], &first["file"], &first["line"]], [&json!("DiskFull"), &json!("rules.yaml"), &json!(5)]);
}

#[test]
fn the_cases_that_are_shown_pass_and_kill_the_survivors() {
    let sandbox = with_tests(&[test("node", 999, &[("1h", FIRING)])]);
    let mut file: Value = serde_yaml::from_str(&sandbox.read("test.yaml")).unwrap();
    for survivor in mutants(&sandbox, &[]).iter().filter(|mutant| mutant["outcome"] == "survived") {
        let items: Vec<Value> = serde_yaml::from_str(survivor["killing_case"]["yaml"].as_str().unwrap()).unwrap();
        let is_a_case = survivor["killing_case"]["add"].as_str().unwrap().contains("alert_rule_test");
        let list = if is_a_case { &mut file["tests"][0]["alert_rule_test"] } else { &mut file["tests"] };
        list.as_array_mut().unwrap().extend(items);
    }
    sandbox.file("test.yaml", file.to_string()).run(&["test", "test.yaml", "--min-killed", "100"]).exits(0);
}

#[test]
fn a_rule_is_mutated_once_for_all_the_files_that_test_it() {
    let other = format!("rule_files: [../rules.yaml]\ntests:\n{}", test("node", 80, &[("9m", "[]")]));
    let sandbox = with_tests(&[test("node", 81, &[("5m", FIRING)])]).file("more/test.yaml", other);
    let all = mutants(&sandbox, &["more"]);
    assert_eq!((all.len(), count(&all, "killed")), (8, 6));
}

#[test]
fn a_recording_rule_is_tested_through_the_alert_that_reads_it() {
    let rules = "groups: [{name: g, rules: [{record: unread, expr: x > 1}, {record: full, expr: disk_used > 80},
        {alert: DiskFull, expr: full}]}]";
    let all = mutants(&with_tests(&[test("node", 81, &[("0m", FIRING)])]).file("rules.yaml", rules), &[]);
    let of = |rule: &str| all.iter().filter(|mutant| mutant["rule"] == rule).cloned().collect::<Vec<_>>();
    assert_eq!((count(&of("unread"), "untested"), count(&of("full"), "killed")), (4, 2));
}

fn run_one(group: &str, test: &str) -> crate::common::Output {
    let sandbox = Sandbox::new().file("rules.yaml", format!("groups: [{{name: g, {group}}}]"));
    sandbox.file("test.yaml", format!("rule_files: [rules.yaml]\ntests: [{{{test}}}]")).run(&["test", "test.yaml"])
}

#[test]
fn a_sample_at_the_very_edge_is_named_as_the_cause() {
    let case = |values: &str| {
        format!(
            "input_series: [{{series: x, values: '{values}'}}], alert_rule_test: [{{eval_time: 5m, alertname: A, exp_alerts: [{{}}]}}]"
        )
    };
    let lookback = "rules: [{alert: A, expr: x == 1}]";
    run_one(lookback, &case("1"))
        .exits(1)
        .says("exactly 5m old, which Prometheus 3 leaves out and Prometheus 2 did not");
    run_one("rules: [{alert: A, expr: 'rate(x[1m]) > 0'}]", &case("0+1x9")).exits(1).says("a second is exactly 1m old");
    assert!(!run_one(lookback, &case("1 stale")).exits(1).stdout.contains("Prometheus 2"));
}

#[test]
fn a_groups_own_interval_draws_a_warning_where_it_changes_a_result() {
    let case = |values: &str| {
        format!(
            "input_series: [{{series: x, values: {values}}}], alert_rule_test: [{{eval_time: 3m, alertname: A, exp_alerts: [{{}}]}}]"
        )
    };
    let group = |interval: &str| format!("interval: {interval}, rules: [{{alert: A, expr: x > 1}}]");
    run_one(&group("10m"), &case("0 0 5 5 5 0x10")).exits(0).says("warning: tests ignore a group's own `interval`");
    run_one(&group("10m"), &case("5x10")).exits(0).says("note: tests ignore");
    assert_eq!(run_one(&group("1m"), &case("0 0 5 5 5 0x10")).exits(0).stderr, "");
    assert_eq!(run_one(&group("30s"), &case("5x10")).exits(0).stderr, "");
}

#[test]
fn a_rule_that_would_fail_after_the_last_case_draws_a_warning() {
    let case = |values: &str| {
        let series = format!(
            r#"{{series: a, values: 1x9}}, {{series: 'b{{i="1"}}', values: 1x9}}, {{series: 'b{{i="2"}}', values: {values}}}"#
        );
        format!("input_series: [{series}], alert_rule_test: [{{eval_time: 1m, alertname: A, exp_alerts: [{{}}]}}]")
    };
    let group = "rules: [{alert: A, expr: a * on () b}]";
    run_one(group, &case("_x4 1")).exits(0).says("the rule `A` would fail on this test's series at 4m");
    assert_eq!(run_one(group, &case("_x9")).exits(0).stderr, "");
}

#[test]
fn a_filter_that_matches_no_test_draws_a_warning() {
    with_tests(&[test("node", 81, &[("5m", FIRING)])])
        .run(&["test", "test.yaml", "--run", "x"])
        .exits(0)
        .says("nothing was tested");
}
