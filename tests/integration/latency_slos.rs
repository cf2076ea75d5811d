//! SLOs with `histogram:` and `under:`.

use crate::common::Sandbox;
use serde_json::{Value, json};

fn rules(slo: &str) -> String {
    format!(
        "slos:\n  - {{name: fast, objective: 99%, by: [job], {slo}}}\ngroups:\n  - name: latency\n    rules:\n      \
         - {{alert: Slow, expr: 'burn(fast[5m]) > 6'}}\n"
    )
}

const AT_AN_EDGE: &str = "histogram: took_seconds, under: 500ms";

/// Each minute has 90 requests up to 0.25s, 3 more up to 0.5s, and `slow` up to 1s.
fn classic(pod: &str, slow: u32) -> String {
    let mut text = String::new();
    for (le, each_minute) in [("0.25", 90), ("0.5", 93), ("1.0", 93 + slow), ("+Inf", 93 + slow)] {
        for minute in 0..=10 {
            let series = format!("took_seconds_bucket{{job=\"api\",pod=\"{pod}\",le=\"{le}\"}}");
            text += &format!("{series} {} {}\n", each_minute * minute, 60 * minute);
        }
    }
    text
}

fn native(pod: &str, slow: u32) -> String {
    let sample = |minute: u32| {
        let [first, second, third, all] = [90, 3, slow, 93 + slow].map(|each_minute| each_minute * minute);
        let value = format!("{{{{count:{all} offset:-2 buckets:[{first} {second} {third}]}}}}");
        format!("took_seconds{{job=\"api\",pod=\"{pod}\"}} {value} {}\n", 60 * minute)
    };
    (0..=10).map(sample).collect()
}

fn sandbox(slo: &str, series: &str) -> Sandbox {
    Sandbox::new().file("rules.yaml", rules(slo)).file("s.om", format!("{series}# EOF\n"))
}

fn value(sandbox: &Sandbox, expr: &str) -> Value {
    let report = sandbox.run(&["query", expr, "--rules", "rules.yaml", "--series", "s.om", "--format", "json"]);
    report.exits(0).json()["result"][0]["value"].clone()
}

fn notes(sandbox: &Sandbox) -> Value {
    sandbox.run(&["replay", "rules.yaml", "--series", "s.om", "--format", "json"]).exits(0).json()["notes"].clone()
}

#[test]
fn either_kind_of_histogram_gives_the_same_counts_and_one_that_is_both_counts_once() {
    let both = classic("a", 7) + &native("a", 7);
    for (kind, series) in [
        ("", &classic("a", 7)),
        ("", &native("a", 7)),
        ("", &both),
        (", kind: classic", &classic("a", 7)),
        (", kind: classic", &both),
        (", kind: native", &native("a", 7)),
        (", kind: native", &both),
    ] {
        let sandbox = sandbox(&format!("{AT_AN_EDGE}{kind}"), series);
        assert_eq!(value(&sandbox, "eligible_events(fast[5m])"), 500);
        assert_eq!(value(&sandbox, "bad_events(fast[5m])"), 35);
        assert_eq!(value(&sandbox, "burn(fast[5m])"), 7);
        assert_eq!(notes(&sandbox), serde_json::json!([]));
        let checked = sandbox.run(&["check", "rules.yaml", "--series", "s.om"]).exits(0);
        assert!(!checked.stdout.contains("missing-metric") && !checked.stdout.contains("bound-between-edges"));
    }
}

#[test]
fn a_fleet_may_be_half_migrated_and_an_idle_series_spoils_nothing() {
    let idle = "took_seconds{job=\"api\",pod=\"c\"} {{}} 540\ntook_seconds{job=\"api\",pod=\"c\"} {{}} 600\n";
    let sandbox = sandbox(AT_AN_EDGE, &(classic("a", 7) + &native("b", 17) + idle));
    assert_eq!(value(&sandbox, "eligible_events(fast[5m])"), 1050);
    assert_eq!(value(&sandbox, "bad_events(fast[5m])"), 120);
}

#[test]
fn a_bound_inside_a_bucket_is_warned_of_with_the_edges_around_it() {
    for series in [classic("a", 7), native("a", 7)] {
        let sandbox = sandbox("histogram: took_seconds, under: 300ms", &series);
        assert_eq!(notes(&sandbox)[0]["kind"], "bound_between_edges");
        let nearest = "the nearest are 0.25 and 0.5";
        sandbox.run(&["replay", "rules.yaml", "--series", "s.om"]).says(nearest);
        sandbox.run(&["check", "rules.yaml", "--series", "s.om"]).says("bound-between-edges").says(nearest);
        let test = "rule_files: [rules.yaml]\ntests: [{series_files: [s.om]}]";
        sandbox.file("t.yaml", test).run(&["test", "t.yaml"]).exits(0).says(nearest);
    }
}

#[test]
fn without_the_histogram_the_burn_rate_is_unknown_and_its_name_is_given_once() {
    let sandbox = sandbox("histogram: taken_seconds, under: 500ms", &native("a", 7));
    assert_eq!(value(&sandbox, "burn(fast[5m])"), Value::Null);
    let notes = notes(&sandbox);
    assert_eq!(notes.as_array().unwrap().len(), 1, "{notes}");
    assert!(notes[0]["message"].as_str().unwrap().starts_with("taken_seconds matched no series"));
}

#[test]
fn the_bound_and_the_name_may_be_spelled_as_people_do() {
    for slo in ["histogram: took_seconds_bucket, under: 0.5", "histogram: 'took_seconds{job=\"api\"}', under: 0.5 S"] {
        assert_eq!(value(&sandbox(slo, &classic("a", 7)), "bad_events(fast[5m])"), 35, "{slo}");
    }
    for (slo, message) in [
        ("histogram: took_seconds", "under"),
        ("under: 1s", "histogram"),
        ("histogram: took_seconds, under: soon", "is not a bound"),
        ("histogram: took_bytes, under: 1s", "a plain number"),
        ("histogram: 'took_bucket{le=\"1\"}', under: 1s", "takes no `le`"),
        ("histogram: took_seconds, under: 1s, eligible: x", "in place of"),
    ] {
        sandbox(slo, "").run(&["check", "rules.yaml"]).exits(1).says("rules.yaml:2").says(message);
    }
}

#[test]
#[ignore = "needs promtool"]
fn the_compiled_rules_fire_under_promtool_on_either_kind() {
    let test = r#"rule_files: [stock.yaml]
tests:
- input_series:
  - {series: 'took_seconds{job="new"}', values: '{{}}+{{count:100 offset:-1 buckets:[93 7]}}x10'}
  - {series: 'took_seconds{job="fine"}', values: '{{}}+{{count:100 offset:-1 buckets:[94 6]}}x10'}
  - {series: 'took_seconds_bucket{job="old",le="0.5"}', values: 0+93x10}
  - {series: 'took_seconds_bucket{job="old",le="+Inf"}', values: 0+100x10}
  - {series: 'took_seconds_bucket{job="switched",le="0.5"}', values: 0+93x7 stale}
  - {series: 'took_seconds_bucket{job="switched",le="+Inf"}', values: 0+100x7 stale}
  - {series: 'took_seconds{job="switched"}', values: '_x8 {{}}+{{count:100 offset:-1 buckets:[93 7]}}x2'}
  alert_rule_test:
  - {alertname: Slow, eval_time: 10m, exp_alerts: [FIRING]}
"#;
    let (new, old) = ("{exp_labels: {job: new}}", "{exp_labels: {job: old}}");
    for (kind, firing) in
        [("", format!("{new}, {old}")), (", kind: native", new.to_owned()), (", kind: classic", old.to_owned())]
    {
        let sandbox = sandbox(&format!("{AT_AN_EDGE}{kind}"), "").file("t.yaml", test.replace("FIRING", &firing));
        sandbox.run(&["compile", "rules.yaml", "-o", "stock.yaml"]).exits(0);
        sandbox.peer("promtool", &["test", "rules", "t.yaml"]).exits(0);
    }
}

#[test]
fn a_scaffolded_test_has_the_kind_of_histogram_that_is_named_with_an_edge_at_the_bound() {
    for (metric, shown) in [("took_seconds", "custom_values:[0.3 0.6]"), ("took_seconds_bucket", "le=\"0.3\"")] {
        let latched = rules(&format!("histogram: {metric}, under: 300ms"))
            .replace("> 6'", "> 6 and burn(fast[1h]) > 6', latch: true");
        let sandbox = Sandbox::new().file("rules.yaml", latched);
        sandbox.run(&["scaffold", "rules.yaml"]).exits(0).says(shown).says("holds, and then lets go");
        sandbox.run(&["scaffold", "rules.yaml", "-o", "t.yaml"]).exits(0);
        sandbox.run(&["test", "t.yaml", "--strict", "--min-killed", "80"]).exits(0);
    }
}

/// The lines of `series` from one minute through another.
fn during(series: &str, minutes: std::ops::RangeInclusive<u32>) -> String {
    let minute = |line: &&str| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap() / 60;
    series.lines().filter(|line| minutes.contains(&minute(line))).map(|line| format!("{line}\n")).collect()
}

#[test]
fn the_kind_that_fills_a_window_is_counted_while_the_other_comes_or_goes() {
    let [classic, native] = [classic("a", 7), native("a", 7)];
    for (whole, partial) in [(&classic, &native), (&native, &classic)] {
        for minutes in [0..=2, 0..=7, 8..=10] {
            let sandbox = sandbox(AT_AN_EDGE, &(whole.clone() + &during(partial, minutes.clone())));
            assert_eq!(value(&sandbox, "bad_events(fast[10m])"), 70, "{minutes:?}");
            let report = sandbox.run(&["replay", "rules.yaml", "--series", "s.om", "--format", "json"]).json();
            assert_eq!([&report["notes"], &report["gaps"]], [&json!([]); 2], "{minutes:?}");
        }
    }
}

#[test]
fn a_window_across_a_switch_of_kind_is_unknown_and_a_note_says_why() {
    let [classic, native] = [classic("a", 7), native("a", 7)];
    for (before, after) in [(&classic, &native), (&native, &classic)] {
        let stopped = |line: &str| format!("{} stale 480\n", line.split(' ').next().unwrap());
        let markers: String = during(before, 7..=7).lines().map(stopped).collect();
        let sandbox = sandbox(AT_AN_EDGE, &[during(before, 0..=7), markers, during(after, 8..=10)].concat());
        assert_eq!(value(&sandbox, "bad_events(fast[10m])"), Value::Null);
        assert_eq!(value(&sandbox, "eligible_events(fast[10m])"), Value::Null);
        let note = &notes(&sandbox)[0];
        assert_eq!(note["kind"], "histogram_changed");
        assert!(note["message"].as_str().unwrap().contains("00:08:00Z"), "{note}");
    }
}

#[test]
fn a_new_bucket_at_the_bound_and_a_new_kind_of_buckets_are_noted() {
    let is_early_edge = |line: &&str| line.contains("le=\"0.5\"") && line.ends_with(" 0");
    let late_edge: String =
        classic("a", 7).lines().filter(|it| !is_early_edge(it)).map(|it| format!("{it}\n")).collect();
    let custom = "took_seconds{job=\"api\",pod=\"a\"} {{schema:-53 count:1 custom_values:[0.5] buckets:[1]}} 0\n";
    let new_schema = custom.to_owned() + &during(&native("a", 7), 1..=10);
    for (series, said) in [(late_edge, "gains or loses a bucket"), (new_schema, "custom and exponential")] {
        let note = &notes(&sandbox(AT_AN_EDGE, &series))[0];
        assert!(note["kind"] == "histogram_changed" && note["message"].as_str().unwrap().contains(said), "{note}");
    }
}

#[test]
fn check_sees_the_classic_edges_beside_native_ones_and_a_metric_that_is_no_histogram() {
    let check = ["check", "rules.yaml", "--series", "s.om"];
    let mixed = classic("a", 7) + &native("b", 7);
    sandbox("histogram: took_seconds, under: 125ms", &mixed).run(&check).says("the first edge is 0.25");
    let count = "took_seconds_count 1 0\ntook_seconds_count 2 60\n";
    sandbox("histogram: took_seconds_count, under: 1s", count).run(&check).says("is no histogram");

    let sandbox = sandbox(AT_AN_EDGE, &native("a", 7));
    sandbox.run(&["compile", "rules.yaml", "-o", "stock.yaml"]).exits(0);
    let output = sandbox.run(&["check", "stock.yaml", "--series", "s.om"]).exits(0);
    assert!(!output.stdout.contains("missing-metric"), "{}", output.stdout);
}

#[test]
fn whatever_changes_and_whenever_a_window_has_the_true_count_or_none() {
    let (classic, native) = (classic("a", 7), native("a", 7));
    let with_edge_only = |minutes: std::ops::RangeInclusive<u32>| {
        let (edge, rest): (Vec<_>, Vec<_>) =
            classic.split_inclusive('\n').partition(|line| line.contains("le=\"0.5\""));
        during(&edge.concat(), minutes) + &rest.concat()
    };
    let custom = |minute: u32| {
        let value = format!(
            "{{{{schema:-53 count:{} custom_values:[0.5] buckets:[{} {}]}}}}",
            100 * minute,
            93 * minute,
            7 * minute
        );
        format!("took_seconds{{job=\"api\",pod=\"a\"}} {value} {}\n", 60 * minute)
    };
    let mut histories = vec![with_edge_only(5..=10), with_edge_only(0..=5)];
    for switch in [2, 5, 8] {
        for overlap in [0, 2] {
            let (before, after) = (0..=switch - 1 + overlap, switch..=10);
            histories.push(during(&classic, before.clone()) + &during(&native, after.clone()));
            histories.push(during(&native, before) + &during(&classic, after));
        }
        histories.push((0..switch).map(custom).collect::<String>() + &during(&native, switch..=10));
    }
    let mut known = 0;
    for history in &histories {
        for kind in ["", ", kind: classic", ", kind: native"] {
            let rules = burnlatch::RuleSet::parse("", &rules(&format!("{AT_AN_EDGE}{kind}"))).unwrap();
            let series = burnlatch::SeriesSet::parse("", format!("{history}# EOF\n"), &Default::default()).unwrap();
            for minute in 5..=10_u32 {
                for window in [6, 20] {
                    let time = burnlatch::Timestamp::from_millis(i64::from(minute) * 60_000);
                    let result = burnlatch::query(
                        &format!("bad_events(fast[{window}m])"),
                        time,
                        &rules,
                        &series,
                        &Default::default(),
                    );
                    let burnlatch::QueryResult::Vector(elements) = result.unwrap() else { panic!("it is no vector") };
                    let Some(count) = elements.first().map(|it| it.value).filter(|it| !it.is_nan()) else {
                        continue;
                    };
                    assert_eq!(count, f64::from(7 * minute.min(window)), "{window}m at {minute}{kind}:\n{history}");
                    known += 1;
                }
            }
        }
    }
    assert!(known > 50, "{known}");
}

#[test]
fn a_kind_halves_the_compiled_form_and_a_target_of_the_other_kind_is_not_passed_over() {
    let lines = |kind: &str| {
        sandbox(&format!("{AT_AN_EDGE}{kind}"), "").run(&["compile", "rules.yaml"]).exits(0).stdout.lines().count()
    };
    assert!(2 * lines(", kind: classic") < lines("") && 2 * lines(", kind: native") < lines(""));

    let mixed = sandbox(&format!("{AT_AN_EDGE}, kind: classic"), &(classic("a", 7) + &native("b", 7)));
    assert_eq!(value(&mixed, "burn(fast[5m])"), Value::Null);
    assert!(notes(&mixed)[0]["message"].as_str().unwrap().contains("pod=\"b\"} is scraped only as the kind"));
    let whole = sandbox("histogram: took_seconds, under: 1s, kind: classic", &classic("a", 7));
    assert_eq!(value(&whole, "bad_events(fast[5m])"), 0);
    let off_edge = sandbox("histogram: took_seconds, under: 300ms, kind: classic", &classic("a", 7));
    assert_eq!(value(&off_edge, "burn(fast[5m])"), Value::Null);
    off_edge.run(&["check", "rules.yaml", "--series", "s.om"]).says("the SLO is then unknown");
}

#[test]
fn a_bound_that_changes_its_spelling_is_unknown_across_that_time_and_fails_no_rule() {
    let series = classic("a", 7);
    let respelled = during(&series, 0..=3).replace("\"1.0\"", "\"1\"") + &during(&series, 4..=10);
    for kind in ["", ", kind: classic"] {
        let sandbox = sandbox(&format!("histogram: took_seconds, under: 1s{kind}"), &respelled);
        assert_eq!(
            [value(&sandbox, "bad_events(fast[10m])"), value(&sandbox, "bad_events(fast[1m])")],
            [Value::Null, json!(0)]
        );
        assert_eq!(notes(&sandbox)[0]["kind"], "histogram_changed");
    }
}
