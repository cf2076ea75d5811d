//! Rules as other rulers and Kubernetes operators have them, and the YAML that lies beside them.

mod other_files;
mod other_rulers;

use crate::common::{Output, Sandbox};
use serde_json::{Value, json};

const OPENSHIFT: &str = "apiVersion: monitoring.openshift.io/v1\nkind: AlertingRule";
const PROMETHEUS_RULE: &str = "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule";
const VM_RULE: &str = "apiVersion: operator.victoriametrics.com/v1beta1\nkind: VMRule";
const GOOGLE: [&str; 3] = [
    "apiVersion: monitoring.googleapis.com/v1\nkind: Rules",
    "apiVersion: monitoring.googleapis.com/v1\nkind: ClusterRules",
    "apiVersion: monitoring.googleapis.com/v1\nkind: GlobalRules",
];
const DOWN: &str = "alert: Down, expr: up == 0";
const LOGQL: &str = r#"alert: Logged, expr: 'sum(rate({app="a"} |= "error" [5m])) > 1'"#;
const GRAFANA: &str = "apiVersion: 1\ngroups:\n- {orgId: 1, name: g, folder: f, interval: 1m, rules: []}\n";
const SLO: &str = "slos: [{name: api, objective: 99%, eligible: all_total, bad: bad_total}]\n";
/// `up` is 0 from minute 3 to minute 11.
const OUTAGE: &str = "minute,up\n0,1\n1,1\n2,1\n3,0\n4,0\n5,0\n6,0\n7,0\n8,0\n9,0\n10,0\n11,1\n15,1\n20,1\n";

/// A rule file of three lines. `settings` is empty, or ends with a comma.
fn plain(settings: &str, rule: &str) -> String {
    format!("groups:\n- {{name: g, {settings} rules: [\n  {{{rule}}}]}}\n")
}

fn indented(text: &str, margin: &str) -> String {
    text.lines().map(|line| format!("{margin}{line}\n")).collect()
}

fn object(header: &str, spec: &str) -> String {
    format!("{header}\nmetadata: {{name: a}}\nspec:\n{}", indented(spec, "  "))
}

fn config_map(rules: &str) -> String {
    format!("kind: ConfigMap\ndata:\n  notes: two groups # kept\n  rules.yml: |\n{}", indented(rules, "    "))
}

/// As `kubectl` prints a value that it cannot put in a block.
fn quoted_config_map(rules: &str) -> String {
    format!("kind: ConfigMap\ndata:\n  rules.yml: {}\n", json!(rules).to_string().replace('>', "\\u003e"))
}

fn sandbox(rules: &str) -> Sandbox {
    Sandbox::new().file("r.yaml", rules).file("up.csv", OUTAGE)
}

fn check(rules: &str) -> Output {
    sandbox(rules).run(&["check", "r.yaml", "--lint-fatal"])
}

fn diagnostics(sandbox: &Sandbox, path: &str) -> Vec<Value> {
    sandbox.run(&["check", path, "--format=json"]).json()["diagnostics"].as_array().unwrap().clone()
}

/// The text that each diagnostic underlines, on its first line.
fn underlined(rules: &str) -> Vec<String> {
    let part = |found: &Value| {
        let [line, from, to] = ["line", "column", "end_column"].map(|key| found[key].as_u64().unwrap() as usize - 1);
        rules.lines().nth(line).unwrap().chars().take(to).skip(from).collect()
    };
    diagnostics(&sandbox(rules), "r.yaml").iter().map(part).collect()
}

/// Each change of state after the first evaluation, as `mm:ss state`.
fn story(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let report = sandbox.run(&[&["replay", "--series=up.csv", "--format=json"], arguments].concat()).exits(0).json();
    let changes = report["transitions"].as_array().unwrap().iter();
    let changes = changes.filter(|it| it["to"] == "firing" || it["from"] == "firing" || it["from"] == "held");
    changes.map(|it| format!("{} {}", &it["time"].as_str().unwrap()[14..19], it["to"].as_str().unwrap())).collect()
}

fn story_of(rules: &str) -> Vec<String> {
    story(&sandbox(rules), &["r.yaml"])
}

fn test_file(eval_time: &str) -> String {
    format!(
        "rule_files: [r.yaml]\ntests:\n- name: 'down: a, b'\n  input_series: [{{series: up, values: 1 1 1 0x9}}]\n  \
         alert_rule_test:\n  - {{eval_time: {eval_time}, alertname: Down, exp_alerts: [{{}}]}}\n"
    )
}

fn parsed(yaml: &str) -> Value {
    serde_yaml::from_str(yaml).unwrap()
}

fn every_wrapper(rules: &str) -> Vec<String> {
    let headers = [OPENSHIFT, PROMETHEUS_RULE, VM_RULE].into_iter().chain(GOOGLE);
    let in_list = format!("kind: List\nitems:\n-\n{}", indented(&config_map(rules), "  "));
    headers.map(|header| object(header, rules)).chain([config_map(rules), quoted_config_map(rules), in_list]).collect()
}

#[test]
fn every_command_reads_every_wrapper() {
    for wrapped in every_wrapper(&plain("", DOWN)) {
        let sandbox = sandbox(&wrapped).file("t.yaml", test_file("3m"));
        sandbox.run(&["check", ".", "--lint-fatal"]).exits(0).says("r.yaml: 1 rule found").says("Checked 1 file");
        assert_eq!(story(&sandbox, &["r.yaml"]), ["03:00 firing", "11:00 inactive"], "{wrapped}");
        sandbox.run(&["test", "t.yaml", "--strict"]).exits(0);
        sandbox.run(&["test", "t.yaml", "--strict", "--compiled"]).exits(0);
        assert!(sandbox.run(&["compile", "r.yaml"]).exits(0).stdout.ends_with(&wrapped));
    }
}

#[test]
fn a_mistake_in_a_wrapper_is_shown_where_the_file_has_it() {
    let rules = "groups:\n- name: é\n  rules:\n  - alert: A\n    expr: |\n      x{a=\"é\"} > 1\n      and rat(y[5m])\n  \
                 - {alert: B, expr: \"x{a=\\\"b\\\"} > abz(y)\", fore: 1m}\n  \
                 - {alert: C, expr: 'x{a=''b''} == bool 1'}\n";
    for wrapped in every_wrapper(rules) {
        assert_eq!(underlined(&wrapped)[..3], ["rat", "abz", "fore"], "{wrapped}");
        check(&wrapped).exits(1).says("warning[always-fires]");
    }
}

#[test]
fn broken_yaml_in_a_config_map_is_an_error_only_where_it_is_meant_as_rules() {
    let broken = config_map("groups:\n- name: g\n  rules: [{alert: A, expr: x}\n- name: h\n");
    check(&broken).exits(1).says("r.yaml:8:5").says("that starts on line 7");
    let others = ["groups: [admin\n", "groups: [admin, wheel]\n", "{\"groups\": {\"a\": 1}}\n"].map(config_map);
    check(&format!("{}---\n{}", others.join("---\n"), config_map(&plain("", DOWN)))).exits(0).says("1 rule found");
}

#[test]
fn a_comment_in_a_config_map_silences_a_lint() {
    let rules = "groups:\n- name: g\n  rules:\n  # burnlatch: ignore always-fires\n  - {alert: A, expr: x == bool 1}\n  \
                 - alert: B\n    expr: y == bool 1\n    annotations: {a: '# burnlatch: ignore always-fires'}\n";
    assert_eq!(underlined(&config_map(rules)), ["y == bool 1"]);
}

#[test]
fn compile_edits_the_rules_inside_a_config_map() {
    let rules = format!("{SLO}# why\n{}---\n{}", plain("", DOWN), plain("", "record: r, expr: 'burn(api[5m])'"));
    let rules = rules.replacen("name: g", "name: first", 1);
    let compile = |text: &str| sandbox(text).run(&["compile", "r.yaml", "--on-unknown=hold"]).exits(0).stdout;
    let alone = compile(&rules);
    for wrapped in [config_map(&rules), quoted_config_map(&rules)] {
        let compiled = compile(&wrapped);
        assert_eq!(parsed(&compiled)["data"]["rules.yml"], alone.split_once('\n').unwrap().1);
        assert_eq!(story_of(&compiled), ["03:00 firing", "11:00 inactive"]);
    }
    assert!(compile(&config_map(&format!("\n{rules}"))).contains("notes: two groups # kept\n  rules.yml: |\n"));
}

#[test]
fn a_rule_that_code_has_changed_is_written_back_into_its_config_map() {
    let source = config_map(&plain("", DOWN));
    let mut rules = burnlatch::RuleSet::parse("r.yaml", &source).unwrap();
    rules.rules_mut().next().unwrap().set_expr("up < 1").unwrap();
    assert_eq!(rules.to_yaml(), [source.replace("up == 0", "up < 1")]);
}

#[test]
fn an_object_that_cannot_take_helpers_gets_burn_inline_and_no_hold() {
    for header in GOOGLE.into_iter().chain([OPENSHIFT]) {
        let burn = object(header, &format!("{SLO}{}", plain("", "alert: A, expr: 'burn(api[5m]) > 1'")));
        let compiled = sandbox(&burn).run(&["compile", "r.yaml"]).exits(0).says("increase(bad_total[5m])").stdout;
        sandbox(&compiled).run(&["check", "rules", "r.yaml"]).exits(0).says("1 rule found").says("0 notes");
        for setting in ["on_unknown: hold", "missing_telemetry: true"] {
            let held = sandbox(&object(header, &plain("", &format!("{DOWN}, {setting}"))));
            held.run(&["compile", "r.yaml"]).exits(1).says("it needs recording rules as helpers");
            let stock = held.run(&["compile", "r.yaml", "--where-possible"]).exits(0).stdout;
            assert_eq!(parsed(&stock), parsed(&object(header, &plain("", DOWN))));
        }
    }
}

#[test]
fn an_object_has_only_the_keys_of_its_schema() {
    for (header, settings, rule) in [
        (PROMETHEUS_RULE, "concurrency: 2,", DOWN),
        (PROMETHEUS_RULE, "eval_delay: 1m,", DOWN),
        (VM_RULE, "query_offset: 1m,", DOWN),
        (OPENSHIFT, "limit: 1,", DOWN),
        (OPENSHIFT, "", "record: r, expr: x"),
        (GOOGLE[0], "", "alert: A, expr: x, keep_firing_for: 1m"),
    ] {
        check(&object(header, &plain(settings, rule))).exits(1).says("does not have it");
        let sandbox = sandbox(&object(header, &plain(settings, rule)));
        sandbox.run(&["compile", "r.yaml"]).exits(0).says("Kubernetes refuses or drops it");
    }
    let ignored = sandbox(&object(PROMETHEUS_RULE, &plain("eval_delay: 1m,", DOWN)));
    assert_eq!(story(&ignored, &["r.yaml"])[0], "03:00 firing");
    assert_eq!(story_of(&object(VM_RULE, &plain("query_offset: 2m,", DOWN)))[0], "05:00 firing");
    assert_eq!(story_of(&object(PROMETHEUS_RULE, &plain("partial_response_strategy: x,", DOWN)))[0], "03:00 firing");
    check(&object(OPENSHIFT, "groups: [{name: g, rules: []}]")).exits(1).says("needs at least one rule");
}

#[test]
fn an_object_has_the_types_of_its_schema() {
    let rule = "alert: A, expr: 0.5, for: 0, labels: {a: 1, b: true, c: no, d: 1e3, e: 1.2.3, f: 2024-01-01, g: '1'}";
    let bad = object(PROMETHEUS_RULE, &plain("partial_response_strategy: bogus, limit: '5',", rule));
    assert_eq!(underlined(&bad), ["bogus", "'5'", "0.5", "0", "1", "true", "no", "1e3"]);
    let empty =
        plain("interval: '', partial_response_strategy: WARN,", "alert: A, expr: x, for: ''}, {record: b, expr: 1");
    check(&object(PROMETHEUS_RULE, &empty)).exits(0).says("2 rules found");
    check(&empty).exits(1).says("is not a duration");
    check(&object(PROMETHEUS_RULE, &plain("", "alert: A, expr: x, keep_firing_for: ''"))).exits(1);
    check(&object(VM_RULE, &plain("", "record: b, expr: 1"))).exits(1).says("must be a string, not an integer");

    let unquoted = plain("", &format!("{DOWN}, labels: {{priority: 1}}"));
    check(&config_map(&unquoted)).exits(0);
    assert_eq!(story_of(&object(PROMETHEUS_RULE, &unquoted))[0], "03:00 firing");
    check(&sandbox(&object(PROMETHEUS_RULE, &unquoted)).run(&["compile", "r.yaml"]).stdout).exits(0);
}
