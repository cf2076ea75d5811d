use crate::common::corpus::Corpus;
use crate::common::{Sandbox, burnlatch};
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

fn compile(text: &str, flags: &[&str]) -> crate::common::Output {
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
fn a_kubernetes_object_has_strings_where_its_schema_wants_them() {
    let plain = "groups:
- name: 2024
  limit: 0
  rules:
  - alert: A
    expr: a > 1 and b > 1
    for: 0
    labels: {priority: 1, page: true, team: no, version: 1.10}
    annotations: {dashboard_id: 42, on: call}
  - record: r
    expr: 0.999
";
    let object = format!("kind: PrometheusRule\nspec:\n  {}", plain.replace('\n', "\n  "));
    for output in [compile(plain, &["--as", "prometheus-rule"]), compile(&object, &["--latch"])] {
        // Kubernetes reads YAML 1.1, where `no` and `on` are booleans.
        output
            .exits(0)
            .says("name: '2024'\n    limit: 0\n")
            .says("for: '0'")
            .says("{priority: '1', page: 'true', team: 'no', version: '1.10'}")
            .says("{dashboard_id: '42', 'on': call}")
            .says("expr: '0.999'");
    }
    assert!(compile(plain, &[]).stdout.ends_with(plain));
}

const COMMENTED: &str = "# Owned by\tpayments.
groups:

    - name: 'g'   # quoted, and indented by four
      rules:
        # About A.
        - alert: A
          # About its expression.
          expr: a > 1 and b > 1 # beside it
          latch: true
          for: 5m\t# after a tab
          labels: &paging {severity: page}

        - {alert: B,   expr: up==0, labels: *paging} # in brackets
# The end.
";

#[test]
fn comments_and_layout_survive() {
    let output = compile(COMMENTED, &[]).exits(0).stdout;
    let mut written = output.lines();
    for line in COMMENTED.lines().filter(|line| !line.contains("expr: a") && !line.contains("latch")) {
        assert!(written.any(|it| it == line), "{line:?} is lost or out of order in:\n{output}");
    }
    assert!(output.contains("expr: | # beside it\n") && !output.contains("latch:"), "{output}");
}

#[test]
fn the_output_is_the_same_however_the_editor_saved_the_source() {
    let expected = compile(COMMENTED, &[]).exits(0).stdout;
    let with_mark = format!("\u{feff}{COMMENTED}");
    for saved in [&COMMENTED.replace('\n', "\r\n"), &COMMENTED.replace('\n', "\r"), &with_mark, COMMENTED.trim_end()] {
        assert_eq!(compile(saved, &[]).exits(0).stdout, expected, "{saved:?}");
    }
}

#[test]
fn a_rule_that_shares_a_compiled_one_through_an_anchor_keeps_its_own_meaning() {
    let rules = "groups:
- name: g
  rules:
  - &first {alert: A, expr: &both a > 1 and b > 1, latch: true, for: 5m}
  - {<<: *first, alert: B, latch: false}
  - {alert: C, expr: *both}
";
    let output = parsed(&compile(rules, &[]).exits(0).stdout);
    assert_eq!(output["groups"][0]["rules"][3], json!({"alert": "B", "expr": "a > 1 and b > 1", "for": "5m"}));
    assert_eq!(output["groups"][0]["rules"][4], json!({"alert": "C", "expr": "a > 1 and b > 1"}));
}

#[test]
fn a_document_with_a_directive_follows_one_that_is_marked_as_ended() {
    let output = compile("kind: Service\n---\ngroups: []\n...\n%YAML 1.1\n---\nkind: Pod\n", &[]).exits(0);
    output.says("---\nkind: Service\n...\n%YAML 1.1\n---\nkind: Pod\n");
}

/// A server that is given other names forgets what it was holding.
#[test]
fn helper_metrics_keep_their_released_names() {
    let more = "  - {record: hot, expr: x > 5}
  - {alert: Hot, expr: hot < 9, on_unknown: hold, missing_telemetry: {}}
  - {alert: Acked, expr: x > 5, latch: {clear: 'max by (i, team) (ack) == 1'}, labels: {team: a}}
";
    let output = compile(&format!("{CHECKOUT}{more}"), &[]).exits(0).stdout;
    let names: Vec<_> = output.lines().filter_map(|line| line.strip_prefix("  - record: ")).collect();
    assert_eq!(
        names,
        [
            "slo:checkout_427e57:burnrate1h",
            "slo:checkout_427e57:burnrate5m",
            "alert:CheckoutBurn_557e1e:true",
            "alert:CheckoutBurn_557e1e:last_true",
            "alert:CheckoutBurn_557e1e:seen",
            "alert:CheckoutBurn_557e1e:fired",
            "hot_false",
            "hot_unfiltered",
            "alert:Hot_641fec:last_true",
            "alert:Hot_641fec:seen",
            "alert:Hot_641fec:fired",
            "alert:Acked_d63d85:clear",
            "alert:Acked_d63d85:last_true",
            "alert:Acked_d63d85:fired"
        ]
    );
}

#[test]
fn where_possible_leaves_a_refused_alert_stock_and_lists_it() {
    let rules = group(
        r#"{alert: Fine, expr: a > 1 and b > 1, latch: true},
           {alert: Arms, expr: a > 1 or b > 1, latch: true, max_hold: 1h, for: 5m},
           {alert: Reader, expr: 'ALERTS{alertname="Arms"}'}"#,
    );
    assert_eq!(compile(&rules, &[]).exits(1).says("--where-possible").stdout, "");
    let output = compile(&rules, &["--where-possible"])
        .exits(0)
        .says("`Arms` is left as a stock rule: the arms of its `or`")
        .says("`Reader` may fire at other times than its source");
    assert!(!output.stderr.contains("`Fine`"));
    let written = &parsed(&output.stdout)["groups"][0]["rules"];
    assert!(written[1]["expr"].as_str().unwrap().contains(":last_true"));
    assert_eq!(written[3], json!({"alert": "Arms", "expr": "a > 1 or b > 1", "for": "5m"}));
}

#[test]
fn a_refusal_names_the_setting_that_asks_too_much() {
    for (setting, advice) in [
        ("latch: true", "with `latch: {clear: ...}`"),
        ("on_unknown: hold", "set `on_unknown: resolve`"),
        ("missing_telemetry: {}", "drop `missing_telemetry`"),
    ] {
        compile(&group(&format!("{{alert: A, expr: a > 1 or b > 1, {setting}}}")), &[]).exits(1).says(advice);
    }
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
    let sandbox = sandbox.file("My Rules.yaml", CHECKOUT.replace("for: 2m", "for:   2m # Tuned."));
    sandbox.run(&["compile", "My Rules.yaml", "--check", "out.yaml"]).exits(0);
    let sandbox = sandbox.file("My Rules.yaml", CHECKOUT.replace("for: 2m", "for: 3m"));
    sandbox.run(&["compile", "My Rules.yaml", "--check", "out.yaml"]).exits(1).says("+    for: 3m").says("is stale");
}

#[test]
fn policy_flags_apply_to_alerts_that_set_none() {
    let rules = group(
        "{alert: Two, expr: a > 1 and b > 1}, {alert: One, expr: a > 1}, {alert: Off, expr: a > 1 and b > 1, latch: false}",
    );
    let held = |flags: &[&str]| compile(&rules, flags).exits(0).stdout.matches("- record: alert:").count();
    assert_eq!([held(&[]), held(&["--latch"]), held(&["--on-unknown=hold"])], [0, 2, 6]);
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
        (group("{alert: A, expr: a > 1, on_unknown: hold}, {alert: A, expr: b > 1}"), "of the same name"),
        (group("{alert: A, expr: a > 1, missing_telemetry: {}, labels: {x: '{{ query `b` }}'}}"), "an annotation"),
        (
            group("{record: r, expr: a > 1}, {record: r_false, expr: b}, {alert: A, expr: r, on_unknown: hold}"),
            "rename",
        ),
        (
            group(
                r#"{alert: A, expr: a, on_unknown: hold}, {alert: B, expr: b, labels: {x: '{{ query `{i="0"}` }}'}}"#,
            ),
            "have the query name its metric",
        ),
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
#[ignore = "needs promtool and the corpus"]
fn promtool_loads_the_compiled_examples_and_a_latched_sloth_file() {
    let Some(corpus) = Corpus::find() else { return };
    let examples = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/*.yaml")).unwrap();
    let examples = examples.map(|path| burnlatch(&["compile", path.unwrap().to_str().unwrap()]));
    let sloth =
        burnlatch(&["compile", "--latch", &corpus.path("corpus/rules/sloth/getting-started.yml")]).says("ALERTS{");
    for output in examples.chain([sloth]) {
        let sandbox = Sandbox::new().file("stock.yaml", output.exits(0).stdout);
        sandbox.peer("promtool", &["check", "rules", "--lint-fatal", "stock.yaml"]).exits(0);
    }
}

#[test]
fn comments_are_not_lost_in_silence() {
    // Without the last key, the blank line after it would join the block.
    let rule = "  - alert: A\n    expr: x > 5\n    annotations:\n      s: |+\n        k\n    on_unknown: hold\n\n";
    let rules = format!("# ours\ngroups:\n- name: g\n  rules:\n{rule}  - {{alert: B, expr: y}}\n");
    compile(&rules, &[]).exits(0).says("lacks its comments");
    let plain = compile(&rules.replace("|+", "|"), &[]).exits(0).says("# ours");
    assert_eq!(plain.stderr, "");
}
