//! Native histograms in test files, series files and reports. Their arithmetic is in `testdata/promql/`.

use crate::common::Sandbox;
use serde_json::{Value, json};

const RULES: &str = "
groups:
  - name: latency
    rules:
      - record: job:took:rate2m
        expr: sum by (job) (rate(took[2m]))
      - alert: Slow
        expr: histogram_quantile(0.5, job:took:rate2m) > 1
";

/// Fast for five minutes, and then slow. It has every kind of bucket.
fn saved() -> String {
    let mut text = "# TYPE took unknown\n".to_owned();
    for minute in 0..=10 {
        let (fast, slow) = (10 + 10 * minute.min(5), 1 + 10 * (minute.max(5) - 5));
        let hint = if minute > 0 { " counter_reset_hint:not_reset" } else { "" };
        text += &format!(
            "took{{job=\"api\"}} {{{{schema:1 count:{} sum:{minute}.5 z_bucket:1 z_bucket_w:0.001{hint} offset:-2 \
             buckets:[{fast} 0 0 0 {slow}] n_buckets:[1]}}}} {}\n",
            fast + slow + 2,
            1_767_225_600 + 60 * minute
        );
    }
    text + "# EOF\n"
}

fn sandbox() -> Sandbox {
    Sandbox::new().file("rules.yaml", RULES).file("s.om", saved())
}

fn query(sandbox: &Sandbox, expr: &str, file: &str) -> Value {
    sandbox.run(&["query", expr, "--series", file, "--format", "json"]).exits(0).json()
}

fn test_file(values: &str, expr: &str, samples: &str) -> String {
    format!(
        "tests:\n- input_series:\n  - {{series: took, values: '{values}'}}\n  promql_expr_test:\n  \
         - {{expr: '{expr}', eval_time: 0m, exp_samples: [{samples}]}}\n"
    )
}

#[test]
fn a_saved_file_is_read_back_whole_and_a_pinned_replay_passes() {
    let sandbox = sandbox();
    let replay = ["replay", "rules.yaml", "--series", "s.om"];
    sandbox.run(&[&replay[..], &["--save", "again.om"]].concat()).exits(0).says("Slow").says("firing");
    assert_eq!(sandbox.read("again.om").split_once('\n').unwrap().1, saved());
    sandbox.run(&[&replay[..], &["--emit-test", "pin_test.yaml"]].concat()).exits(0);
    assert!(sandbox.read("pin_test.yaml").contains("firing"));
    sandbox.run(&["test", "pin_test.yaml"]).exits(0);
}

#[test]
fn a_query_shows_buckets_and_explain_goes_down_to_them() {
    let sandbox = sandbox();
    let shown = "{count:113, sum:10.5, [-1,-0.7071067811865475):1, [-0.001,0.001]:1, (0.35355339059327373,0.5]:60";
    sandbox.run(&["query", "took", "--series", "s.om"]).exits(0).says(shown);
    let element = &query(&sandbox, "increase(took[2m])", "s.om")["result"][0];
    let buckets = json!([{"lower": std::f64::consts::SQRT_2.next_down(), "upper": 2, "count": 20}]);
    assert_eq!(element["histogram"], json!({"count": 20, "sum": 2, "schema": 1, "buckets": buckets}));
    assert_eq!(element["value"], Value::Null);
    assert_eq!(query(&sandbox, "took[2m]", "s.om")["result"][0]["samples"][1]["histogram"]["count"], 113);
    let explain = ["replay", "rules.yaml", "--series", "s.om", "--explain", "2026-01-01 00:09"];
    sandbox.run(&explain).exits(0).says("(1.414213562373095,2]:0.1666");
}

#[test]
fn what_is_dropped_for_its_type_is_unknown_and_an_unequal_histogram_is_false() {
    let sandbox = sandbox();
    for expr in ["took > 1", "abs(took)", "max(took)", "took + 1", "max_over_time(took[5m])", "topk(1, took)"] {
        let element = &query(&sandbox, expr, "s.om")["result"][0];
        assert_eq!([&element["verdict"], &element["reason"]], ["unknown", "wrong_type"], "{expr}");
    }
    assert_eq!(query(&sandbox, "took == took offset 1m", "s.om")["result"][0]["verdict"], "false");
    let warned = query(&sandbox, "delta(took[5m])", "s.om");
    assert_eq!(warned["warnings"], json!(["PromQL warning: this native histogram metric is not a gauge: \"took\""]));
}

#[test]
fn a_rule_that_takes_a_histogram_for_a_number_is_found_out() {
    let rules = "groups: [{name: g, rules: [{alert: Busy, expr: 'rate(took[2m]) > 1'}, \
                 {alert: Old, expr: 'rate(took_count[2m]) > 1'}]}]";
    let sandbox = sandbox().file("rules.yaml", rules);
    sandbox
        .run(&["replay", "rules.yaml", "--series", "s.om"])
        .says("samples of the wrong type")
        .says("incompatible sample types")
        .says("took is a native histogram: take `histogram_count` of it");
    sandbox.run(&["check", "rules.yaml", "--series", "s.om"]).says("wrong-sample-type").says("take `histogram_count`");
}

#[test]
fn a_failed_test_shows_the_buckets_that_differ() {
    let expected = "{labels: took, histogram: '{{count:4 sum:5 buckets:[1 1 2]}}'}";
    let sandbox = Sandbox::new().file("t.yaml", test_file("{{count:4 sum:5 buckets:[1 2 1]}}", "took", expected));
    let output = sandbox.run(&["test", "t.yaml"]).exits(1);
    let output = output.says("bucket 1, (1,2]: expected 1, got 2").says("bucket 2, (2,4]: expected 2, got 1");
    assert!(!output.stdout.contains("bucket 0") && !output.stdout.contains("count: expected"));
}

#[test]
fn the_reset_hint_is_compared_unless_a_new_chunk_of_storage_could_explain_it() {
    let exits = |time: &str, hint: &str| {
        let expected = format!("{{labels: took, histogram: '{{{{count:1 {hint}}}}}'}}");
        let test = test_file("{{count:1}}x30", "took", &expected).replace("0m", time);
        Sandbox::new().file("t.yaml", test).run(&["test", "t.yaml"]).code
    };
    let stated = "counter_reset_hint:not_reset";
    assert_eq!([exits("0m", ""), exits("0m", stated), exits("2m", ""), exits("2m", stated)], [0, 1, 1, 0]);
    assert_eq!([exits("20m", ""), exits("20m", stated), exits("20m", "counter_reset_hint:gauge")], [0, 0, 1]);
}

#[test]
fn a_histogram_that_is_written_wrongly_is_refused_at_its_line() {
    for (values, message) in [
        ("{{cuont:1}}", "did you mean `count`"),
        ("{{count:1 count:2}}", "given twice"),
        ("{{schema:9}}", "there is no schema 9"),
        ("{{custom_values:[1 2]}}", "need `schema:-53`"),
        ("{{schema:-53 custom_values:[2 1]}}", "must be finite and rise"),
        ("{{schema:-53 custom_values:[1] buckets:[1 2 3]}}", "has only 0 to 1"),
        ("{{offset:2000000000 buckets:[1]}}", "reaches bucket 2000000000"),
        ("{{count:1}}+{{count:1}}", "x10"),
        ("{{count:1 buckets:[1, 2]}}", "a histogram is written as"),
        ("{{schema:1}}+{{schema:0}}x3", "the step needs `schema:1`"),
        ("{{count:-1}}", "negative count"),
    ] {
        let sandbox = Sandbox::new().file("t.yaml", test_file(values, "took", ""));
        sandbox.run(&["test", "t.yaml"]).exits(1).says("t.yaml:3").says(message);
    }
}

#[test]
fn a_template_shows_a_histogram_as_prometheus_does() {
    let rules =
        "groups: [{name: g, rules: [{alert: A, expr: took, annotations: {v: '{{ $value }} {{ $value.Sum }}'}}]}]";
    let test = "rule_files: [rules.yaml]
tests:
- input_series: [{series: took, values: '{{count:3 sum:5 buckets:[1 2]}}'}]
  alert_rule_test:
  - {alertname: A, eval_time: 0m, exp_alerts: [{exp_annotations: {v: '{count:3, sum:5, (0.5,1]:1, (1,2]:2} 5'}}]}
";
    Sandbox::new().file("rules.yaml", rules).file("t.yaml", test).run(&["test", "t.yaml"]).exits(0);
}

/// An answer of the API with these buckets in each sample of each series, a minute apart.
fn answer(series: &[&[Value]]) -> String {
    let sample = |(minute, buckets): (usize, &Value)| {
        let count: f64 = buckets.as_array().unwrap().iter().map(|bucket| bucket[3].as_f64().unwrap()).sum();
        json!([minute * 60, {"count": count.to_string(), "sum": "0", "buckets": buckets}])
    };
    let one = |(pod, samples): (usize, &&[Value])| {
        let histograms: Vec<_> = samples.iter().enumerate().map(sample).collect();
        json!({"metric": {"__name__": "took", "pod": pod.to_string()}, "histograms": histograms})
    };
    json!({"data": {"result": series.iter().enumerate().map(one).collect::<Vec<_>>()}}).to_string()
}

fn value(sandbox: &Sandbox, expr: &str) -> Value {
    query(sandbox, expr, "s.json")["result"][0]["value"].clone()
}

#[test]
fn custom_buckets_that_only_some_samples_show_are_kept_in_a_sum() {
    // Alone, the first would pass for exponential.
    let first = [json!([]), json!([[0, 0.5, 1, 4]])];
    let second = [json!([[0, 1, 2.5, 1]]), json!([[3, "-Inf", 0.1, 2], [0, 1, 2.5, 2]])];
    let sandbox = Sandbox::new().file("s.json", answer(&[&first, &second]));
    assert_eq!(value(&sandbox, "histogram_quantile(0.5, sum(took))"), 0.75);
    assert_eq!(value(&sandbox, "sum(resets(took[2m]))"), 0);
}

#[test]
fn a_zero_bucket_that_fills_later_is_no_reset_and_a_guess_at_the_schema_is_noted() {
    let late_zero = [json!([[0, 1, 2, 1]]), json!([[3, -0.001, 0.001, 1], [0, 1, 2, 1]]), json!([[0, 1, 2, 1]])];
    let sandbox = Sandbox::new().file("s.json", answer(&[&late_zero]));
    assert_eq!(value(&sandbox, "resets(took[2m] offset 1m)"), 0);
    assert_eq!(value(&sandbox, "resets(took[3m])"), 1);

    let sandbox = Sandbox::new().file("s.json", answer(&[&[json!([[0, 1, 2, 1]])]]));
    sandbox.run(&["query", "took", "--series", "s.json"]).exits(0).says("It was read as exponential");
}

#[test]
fn a_dump_of_promtools_is_read_and_two_histograms_at_one_time_are_refused() {
    let line = |count: u32| {
        format!("{{__name__=\"took\"}} {{count:{count}, sum:2, (1,1.414213562373095]:{count}}} 1767225600000\n")
    };
    let sandbox = Sandbox::new().file("one.txt", line(3)).file("two.txt", line(3) + &line(4));
    assert_eq!(query(&sandbox, "took", "one.txt")["result"][0]["histogram"]["schema"], 1);
    sandbox.run(&["query", "took", "--series", "two.txt"]).exits(1).says("two.txt:2").says("two values");
    sandbox.run(&["query", "took", "--series", "two.txt", "--duplicates", "max"]).exits(0).says("count:4");
}

#[test]
fn scaffold_gives_a_rule_native_histograms_where_it_reads_them() {
    let sandbox = sandbox();
    sandbox.run(&["scaffold", "rules.yaml", "-o", "rules_test.yaml"]).exits(0);
    assert!(sandbox.read("rules_test.yaml").contains("custom_values:[1 2]"));
    let report = sandbox.run(&["test", "rules_test.yaml", "--mutate", "--format", "json"]).exits(0).json();
    assert!(report["killed_percent"].as_f64().unwrap() > 50.0, "{report:#}");
}
