//! `burnlatch test`.

use crate::common::{Output, Sandbox, burnlatch};

const RULES: &str = "groups:
- name: g
  rules:
  - {alert: High, expr: x > 5, for: 2m, labels: {severity: page}, annotations: {summary: '{{ $value }}', runbook: wiki}}
  - {alert: Other, expr: y > 5}
";

fn sandbox(test: &str) -> Sandbox {
    let file = format!(
        "rule_files: [r.yaml]\ntests:\n- name: a <test>\n  input_series: [{{series: x, values: 1 9x3 stale}}]\n  {test}\n"
    );
    Sandbox::new().file("r.yaml", RULES).file("t.yaml", file)
}

fn run(test: &str, flags: &[&str]) -> Output {
    sandbox(test).run(&[&["test", "rules", "t.yaml"], flags].concat())
}

fn expect_high(time: &str, rest: &str) -> String {
    format!(
        "alert_rule_test: [{{eval_time: {time}, alertname: High, exp_alerts: [{{exp_labels: {{severity: page}}{rest}}}]}}]"
    )
}

#[test]
fn the_shipped_tests_pass_and_see_every_alert_fire_and_pass_once_compiled() {
    burnlatch(&["test", "testdata", "--compiled"]).exits(0);
    burnlatch(&["test", "testdata", "--strict", "--min-coverage", "100"]).exits(0);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_agrees_about_templates() {
    Sandbox::new()
        .peer("promtool", &["test", "rules", concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/templates_test.yaml")])
        .exits(0);
}

#[test]
fn an_absent_alert_is_explained() {
    run(&expect_high("0m", ""), &[]).exits(1).says("t.yaml:5:").says("x is 1 <= 5");
    run(&expect_high("2m", ""), &[]).exits(1).says("pending, since 1m, and with `for: 2m` would fire at 3m");
    run(&expect_high("5m", ""), &[]).exits(1).says("no samples of x");
}

#[test]
fn only_what_differs_is_shown() {
    let output = run(&expect_high("3m", ", exp_annotations: {summary: '8', runbook: wiki}"), &[])
        .exits(1)
        .says("actual   \"9\"");
    assert!(!output.stdout.contains("annotation runbook"));
    run(&expect_high("3m", ""), &["--diff"]).says("+   runbook: \"wiki\"");
}

#[test]
fn looser_matching_is_opt_in() {
    let partial = expect_high("3m", ", exp_annotations: {summary: '9'}");
    run(&partial, &[]).exits(1);
    run(&format!("{partial}\n  match: {{annotations: subset}}"), &[]).exits(0);
    run(&format!("{}\n  match: {{annotations: subset}}", partial.replace("'9'", "'8'")), &[]).exits(1);
    run(&format!("{}\n  match: {{annotations: ignore}}", partial.replace("'9'", "'8'")), &[]).exits(0);
    run("promql_expr_test: [{expr: x / 3, exp_samples: [{value: 0.3333}]}]", &[])
        .exits(1)
        .says("got 0.3333333333333333");
    run("promql_expr_test: [{expr: x / 3, match: {tolerance: 1e-3}, exp_samples: [{value: 0.3333}]}]", &[]).exits(0);
}

#[test]
fn a_failed_timeline_shows_both_strips_and_states_to_paste() {
    let output =
        run("alert_timeline_test: [{alertname: High, until: 6m, exp_states: {0m: inactive, 1m: firing}}]", &[])
            .exits(1);
    let states = "exp_states: {0s: inactive, 1m: pending, 3m: firing, 5m: unknown}";
    output
        .says("High is pending at 1m, not firing")
        .says("expected 0s ·██████ 6m")
        .says("actual   0s ·▄▄██?? 6m")
        .says("x is 9 > 5")
        .says(states);
    run(&format!("alert_timeline_test: [{{alertname: High, until: 6m, {states}}}]"), &[]).exits(0);
}

#[test]
fn a_test_that_asserts_nothing_warns_and_fails_under_strict() {
    let typo = "alert_rule_test: [{alertname: Hihg}]";
    run(typo, &[]).exits(0).says("did you mean `High`?");
    run(typo, &["--strict"]).exits(1);
    let lost = Sandbox::new().file("t.yaml", "rule_files: [lost.yaml]\ntests: [{promql_expr_test: [{expr: x}]}]");
    lost.run(&["test", "t.yaml"]).exits(0).says("no file matches `lost.yaml`");
    lost.run(&["test", "t.yaml", "--strict"]).exits(1);
}

#[test]
fn coverage_counts_alerts_asserted_firing() {
    let test = format!("{}\n  match: {{annotations: ignore}}", expect_high("3m", ""));
    run(&test, &["--min-coverage", "50"])
        .exits(0)
        .says("High   asserted firing; not silent")
        .says("Other  never tested");
    run(&test, &["--min-coverage", "51"]).exits(1);
}

#[test]
fn a_rule_that_nothing_reads_still_reports_its_error() {
    let rules = "groups: [{name: g, rules: [{record: r, expr: x * 2}, {record: s, expr: r + on () r}]}]";
    let test = "rule_files: [r.yaml]\ntests: [{input_series: [{series: 'x{i=\"1\"}', values: 1}, {series: 'x{i=\"2\"}', values: 1}]}]";
    Sandbox::new()
        .file("r.yaml", rules)
        .file("t.yaml", test)
        .run(&["test", "t.yaml"])
        .exits(1)
        .says("the rule `s` failed at 0s");
}

#[test]
fn junit_escapes_text_and_never_replaces_an_input() {
    let sandbox = sandbox(&expect_high("0m", ""));
    sandbox.run(&["test", "t.yaml", "--junit", "out.xml"]).exits(1);
    assert!(
        sandbox.read("out.xml").contains(r#"name="a &lt;test&gt;""#)
            && sandbox.read("out.xml").contains(r#"failures="1""#)
    );
    sandbox.run(&["test", "t.yaml", "--junit", "./r.yaml"]).exits(2);
    assert_eq!(sandbox.read("r.yaml"), RULES);
}

#[test]
#[ignore = "needs promtool"]
fn odd_test_files_get_promtools_verdict() {
    let is = |value: &str| {
        format!("promql_expr_test: [{{expr: x, eval_time: 1m, exp_samples: [{{labels: x, value: {value}}}]}}]")
    };
    let input = |values: &str| format!("input_series: [{{series: x, values: {values}}}]");
    for group in [
        format!("{}, {}", input("0x10"), is("0")),
        format!("{}, {}", input("0x10000000"), is("null")),
        format!("{}, {}", input("010 010"), is("8")),
        format!("{}, {}", input("1 NaN"), is(".nan")),
        format!("{}, {}", input("1 Inf"), is(".inf")),
        format!("{}, {}", input("1+1"), is("1")),
        format!("{}, {}", input("1 1_000"), is("1000")),
        format!("{}, {}", input("\"1\\n2\""), is("2")),
        format!("{}, {}", input("1x0 _x0 2"), is("2")),
        format!("{}, {}", input("1e3+1e1x2"), is("1_010")),
        format!("input_series: [{{series: x, values: 1 1}}, {{series: x, values: 2}}], {}", is("2")),
        format!("input_series: [{{series: y, values: \"1\\n\"}}, {{series: x, values: 2}}], {}", is("2")),
        format!("input_series: [{{series: x, values: null}}], {}", is("0")),
        "input_series: null, alert_rule_test: [{alertname: High, exp_alerts: null}]".to_owned(),
        "alert_rule_test: [{eval_time: 5}]".to_owned(),
        "alert_rule_test: [{eval_time: 5m}]".to_owned(),
        "surprise: 1".to_owned(),
        "input_series: [{series: 'y{a=\"1\",b=\"true\"}', values: 9}], alert_rule_test: [{alertname: Other, exp_alerts: [{exp_labels: {a: 1, b: true, alertname: X}}]}]".to_owned(),
        "input_series: [{series: y, values: 9}], alert_rule_test: [{alertname: Other, exp_alerts: [{exp_labels: {a: ''}}]}]".to_owned(),
        "interval: 10s, input_series: [{series: x, values: 0+1x20}], promql_expr_test: [{expr: x, eval_time: 90s, exp_samples: [{labels: x, value: 6}]}]".to_owned(),
    ] {
        let sandbox = Sandbox::new().file("r.yaml", RULES).file("t.yaml", format!("rule_files: [r.yaml]\ntests: [{{{group}}}]"));
        let arguments = ["test", "rules", "--ignore-unknown-fields", "t.yaml"];
        let (ours, theirs) = (sandbox.run(&arguments), sandbox.peer("promtool", &arguments));
        assert_eq!(ours.code, theirs.code, "{group}\n{}\n{}", ours.stdout, theirs.stderr);
    }
}

#[test]
fn a_subquery_can_have_steps_after_the_evaluation() {
    run("promql_expr_test: [{expr: 'count_over_time(x[3m:1m] offset -2m)', exp_samples: [{value: 3}]}]", &[]).exits(0);
}

#[test]
fn a_rule_that_only_a_labels_query_reads_is_run() {
    let rules = r#"groups: [{name: g, rules: [
        {alert: B, expr: x > 5},
        {alert: A, expr: x > 5, labels: {n: '{{ query "ALERTS{alertname=\"B\"}" | len }}'}}]}]"#;
    let test = "alert_rule_test: [{eval_time: 1m, alertname: A, exp_alerts: [{exp_labels: {n: '1'}}]}]";
    sandbox(test).file("r.yaml", rules).run(&["test", "t.yaml"]).exits(0);
}

#[test]
fn a_test_of_a_latch_passes_on_the_compiled_rules_too() {
    let rules = "groups: [{name: g, rules: [{alert: A, expr: x > 5 and y > 5, latch: true}]}]";
    let run = |release: &str, flags: &[&str]| {
        let tests = format!(
            "rule_files: [r.yaml]
tests:
- input_series: [{{series: x, values: 9 9 9 1}}, {{series: y, values: 9 1 1 1}}]
  alert_timeline_test: [{{alertname: A, exp_states: {{0m: firing, 1m: held, {release}: inactive}}}}]
  promql_expr_test: [{{expr: 'count({{__name__=~\".+:.+\"}}) > bool 0', eval_time: 1m, exp_samples: [{{value: 1}}]}}]
"
        );
        Sandbox::new().file("r.yaml", rules).file("t.yaml", tests).run(&[&["test", "t.yaml"], flags].concat())
    };
    run("3m", &["--compiled"]).exits(0);
    run("2m", &["--compiled"]).exits(1);
    // Only the compiled rules record helpers.
    run("3m", &[]).exits(1);
}

#[test]
fn rules_that_cannot_be_compiled_fail_a_compiled_test() {
    let rules = "groups: [{name: g, rules: [{alert: High, expr: x > 5, latch: {until: reset, owner: payments}}]}]";
    let sandbox = sandbox("alert_rule_test: [{eval_time: 0m, alertname: High}]").file("r.yaml", rules);
    sandbox.run(&["test", "t.yaml", "--compiled"]).exits(1).says("reset");
    sandbox.run(&["test", "t.yaml", "--compiled", "--where-possible"]).exits(0).says("High");
}
