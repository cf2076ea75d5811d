//! No command lets a label reorder the text around it.

use crate::common::Sandbox;

const DIRECTIONS: &str =
    "\u{61c}\u{200e}\u{200f}\u{202a}\u{202b}\u{202c}\u{202d}\u{202e}\u{2066}\u{2067}\u{2068}\u{2069}";

/// Each `@` stands for every direction-changing character.
fn sandbox() -> Sandbox {
    let rules = r#"
slos: [{name: s, objective: 99%, bad: 'bad{at!="@"}', eligible: all}]
groups:
  - name: "g@"
    rules:
      - alert: "A@"
        expr: x{job!="@"} > 0 and y > 0
        labels: {team: "t@", copy: "{{ $labels.job }}", value: "@{{ $value }}"}
        annotations: {note: "n@"}
      - {alert: "Burn@", expr: "burn(s[1h]) > 14 and burn(s[5m]) > 14"}
"#;
    let test = r#"
rule_files: [r.yaml]
tests:
  - name: "t@"
    input_series: [{series: 'x{job="j@"}', values: 1}, {series: 'y{job="j@"}', values: 1}]
    alert_rule_test: [{alertname: "A@", eval_time: 0m, exp_alerts: [{exp_labels: {team: "@"}}]}]
    promql_expr_test: [{expr: x, eval_time: 0m, exp_samples: []}]
"#;
    let mut sandbox = Sandbox::new();
    for (name, text) in [
        ("r.yaml", rules),
        ("t.yaml", test),
        ("old.yaml", "groups: [{name: g, rules: [{alert: B, expr: x > 5}]}]"),
        ("bad.yaml", "groups: [{name: '@', rules: [{alert: A, expr: 'x{a=\"@\"} +', 'k@': 1}]}]"),
        ("s.csv", "minute,job,x,y\n0,j@,0,1\n1,j@,1,1\n2,j@,0,1\n"),
        ("bad.csv", "minute,job,x\n0,j@,1\nsoon@,j@,1\n"),
    ] {
        sandbox = sandbox.file(name, text.replace('@', DIRECTIONS));
    }
    sandbox
}

#[track_caller]
fn assert_escaped(command: &str, shown: &str) {
    assert!(!shown.contains(|c| DIRECTIONS.contains(c)), "{command}:\n{shown}");
    assert!(shown.contains("202e"), "{command} shows no such label:\n{shown}");
}

#[test]
fn every_report_spells_out_changes_of_direction() {
    let sandbox = sandbox();
    for command in [
        "check r.yaml",
        "check r.yaml --describe",
        "check bad.yaml",
        "check bad.yaml --format json",
        "check bad.yaml --format github",
        "check bad.yaml --format sarif",
        "test t.yaml --coverage --debug",
        "test t.yaml --diff",
        "test t.yaml --format json",
        "replay r.yaml --series s.csv --all",
        "replay r.yaml --series s.csv --format json",
        "replay r.yaml --series s.csv --explain 1m",
        "replay r.yaml --series s.csv --against old.yaml",
        "replay r.yaml --series s.csv --against old.yaml --format markdown",
        "replay r.yaml --series s.csv --emit-test",
        "replay r.yaml --series bad.csv",
        "query x --series s.csv",
        "query x[5m] --series s.csv",
        "query x --series s.csv --format json",
        "query x{job='none'} --series s.csv",
        "compile r.yaml --check old.yaml",
    ] {
        let output = sandbox.run(&command.split(' ').collect::<Vec<_>>());
        assert_escaped(command, &(output.stdout + &output.stderr));
    }
}

#[test]
fn programs_and_files_get_the_label_as_it_is() {
    let sandbox = sandbox();
    let result = sandbox.run(&["query", "x", "--series", "s.csv", "--format", "json"]).exits(0).json();
    assert_eq!(result["result"][0]["labels"]["job"], format!("j{DIRECTIONS}"));
    sandbox.run(&["compile", "r.yaml"]).exits(0).says(&format!("n{DIRECTIONS}"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs util-linux's script, for a terminal"]
fn a_compiled_file_is_escaped_on_a_terminal() {
    let command = format!("'{}' compile r.yaml", env!("CARGO_BIN_EXE_burnlatch"));
    assert_escaped(&command, &sandbox().peer("script", &["-qec", &command, "/dev/null"]).exits(0).stdout);
}
