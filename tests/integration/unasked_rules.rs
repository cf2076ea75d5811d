//! A test skips the rules that its series cannot stir. Nothing but its speed may show that.

use crate::common::Sandbox;
use crate::common::random::Generator;

/// The one series is read by none of the rules.
fn on_other_series(rules: &[&str]) -> Sandbox {
    let rules = format!("groups:\n- name: g\n  rules:\n  - {}\n", rules.join("\n  - "));
    let test = "rule_files: [r.yaml]
tests:
- input_series: [{series: other, values: 1x5}]
  promql_expr_test: [{expr: other, eval_time: 5m, exp_samples: [{labels: other, value: 1}]}]
";
    Sandbox::new().file("r.yaml", rules).file("t.yaml", test)
}

/// Pairs of rules, of which the last fails although no series is given to either.
const FAILING_UNAIDED: &[[&str; 2]] = &[
    ["{record: r, expr: x}", r#"{alert: Last, expr: 'label_replace(x, "a", "b", "c", "(")'}"#],
    ["{record: r, expr: x}", r#"{alert: Last, expr: 'count_values("", x)'}"#],
    ["{record: r, expr: 'absent(x{i=\"1\"}) or absent(x{i=\"2\"})'}", "{alert: Last, expr: r + on () r}"],
    ["{record: r, expr: 'absent_over_time(x{i=\"1\"}[5m]) or hour()'}", "{record: Last, expr: r + on () r}"],
    [
        "{record: r, expr: 1, labels: {i: a}}",
        "{record: Last, expr: '(r or vector(1)) + on () r * on () (r or vector(1))'}",
    ],
    ["{alert: First, expr: 'absent(x{i=\"1\"}) or vector(1)'}", "{record: Last, expr: ALERTS + on () ALERTS}"],
];

#[test]
fn a_rule_that_fails_without_series_fails_the_test() {
    for rules in FAILING_UNAIDED {
        on_other_series(rules).run(&["test", "t.yaml"]).exits(1).says("the rule `Last` failed at 0s");
    }
}

#[test]
#[ignore = "needs promtool"]
fn promtool_fails_those_tests_too() {
    for rules in FAILING_UNAIDED {
        on_other_series(rules).peer("promtool", &["test", "rules", "t.yaml"]).exits(1).says("rule: Last");
    }
}

#[test]
fn a_misspelt_alert_is_matched_with_one_that_did_not_run() {
    let test =
        "rule_files: [r.yaml]\ntests: [{alert_rule_test: [{eval_time: 0m, alertname: DiskFul, exp_alerts: [{}]}]}]";
    let sandbox = on_other_series(&["{alert: DiskFull, expr: x > 1}"]).file("t.yaml", test);
    sandbox.run(&["test", "t.yaml"]).exits(1).says("did you mean `DiskFull`");
}

/// `--debug` shows every series, so every rule runs.
#[test]
fn random_rules_fail_the_same_tests_as_when_all_of_them_run() {
    let mut failed = 0;
    for seed in 0..150 {
        let mut generator = Generator::new(seed);
        let mut test = "rule_files: [r.yaml]\ntests:\n".to_owned();
        for metric in ["a", "b", "h", "none"] {
            test += "- alert_rule_test: [{eval_time: 9m, alertname: A0}]\n  input_series:\n";
            for (series, values) in generator.series(10).iter().filter(|(series, _)| series.starts_with(metric)) {
                test += &format!("  - {{series: '{series}', values: {}}}\n", values.join(" "));
            }
        }
        let sandbox = Sandbox::new().file("r.yaml", generator.rules("")).file("t.yaml", test);
        let errors = |flags: &[&str]| {
            let output = sandbox.run(&[&["test", "t.yaml"], flags].concat());
            let all = output.stdout + &output.stderr;
            all.lines().filter(|line| line.contains("error")).map(str::to_owned).collect::<Vec<_>>()
        };
        let found = errors(&[]);
        assert_eq!(found, errors(&["--debug"]), "seed {seed}");
        failed += found.iter().filter(|line| line.contains(" failed at ")).count();
    }
    assert!(failed >= 10, "only {failed} rules failed");
}
