//! `drill`, and faults in tests.

use serde_json::{Value, json};

use crate::common::corpus::Corpus;
use crate::common::{Output, Sandbox, burnlatch};

const RATIO: &str = "sum(rate(requests_total{code=\"500\"}[5m])) / sum(rate(requests_total[5m])) > 0.05";

/// The alert `A` with these keys, beside other rules.
fn sandbox(keys: &str, others: &str) -> Sandbox {
    Sandbox::new().file("r.yaml", format!("groups:\n- name: g\n  rules:\n  - {{alert: A, {keys}}}\n{others}"))
}

fn drill(sandbox: &Sandbox, flags: &str) -> Output {
    sandbox.shell(&format!("burnlatch drill r.yaml {flags}"))
}

fn drill_of_a(sandbox: &Sandbox, fault: &str, flags: &str) -> Value {
    drill(sandbox, &format!("--alert A --fault {fault} --format json {flags}")).exits(0).json()
}

#[test]
fn each_alert_gives_way_to_the_faults_that_it_should() {
    let ratio = format!("expr: '{RATIO}'");
    let held = format!("{ratio}, on_unknown: hold");
    let cases = [
        ("expr: x > 5", "missed-scrape", "resolves_falsely"),
        ("expr: x > 5, keep_firing_for: 5m", "missed-scrape", "holds"),
        ("expr: up == 0", "missed-scrape", "fires_falsely"),
        ("expr: up == 0, for: 5m", "missed-scrape", "holds"),
        ("expr: up == 0, for: 5m", "target-down", "holds"),
        ("expr: absent(x)", "target-replaced", "fires_falsely"),
        ("expr: absent(x), for: 5m", "target-replaced", "holds"),
        ("expr: absent(x) == 1", "target-replaced", "fires_falsely"),
        (&ratio, "missed-scrape", "holds"),
        (&ratio, "counter-reset", "holds"),
        (&ratio, "target-replaced", "holds"),
        (&ratio, "target-down", "resolves_falsely"),
        (&ratio, "no-traffic", "resolves_falsely"),
        (&held, "no-traffic", "holds"),
        ("expr: x > 5, missing_telemetry: true", "target-down", "holds"),
        ("expr: 'rate(x[5m]) < 1'", "no-traffic", "holds"),
        ("expr: x > 5", "no-traffic", "not_applicable"),
        ("expr: x > 5", "target-doubled", "fires_again"),
        ("expr: sum(x) > 100", "target-doubled", "fires_falsely"),
        ("expr: 'max by (instance) (x) > 5'", "target-doubled", "not_applicable"),
        ("expr: x > 5, annotations: {a: '{{ $labels.instance }}'}", "target-replaced", "not_applicable"),
        ("expr: 'x * on (app) group_left (team) owner > 5'", "target-doubled", "fails"),
        ("expr: errors_total > 100", "counter-reset", "misses"),
        ("expr: used / size_total > 0.9", "counter-reset", "not_applicable"),
        ("expr: 'increase(errors_total[10m]) > 0'", "first-error", "misses"),
        ("expr: 'rate(errors_total[5m]) > 0', for: 15m", "first-error", "holds"),
        ("expr: 'rate(x[1m]) > 5'", "late-samples", "misses"),
        ("expr: 'rate(x[10m]) > 5'", "late-samples", "holds"),
        ("expr: x > 5, for: 5m", "server-restart", "resolves_falsely"),
        ("expr: x > 5, for: 15m", "server-restart", "holds"),
        ("expr: x > 5", "server-restart", "holds"),
        ("expr: 'histogram_quantile(0.9, sum(rate(latency[5m]))) > 1'", "counter-reset", "holds"),
        ("expr: time() - last_success > 3600", "late-samples", "holds"),
        ("expr: 'sum(rate(x[5m])) < 0.5 * sum(rate(x[5m] offset 1h))'", "missed-scrape", "holds"),
        ("expr: vector(1)", "target-down", "not_applicable"),
        ("expr: 'job:errors:rate5m > 1'", "target-down", "cannot_tell"),
    ];
    let mut wrong = Vec::new();
    for (keys, fault, expected) in cases {
        let report = drill_of_a(&sandbox(keys, ""), fault, "");
        if report["drills"][0]["outcome"] != expected {
            wrong.push(format!("{keys}: {}, not {expected}", report["drills"][0]));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_alert_on_up_covers_the_blindness() {
    let covered = sandbox("expr: x > 5", "  - {alert: Down, expr: up == 0, for: 5m}\n");
    assert_eq!(drill_of_a(&covered, "target-down", "")["drills"][0]["covered_by"], json!(["Down"]));
    let of_another_job = sandbox("expr: 'x{job=\"a\"} > 5'", "  - {alert: Down, expr: 'up{job=\"b\"} == 0'}\n");
    assert_eq!(drill_of_a(&of_another_job, "target-down", "")["drills"][0]["covered_by"], Value::Null);
}

#[test]
fn a_mend_applies_as_a_patch_and_makes_the_emitted_test_pass() {
    let record = "  - {record: lag, expr: 'x * on (app) group_left (team) owner'}\n";
    for (keys, others, fault) in [
        ("expr: x > 5, for: 3m", "", "missed-scrape"),
        ("expr: x > 5, for: 3m", "", "target-replaced"),
        ("expr: x > 5", "", "target-doubled"),
        ("expr: x > 5, for: 3m", "", "target-down"),
        ("expr: absent(x)", "", "missed-scrape"),
        ("expr: 'max by (app) (lag) > 5'", record, "target-doubled"),
    ] {
        let sandbox = sandbox(keys, others);
        let report = drill_of_a(&sandbox, fault, "--emit-test t.yaml");
        sandbox.run(&["test", "t.yaml"]).exits(1);
        let diff = report["findings"][0]["mend"]["diff"].as_str().unwrap_or_else(|| panic!("{keys} {fault}: {report}"));
        let sandbox = sandbox.file("mend.diff", diff);
        sandbox.shell("git apply -p0 mend.diff || git apply mend.diff").exits(0);
        assert_eq!(drill_of_a(&sandbox, fault, "")["drills"][0]["outcome"], "holds", "{diff}");
        sandbox.run(&["test", "t.yaml"]).exits(0);
    }
}

#[test]
fn a_mend_neither_merges_hosts_nor_counts_the_dead() {
    let change = |keys: &str, fault: &str| drill_of_a(&sandbox(keys, ""), fault, "")["findings"][0]["mend"].to_string();
    assert!(!change("expr: up == 0, for: 5m", "target-replaced").contains("without (instance)"));
    assert!(change("expr: free < 5", "target-doubled").contains("min without (instance)"));
    assert!(change("expr: sum(healthy) < 3, for: 5m", "missed-scrape").contains("keep_firing_for"));
}

#[test]
fn the_test_of_a_restart_passes_with_a_wait_that_is_restored() {
    let sandbox = sandbox("expr: x > 5, for: 5m", "");
    drill(&sandbox, "--fault server-restart --emit-test t.yaml").exits(0);
    sandbox.run(&["test", "t.yaml"]).exits(1);
    sandbox.shell("sed s/5m/10m/ r.yaml > new && mv new r.yaml && burnlatch test t.yaml").exits(0);
}

#[test]
fn a_fault_that_is_asked_for_is_pinned_even_where_the_alert_holds() {
    let sandbox = sandbox("expr: x > 5, for: 15m", "");
    drill(&sandbox, "--fault server-restart --emit-test t.yaml").exits(0);
    sandbox.run(&["test", "t.yaml"]).exits(0).says("1 test");
    let shorter = sandbox.read("r.yaml").replace("15m", "9m");
    sandbox.file("r.yaml", shorter).run(&["test", "t.yaml"]).exits(1);
}

#[test]
fn only_what_a_baseline_does_not_know_fails() {
    let sandbox = sandbox("expr: x > 5", "");
    drill(&sandbox, "--fail-on fails").exits(0);
    drill(&sandbox, "--fail-on resolves_falsely --format github").exits(3).says("::error file=r.yaml,line=4");
    drill(&sandbox, "--write-baseline known.json").exits(0);
    let flags = "--fail-on fails,resolves_falsely,fires_again --baseline known.json";
    drill(&sandbox, flags).exits(0).says("nothing new");

    let sturdier = sandbox.read("r.yaml").replace("x > 5", "x > 5, keep_firing_for: 5m");
    let sandbox = sandbox.file("r.yaml", &sturdier);
    drill(&sandbox, flags).exits(0).says("no longer needs");
    drill(&sandbox.file("r.yaml", sturdier + "  - {alert: B, expr: y > 5}\n"), flags).exits(3);
}

#[test]
fn alertmanager_sends_extra_pages_and_false_all_clears() {
    let config = "route: {receiver: pager}\nreceivers: [{name: pager, webhook_configs: [{url_file: f}]}]";
    let sandbox = sandbox("expr: x > 5, for: 10m", "").file("am.yml", config);
    let found = &drill_of_a(&sandbox, "target-replaced", "--alertmanager am.yml")["drills"][0];
    assert_eq!([&found["extra_pages"], &found["false_all_clears"]], [1, 1]);
}

#[test]
fn real_series_bring_their_labels_and_their_interval() {
    let series = |hosts: &[&str], minutes: usize| {
        let row = |step: usize| hosts.iter().map(move |host| format!("{},api,{host},{step}\n", step * minutes));
        format!("minute,job,instance,requests_total\n{}", (0..10).flat_map(row).collect::<String>())
    };
    let outcome = |keys, fault, series| {
        drill_of_a(&sandbox(keys, "").file("s.csv", series), fault, "--series s.csv")["drills"][0]["outcome"].clone()
    };
    let ratio = format!("expr: '{RATIO}'");
    assert_eq!(outcome(&ratio, "target-down", series(&["a"], 1)), "resolves_falsely");
    assert_eq!(outcome(&ratio, "target-down", series(&["a", "b", "c"], 1)), "holds");
    assert_eq!(outcome(&ratio, "missed-scrape", series(&["a"], 2)), "resolves_falsely");
}

#[test]
fn a_review_names_an_alert_that_has_become_more_fragile() {
    let sandbox = sandbox("expr: 'rate(x[1m]) > 5'", "");
    let old = sandbox.read("r.yaml").replace("1m", "10m");
    let sandbox = sandbox.file("old.yaml", old);
    sandbox
        .shell("burnlatch review r.yaml --base old.yaml")
        .exits(0)
        .says("under late-samples, A now misses the trouble");
    sandbox.shell("burnlatch review r.yaml --base old.yaml --fail-on more-fragile").exits(3);
}

/// `x` is high for 20 minutes, and is then gone. `y` rises for good.
fn test_with(sandbox: &Sandbox, fault: &str, states: &str, flags: &[&str]) -> Output {
    let test = format!(
        "rule_files: [r.yaml]\ntests:\n- input_series: [{{series: 'x{{instance=\"a\"}}', values: 9x20 stale}}, {{series: y_total, values: 0+9x200}}]\n  \
         faults: [{fault}]\n  alert_timeline_test: [{{alertname: A, until: 2h, exp_states: {states}}}]\n"
    );
    std::fs::write(sandbox.path("t.yaml"), test).unwrap();
    sandbox.run(&[&["test", "t.yaml"], flags].concat())
}

#[test]
fn a_test_lays_faults_over_its_series() {
    let sandbox = sandbox("expr: x > 5, for: 2m", "");
    for matchers in ["{instance: a}", "'instance=\"a\"'", "'x{instance=~\"a|b\"}'"] {
        let fault = format!("{{fault: target-down, at: 5m, for: 3m, match: {matchers}}}");
        test_with(
            &sandbox,
            &fault,
            "{0m: pending, 2m: firing, 5m: unknown, 8m: pending, 10m: firing, 21m: unknown}",
            &[],
        )
        .exits(0);
    }
    for (fault, message) in [
        ("{fault: target-down, at: 5m, match: {instance: b}}", "no series matches it"),
        ("{fault: counter-reset, at: 5m, match: x}", "none of its series is a counter"),
        ("{fault: target-down, at: 3h}", "after the test's last evaluation"),
        ("{fault: target-dwn, at: 5m}", "target-down"),
    ] {
        test_with(&sandbox, fault, "{0m: pending}", &[]).exits(1).says(message).says("t.yaml:4");
    }
}

#[test]
fn a_compiled_hold_outlasts_an_outage_of_an_hour() {
    for waiting in ["0s", "2m", "7m", "15m"] {
        for outage in ["3m", "20m", "1h"] {
            let sandbox = sandbox(&format!("expr: x > 5, for: {waiting}, on_unknown: hold"), "");
            let test = format!(
                "rule_files: [r.yaml]\ntests:\n- input_series: [{{series: x, values: 9x20 stale _x100 1x5 stale}}]\n  \
                 faults: [{{fault: server-restart, at: 30m, for: {outage}}}]\n  alert_rule_test:\n  \
                 - {{alertname: A, eval_time: 110m, exp_alerts: [{{}}]}}\n  - {{alertname: A, eval_time: 140m}}\n"
            );
            let sandbox = sandbox.file("t.yaml", test);
            sandbox.run(&["test", "t.yaml"]).exits(0);
            sandbox.run(&["test", "t.yaml", "--compiled"]).exits(0);
        }
    }
}

#[test]
fn a_hold_that_ended_before_an_outage_does_not_come_back() {
    let test = "rule_files: [r.yaml]\ntests:\n- input_series: [{series: x, values: 9x20 1 stale}]\n  \
                faults: [{fault: server-restart, at: 22m, for: 20m}]\n  alert_rule_test: [{alertname: A, eval_time: 45m}]\n";
    sandbox("expr: x > 5, on_unknown: hold", "").file("t.yaml", test).run(&["test", "t.yaml", "--compiled"]).exits(0);
}

#[test]
fn each_shipped_rule_file_holds_or_names_its_faults_in_a_comment() {
    for path in glob::glob(&crate::common::in_repository("rules/*.yaml")).unwrap() {
        let path = path.unwrap().display().to_string();
        let text = std::fs::read_to_string(&path).unwrap();
        for drill in burnlatch(&["drill", &path, "--format", "json"]).exits(0).json()["drills"].as_array().unwrap() {
            let is_clean = drill["outcome"] == "holds" || drill["outcome"] == "not_applicable";
            assert!(is_clean || text.contains(drill["fault"].as_str().unwrap()), "{drill}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn nearly_all_of_the_corpus_can_be_drilled_and_kube_prometheus_fits_a_hundred_lines() {
    let Some(corpus) = Corpus::find() else { return };
    let (mut all, mut untold) = (0, 0);
    for folder in ["kube-prometheus", "awesome-prometheus-alerts", "rhobs", "sloth/getting-started.yml"] {
        let report =
            burnlatch(&["drill", &corpus.path(&format!("corpus/rules/{folder}")), "--format", "json"]).exits(0).json();
        let drills = report["drills"].as_array().unwrap();
        all += drills.len();
        untold += drills.iter().filter(|drill| drill["outcome"] == "cannot_tell").count();
    }
    assert!(all > 5000 && untold * 20 < all, "{untold} of {all}");
    let text = burnlatch(&["drill", &corpus.path("corpus/rules/kube-prometheus")]).stdout;
    assert!(text.lines().count() <= 100, "{text}");
}
