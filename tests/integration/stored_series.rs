//! Series files that hold what a server's rules wrote: records, `ALERTS`, and the traces of an outage.

use serde_json::{Value, json};

use crate::common::Sandbox;

/// Each column is a series and its values at each minute, where `_` is no sample and `1x3` is three times 1.
pub fn sandbox(rules: &str, columns: &[(&str, &str)]) -> Sandbox {
    let mut text = String::new();
    for (series, values) in columns {
        let expand = |word: &str| match word.split_once('x') {
            Some((value, count)) => vec![value.to_owned(); count.parse().unwrap()],
            None => vec![word.to_owned()],
        };
        for (minute, value) in values.split(' ').flat_map(expand).enumerate().filter(|(_, value)| value != "_") {
            text += &format!("{series} {value} {}\n", 60 * minute);
        }
    }
    Sandbox::new().file("s.om", text + "# EOF\n").file("r.yaml", format!("groups: [{{name: g, rules: [{rules}]}}]"))
}

fn report(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.run(&[&["replay", "r.yaml", "--series", "s.om", "--format", "json"], flags].concat()).json()
}

pub fn minute(time: &Value) -> f64 {
    chrono::DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap().timestamp_millis() as f64 / 60_000.0
}

/// Such as `3-5 9-`, in minutes.
pub fn firings(report: &Value, alert: &str) -> String {
    let is_alerting = |state: &Value| state == "firing" || state == "held";
    let mut text = String::new();
    for transition in report["transitions"].as_array().unwrap().iter().filter(|it| it["alert"] == alert) {
        match (is_alerting(&transition["from"]), is_alerting(&transition["to"])) {
            (false, true) => text += &format!(" {}-", minute(&transition["time"])),
            (true, false) => text += &minute(&transition["time"]).to_string(),
            _ => {}
        }
    }
    text.trim().to_owned()
}

pub fn note(report: &Value, kind: &str) -> String {
    let notes = report["notes"].as_array().unwrap().iter().filter(|note| note["kind"] == kind);
    notes.map(|note| note["message"].as_str().unwrap()).collect()
}

#[test]
fn a_rule_runs_wherever_its_input_fills_its_windows() {
    let rules = "{record: r, expr: 'max_over_time(x[3m])'}, {alert: A, expr: r > 0}";
    let sandbox = sandbox(rules, &[("x", "0x10"), ("r", "1x10")]);
    let usual = report(&sandbox, &[]);
    assert_eq!(firings(&usual, "A"), "0-3");
    assert!(note(&usual, "recording_given").contains("r until 1970-01-01T00:03:00Z"));
    assert_eq!(firings(&report(&sandbox, &["--recompute"]), "A"), "");
}

#[test]
fn stored_series_stand_in_where_the_input_is_missing_or_has_ended() {
    let rules = "{record: r, expr: x}, {record: rr, expr: r * 2}, {alert: A, expr: rr > 0}";
    assert_eq!(firings(&report(&sandbox(rules, &[("r", "0 1 1 0"), ("rr", "0x4")]), &[]), "A"), "1-3");
    assert_eq!(firings(&report(&sandbox(rules, &[("x", "0x3"), ("r", "1x12 0")]), &[]), "A"), "3-12");
}

#[test]
fn a_record_that_was_deployed_late_does_not_blind_the_time_before() {
    let rules = "{record: r, expr: sum(x)}, {alert: A, expr: r > 5}";
    assert_eq!(firings(&report(&sandbox(rules, &[("x", "0 9 9 0x7"), ("r", "_x6 0x4")]), &[]), "A"), "1-3");
}

#[test]
fn an_edit_of_a_rules_labels_or_matchers_takes_its_old_series_away() {
    let columns = [(r#"x{job="a"}"#, "0x3"), (r#"x{job="b"}"#, "0x3"), (r#"r{job="b"}"#, "1x3")];
    for expr in [r#"sum by (job) (x{job="a"})"#, "sum(x)"] {
        let rules = format!("{{record: r, expr: '{expr}'}}, {{alert: A, expr: r > 0}}");
        assert_eq!(firings(&report(&sandbox(&rules, &columns), &[]), "A"), "", "{expr}");
    }
    // No input of this job was given, so the stored series is all that there is.
    let rules = "{record: r, expr: sum by (job) (x)}, {alert: A, expr: r > 0}";
    assert_eq!(firings(&report(&sandbox(rules, &[columns[0], columns[2]]), &[]), "A"), "0-");
}

#[test]
fn rules_of_one_name_each_have_their_own_stored_series() {
    let rules = r#"{record: r, expr: 'a{x="1"}'}, {record: r, expr: 'a{x="2"}'}, {alert: A, expr: r > 0}"#;
    let columns = [(r#"a{x="1"}"#, "0 0"), (r#"r{x="1"}"#, "1 1"), (r#"r{x="2"}"#, "0 1")];
    assert_eq!(firings(&report(&sandbox(rules, &columns), &[]), "A"), "1-");
}

#[test]
fn a_replay_over_stored_series_can_be_pinned_in_a_test() {
    let rules = "{record: r, expr: 'max_over_time(x[3m])'}, {alert: A, expr: r > 0}";
    let sandbox = sandbox(rules, &[("x", "0x10"), ("r", "1x10")]);
    for flag in ["", "--recompute", "--lookback 1m"] {
        let script =
            format!("burnlatch replay r.yaml --series s.om {flag} --emit-test t.yaml && burnlatch test t.yaml");
        sandbox.shell(&script).exits(0);
    }
    sandbox.shell("sed -i 's/r > 0/r > 1/' r.yaml; burnlatch test t.yaml").exits(1).says("not firing");
}

const FIRING: &str = r#"ALERTS{alertname="A",alertstate="firing"}"#;
const WATCHDOG: &str = r#"ALERTS{alertname="Watchdog",alertstate="firing"}"#;

#[test]
fn firings_are_compared_with_stored_alerts() {
    let rules = "{alert: A, expr: x > 0}, {alert: New, expr: x > 0}";
    let sandbox = sandbox(rules, &[("x", "0x10 1x10 0x10 1x10 0x30"), (FIRING, "_x11 1x10 _x30 1x10")]);
    let agreement = &report(&sandbox, &[])["agreement"];
    assert_eq!(
        ["firings", "same", "only_server", "only_replay"].map(|key| &agreement[key]),
        [&json!(3), &json!(1), &json!(1), &json!(1)]
    );
    let text = sandbox
        .run(&["replay", "r.yaml", "--series", "s.om"])
        .says("1 of 3 firings agree with the server, leaving out 1 alert");
    text.says("A: 00:30 to 00:40 only in the replay. Likely cause: ").says("A: 00:51 to 01:01 only on the server");
}

#[test]
fn nothing_fires_while_the_server_is_down_and_only_its_own_series_show_that() {
    let (rules, up) = ("{alert: A, expr: absent(up), for: 3m}", ("up", "1x10 _x25 1x10"));
    let down = report(&sandbox(rules, &[up, (WATCHDOG, "1x10 _x25 1x10")]), &[]);
    assert_eq!(
        (firings(&down, "A"), minute(&down["outages"][0]["from"]), minute(&down["outages"][0]["to"])),
        (String::new(), 10.0, 35.0)
    );
    assert_eq!(firings(&report(&sandbox(rules, &[up]), &[]), "A"), "17-35");
    assert_eq!(firings(&report(&sandbox(rules, &[up, (WATCHDOG, "1x45")]), &[]), "A"), "17-35");
}

#[test]
fn for_is_restored_after_an_outage_as_in_prometheus() {
    let after = |wait: &str, minutes_down: usize| {
        let values = format!("1x21 _x{minutes_down} 1x100");
        let rules = format!("{{alert: A, expr: x > 0, for: {wait}}}");
        firings(&report(&sandbox(&rules, &[("x", &values), (WATCHDOG, &values)]), &[]), "A")
    };
    // Below the grace period nothing is restored. Otherwise it is, after the second evaluation.
    assert_eq!(after("5m", 9), "5-21 35-");
    assert_eq!(after("15m", 9), "15-21 32-");
    // Less than the grace period was left, and then more.
    assert_eq!(after("25m", 9), "42-");
    assert_eq!(after("40m", 9), "52-");
    // Past the outage tolerance the wait begins again.
    assert_eq!(after("15m", 69), "15-21 105-");
}

#[test]
fn vmalert_keeps_a_label_that_the_rule_replaces() {
    let groups =
        "[{name: g, rules: [{record: r, expr: q, labels: {zone: z}}, {alert: A, expr: r > 0, labels: {team: core}}]}]";
    let columns = [(r#"q{team="a",zone="1"}"#, "1"), (r#"q{team="core",zone="2"}"#, "1")];
    let sandbox = sandbox("", &columns).file("r.yaml", format!("kind: VMRule\nspec: {{groups: {groups}}}"));
    let instances = report(&sandbox, &[])["alerts"][0]["instances"].clone();
    assert_eq!(
        instances[0]["labels"],
        json!({"exported_team": "a", "exported_zone": "1", "team": "core", "zone": "z"})
    );
    assert_eq!(instances[1]["labels"], json!({"exported_zone": "2", "team": "core", "zone": "z"}));

    let case = "{groupname: g, alertname: A, exp_alerts: [{exp_labels: {team: core, exported_team: a, zone: z}}]}";
    let test = format!(
        "rule_files: [plain.yaml]\ntests: [{{input_series: [{{series: 'q{{team=\"a\"}}', values: '1'}}], alert_rule_test: [{case}]}}]"
    );
    let sandbox = sandbox.file("plain.yaml", format!("groups: {groups}")).file("t.yaml", &test);
    sandbox.run(&["test", "t.yaml"]).exits(0);
    sandbox.pipe(test.replace("groupname: g", "groupname: h"), &["test", "-"]).exits(1).says("no group is named `h`");
}
