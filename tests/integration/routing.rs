//! Alertmanager's configuration in `check` and in test files.

use crate::common::{Output, Sandbox};
use serde_json::{Value, json};

const RULES: &str = r#"groups:
- name: g
  rules:
  - {alert: Down, expr: 'min by (service) (up) == 0', labels: {severity: page}}
  - {alert: Slow, expr: 'max by (service) (lag) > 5', labels: {severity: ticket}}
"#;
const RECEIVERS: &str = "receivers: [{name: a, webhook_configs: [{url_file: f}]}, {name: b, webhook_configs: [{url_file: f}]}, {name: none}]";

fn sandbox(routes: &str, more: &str) -> Sandbox {
    let config = format!("route:\n  receiver: a\n  routes: {routes}\n{RECEIVERS}\n{more}");
    Sandbox::new().file("r.yaml", RULES).file("am.yml", config)
}

fn check(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["check", "r.yaml", "--alertmanager", "am.yml"], flags].concat())
}

fn findings(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let report = check(sandbox, &[&["--format", "json"], flags].concat()).json();
    report["diagnostics"].as_array().unwrap().iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn check_says_where_each_alert_can_go() {
    let sandbox =
        sandbox("[{matchers: [severity=page], receiver: b, routes: [{match: {service: db}, receiver: a}]}]", "");
    assert!(!check(&sandbox, &[]).stdout.contains("Where each"));
    check(&sandbox, &["--lint-fatal", "--routes"])
        .exits(0)
        .says("  Down\n    to a, if service=\"db\"\n    to b, otherwise\n  Slow\n    to a\n");
    let slow = &check(&sandbox, &["--format", "json"]).json()["routing"][1];
    let destination = json!({"receiver": "a", "route": "root", "line": 2, "certain": true, "conditions": []});
    assert_eq!(*slow, json!({"alert": "Slow", "file": "r.yaml", "line": 5, "destinations": [destination]}));
}

#[test]
fn a_route_out_of_reach_is_named_with_the_reason() {
    for (routes, why) in [
        ("[{matchers: [severity=critical], routes: [{}]}]", "none of these rules can give such labels"),
        ("[{matchers: [team=db]}]", "none of these rules can give such labels"),
        ("[{matchers: [service=x, service=y]}]", "contradict"),
        ("[{}, {matchers: [service=x]}]", "taken by an earlier route"),
        ("[{matchers: ['service=~x|y']}, {matchers: [service=x]}]", "taken by an earlier route"),
        (
            "[{matchers: [service=x]}, {matchers: [service=y]}, {matchers: ['service=~x|y']}]",
            "taken by an earlier route",
        ),
        ("[{matchers: [service=x, alertname=Down]}, {match: {service: x, alertname: Down}}]", "taken by an earlier"),
        ("[{matchers: [service=x], routes: [{matchers: [service!=x]}]}]", "kept out by one above it"),
        ("[{matchers: [severity=page]}, {matchers: [alertname=Down]}]", "go another way first"),
    ] {
        let found = findings(&sandbox(routes, ""), &[]);
        assert!(found.len() == 1 && found[0].contains(why), "{routes}: {found:?}");
    }
    check(&sandbox("[{matchers: [team=db]}]", ""), &["--lint-fatal"]).exits(3).says("am.yml:3:");
}

#[test]
fn check_stays_quiet_where_it_cannot_tell() {
    for routes in [
        "[{matchers: [service=x], receiver: none}, {matchers: ['service=~x.*']}]",
        "[{continue: true}, {matchers: [service=x]}]",
        "[{matchers: ['service=~.+']}, {matchers: [severity=page]}]",
        "[{matchers: [service=x, severity=page]}, {matchers: [service=x]}]",
        "[{matchers: [cluster=eu]}]",
    ] {
        assert_eq!(findings(&sandbox(routes, ""), &["--external-label", "cluster=eu"]), [""; 0], "{routes}");
    }
    let inhibition = "inhibit_rules: [{source_matchers: [severity=page], equal: [team]}]";
    for rules in [RULES.replace("min by (service) (up)", "up"), RULES.replace("page}", "page, team: '{{ $value }}'}")] {
        let sandbox = sandbox("[{matchers: [team=db]}]", inhibition).file("r.yaml", rules);
        assert_eq!(findings(&sandbox, &["--lint", "unreachable-route,equal-label-missing"]), [""; 0]);
    }
    let broken = sandbox("[{matchers: [team=db]}]", inhibition).file("r.yaml", RULES.replace("== 0", "=="));
    assert_eq!(findings(&broken, &[]).len(), 1);
    broken
        .run(&["check", "--alertmanager", "am.yml", "--lint-fatal"])
        .exits(0)
        .says("2 routes, 3 receivers and 1 inhibition");
}

#[test]
fn an_alert_that_reaches_nobody_and_a_label_that_cannot_be_equal_are_warned_of() {
    let inhibition = "inhibit_rules: [{source_matchers: [severity=page], target_matchers: [severity=ticket], equal: [service, job]}]";
    let sandbox = sandbox("[{matchers: [severity=ticket], receiver: none}]", inhibition);
    check(&sandbox, &[])
        .says("Slow reaches only `none`, which has no integration")
        .says("r.yaml:5:13")
        .says("neither the sources nor the targets of this inhibition can have the label `job`")
        .says("2 warnings");
    let ignored = RULES.replace("  - {alert: Slow", "  # burnlatch: ignore alert-goes-nowhere\n  - {alert: Slow");
    assert_eq!(findings(&sandbox.file("r.yaml", ignored), &[]).len(), 1);
}

#[test]
fn a_mistake_in_the_configuration_has_its_position() {
    check(&sandbox("[{receiver: nome}]", ""), &[]).exits(1).says("am.yml:3:23").says("did you mean `none`?");
}

fn test(test: &Value) -> Output {
    let mut test = test.clone();
    test["input_series"] = json!([
        {"series": r#"up{service="db"}"#, "values": "1 0x9 1x20"},
        {"series": r#"lag{service="db"}"#, "values": "0 9x9 0x20"},
    ]);
    let file = json!({"rule_files": ["r.yaml"], "alertmanager_config": "am.yml", "tests": [test]});
    let inhibition = "inhibit_rules: [{source_matchers: [severity=page], target_matchers: [severity=ticket]}]";
    let sandbox = sandbox("[{matchers: [severity=page], receiver: b}]", inhibition);
    sandbox.file("t.yaml", serde_yaml::to_string(&file).unwrap()).run(&["test", "t.yaml", "--strict", "--coverage"])
}

fn test_case(case: &Value) -> Output {
    test(&json!({"notification_test": [case]}))
}

#[test]
fn a_test_asserts_who_is_notified_or_that_nobody_is() {
    let first =
        json!({"receiver": "b", "at": "1m30s", "group_labels": {}, "firing": [{"service": "db"}], "resolved": []});
    test_case(&json!({"until": "20m", "exp_notifications": [{"receiver": "b"}, first]}))
        .exits(0)
        .says("1 of 2 alerts asserted firing");
    test_case(&json!({"until": "20m", "receiver": "a", "exp_notifications": []})).exits(0);
    test_case(&json!({"until": "20m", "labels": {"severity": "ticket"}, "exp_notifications": []})).exits(0);
    test_case(&json!({"from": "2m", "until": "11m", "exp_notifications": []})).exits(0);
    test_case(&json!({"from": "2m", "until": "11m30s", "exp_notifications": []}))
        .exits(1)
        .says("b is notified at 11m30s (all_resolved), which was not expected");
}

#[test]
fn a_failure_shows_the_route_and_what_held_the_alert_back() {
    test_case(&json!({"until": "9m", "receiver": "a", "exp_notifications": [{"firing": ["Slow"]}]}))
        .exits(1)
        .says("no such notification is sent to a from 0s to 9m")
        .says("route: root (am.yml:2:3), to a")
        .says(r#"at 1m30s: inhibited by Down{service="db", severity="page"}, through the rule at am.yml:5"#);
    let silences = json!([{"matchers": ["service=db"], "startsAt": "0m", "endsAt": "5m"}]);
    let case = json!({"until": "9m", "exp_notifications": [{"at": "1m30s", "firing": ["Down"]}]});
    test(&json!({"silences": silences, "notification_test": [case]}))
        .exits(1)
        .says("b is notified at 6m30s, but not as expected")
        .says(r#"route: root > {severity="page"}"#)
        .says("at 1m30s: silenced by the silence on service=\"db\" at t.yaml:");
}

#[test]
fn what_a_failure_offers_to_paste_passes() {
    let output = test_case(&json!({"until": "20m"})).exits(1).stdout;
    let offered = output.lines().filter_map(|line| line.trim_start().strip_prefix("- "));
    let offered: Vec<Value> = offered.map(|line| serde_yaml::from_str(line).unwrap()).collect();
    test_case(&json!({"until": "20m", "exp_notifications": offered})).exits(0);
}

#[test]
fn a_misspelt_name_cannot_pass_for_silence() {
    test_case(&json!({"until": "9m", "receiver": "nome"})).exits(1).says("no receiver is named `nome`");
    test_case(&json!({"until": "9m", "labels": {"servce": "db"}})).exits(1).says("`labels` picks no instance");
    test_case(&json!({"until": "9m", "alertname": "Dwn"})).exits(1).says("no rule has the alert `Dwn`");
    test(&json!({"alertmanager_config": "gone.yml", "notification_test": [{"until": "1m"}]})).exits(1).says("t.yaml:");
}
