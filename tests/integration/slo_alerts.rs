//! The page and the ticket that an SLO's `alerts` stands for.

use serde_json::{Value, json};

use crate::common::{Sandbox, in_repository};

/// A file with one SLO, whose last keys are `rest`.
fn slo(rest: &str) -> Sandbox {
    let keys = "    objective: 99.9%\n    eligible: requests\n    bad: errors\n    by: [service]\n";
    Sandbox::new().file("r.yaml", format!("# Ours.\nslos:\n  - name: web_shop\n{keys}    {rest}\n"))
}

fn compiled_alerts(sandbox: &Sandbox) -> Vec<Value> {
    let output = sandbox.run(&["compile", "r.yaml"]).exits(0);
    assert!(output.stderr.is_empty() && output.stdout.contains("# Ours."), "{}", output.stderr);
    let file: Value = serde_yaml::from_str(&output.stdout).unwrap();
    let rules = file["groups"].as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap());
    rules.filter(|rule| rule["alert"].is_string()).cloned().collect()
}

/// Each alert's expression on one line, as the library gives it.
fn expressions(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let rules = burnlatch::RuleSet::load(sandbox.path(file)).unwrap();
    rules.rules().map(|rule| rule.expr().replace("web_shop", "").replace('\n', " ")).collect()
}

#[test]
fn the_workbooks_tiers_spend_the_same_share_of_any_periods_budget_and_never_burn_under_one() {
    for (period, [a, b, c, d]) in
        [("30d", [14.4, 6.0, 3.0, 1.0]), ("28d", [13.44, 5.6, 2.8, 1.0]), ("90d", [43.2, 18.0, 9.0, 3.0])]
    {
        let tier = |long, short, burn| format!("(burn([{long}]) >= {burn} and burn([{short}]) >= {burn})");
        let page = format!("{} or {}", tier("1h", "5m", a), tier("6h", "30m", b));
        let ticket = format!("{} or {}", tier("1d", "2h", c), tier("3d", "6h", d));
        assert_eq!(expressions(&slo(&format!("period: {period}\n    alerts: true")), "r.yaml"), [page, ticket]);
    }
}

#[test]
fn one_outage_is_one_page_that_says_what_burns_and_how_fast() {
    let test = "rule_files: [r.yaml]
extrapolate: true
tests:
- input_series:
  - {series: 'requests{service=\"a\"}', values: 0+1000x500}
  - {series: 'errors{service=\"a\"}', values: 0x400 500+500x19 10000x80}
  alert_timeline_test:
  - {alertname: WebShopFastBurn, until: 500m, exp_states: {1m: inactive, 402m: firing, 449m: inactive}}
  alert_rule_test:
  - alertname: WebShopFastBurn
    eval_time: 420m
    match: {annotations: subset}
    exp_alerts:
    - exp_labels: {service: a, severity: page, slo: web_shop}
      exp_annotations: {summary: web_shop (service=a) is burning its error budget 166.7 times too fast}
";
    let sandbox = slo("alerts: true").file("t.yaml", test);
    sandbox.run(&["test", "t.yaml", "--strict"]).exits(0);
    sandbox.run(&["test", "t.yaml", "--strict", "--compiled"]).exits(0);
    sandbox.run(&["check", "r.yaml", "--lint-fatal"]).exits(0).says("2 rules found");
}

#[test]
fn a_mapping_sets_each_alert_and_the_nearest_label_wins() {
    let sandbox = slo("labels: {team: a, severity: none}
    alerts:
      annotations: {runbook_url: 'https://example.com/web'}
      page: {name: Burning, labels: {team: b}, annotations: {summary: Hot}, for: 2m, floor: 10,
             tiers: [{long: 2h, budget: 5%}, {long: 1h, short: 10m, burn: 20}]}
      ticket: false");
    let arms = "(burn([2h]) >= 18 and burn([10m]) >= 18) or (burn([1h]) >= 20 and burn([10m]) >= 20)";
    assert_eq!(expressions(&sandbox, "r.yaml"), [format!("({arms}) unless bad_events([2h]) < 10")]);
    let [page] = &compiled_alerts(&sandbox)[..] else { panic!("there is not one alert") };
    assert_eq!([&page["alert"], &page["for"], &page["annotations"]["summary"]], ["Burning", "2m", "Hot"]);
    assert_eq!(page["labels"], json!({"slo": "web_shop", "team": "b", "severity": "page"}));
    assert_eq!(page["annotations"]["runbook_url"], "https://example.com/web");

    let held = compiled_alerts(&slo("record: true\n    alerts: {page: {latch: true, missing_telemetry: true}}"));
    let names: Vec<_> = held.iter().map(|alert| &alert["alert"]).collect();
    assert_eq!(names, ["WebShopFastBurn", "WebShopFastBurnMissingTelemetry", "WebShopSlowBurn"]);
    assert!(held[0]["expr"].as_str().unwrap().contains("last_true") && held[0]["latch"].is_null());
}

#[test]
fn what_cannot_work_is_an_error_that_says_what_to_do() {
    for (rest, message) in [
        ("period: 1d\n    alerts: true", "for a period of 1w or more"),
        ("alerts: {page: {tiers: [{long: 1h, burn: 1001}]}}", "a total outage has a burn rate of 1000"),
        ("alerts: {page: {tiers: [{long: 1h}]}}", "either `burn`"),
        ("alerts: {page: {tiers: [{long: 1h, budget: 2}]}}", "write a percentage"),
        ("alerts: {page: {tiers: [{long: 5m, short: 1h, burn: 2}]}}", "must be shorter"),
        ("alerts: {page: {tiers: []}}", "`page: false`"),
        ("alerts: {page: {floor: few}}", "a number of bad events"),
        ("alerts:", "`alerts` has no value"),
        ("alerts: {pgae: true}", "did you mean `page`"),
    ] {
        slo(rest).run(&["check", "r.yaml"]).exits(1).says("r.yaml:").says(message);
    }
    let loose = |alerts: &str| {
        let sandbox = slo(&format!("alerts: {alerts}"));
        let text = sandbox.read("r.yaml").replace("99.9%", "90%");
        sandbox.file("r.yaml", text).run(&["check", "r.yaml"])
    };
    let advice = "{page: {tiers: [{long: 1h, short: 5m, burn: 5}]}}";
    loose("true").exits(1).says("r.yaml:8").says("at a burn rate of 14.4 can never fire").says(advice);
    loose(advice).exits(0);
}

#[test]
fn a_name_stays_text_in_the_expression_and_in_the_templates() {
    let rules =
        r#"slos: [{name: 'a-{{ b', objective: 99%, eligible: requests, bad: errors, by: [k8s.pod], alerts: true}]"#;
    let sandbox = Sandbox::new().file("r.yaml", rules);
    let test = sandbox.run(&["scaffold", "r.yaml", "--alert", "ABFastBurn"]).exits(0);
    test.says("slo: a-{{ b\n").says("a-{{ b (k8s.pod=");
    let unquoted =
        rules.replace("a-{{ b", "a-b") + "\ngroups: [{name: g, rules: [{alert: A, expr: 'burn(a-b[1h]) > 1'}]}]";
    sandbox.file("r.yaml", unquoted).run(&["check", "r.yaml"]).exits(1).says(r#"{"a-b"}"#);
}

#[test]
fn tune_and_drill_write_their_changes_into_the_slo() {
    let sandbox = slo("alerts: true # Both of them.");
    let [series, incidents] =
        ["noisy.csv", "noisy-incidents.yaml"].map(|name| in_repository(&format!("testdata/{name}")));
    let data = ["--series", &series, "--incidents", &incidents, "--alert", "WebShopFastBurn", "--format", "json"];
    let fixed = ["window=", "for=", "latch=", "threshold:14.4=", "threshold:6=9", "floor=10", "keep_firing_for=30m"];
    let tries: Vec<_> = fixed.into_iter().flat_map(|knob| ["--try", knob]).collect();
    let tune = [&["tune", "r.yaml", "-o", "tuned.yaml"], &data[..], &tries].concat();
    let tuning = sandbox.run(&tune).exits(0).json();
    let tuned = sandbox.read("tuned.yaml");
    assert!(tuned.contains("floor: 10") && tuned.contains("# Both of them.") && !tuned.contains("expr"), "{tuned}");
    let report = sandbox.run(&[&["replay", "tuned.yaml"], &data[..]].concat()).exits(0).json();
    assert_eq!(report["score"], tuning["best"]["score"]);
    assert_eq!(expressions(&sandbox, "tuned.yaml")[1], expressions(&sandbox, "r.yaml")[1]);
    sandbox.run(&tune).exits(0);
    let sandbox = sandbox.file("tuned.yaml", tuned.replace("bad: errors", "bad: failures"));
    sandbox.run(&tune).exits(2).says("--force");

    let drill = ["drill", "r.yaml", "--alert", "WebShopFastBurn", "--fault", "target-down"];
    sandbox.run(&drill).exits(0).says("+   page:\n    +     on_unknown: hold");
}

#[test]
fn an_expression_that_is_no_tiers_is_written_as_it_is() {
    let sandbox = slo("alerts: {page: {floor: 3}}");
    let mut rules = burnlatch::RuleSet::load(sandbox.path("r.yaml")).unwrap();
    let expr = "burn(web_shop[1h]) >= 9 and burn(web_shop[5m]) >= 2";
    rules.rules_mut().next().unwrap().set_expr(expr).unwrap();
    let again = burnlatch::RuleSet::parse("", &rules.to_yaml()[0]).unwrap();
    assert_eq!(again.rules().next().unwrap().expr(), expr);
}

#[test]
fn review_scaffold_and_mutants_take_them_as_any_rules() {
    let sandbox = slo("alerts: {ticket: false}");
    let stricter = sandbox.read("r.yaml").replace("ticket: false", "ticket: false, page: {for: 5m}");
    let sandbox = sandbox.file("new/r.yaml", stricter);
    let review = sandbox.run(&["review", "new/r.yaml", "--base", "r.yaml", "--format", "json"]).exits(0).json();
    assert_eq!([&review["changes"][0]["details"], &review["findings"]], [&json!(["`for` 0s → 5m"]), &json!([])]);

    sandbox.run(&["scaffold", "r.yaml", "-o", "t.yaml"]).exits(0);
    let report = sandbox.run(&["test", "t.yaml", "--mutate", "--min-killed", "85", "--format", "json"]).exits(0).json();
    let mutants = report["mutants"].as_array().unwrap();
    assert!(mutants.iter().all(|it| it["line"] == 8 && it["diff"].to_string().contains('+')), "{mutants:?}");
    assert!(mutants.iter().all(|it| it["outcome"] == "killed" || !it["change"].as_str().unwrap().contains("removed")));
}

#[test]
fn slos_without_groups_are_found_and_compiled_inside_other_files() {
    let slos = "slos: [{name: web, objective: 99%, eligible: all, bad: errors, alerts: true}]";
    let held = "[{name: g, rules: [{record: r, expr: 'burn(web[1h])'}]}]";
    for wrapped in [
        format!("app:\n  {slos}\n  groups: {held}\n"),
        format!("app:\n  ruleGroups: {held}\n  {slos}\n"),
        format!("app:\n  {slos}\n  inner:\n    groups: {held}\n"),
        format!("app:\n  {slos}\n  file: |\n    # Ours.\n    groups: {held}\n"),
        format!("kind: ConfigMap\ndata:\n  a.yaml: |\n    {slos}\n"),
        format!("kind: PrometheusRule\nspec:\n  {slos}\n"),
        format!("rulesMap:\n  shop:\n    {slos}\n"),
        format!("values:\n  file: |\n    # Ours.\n    {slos}\n"),
    ] {
        let sandbox = Sandbox::new().file("in/r.yaml", &wrapped);
        sandbox.run(&["check", "in"]).exits(0).says(if wrapped.contains(held) {
            "3 rules found"
        } else {
            "2 rules found"
        });
        sandbox.run(&["compile", "in", "-o", "out"]).exits(0);
        assert!(!sandbox.read("out/r.yaml").contains("slos"), "{wrapped}");
        let compiled = burnlatch::RuleSet::load(sandbox.path("out/r.yaml")).unwrap();
        assert_eq!(compiled.rules().filter(|rule| rule.policy().is_some()).count(), 2, "{wrapped}");
    }
}

#[test]
fn a_change_keeps_the_comments_the_other_tiers_and_the_line_ends() {
    let before = "slos:
  - {name: other, objective: 99%, eligible: all, bad: errors}
  - name: web
    objective: 99.9%
    eligible: all
    bad: errors
    alerts:
      page:
        annotations: {summary: 'At {{ $ value }}'}
        tiers:
          - {long: 1h, budget: 2%} # Fast.
          - long: 6h # Slow.
            burn: 6
"
    .replace('\n', "\r\n");
    let fixed = before.replace("$ value", "$value");
    let sandbox = Sandbox::new().file("r.yaml", &before);
    sandbox.run(&["check", "r.yaml", "--fix"]);
    assert_eq!(sandbox.read("r.yaml"), fixed);

    let mut rules = burnlatch::RuleSet::parse("", &fixed).unwrap();
    let page = rules.rules_mut().next().unwrap();
    page.set_expr(&page.expr().replace(">= 6", ">= 9")).unwrap();
    assert_eq!(rules.to_yaml(), [fixed.replace("burn: 6", "burn: 9")]);
}

#[test]
fn a_hold_on_several_tiers_gets_a_scaffolded_test() {
    let output = slo("alerts: {page: {on_unknown: hold, max_hold: 1h}, ticket: false}").run(&["scaffold", "r.yaml"]);
    assert!(!output.exits(0).says("holds, and then lets go").stderr.contains("incomplete"));
}
