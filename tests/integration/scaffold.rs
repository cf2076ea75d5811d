//! `burnlatch scaffold`.

use crate::common::Sandbox;
use crate::common::corpus::Corpus;
use serde_json::Value;

const DISK: &str = "groups:
  - name: g
    rules:
      - alert: DiskFull
        expr: disk_used{job='node'} > 80
        for: 5m
        labels: {severity: page}
        annotations: {summary: '{{ $labels.instance }} is at {{ $value }}%'}
";

/// Each needs something else of the search.
const KINDS: [&str; 27] = [
    r#"sum by (svc) (rate(http_total{code=~"5.."}[5m])) / sum by (svc) (rate(http_total[5m])) > 0.05"#,
    r#"1 - sum(requests:rate1m{code="200"}) / sum(requests:rate1m) > 14.4 * 0.001"#,
    r#"histogram_quantile(0.99, sum by (le, route) (rate(latency_bucket{route!~"/health.*"}[5m]))) * 1000 > 250"#,
    r#"rate(latency_bucket{le="0.5"}[5m]) / ignoring (le) rate(latency_count[5m]) < 0.9"#,
    r#"absent(up{job="api"} == 1)"#,
    r#"absent_over_time(heartbeat{job="api"}[10m])"#,
    r#"restarts * on (pod) group_left (node) pod_info{node=~"prod-[0-9]+"} > 3"#,
    r#"label_replace(load, "host", "$1", "instance", "(.*):\\d+") > on (host) cores{host="db"}"#,
    r#"label_join(used, "id", "/", "a", "b") / on (id) quota > 0.9"#,
    r#"queue > 100 unless on (team) maintenance == 1"#,
    r#"count by (job) (up == 0) / count by (job) (up) > 0.3"#,
    r#"count(count by (version) (build_info)) > 2"#,
    r#"count(count_values("hash", config_hash)) != 1"#,
    r#"lag > on () group_left () 1.5 * avg(lag)"#,
    r#"time() - last_success > 3600"#,
    r#"3 <= (expiry - time()) / 86400 < 20"#,
    r#"predict_linear(free[1h], 4 * 3600) < 0 and free / size < 0.2"#,
    r#"rate(orders_total[5m]) < 0.5 * rate(orders_total[5m] offset 1h)"#,
    r#"nodes offset 10m unless nodes"#,
    r#"sum(irate(fails_total[5m])) > sum(avg_over_time(fails_total[1h] offset 1h))"#,
    r#"15 < round((ends_ms / 1000 - time()) / 86400) < 30"#,
    r#"histogram_quantile(0.9, sum by (track, le) (rate(wait_bucket[5m]))) > on () group_left 2 * histogram_quantile(0.9, sum by (le) (rate(wait_bucket[5m])))"#,
    r#"changes(leader[1m]) > 3"#,
    r#"resets(uptime[10m]) >= 2"#,
    r#"max_over_time(deriv(temperature[5m])[15m:1m]) > 0.1"#,
    r#"errors > 0 and on () hour() >= 9 and on () hour() < 17"#,
    r#"topk(1, {__name__=~"a_.+", env!="dev"}) > 5 or b < -5"#,
];

fn kinds() -> Sandbox {
    let mut rules = "groups:\n- name: alerts\n  rules:\n".to_owned();
    for (place, expr) in KINDS.iter().enumerate() {
        rules +=
            &format!("  - {{alert: Kind{place}, expr: '{expr}', for: 2m, annotations: {{v: '{{{{ $value }}}}'}}}}\n");
    }
    rules += "- name: recordings\n  rules:\n  - {record: 'requests:rate1m', expr: 'sum by (code) (rate(requests_total[1m]))'}\n";
    Sandbox::new().file("rules.yaml", rules)
}

fn judged(sandbox: &Sandbox, test: &str) -> Value {
    sandbox.run(&["test", test, "--coverage", "--mutate", "--format", "json"]).exits(0).json()
}

#[test]
fn a_threshold_gets_cases_at_each_of_its_boundaries() {
    let sandbox = Sandbox::new().file("rules/disk.yaml", DISK).file("tests/.keep", "");
    sandbox.run(&["scaffold", "rules/disk.yaml", "-o", "tests/disk.yaml"]).exits(0).says("3 tests, for 1 of 1 alert");
    insta::assert_snapshot!(sandbox.read("tests/disk.yaml"));
    sandbox.run(&["test", "tests/disk.yaml", "--strict", "--min-killed", "100"]).exits(0);
}

#[test]
fn every_kind_of_expression_is_made_to_fire_and_to_stay_silent() {
    let sandbox = kinds();
    let output = sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0);
    assert!(output.stderr.starts_with("Wrote"), "{}", output.stderr);
    let report = judged(&sandbox, "test.yaml");
    assert_eq!(report["coverage"]["percent"], 100.0);
    assert!(report["killed_percent"].as_f64().unwrap() > 90.0, "{}", report["killed_percent"]);
    let file = sandbox.read("test.yaml");
    assert!(file.contains("group_eval_order") && file.contains("series: requests_total{"));
}

#[test]
#[ignore = "needs promtool"]
fn every_kind_passes_under_promtool() {
    let sandbox = kinds();
    sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0);
    sandbox.peer("promtool", &["test", "rules", "test.yaml"]).exits(0);
}

#[test]
fn an_alert_that_cannot_fire_is_listed_with_the_reason_and_spoils_nothing() {
    let faults = [
        ("x > 5 and x < 3", "at once"),
        (r#"up{job="a", job=~"b.*"}"#, "no value of `job` passes"),
        (r#"a{state="x"} / a{state="y"} > 1"#, "never have the same `state`"),
        ("count(up) == 0", "from 1 up"),
        (r#"total{pod="x"} > 1"#, "asks for a `pod` that its recording rule never gives"),
    ];
    let mut rules = format!("{DISK}      - {{record: total, expr: sum(y)}}\n");
    for (place, (expr, _)) in faults.iter().enumerate() {
        rules += &format!("      - {{alert: Dead{place}, expr: '{expr}'}}\n");
    }
    let sandbox = Sandbox::new().file("rules.yaml", rules);
    let output = sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0).says("1 of 6 alerts");
    let file = sandbox.read("test.yaml");
    for (place, (_, reason)) in faults.iter().enumerate() {
        let line = file.lines().find(|line| line.contains(&format!("could not make Dead{place} fire"))).unwrap();
        assert!(line.contains(reason) && output.stderr.contains(reason), "{line}");
    }
    sandbox.run(&["test", "test.yaml", "--coverage"]).exits(0).says("1 of 6 alerts asserted firing");
}

#[test]
fn an_alert_that_its_recording_rule_cannot_reach_is_tested_and_reported() {
    let rules = r#"groups: [{name: g, rules: [
        {record: bad, expr: 'sum(rate(x{code="500"}[5m])) / sum(rate(x[5m]))'}, {alert: A, expr: bad > 1.4}]}]"#;
    let sandbox = Sandbox::new().file("rules.yaml", rules);
    sandbox.run(&["scaffold", "rules.yaml"]).exits(0).says("only by giving it recorded series").says("series: bad\n");
}

#[test]
fn each_kind_of_latch_is_held_and_released() {
    let rules = "groups:
  - name: g
    rules:
      - {alert: AllClear, expr: long > 1 and short > 1, latch: true, missing_telemetry: {for: 2m}}
      - {alert: Clear, expr: heat > 90, latch: {clear: heat < 70}}
      - {alert: Owned, expr: loss > 0, latch: {until: reset, owner: storage}}
      - {alert: Bounded, expr: a > 1 and b > 1, latch: true, max_hold: 10m}
";
    let sandbox = Sandbox::new().file("rules.yaml", rules);
    sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0);
    let report = judged(&sandbox, "test.yaml");
    for alert in report["coverage"]["alerts"].as_array().unwrap() {
        let is_latched = alert["alert"] != "AllClearMissingTelemetry";
        assert!(
            alert["firing"] == true && (alert["hold"] == true && alert["release"] == true) == is_latched,
            "{alert}"
        );
    }
    assert_eq!(report["killed_percent"], 100.0, "{:#}", report["mutants"]);
}

#[test]
fn only_one_test_waits_out_a_long_for() {
    let sandbox = Sandbox::new().file("rules.yaml", DISK.replace("5m", "2d"));
    sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0);
    assert_eq!(sandbox.read("test.yaml").matches("eval_time: 2d").count(), 1);
    assert_eq!(judged(&sandbox, "test.yaml")["killed_percent"], 100.0);
}

#[test]
fn one_alert_can_be_chosen_by_name() {
    let sandbox = Sandbox::new().file("rules.yaml", format!("{DISK}      - {{alert: Down, expr: up == 0}}\n"));
    let output = sandbox.run(&["scaffold", "rules.yaml", "--alert", "Down"]).exits(0);
    assert!(output.stdout.contains("alertname: Down") && !output.stdout.contains("DiskFull"));
    sandbox.run(&["scaffold", "rules.yaml", "--alert", "DiskFul"]).exits(2).says("`DiskFull`");
}

#[test]
fn a_file_that_its_owner_has_edited_is_not_replaced() {
    let sandbox = Sandbox::new().file("[eu] rules.yaml", DISK);
    let arguments = ["scaffold", "[eu] rules.yaml", "-o", "test.yaml"];
    sandbox.run(&arguments).exits(0);
    let first = sandbox.read("test.yaml");
    sandbox.run(&arguments).exits(0);
    assert_eq!(sandbox.read("test.yaml"), first);
    let edited = first.replace("81x5", "95x5");
    let sandbox = sandbox.file("test.yaml", &edited);
    sandbox.run(&arguments).exits(2).says("--force");
    sandbox.run(&["scaffold", "[eu] rules.yaml", "-o", "[eu] rules.yaml"]).exits(2).says("the input");
    assert_eq!(sandbox.read("test.yaml"), edited);
}

#[test]
#[ignore = "needs promtool and the corpus"]
fn other_peoples_alerts_fire_under_promtool_and_most_of_their_mutants_die() {
    let Some(corpus) = Corpus::find() else { return };
    let mut paths: Vec<_> =
        glob::glob(&corpus.path("corpus/rules/awesome-prometheus-alerts/[n-p]*.yml")).unwrap().flatten().collect();
    paths.push(corpus.path("corpus/rules/sloth/getting-started.yml").into());
    let (mut alerts, mut mutants) = (Vec::new(), Vec::new());
    for path in paths {
        let sandbox = Sandbox::new().file("rules.yaml", std::fs::read(&path).unwrap());
        sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0);
        // A week at one-minute steps takes promtool minutes.
        if !sandbox.read("test.yaml").contains("eval_time: 1w") {
            sandbox.peer("promtool", &["test", "rules", "test.yaml"]).exits(0);
        }
        let report = judged(&sandbox, "test.yaml");
        alerts.extend(report["coverage"]["alerts"].as_array().unwrap().iter().map(|alert| alert["firing"] == true));
        mutants.extend(report["mutants"].as_array().unwrap().iter().map(|mutant| mutant["outcome"] == "killed"));
    }
    let share = |all: &[bool]| all.iter().filter(|is_so| **is_so).count() as f64 / all.len() as f64;
    assert!(
        alerts.len() > 80 && share(&alerts) > 0.95 && share(&mutants) > 0.85,
        "{} {}",
        share(&alerts),
        share(&mutants)
    );
}

/// Rules on which promtool's result is a matter of chance, or has other words, unless their tests take care.
const FICKLE: &str = r#"groups: [{name: g, rules: [
    {alert: Tie, expr: 'topk(2, cpu) > 0.9 and on () count(cpu) > 4'},
    {alert: Lists, expr: count(up == 0) > 4, annotations: {s: '{{ range query "up" }}{{ .Labels.instance }}{{ end }}'}},
    {alert: Fails, expr: load > 1, annotations: {s: '{{ $labels.host | humanize }}'}},
    {alert: Spread, expr: 'a > 1 unless on () stddev(rate(x_total[90s])) < 0.999'},
    {alert: Shown, expr: 'stddev(y) > 0.3', annotations: {s: '{{ $value }}'}},
    {record: spread, expr: 'stddev(rate(z_total[90s]))'},
    {alert: Native, expr: 'histogram_count(increase(nh[90s])) <= 1'},
    {alert: Twice, expr: 'absent(x{a="b", a!="c"})', for: 5m},
    {alert: Named, expr: 'histogram_quantile(0.9, sum(rate(s3_bucket_wait_seconds[5m]))) > 1'}]}]"#;

#[test]
fn what_promtool_would_not_repeat_is_not_asserted() {
    let output = Sandbox::new().file("rules.yaml", FICKLE).run(&["scaffold", "rules.yaml"]).exits(0);
    let output = output.says("without `sortByLabel`").says("annotation `s` fails").says("series: unrelated");
    assert!(!output.stdout.contains("exp_annotations") && !output.stdout.contains("could not make"));
}

#[test]
#[ignore = "needs promtool"]
fn such_rules_pass_under_promtool_every_time() {
    let sandbox = Sandbox::new().file("rules.yaml", FICKLE);
    sandbox.run(&["scaffold", "rules.yaml", "--alert", "Twice", "-o", "twice.yaml"]).exits(0);
    sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0);
    for _ in 0..5 {
        sandbox.peer("promtool", &["test", "rules", "twice.yaml", "test.yaml"]).exits(0);
    }
}

/// The alert waits a week, in which the record's window gathers over 10,000 samples.
const WEEK: &str = "groups: [{name: g, rules: [
    {record: 'job:x', expr: x}, {record: 'job:x:28d', expr: 'avg_over_time(job:x[28d])'},
    {alert: Slow, expr: x > 1, for: 1w}, {alert: Quick, expr: y > 1}]}]";

#[test]
fn tests_that_pass_promtools_cap_on_samples_are_kept_from_it_and_still_run() {
    let sandbox = Sandbox::new().file("rules.yaml", WEEK);
    sandbox
        .run(&["scaffold", "rules.yaml", "-o", "test.yaml"])
        .exits(0)
        .says("promtool does not run all the tests of Slow");
    let text = sandbox.read("test.yaml");
    let (usual, long) = text.split_once("\n---\n").unwrap();
    assert!(usual.contains("Quick fires") && !usual.contains("eval_time: 1w") && long.contains("Slow fires after 1w"));
    let report = sandbox.run(&["test", "test.yaml", "--coverage", "--format", "json"]).exits(0).json();
    assert!(report["coverage"]["alerts"].as_array().unwrap().iter().all(|alert| alert["firing"] == true));
}

#[test]
fn a_directory_gets_a_test_file_for_each_rule_file() {
    let file = |rule: &str| format!("groups: [{{name: g, rules: [{rule}]}}]");
    let sandbox = Sandbox::new()
        .file("rules/records.yml", file("{record: 'job:x', expr: sum(x)}"))
        .file("rules/api/alerts.yaml", file("{alert: A, expr: 'job:x > 1'}"))
        .file("rules/other.yaml", file("{alert: B, expr: y > 1}"));
    sandbox.run(&["scaffold", "rules", "-o", "tests"]).exits(0).says("to tests/api/alerts_test.yaml");
    let text = sandbox.read("tests/api/alerts_test.yaml");
    assert!(text.contains("../../rules/records.yml") && !text.contains("other.yaml") && !text.contains("is recorded"));
    assert!(sandbox.read("tests/records_test.yaml").contains("is recorded"));
    sandbox.run(&["test", "tests"]).exits(0);

    sandbox.shell("echo '# mine' >> tests/other_test.yaml && rm tests/api/alerts_test.yaml").exits(0);
    assert_ne!(sandbox.run(&["scaffold", "rules", "-o", "tests"]).code, 0);
    assert!(
        sandbox.read("tests/other_test.yaml").ends_with("# mine\n")
            && !sandbox.path("tests/api/alerts_test.yaml").exists()
    );
}

#[test]
fn other_aggregations_offsets_and_limits_of_clear_are_told_apart() {
    let rules = "groups: [{name: g, rules: [
        {alert: A, expr: 'sum(rate(x[5m])) > 5'}, {alert: B, expr: 'max(y) > 5'}, {alert: C, expr: 'z offset 5m > 5'},
        {alert: D, expr: w > 10, latch: {clear: w < 5}}]}]";
    let sandbox = Sandbox::new().file("rules.yaml", rules);
    sandbox.run(&["scaffold", "rules.yaml", "-o", "test.yaml"]).exits(0);
    let report = judged(&sandbox, "test.yaml");
    for change in
        ["becomes `avg`", "becomes `min`", "becomes `irate`", "offset longer", "offset 5m removed", "of `clear`"]
    {
        let all: Vec<_> = report["mutants"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["change"].as_str().unwrap().contains(change))
            .collect();
        assert!(!all.is_empty() && all.iter().all(|it| it["outcome"] == "killed"), "{change}: {all:#?}");
    }
}

#[test]
fn a_change_that_survives_in_sibling_rules_is_shown_once() {
    let rule = |window| format!("{{record: 'x:rate{window}', expr: 'rate(x{{job=\"a\"}}[{window}])'}}");
    let case = |window| {
        format!("{{expr: 'count(x:rate{window})', eval_time: 5m, exp_samples: [{{labels: '{{}}', value: 1}}]}}")
    };
    let windows = ["5m", "30m", "1h"];
    let test = format!(
        "rule_files: [rules.yaml]\ntests: [{{input_series: [{{series: 'x{{job=\"a\"}}', values: 0+1x9}}], promql_expr_test: [{}]}}]",
        windows.map(case).join(", ")
    );
    let sandbox =
        Sandbox::new().file("rules.yaml", format!("groups: [{{name: g, rules: [{}]}}]", windows.map(rule).join(",\n")));
    let output =
        sandbox.file("test.yaml", test).run(&["test", "test.yaml", "--mutate"]).exits(0).says("in 2 sibling rules");
    assert_eq!(output.stdout.matches("` dropped").count(), 1, "{}", output.stdout);
}

#[test]
#[ignore = "needs the corpus"]
fn no_alert_that_check_calls_dead_is_made_to_fire() {
    let Some(corpus) = Corpus::find() else { return };
    let mut dead = 0;
    for path in corpus.files("corpus/rules/[ak]*/*.y*ml") {
        let sandbox = Sandbox::new();
        let lints = "impossible-comparison,impossible-selector,unreachable-threshold,dashboard-variable";
        let report = sandbox.run(&["check", &path, "--lint", lints, "--format", "json"]).json();
        let text = std::fs::read_to_string(&path).unwrap();
        for finding in report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["level"] == "warning" && it["lint"].is_string())
        {
            let above: Vec<_> = text.lines().take(finding["line"].as_u64().unwrap() as usize).collect();
            let alert = above.iter().rev().find_map(|line| line.trim().strip_prefix("- alert: ")).unwrap();
            let output =
                sandbox.run(&["scaffold", &path, "--alert", alert]).says(&format!("could not make {alert} fire"));
            dead += usize::from(output.code == 0);
        }
    }
    assert!(dead >= 3, "{dead}");
}

#[test]
fn a_join_that_real_series_would_break_and_a_time_that_never_comes_are_reported() {
    let rules = "groups: [{name: g, rules: [{alert: A, expr: 'sum by (job, code) (a) / sum by (job) (b) > 1'}, \
                 {alert: B, expr: 'errors > 0 and on () (hour() > 22 and hour() < 6)'}]}]";
    let output = Sandbox::new().file("rules.yaml", rules).run(&["scaffold", "rules.yaml"]).exits(0);
    output.says("only on series that lack a label").says("`hour() > 22` true and `hour() < 6` true");
}

#[test]
fn the_rules_of_a_file_without_tests_count_as_untested() {
    let sandbox = Sandbox::new().file("rules.yaml", DISK).file("test.yaml", "rule_files: [rules.yaml]\ntests: []\n");
    sandbox.run(&["test", "test.yaml", "--min-coverage", "100"]).exits(1).says("0 of 1 alert");
    sandbox.run(&["test", "test.yaml", "--min-killed", "0.7"]).exits(1).says("never tested").says("is a percentage");
}
