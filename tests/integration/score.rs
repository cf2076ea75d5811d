//! `replay --incidents`.

use crate::common::{Output, Sandbox};
use serde_json::{Value, json};

const RULES: &str = "groups: [{name: g, rules: [{alert: A, expr: x > 0}, {alert: Never, expr: x > 5}]}]";
const INCIDENTS: &str = "
- {name: second, start: 1970-01-01T03:20:00Z, end: 1970-01-01T03:30:00Z, labels: {service: b}}
- {name: first, start: 1970-01-01T01:40:00Z, end: 1970-01-01T02:00:00Z, labels: {service: a, zone: z}}
- {name: unseen, start: 1970-01-01T05:00:00Z, end: 1970-01-01T05:10:00Z, labels: {service: a}}
";

/// `a` fires from 85, which is over before its incident, and from 135 and 137; `b` from 100 and 184, which is a minute too soon for its incident.
fn sandbox() -> Sandbox {
    let mut series = String::from("minute,service,x,down\n");
    for minute in 0..400 {
        let a = (85..90).contains(&minute) || minute == 135 || minute == 137;
        let b = minute == 100 || (184..205).contains(&minute);
        series += &format!(
            "{minute},a,{},{}\n{minute},b,{},0\n",
            u8::from(a),
            u8::from((100..120).contains(&minute)),
            u8::from(b)
        );
    }
    Sandbox::new().file("r.yaml", RULES).file("s.csv", series).file("i.yaml", INCIDENTS)
}

fn replay(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["replay", "r.yaml", "--series", "s.csv"], flags].concat())
}

fn score(sandbox: &Sandbox, flags: &[&str]) -> Value {
    replay(sandbox, &[&["--format", "json"], flags].concat()).exits(0).json()["score"].take()
}

fn outcomes(score: &Value) -> Value {
    let row = |it: &Value| json!([it["outcome"], it["detection_seconds"], it["reset_seconds"], it["firings"]]);
    score["incidents"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_firing_belongs_to_an_incident_by_its_start_and_the_labels_that_both_have() {
    let score = score(&sandbox(), &["--incidents", "i.yaml"]);
    assert_eq!(
        outcomes(&score),
        json!([["masked", null, null, 0], ["caught", 2100, 960, 1], ["missed", null, null, 0]])
    );
    assert_eq!(json!([score["firings"], score["false_firings"], score["precision"]]), json!([5, 4, 0.2]));
    assert_eq!(score["recall"], 1.0 / 3.0);
    replay(&sandbox(), &["--incidents", "i.yaml"])
        .says("1 of 3 incidents caught, 1 masked, 1 missed")
        .says("narrow nothing: zone");
}

#[test]
fn grace_the_span_and_the_filters_bear_on_the_score() {
    let sandbox = sandbox();
    let with = |flags: &[&str]| score(&sandbox, &[&["--incidents", "i.yaml"], flags].concat());
    assert_eq!(outcomes(&with(&["--grace", "16m"]))[0], json!(["caught", -960, -300, 1]));
    assert_eq!(outcomes(&with(&["--grace", "16m", "--to", "203m"]))[0], json!(["caught", -960, null, 1]));
    assert_eq!(with(&["--alert", "Never"])["precision"], Value::Null);
    assert_eq!(outcomes(&with(&["--match", r#"service="b""#])), json!([["masked", null, null, 0]]));
    // The firing that is on at the start of the report did not begin there.
    let late = with(&["--from", "195m"]);
    assert_eq!(json!([outcomes(&late)[0][0], late["firings"]]), json!(["masked", 0]));
    replay(&sandbox, &["--incidents", "i.yaml", "--from", "195m"]).says("outside the replay: 1 of 3 incidents");
}

#[test]
fn a_table_as_people_save_it_gives_the_lists_result() {
    let expected = outcomes(&score(&sandbox(), &["--incidents", "i.yaml"]));
    let rows = |separator: &str, labels: [&str; 3]| -> String {
        let times = [["03:20", "03:30"], ["01:40", "02:00"], ["05:00", "05:10"]];
        let row = |([start, end], labels): ([&str; 2], &str)| {
            ["x", &format!("1970-01-01 {start}"), &format!("1 Jan 1970 {end}"), labels].join(separator) + "\r\n"
        };
        times.into_iter().zip(labels).map(row).collect()
    };
    for table in [
        format!("name,start,end,labels\n{}", rows(",", ["service=b", "service=a,zone=z", r#""{service=""a""}""#])),
        format!(
            "\u{feff}Incidents, Q1\n\nName;Start time;End time;Labels\n{};;;\n",
            rows(";", ["service: b", r#"{"service": "a"}"#, "service=a zone=z"])
        ),
        format!("name\tstart\tend\tService\n{}", rows("\t", ["b", "a", "a"])),
    ] {
        assert_eq!(outcomes(&score(&sandbox().file("i.csv", &table), &["--incidents", "i.csv"])), expected, "{table}");
    }
}

#[test]
fn a_wrong_incident_is_refused_at_its_line() {
    for (text, line, said) in [
        ("name,start,end\n\na,10m,20m\nb,30m,20m\n", 4, "ends before it starts"),
        ("name,start,end\na,10m,\n", 2, "has no `end`"),
        ("name,start,end,labels\na,10m,20m,cart\n", 2, "labels cannot be read"),
        ("name,start,end\na,01/02/1970,03/02/1970\n", 2, "--date-order"),
        ("- {name: a, start: 10m, end: 20m}\n- {name: b, start: 10m}\n", 2, "needs `end`"),
        ("name,when\na,10m\n", 1, "no list of incidents"),
    ] {
        replay(&sandbox().file("bad", text), &["--incidents", "bad"]).exits(1).says(said).says(&format!("bad:{line}:"));
    }
}

#[test]
fn incidents_can_be_taken_from_the_series() {
    let score = score(&sandbox(), &["--incidents-when", "down == 1", "--alert", "A"]);
    assert_eq!(outcomes(&score), json!([["caught", 2100, 960, 1]]));
    assert_eq!(score["incidents"][0]["labels"], json!({"service": "a"}));
    replay(&sandbox(), &["--incidents-when", "dwn == 1"]).exits(1).says("never has data").says("down");
}

#[test]
fn a_missed_incident_fails_the_check_and_so_does_a_list_that_cannot_be_judged() {
    let check = |flags: &[&str]| replay(&sandbox(), &[&["--incidents", "i.yaml", "--fail-missed"], flags].concat());
    check(&[]).exits(1).says("missed: unseen");
    check(&["--against", "r.yaml"]).exits(1);
    check(&["--to", "250m"]).exits(0);
    check(&["--to", "50m"]).exits(1).says("no incident lies within the replay");
}

#[test]
fn scores_are_compared_and_notifications_counted() {
    let config =
        "route: {receiver: a, group_by: [service]}\nreceivers: [{name: a, slack_configs: [{api_url_file: f}]}]";
    let sandbox = sandbox().file("old.yaml", RULES.replace("x > 0", "x > 0, for: 2m")).file("am.yml", config);
    let flags = ["--incidents", "i.yaml", "--against", "old.yaml"];
    replay(&sandbox, &flags).says("0 → 1 masked, 2 → 1 missed").says("caught → masked").says("– → 35m");
    replay(&sandbox, &[&flags[..], &["--format", "markdown"]].concat()).says("| caught → masked |");
    assert_eq!(score(&sandbox, &flags)["old"]["firings"], 2);
    let score = score(&sandbox, &["--incidents", "i.yaml", "--alertmanager", "am.yml"]);
    assert_eq!([&score["notifications"], &score["false_notifications"]], [4, 3]);
    assert_eq!([&score["incidents"][1]["notifications"], &score["incidents"][1]["notified_seconds"]], [1, 2130]);
}

#[test]
fn a_filter_that_leaves_no_incident_fails() {
    let sandbox = sandbox().file("b.yaml", "- {start: 200m, end: 210m, labels: {service: b}}");
    replay(&sandbox, &["--incidents", "b.yaml", "--match", r#"service="a""#, "--fail-missed"])
        .exits(1)
        .says("leaves no incident");
}

#[test]
fn incidents_are_looked_for_at_the_shortest_interval_and_with_the_features() {
    let rules = "groups: [{name: usual, rules: [{alert: A, expr: x > 0}]},
        {name: quick, interval: 10s, rules: [{alert: B, expr: x > 0}]}]";
    let rows: String = (0..30).map(|step| format!("{},{}\n", 1_700_000_040 + 10 * step, u8::from(step == 8))).collect();
    let sandbox = Sandbox::new().file("r.yaml", rules).file("s.csv", format!("time,x\n{rows}"));
    let flags = ["--incidents-when", "limitk(1, x == 1)", "--enable-feature", "promql-experimental-functions"];
    assert_eq!(outcomes(&score(&sandbox, &flags)), json!([["caught", 0, 0, 1]]));
}
