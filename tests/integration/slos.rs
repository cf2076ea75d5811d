//! The functions beside `burn()`, an SLO's `labels` and `record`, and annotations of missing telemetry.

use crate::common::Sandbox;

const RULES: &str = r#"slos:
  - name: my-api  # Ours.
    objective: 99.9%
    period: 1h
    eligible: requests
    bad: requests{code="500"}
    by: [region]
    labels: {team: shop, tier: "1"}
    record: true
groups:
  - name: g
    labels: {team: nobody, site: x}
    rules:
      - alert: Spent
        expr: budget_left({"my-api"}) <= 0.1 and eligible_events({"my-api"}[5m]) > 0 unless bad_events({"my-api"}[1h]) < 5
        labels: {tier: "2"}
        latch: true
        missing_telemetry:
          for: 1m
          annotations: {summary: "No data in {{ $labels.region }}"}
"#;
const TESTS: &str = r#"rule_files: [r.yaml]
tests:
  - input_series:
      - {series: 'requests{code="200", region="eu"}', values: 0+9991x70}
      - {series: 'requests{code="500", region="eu"}', values: 0+9x70}
    promql_expr_test:
      - eval_time: 65m
        expr: '{__name__=~"slo:(error_ratio:rate(5m|3d)|budget_left:ratio|objective:ratio)"}'
        match: {tolerance: 1e-12}
        exp_samples:
          - {labels: 'slo:error_ratio:rate5m{region="eu", slo="my-api", team="shop", tier="1"}', value: 0.0009}
          - {labels: 'slo:error_ratio:rate3d{region="eu", slo="my-api", team="shop", tier="1"}', value: 0.0009}
          - {labels: 'slo:budget_left:ratio{region="eu", slo="my-api", team="shop", tier="1"}', value: 0.1}
          - {labels: 'slo:objective:ratio{slo="my-api", team="shop", tier="1"}', value: 0.999}
    alert_rule_test:
      - {eval_time: 65m, alertname: Spent, exp_alerts: [{exp_labels: {region: eu, site: x, team: shop, tier: "2"}}]}
      - eval_time: 90m
        alertname: SpentMissingTelemetry
        exp_alerts:
          - {exp_labels: {region: eu, site: x, team: shop, tier: "2"}, exp_annotations: {summary: No data in eu}}
"#;

fn sandbox() -> Sandbox {
    Sandbox::new().file("r.yaml", RULES).file("t.yaml", TESTS)
}

#[test]
fn they_work_alike_as_written_and_compiled() {
    sandbox().run(&["test", "t.yaml", "--strict"]).exits(0);
    sandbox().run(&["test", "t.yaml", "--compiled"]).exits(0);
    sandbox().run(&["check", "r.yaml"]).exits(0).says("10 rules found");
}

#[test]
#[ignore = "needs promtool"]
fn promtool_agrees_on_the_compiled_file() {
    let sandbox = sandbox()
        .file("t.yaml", format!("fuzzy_compare: true\n{}", TESTS.replace("        match: {tolerance: 1e-12}\n", "")));
    let compiled = sandbox.run(&["compile", "r.yaml"]).exits(0).stdout;
    sandbox.file("r.yaml", compiled).peer("promtool", &["test", "rules", "t.yaml"]).exits(0);
}

#[test]
fn events_are_counted_exactly() {
    let series = "minute,region,code,requests\n0,eu,200,0\n0,eu,500,0\n5,eu,200,9991\n5,eu,500,9\n";
    let value = |expr| {
        let query = ["query", expr, "--rules", "r.yaml", "--series", "s.csv", "--label", "code"];
        sandbox().file("s.csv", series).run(&query).exits(0).stdout
    };
    assert!(value(r#"bad_events({"my-api"}[5m]) == 9 and eligible_events({"my-api"}[5m]) == 10000"#).contains("true"));
    assert!(value(r#"budget_left({"my-api"}) == 0.1"#).contains("true"));
}

#[test]
fn a_file_of_nothing_but_slos_compiles_to_their_records() {
    let only = RULES.split("groups:").next().unwrap();
    sandbox().file("r.yaml", only).run(&["compile", "r.yaml"]).exits(0).says("record: slo:error_ratio:rate1d");
}

#[test]
fn mistakes_are_refused() {
    let second = "slos:\n  - {name: b, objective: 99%, eligible: x, bad: y, labels: {team: other}}\n";
    for (rules, said) in [
        (RULES.replace(r#"budget_left({"my-api"})"#, "budget_left(nope)"), "no SLO named `nope`"),
        (RULES.replace(r#"budget_left({"my-api"})"#, "budget_left(sum(x))"), "budget_left takes an SLO's name"),
        (RULES.replace("team: shop", "region: all"), "`region` is in `by`"),
        (RULES.replace("slos:\n", second).replace("> 0 ", "> burn(b[1h]) "), "disagree on the label `team`"),
    ] {
        sandbox().file("r.yaml", rules).run(&["check", "r.yaml"]).exits(1).says(said);
    }
}
