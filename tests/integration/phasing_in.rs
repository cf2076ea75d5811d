//! Baselines, `.burnlatch.yaml` and `--fix`.

use crate::common::{Output, Sandbox};

const FLAPS: &str = "  - {alert: Busy, expr: 'topk(3, load) > 5', for: 5m}\n";
const BROKEN: &str = "  - {alert: Deep, expr: depth > 5, annotations: {summary: '{{ $ value }}'}}\n";

fn rules(rules: &[&str]) -> String {
    format!("groups:\n- name: g\n  rules:\n{}", rules.concat())
}

fn fatal(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["check", ".", "--lint-fatal"], flags].concat())
}

#[test]
fn a_baseline_knows_a_finding_that_has_moved_and_lets_a_new_one_through() {
    let sandbox = Sandbox::new().file("a.yaml", rules(&[FLAPS]));
    fatal(&sandbox, &[]).exits(3);
    fatal(&sandbox, &["--write-baseline", "known.json"]).exits(0);

    let reformatted = "  - alert: Busy\n    for: 5m\n    expr: |\n      topk(3,load)\n        > 5\n";
    let sandbox =
        sandbox.file("a.yaml", rules(&["  - {alert: Up, expr: up == 0}\n"])).file("b.yaml", rules(&[reformatted]));
    fatal(&sandbox, &["--baseline", "known.json"]).exits(0);

    let sandbox = sandbox.file("b.yaml", rules(&[BROKEN, reformatted]));
    let report = fatal(&sandbox, &["--baseline", "known.json", "--format", "json"]).exits(3).json();
    assert_eq!(report["lints"], serde_json::json!({"broken-template": 1}));

    let sandbox = sandbox.file("a.yaml", rules(&[FLAPS])).file("b.yaml", rules(&[FLAPS]));
    fatal(&sandbox, &["--baseline", "known.json"]).exits(3);
}

#[test]
fn entries_that_are_no_longer_needed_are_named() {
    let sandbox = Sandbox::new().file("a.yaml", rules(&[FLAPS, BROKEN]));
    fatal(&sandbox, &["--write-baseline", "known.json"]).exits(0);
    let sandbox = sandbox.file("a.yaml", rules(&[BROKEN]));
    fatal(&sandbox, &["--baseline", "known.json"]).exits(0).says("a.yaml: topk-in-alert Busy");
    let without_the_lint = fatal(&sandbox, &["--baseline", "known.json", "--lint", "all,-topk-in-alert"]).exits(0);
    assert!(!without_the_lint.stdout.contains("no longer needed"));
}

#[test]
fn a_baseline_excuses_no_error_and_replaces_no_other_file() {
    let sandbox = Sandbox::new().file("a.yaml", rules(&["  - {alert: A, expr: 'x >'}\n"])).file("mine.json", "{}");
    fatal(&sandbox, &["--write-baseline", "known.json"]).exits(1);
    fatal(&sandbox, &["--baseline", "known.json"]).exits(1);
    fatal(&sandbox, &["--baseline", "mine.json"]).exits(1).says("this is no baseline");
    fatal(&sandbox, &["--write-baseline", "mine.json"]).says("--force");
    assert_eq!(sandbox.read("mine.json"), "{}");
}

#[test]
fn settings_are_found_upward_and_apply_by_path() {
    let settings = "lints: {topk-in-alert: note}\nexclude: [vendor]\noverrides:\n- {paths: [rules/old/], lints: {broken-template: off}}\n";
    let sandbox = Sandbox::new()
        .file(".burnlatch.yaml", settings)
        .file("rules/a.yaml", rules(&[FLAPS]))
        .file("rules/old/b.yaml", rules(&[BROKEN]))
        .file("rules/vendor/c.yaml", rules(&[BROKEN]));
    sandbox.shell("cd rules && burnlatch check . --lint-fatal").exits(0).says("2 files: 0 errors, 0 warnings, 1 note");
    fatal(&sandbox, &["--lint", "broken-template"]).exits(3).says("1 warning");
    fatal(&sandbox, &["--no-config"]).exits(3).says("3 warnings");
}

#[test]
fn house_policy_wants_labels_and_their_values() {
    let settings = "lint_fatal: true\npolicy:\n  labels: {severity: [page, ticket]}\n  annotations: [runbook]\n";
    let good = "  - {alert: A, expr: x > 1, labels: {severity: page}, annotations: {runbook: here}}\n  - {record: 'a:b', expr: x}\n";
    let sandbox = Sandbox::new().file(".burnlatch.yaml", settings).file("a.yaml", rules(&[good]));
    sandbox.run(&["check", "a.yaml"]).exits(0);
    let sandbox = sandbox.file("a.yaml", rules(&["  - {alert: A, expr: x > 1, labels: {severity: pgae}}\n"]));
    sandbox.run(&["check", "a.yaml"]).exits(3).says("2 warnings").says("`runbook`").says("pgae");
    sandbox.run(&["check", "a.yaml", "--no-lint-fatal"]).exits(0);
}

#[test]
fn a_mistake_in_the_settings_has_its_position() {
    for (settings, position, help) in [
        ("lints:\n  topk-in-alret: off\n", ":2:3", "topk-in-alert"),
        ("lints:\n  topk-in-alert: warn\n", ":2:18", "warning"),
        ("exlude: [a]\n", ":1:1", "exclude"),
    ] {
        let sandbox = Sandbox::new().file(".burnlatch.yaml", settings).file("a.yaml", rules(&[FLAPS]));
        fatal(&sandbox, &[]).exits(1).says(&format!(".burnlatch.yaml{position}")).says(help);
    }
}

#[test]
fn a_fix_keeps_the_layout_and_a_second_changes_nothing() {
    let regex = "  - alert: A  # Ours.\n    expr: x{job=~\"api\",  env=~\"a.b\"} > 1\n";
    let before = rules(&[regex, BROKEN, FLAPS]).replace('\n', "\r\n");
    let sandbox = Sandbox::new().file("a.yaml", &before);
    sandbox.run(&["check", "a.yaml", "--diff"]).exits(0).says("+    expr: x{job=\"api\",");
    assert_eq!(sandbox.read("a.yaml"), before);
    for _ in 0..2 {
        sandbox.run(&["check", "a.yaml", "--fix"]).exits(0).says("topk-in-alert");
        assert_eq!(sandbox.read("a.yaml"), before.replace("job=~", "job=").replace("$ value", "$value"));
    }
    assert_eq!(sandbox.run(&["check", "a.yaml", "--diff"]).exits(0).stdout, "");
}

#[test]
fn a_long_run_ends_with_a_count_for_each_lint() {
    let many: Vec<_> = (0..12).map(|index| FLAPS.replace("Busy", &format!("Busy{index}"))).collect();
    let sandbox = Sandbox::new().file("a.yaml", rules(&[&many.concat(), BROKEN]));
    fatal(&sandbox, &[]).exits(3).says("12  topk-in-alert").says("1  broken-template");
}

#[test]
fn a_rule_that_fails_to_load_is_not_also_missed() {
    let records = "  - {record: 'a:rate5m', expr: 'rate(x[5m])'}\n  - {record: 'a:rate1h', expr: 'rate(x[1h)'}\n";
    let sandbox = Sandbox::new().file("a.yaml", rules(&[records, "  - {alert: A, expr: 'a:rate1h > 1'}\n"]));
    fatal(&sandbox, &[]).exits(1).says("1 error, 0 warnings");
}
