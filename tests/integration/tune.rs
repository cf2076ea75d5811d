//! `tune`.

use crate::common::{Output, Sandbox, in_repository};
use serde_json::{Value, json};

const STARTS: [usize; 4] = [100, 300, 500, 700];

fn incidents() -> String {
    STARTS.map(|start| format!("- {{start: {start}m, end: {}m, labels: {{service: shop}}}}\n", start + 20)).concat()
}

/// A gauge that is at `level` of each incident during it, and at 7 for the first minute of each hour.
fn gauge(rule: &str, level: fn(usize) -> usize) -> Sandbox {
    let value = |minute: usize| match STARTS.iter().position(|start| (*start..start + 20).contains(&minute)) {
        Some(incident) => level(incident),
        None => 7 * usize::from(minute.is_multiple_of(60)),
    };
    let rows: String = (0..800).map(|minute| format!("{minute},{}\n", value(minute))).collect();
    let rules = format!(
        "# Ours.\ngroups:\n  - name: g\n    rules:\n      - alert: A  # Noisy.\n        {rule}\n      - {{alert: B, expr: x > 5}}\n"
    );
    Sandbox::new().file("r.yaml", rules).file("s.csv", format!("minute,x\n{rows}")).file("i.yaml", incidents())
}

/// A busy service that fails in each incident, and a quiet one with an error every 50 minutes.
fn counters(rules: &str) -> Sandbox {
    let mut series = String::from("minute,service,all,bad\n");
    let mut bad = 0;
    for minute in 0..800_usize {
        bad += 30 * usize::from(STARTS.iter().any(|start| (start + 1..=start + 20).contains(&minute)));
        series += &format!("{minute},shop,{},{bad}\n{minute},admin,{minute},{}\n", 100 * minute, minute / 50);
    }
    Sandbox::new().file("r.yaml", rules).file("s.csv", series).file("i.yaml", incidents())
}

fn tune(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["tune", "r.yaml", "--alert", "A", "--series", "s.csv", "--incidents", "i.yaml"], flags].concat())
}

/// With only these knobs, and their usual values unless they say otherwise.
fn tune_only(sandbox: &Sandbox, knobs: &[&str], flags: &[&str]) -> Value {
    let all = ["threshold", "window", "for", "keep_firing_for", "latch", "floor"];
    let kept = all.into_iter().filter(|knob| !knobs.iter().any(|it| it.split('=').next() == Some(knob)));
    let named = knobs.iter().filter(|it| it.contains('=')).map(|it| format!("--try={it}"));
    let tries: Vec<_> = kept.map(|knob| format!("--try={knob}=")).chain(named).collect();
    let tries: Vec<_> = tries.iter().map(String::as_str).collect();
    let tuning = tune(sandbox, &[&["--format", "json", "-o", "t.yaml"], &tries[..], flags].concat()).exits(0).json();
    // What it says of the best version holds for the file that it writes.
    if !tuning["best"].is_null() {
        let replay =
            ["replay", "t.yaml", "--alert", "A", "--series", "s.csv", "--incidents", "i.yaml", "--format", "json"];
        let shared_flags = if flags.contains(&"--max-delay") { &[] } else { flags };
        assert_eq!(sandbox.run(&[&replay, shared_flags].concat()).json()["score"], tuning["best"]["score"]);
    }
    tuning
}

#[test]
fn the_change_is_small_has_a_margin_and_keeps_the_files_layout() {
    let sandbox = gauge("expr: x > 5  # Seconds.", |_| 20);
    let before = sandbox.read("r.yaml");
    let tuning = tune_only(&sandbox, &["threshold=6,8,12,19,25", "keep_firing_for"], &[]);
    assert_eq!(tuning["best"]["changes"], json!([{"knob": "threshold", "from": "5", "to": "12"}]));
    assert_eq!([&tuning["present"]["cost"], &tuning["best"]["cost"], &tuning["holdout"]["cost"]], [15, 4, 4]);
    assert_eq!(sandbox.read("t.yaml"), before.replace("x > 5  #", "x > 12  #"));
    assert_eq!(sandbox.read("r.yaml"), before);
}

#[test]
fn no_incident_is_lost_or_delayed_past_the_limit() {
    let sandbox = gauge("expr: x > 5", |incident| if incident == 2 { 6 } else { 20 });
    let best = |max_delay| tune_only(&sandbox, &["threshold", "for=2m"], &["--max-delay", max_delay]);
    assert_eq!(best("2m")["best"]["changes"], json!([{"knob": "for", "from": "0s", "to": "2m"}]));
    let strict = best("1m");
    assert_eq!([&strict["best"], &strict["trade_offs"][0]["merit"]], [&Value::Null, &json!("later")]);
    assert_eq!(sandbox.read("t.yaml"), sandbox.read("r.yaml"));
    tune(&sandbox, &["--max-delay", "0s", "--try", "keep_firing_for="]).exits(0).says("Nothing beats the present A");
}

#[test]
fn a_search_that_fits_the_past_is_found_out() {
    // Without the third incident, a higher threshold looks better than a wait.
    let sandbox = gauge("expr: x > 5", |incident| if incident == 2 { 6 } else { 20 });
    tune(&sandbox, &[]).says("This may only fit the past").says("incident 3 at 08:20 (lost)");
    tune(&sandbox, &["--to", "400m"]).says("Too few incidents to trust this: it rests on 2");
    tune(&gauge("expr: x > 50", |_| 20), &[]).exits(0).says("it catches no incident");
}

#[test]
fn a_floor_is_found_for_each_way_of_writing_a_ratio() {
    let recorded = "{record: 'e:ratio_rate10m', expr: 'rate(bad[10m]) / rate(all[10m])', labels: {w: ten}},
        {record: 'bad:rate10m', expr: 'sum by (service) (rate(bad[10m]))'}, {record: 'all:rate10m', expr: 'sum by (service) (rate(all[10m]))'}";
    for (expr, guard) in [
        ("burn(s[10m]) > 10 or burn(s[1h]) > 10", "> 10) unless bad_events(s[10m]) < "),
        ("100 * rate(bad[10m]) / rate(all[10m]) > 1", "unless increase(bad[10m]) < "),
        ("e:ratio_rate10m > 0.01", "unless ignoring (w) increase(bad[10m]) < "),
        ("max by (service) (e:ratio_rate10m) > 0.01", "unless sum by (service) (increase(bad[10m])) < "),
        ("bad:rate10m / all:rate10m > 0.01", "unless bad:rate10m * 600 < "),
        ("1 - rate(bad[10m]) / rate(all[10m]) < 0.99", "unless increase(bad[10m]) < "),
    ] {
        let slo = "slos: [{name: s, objective: 99.9%, eligible: all, bad: bad, by: [service]}]";
        let sandbox =
            counters(&format!("{slo}\ngroups: [{{name: g, rules: [{recorded}, {{alert: A, expr: '{expr}'}}]}}]"));
        let best = &tune_only(&sandbox, &["floor"], &[])["best"];
        assert!(best["expr"].as_str().is_some_and(|it| it.contains(guard)), "{expr}: {best}");
        assert_eq!(best["score"]["false_firings"], 0, "{expr}");
    }
}

#[test]
fn a_recorded_window_becomes_only_one_that_is_recorded_too() {
    let record =
        |window| format!("{{record: 'e:ratio_rate{window}', expr: 'rate(bad[{window}]) / rate(all[{window}])'}}");
    let rules = format!(
        "groups: [{{name: g, rules: [{}, {}, {{alert: A, expr: 'e:ratio_rate5m > 0.06', annotations: {{about: over 5m}}}}]}}]",
        record("5m"),
        record("20m")
    );
    let tuning = tune_only(&counters(&rules), &["window"], &[]);
    assert_eq!([&tuning["variants"], &tuning["best"]["expr"]], [&json!(2), &json!("e:ratio_rate20m > 0.06")]);
    assert_eq!(tuning["notes"][0]["message"], "The window is now 20m, but `about` may still say 5m.");
}

#[test]
fn a_folded_expression_keeps_its_lines_and_an_anchors_other_users_their_meaning() {
    let sandbox = gauge("expr: >\n          max_over_time(x[1m])\n          > (5 * 1)", |_| 20);
    tune_only(&sandbox, &["threshold=9"], &[]);
    assert_eq!(sandbox.read("t.yaml"), sandbox.read("r.yaml").replace("(5 *", "(9 *"));
    let sandbox = gauge("expr: &both x > 5\n      - {alert: C, expr: *both}", |_| 20);
    tune_only(&sandbox, &["threshold=9"], &[]);
    sandbox.shell("burnlatch replay t.yaml --series s.csv --alert C").says("fired 15 times");
}

#[test]
fn stock_adds_no_latch() {
    let sandbox = gauge("expr: x > 5 and max_over_time(x[2h]) > 5", |_| 20);
    tune(&sandbox, &["--try", "latch=true", "--stock"]).exits(1).says("does not go with --stock");
    assert_eq!(tune_only(&sandbox, &["latch"], &[])["variants"], 2);
    let stock =
        tune(&sandbox, &["--stock", "--try=window=", "--try=threshold=", "--try=for=", "--try=keep_firing_for="]);
    stock.says("1 version tried");
}

#[test]
fn with_alertmanager_an_incident_that_nobody_hears_of_is_lost() {
    let config = "route: {receiver: a, group_wait: 18m}\nreceivers: [{name: a, webhook_configs: [{url_file: f}]}]";
    let rules = "groups: [{name: g, rules: [{alert: A, expr: x > 5}]}]";
    let sandbox = gauge("expr: x > 5", |_| 20).file("am.yml", config).file("r.yaml", rules);
    // After a wait of 4m it would still fire, but be over before group_wait, and so notify least of all.
    let tuning = tune_only(&sandbox, &["for=4m"], &["--alertmanager", "am.yml"]);
    assert_eq!([&tuning["objective"], &tuning["best"]], [&json!("notifications"), &Value::Null]);
}

#[test]
fn only_its_own_earlier_output_is_replaced() {
    let sandbox = gauge("expr: x > 5", |_| 20);
    tune(&sandbox, &["-o", "r.yaml", "--force"]).exits(2).says("never changes");
    tune(&sandbox, &["-o", "t.yaml", "--try=threshold="]).exits(0);
    tune(&sandbox, &["-o", "t.yaml"]).exits(0);
    let edited = sandbox.read("t.yaml").replace("alert: B", "alert: Mine");
    tune(&sandbox.file("t.yaml", edited), &["-o", "t.yaml"]).exits(2).says("--force");
}

#[test]
fn what_cannot_be_tuned_is_said() {
    let sandbox = gauge(
        "expr: x > 5\n        labels: {severity: page}\n      - {alert: A, expr: x > 1, labels: {severity: low}}",
        |_| 20,
    );
    tune(&sandbox, &[]).exits(1).says("more than one alert named `A`");
    let page = |flags: &[&str]| tune(&sandbox, &[&["--match", r#"severity="page""#], flags].concat());
    page(&[]).exits(0).says("15 → 4 firings");
    page(&["--try", "threshold:7=9"]).exits(1).says("no such threshold; it has 5");
    page(&["--try", "floor=5"]).exits(1).says("a floor needs a rule on one ratio");
    page(&["--try", "fro=5m"]).exits(2).says("is not one of");
}

#[test]
#[ignore = "needs Python"]
fn tuned_on_one_fleet_the_rule_holds_on_others() {
    let fleets = ["11", "12", "13"].map(|seed| {
        let sandbox = Sandbox::new();
        sandbox.peer(&in_repository("tools/workloads"), &["fleet", ".", "--seed", seed]).exits(0);
        sandbox
    });
    let flags = "--alert FastBurn --series series.om --incidents incidents.yaml --format json";
    // The whole search is too slow for a debug build.
    fleets[0].shell(&format!("burnlatch tune rules.yaml {flags} -o tuned.yaml --try window= --try threshold:6= --try keep_firing_for= --try latch= --try for=2m --try floor=3,5,10 --try threshold:14.4=17,19,22,29")).exits(0);
    let tuned = fleets[0].path("tuned.yaml");
    for fleet in &fleets[1..] {
        let scores = fleet.shell(&format!("burnlatch replay {} --against rules.yaml {flags}", tuned.display())).json()
            ["score"]
            .take();
        assert!(4 * scores["new"]["firings"].as_u64().unwrap() <= scores["old"]["firings"].as_u64().unwrap());
        for place in 0..9 {
            let detection = |version: &str| scores[version]["incidents"][place]["detection_seconds"].as_f64().unwrap();
            assert!(detection("new") <= detection("old") + 360.0);
        }
    }
}

#[test]
fn an_alert_that_never_resolves_does_not_win() {
    let tuning = tune_only(&gauge("expr: x > 5", |_| 20), &["keep_firing_for=2h"], &[]);
    assert_eq!(tuning["best"], Value::Null);
}

#[test]
fn an_incident_that_was_masked_is_not_given_up() {
    // The second is low, and was written down 18 minutes late.
    let sandbox = gauge("expr: x > 5", |incident| if incident == 1 { 10 } else { 20 })
        .file("i.yaml", incidents().replace("start: 300m", "start: 318m"));
    let tuning = tune_only(&sandbox, &["threshold=8,15"], &[]);
    assert_eq!(tuning["present"]["score"]["incidents"][1]["outcome"], "masked");
    assert_eq!(tuning["best"]["changes"], json!([{"knob": "threshold", "from": "5", "to": "8"}]));
}

#[test]
fn a_firing_that_begins_well_before_its_incident_is_pointed_out() {
    // The firing of minute 500 lasts into the incident.
    let sandbox = gauge("expr: x > 5", |_| 20).file("i.yaml", "- {name: third, start: 510m, end: 520m}\n");
    tune(&sandbox, &[]).exits(0).says("fires 10m before third").says("--grace 0s");
}

#[test]
fn another_services_incident_is_not_this_alerts() {
    let incidents = "- {start: 500m, end: 520m}\n- {name: theirs, start: 20m, end: 40m, labels: {service: search}}\n";
    let sandbox = gauge("expr: x > 5\n        labels: {service: cart}", |_| 20).file("i.yaml", incidents);
    let output = tune(&sandbox, &[]).exits(0).says("1 of 1 incident caught").says("Left out: 1 incident");
    assert!(!output.stdout.contains("missed") && !output.stdout.contains("rename"), "{}", output.stdout);
}

#[test]
fn an_alert_with_only_false_firings_keeps_made_up_outages() {
    let [rules, series] = ["testdata/noisy.yaml", "testdata/noisy.csv"].map(crate::common::in_repository);
    let sandbox = Sandbox::new().file("none.yaml", "[]\n");
    let flags = ["--incidents", "none.yaml", "--try", "window=", "--try", "floor=", "--format", "json"];
    let tuning = sandbox
        .run(&[&["tune", &rules, "--alert", "FastBurn", "--series", &series], &flags[..]].concat())
        .exits(0)
        .json();
    let outages: Vec<_> = tuning["made_up_outages"].as_array().unwrap().iter().map(|it| &it["what"]).collect();
    assert_eq!(outages[outages.len() - 2..], ["50% errors", "100% errors"]);
    assert_eq!((&tuning["present"]["cost"], &tuning["checked_as_deployed"]), (&32.into(), &true.into()));
    assert!((1..32).contains(&tuning["best"]["cost"].as_u64().unwrap()), "{tuning}");
}

#[test]
fn a_label_that_no_instance_can_match_is_named() {
    let sandbox = gauge("expr: x > 5\n        labels: {severity: page}", |_| 20)
        .file("i.yaml", "- {start: 100m, end: 120m, labels: {severity: SEV1}}\n");
    tune(&sandbox, &[]).exits(0).says("made-up outage").says("SEV1,").says("always page:");
}

#[test]
fn line_endings_and_a_last_comment_stay_where_they_are() {
    let rules = "groups:\r\n- name: g\r\n  rules:\r\n  - alert: A\r\n    expr: |\r\n      rate(bad[10m]) / rate(all[10m])\r\n      > 0.05 # Five percent.\r\n";
    let sandbox = counters(rules);
    tune_only(&sandbox, &["floor=5"], &[]);
    assert_eq!(sandbox.read("t.yaml"), format!("{rules}      unless increase(bad[10m]) < 5\r\n"));
}
