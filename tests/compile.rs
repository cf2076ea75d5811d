mod common;

use common::{Sandbox, burnlatch, shared};
use serde_json::{Value, json};

const CHECKOUT: &str = r#"slos:
- {name: checkout, objective: 99.9%, eligible: requests_total, bad: 'requests_total{code=~"5.."}', by: [region]}
groups:
- name: checkout
  rules:
  - alert: CheckoutBurn
    expr: burn(checkout[1h]) >= 14.4 and burn(checkout[5m]) >= 14.4
    for: 2m
    latch: {owner: payments}
    max_hold: 6h
    missing_telemetry: {labels: {severity: ticket}}
    labels: {severity: page}
    annotations: {summary: "Burning at {{ $value }}x"}
"#;

fn source(text: &str) -> Sandbox {
    Sandbox::new().file("My Rules.yaml", text)
}

fn compile(text: &str, flags: &[&str]) -> common::Output {
    Sandbox::new().pipe(text, &[&["compile", "-"], flags].concat())
}

fn group(rules: &str) -> String {
    format!("groups: [{{name: g, rules: [{rules}]}}]")
}

fn parsed(yaml: &str) -> Value {
    serde_yaml::from_str(yaml).unwrap()
}

#[test]
fn the_output_is_laid_out_for_review() {
    let output = compile(CHECKOUT, &[]).exits(0).says("the `owner` of `CheckoutBurn` is dropped");
    insta::assert_snapshot!(output.stdout);
    assert!(compile(CHECKOUT, &["--anchored"]).stdout.contains("increase(requests_total[1h] anchored)"));
}

#[test]
fn stock_rules_pass_through() {
    let stock = r#"groups:
- name: g
  limit: 5
  labels: {team: "no"}
  rules:
  - {record: r, expr: "sum(x) # why\n", labels: {version: "1.10"}}
  - {alert: A, expr: up==0, for: 5m, annotations: {text: "a: b\n\tc"}}
"#;
    assert_eq!(parsed(&compile(stock, &[]).exits(0).stdout), parsed(stock));
}

#[test]
fn a_kubernetes_object_stays_one_and_a_plain_file_can_be_wrapped() {
    let object = format!(
        "kind: PrometheusRule\nmetadata: {{name: a, labels: {{v: '1'}}}}\nspec:\n  {}",
        CHECKOUT.replace('\n', "\n  ")
    );
    let stream = compile(&format!("kind: Service\n---\n{object}"), &[]).exits(0).stdout;
    let (service, object) = stream.split_once("---\n").unwrap();
    let plain = parsed(&compile(CHECKOUT, &[]).stdout);
    assert_eq!(parsed(service), json!({"kind": "Service"}));
    assert_eq!(
        parsed(object),
        json!({"kind": "PrometheusRule", "metadata": {"name": "a", "labels": {"v": "1"}}, "spec": plain})
    );
    let wrapped = parsed(&source(CHECKOUT).run(&["compile", "My Rules.yaml", "--as", "prometheus-rule"]).stdout);
    assert_eq!((&wrapped["metadata"]["name"], &wrapped["spec"]), (&json!("my-rules"), &plain));
}

#[test]
fn plain_documents_are_joined_unless_a_group_name_would_repeat() {
    let (one, two) = ("groups: [{name: one, rules: []}]", "groups: [{name: two, rules: []}]");
    let joined = parsed(&compile(&format!("{one}\n---\n{two}"), &[]).exits(0).stdout);
    assert_eq!(joined, json!({"groups": [{"name": "one", "rules": []}, {"name": "two", "rules": []}]}));
    let object = format!("{{kind: PrometheusRule, spec: {{{one}}}}}");
    compile(&format!("{object}\n---\n{one}\n---\n{object}"), &[]).exits(0);
    compile(&format!("{one}\n---\n{object}\n---\n{one}"), &[]).exits(1).says("the group `one`").says(":5:17");
}

#[test]
fn check_fails_when_the_committed_output_is_stale() {
    let sandbox = source(CHECKOUT);
    sandbox.run(&["compile", "My Rules.yaml", "-o", "My Rules.yaml"]).exits(2);
    sandbox.run(&["compile", "My Rules.yaml", "-o", "out.yaml"]).exits(0);
    sandbox.run(&["compile", "My Rules.yaml", "--check", "out.yaml"]).exits(0);
    let sandbox = sandbox.file("My Rules.yaml", CHECKOUT.replace("for: 2m", "for: 3m"));
    sandbox
        .run(&["compile", "My Rules.yaml", "--check", "out.yaml"])
        .exits(1)
        .says("+    for: 3m")
        .says("is stale");
}

#[test]
fn policy_flags_apply_to_alerts_that_set_none() {
    let rules = group(
        "{alert: Two, expr: a > 1 and b > 1}, {alert: One, expr: a > 1}, {alert: Off, expr: a > 1 and b > 1, latch: false}",
    );
    let held = |flags: &[&str]| compile(&rules, flags).exits(0).stdout.matches("ALERTS{").count();
    assert_eq!([held(&[]), held(&["--latch"]), held(&["--on-unknown=hold"])], [0, 1, 3]);
    compile(&rules, &["--latch", "--max-hold=2h"]).says(":true[2h]");
}

#[test]
fn what_cannot_be_exact_is_refused_and_nothing_is_written() {
    for (rules, advice) in [
        (group("{alert: A, expr: a > 1, latch: {until: reset}}"), "use `clear:`"),
        (group("{alert: A, expr: a > 1 or b > 1, latch: true}"), "an alert for each arm"),
        (group("{alert: A, expr: sum(a) > 1 or sum by (x) (a) > 1, on_unknown: hold}"), "an alert for each arm"),
        (group("{alert: A, expr: sum(a and b > 1) > 1, on_unknown: hold}"), "false from unknown"),
        (group("{alert: A, expr: a > 1, latch: {clear: b == 1}}"), "max by (region)"),
        (group("{alert: A, expr: a > 1, on_unknown: hold, labels: {x: '{{ $labels.x | title }}'}}"), "the label `x`"),
        (group("{alert: A, expr: a > 1, on_unknown: hold}, {alert: A, expr: b > 1}"), "namesake"),
        ("groups: [{name: g, limit: 1, rules: [{alert: A, expr: a > 1, on_unknown: hold}]}]".to_owned(), "`limit`"),
    ] {
        let sandbox = source(&rules).file("out.yaml", "old");
        sandbox.run(&["compile", "My Rules.yaml", "-o", "out.yaml"]).exits(1).says("cannot compile `A`").says(advice);
        assert_eq!(sandbox.read("out.yaml"), "old");
    }
}

#[test]
#[ignore = "needs promtool"]
fn a_held_alert_keeps_its_last_true_value_even_when_evaluations_are_further_apart_than_the_lookback() {
    let rules = "groups: [{name: g, interval: 10m, rules: [\
                 {alert: A, expr: a > 5 and b > 5, latch: true, annotations: {v: '{{ $value }}'}}]}]";
    let test = "{rule_files: [stock.yaml], evaluation_interval: 10m, tests: [{interval: 10m,
  input_series: [{series: a, values: 9 7 8 _ 1}, {series: b, values: 9 9 1 _ 1}],
  alert_rule_test: [{eval_time: 30m, alertname: A, exp_alerts: [{exp_annotations: {v: '7'}}]}, {eval_time: 40m, alertname: A}]}]}";
    let sandbox = Sandbox::new().file("stock.yaml", compile(rules, &[]).exits(0).stdout).file("test.yaml", test);
    sandbox.peer("promtool", &["test", "rules", "test.yaml"]).exits(0);
}

#[test]
#[ignore = "needs ../shared and promtool"]
fn promtool_loads_the_compiled_examples_and_a_latched_sloth_file() {
    let examples = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/*.yaml")).unwrap();
    let examples = examples.map(|path| burnlatch(&["compile", path.unwrap().to_str().unwrap()]));
    let sloth = burnlatch(&["compile", "--latch", &shared("corpus/rules/sloth/getting-started.yml")]).says("ALERTS{");
    for output in examples.chain([sloth]) {
        let sandbox = Sandbox::new().file("stock.yaml", output.exits(0).stdout);
        sandbox.peer("promtool", &["check", "rules", "--lint-fatal", "stock.yaml"]).exits(0);
    }
}
