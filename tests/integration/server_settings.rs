//! What a replay asks a server about itself, and what it does when the server refuses, against servers of the test's own.

use serde_json::{Value, json};

use crate::common::Sandbox;
use crate::common::mock::{Mock, NO_SERIES, reply};
use crate::stored_series::{firings, minute, note};

const CONFIG: &str =
    "global: {evaluation_interval: 30s, rule_query_offset: 1m, external_labels: {cluster: eu, replica: a}}
alerting:
  alert_relabel_configs:
  - {action: labeldrop, regex: replica}
  - {source_labels: [cluster, alertname], regex: '(.*);(.*)', target_label: key, replacement: $2-$1}
  - {source_labels: [alertname], action: hashmod, modulus: 1000, target_label: shard}
  - {source_labels: [alertname], action: drop, regex: Quiet}";
const ALERTMANAGER: &str =
    "route: {receiver: r}\nreceivers: [{name: r, webhook_configs: [{url: 'http://127.0.0.1:1/'}]}]";

fn data(data: Value) -> String {
    reply("200 OK", &json!({"status": "success", "data": data}).to_string())
}

fn parameter<'a>(request: &'a str, name: &str) -> &'a str {
    request.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
}

/// The answer to a query for raw samples, from a series with `value(minute)` at each minute that has one.
fn raw(request: &str, labels: Value, value: fn(i64) -> Option<f64>) -> String {
    let window = parameter(request, "query").rsplit('[').next().unwrap().trim_end_matches(']');
    let window = window.parse::<burnlatch::Duration>().unwrap().millis() as f64 / 60_000.0;
    let end = parameter(request, "time").parse::<f64>().unwrap() / 60.0;
    let minutes = (end - window).floor() as i64 + 1..=end.floor() as i64;
    let values: Vec<_> = minutes.filter_map(|minute| Some(json!([60 * minute, value(minute)?.to_string()]))).collect();
    data(json!({"result": if values.is_empty() { json!([]) } else { json!([{"metric": labels, "values": values}]) }}))
}

/// A server that has only the series `x`, and says nothing of itself.
fn only_x(request: &str, value: fn(i64) -> Option<f64>) -> String {
    match parameter(request, "query") {
        "" => reply("404 Not Found", ""),
        query if query.starts_with("x[") => raw(request, json!({"__name__": "x"}), value),
        _ => reply("200 OK", NO_SERIES),
    }
}

/// `x` is 1 from minute 70 to 80. The server has a record of it loaded, whose stored samples are 1 from 90 to 100.
fn talkative(request: &str) -> String {
    let rules = json!([
        {"type": "recording", "name": "r", "query": "sum by (a) (x)"},
        {"type": "alerting", "name": "A", "query": "x > 0", "duration": 60, "labels": {}, "annotations": {"a": "b: 'c'"}},
    ]);
    let group = json!({"name": "g", "file": "/r.yml", "interval": 30, "lastEvaluation": "2026-01-01T00:00:15Z", "rules": rules});
    match request.split('?').next().unwrap() {
        "/api/v1/status/config" => data(json!({"yaml": CONFIG})),
        "/api/v1/status/flags" => data(json!({"query.lookback-delta": "2m", "rules.alert.resend-delay": "1m"})),
        "/api/v1/rules" => data(json!({"groups": [group]})),
        path if path.starts_with("/api/v1/label") => data(json!(["x"])),
        _ if parameter(request, "query").starts_with("r[") => {
            raw(request, json!({"__name__": "r"}), |minute| Some(f64::from((90..100).contains(&minute))))
        }
        _ => only_x(request, |minute| Some(f64::from((70..80).contains(&minute)))),
    }
}

fn project(rules: &str) -> Sandbox {
    Sandbox::new().file("r.yaml", format!("groups: [{{name: g, rules: [{rules}]}}]")).file("am.yml", ALERTMANAGER)
}

fn replay(sandbox: &Sandbox, server: &Mock, flags: &str) -> Value {
    sandbox.shell(&format!("burnlatch replay --prometheus {} --format json {flags}", server.url())).exits(0).json()
}

const HOUR: &str = "r.yaml --from 1h --to 2h";

#[test]
fn the_servers_clock_applies_and_flags_win() {
    let (server, sandbox) = (Mock::answering(talkative), project("{alert: A, expr: x > 0, for: 1m}"));
    let report = replay(&sandbox, &server, HOUR);
    assert_eq!((firings(&report, "A").as_str(), note(&report, "assumed").as_str()), ("72.25-81.25", ""));
    assert_eq!(report["agreement"]["only_replay"], 1);
    assert_eq!(firings(&replay(&sandbox, &server, &format!("{HOUR} --query-offset 0s")), "A"), "71.25-80.25");
    let slower = replay(&sandbox, &server, &format!("{HOUR} --interval 1m"));
    assert_eq!(slower["agreement"], Value::Null);
}

#[test]
fn what_a_server_does_not_say_is_listed_in_one_note() {
    let server = Mock::answering(|request| only_x(request, |_| Some(0.0)));
    let report = replay(&project("{alert: A, expr: x > 0}"), &server, &format!("{HOUR} --lookback 5m"));
    let expected = "an evaluation interval of 1m; no query offset; no external labels; a phase of 0 for `g`.";
    assert!(note(&report, "assumed").ends_with(expected), "{report}");
}

#[test]
fn alerts_are_sent_with_the_servers_labels_and_relabeling() {
    let sandbox = project("{alert: A, expr: x > 0}, {alert: Quiet, expr: x > 0}");
    let report = replay(
        &sandbox,
        &Mock::answering(talkative),
        &format!("{HOUR} --alertmanager am.yml --external-label cluster=us"),
    );
    // This is the lower half of the MD5 digest of `A`.
    let shard = (0x1a59_35b7_2eac_be29_u64 % 1000).to_string();
    assert_eq!(
        report["notifications"][0]["firing"],
        json!([{"alertname": "A", "cluster": "us", "key": "A-us", "shard": shard}])
    );
}

#[test]
fn a_stored_record_stands_in_only_for_the_very_rule_that_is_loaded() {
    let server = Mock::answering(talkative);
    let with = |expr: &str| {
        replay(&project(&format!("{{record: r, expr: '{expr}'}}, {{alert: B, expr: r > 0}}")), &server, HOUR)
    };
    let loaded = with("sum(x) by (a)");
    assert_eq!(firings(&loaded, "B"), "91.25-101.25");
    assert!(note(&loaded, "recording_given").contains("that the server has loaded (r)"));
    assert_eq!(firings(&with("max(x) by (a)"), "B"), "71.25-81.25");
    assert_eq!(firings(&with("sum(misspelt)"), "B"), "");
}

#[test]
fn the_servers_own_rules_are_replayed_saved_and_checked() {
    let (server, sandbox) = (Mock::answering(talkative), project("{alert: A, expr: x > 0, for: 1m}"));
    let live = replay(&sandbox, &server, "--from 1h --to 2h --save s.om.gz");
    assert_eq!(firings(&live, "A"), "72.25-81.25");
    assert_eq!(sandbox.run(&["replay", "--series", "s.om.gz", "--format", "json"]).exits(0).json(), live);
    sandbox.shell("burnlatch replay r.yaml --series s.om.gz --emit-test t.yaml && burnlatch test t.yaml").exits(0);
    let day = replay(&sandbox, &server, "--to 30h");
    assert_eq!(minute(&day["from"]), 6.0 * 60.0);

    let check = format!("burnlatch check --prometheus {} --lint none", server.url());
    sandbox.shell(&format!("{check} < /dev/null")).says("the server's own rules are checked").says("server:/r.yml");
    assert!(!sandbox.shell(&format!("{check} < r.yaml")).stdout.contains("server:"));
    let silent = Mock::answering(|_| data(json!({"groups": []})));
    sandbox.run(&["replay", "--prometheus", &silent.url()]).exits(1).says("has no rules loaded");
}

/// From minute 6000 on, `x` is 1 for 20 minutes, and after that for only 5 in each 10.
fn flapping(minute: i64) -> Option<f64> {
    Some(f64::from(minute >= 6000 && (minute < 6020 || minute % 10 < 5)))
}

#[test]
fn history_is_fetched_for_as_long_as_the_state_depends_on_it() {
    let server = Mock::answering(|request| only_x(request, flapping));
    let sandbox = project("{alert: A, expr: x > 0, for: 10m, keep_firing_for: 15m}");
    let soon = replay(&sandbox, &server, "r.yaml --from 106h --to 107h");
    assert_eq!((&soon["alerts"][0]["seconds"]["inactive"], note(&soon, "earlier_state")), (&json!(0), String::new()));
    assert_eq!(soon["alerts"][0]["seconds"]["pending"], 0);

    let late = replay(&sandbox, &server, "r.yaml --from 200h --to 201h");
    assert_eq!(late["alerts"][0]["instances"][0]["doubtful"], true);
    assert!(note(&late, "earlier_state").contains("at most 3d"));
}

#[test]
fn history_is_fetched_back_to_where_alertmanagers_timers_began() {
    let server = Mock::answering(|request| only_x(request, |minute| Some(f64::from(minute >= 6000))));
    let sandbox = project("{alert: A, expr: x > 0}");
    let report = replay(&sandbox, &server, "r.yaml --from 103h --to 105h --alertmanager am.yml");
    assert_eq!(minute(&report["notifications"][0]["time"]), 6000.5 + 245.0);
    let late = replay(&sandbox, &server, "r.yaml --from 200h --to 201h --alertmanager am.yml");
    assert!(note(&late, "earlier_state").contains("times of notifications are doubtful for A"));
}

#[test]
fn a_fall_that_the_server_does_not_count_as_a_reset_is_none() {
    let with_resets = |count: &'static str| {
        let server = Mock::answering(move |request| {
            if parameter(request, "query").starts_with("resets(") {
                let start: f64 = parameter(request, "start").parse().unwrap();
                return data(json!({"result": [{"metric": {}, "values": [[start, count]]}]}));
            }
            only_x(request, |minute| Some(10_000.0 + minute as f64 - if minute < 90 { 0.0 } else { 3.0 }))
        });
        firings(&replay(&project("{alert: A, expr: 'increase(x[5m]) > 100'}"), &server, HOUR), "A")
    };
    assert_eq!([with_resets("0"), with_resets("1")], ["", "90-94"]);
}

#[test]
fn victoria_metrics_nan_is_a_marker() {
    let server = Mock::answering(|request| match parameter(request, "query") {
        "vector(1)" => reply("200 OK", r#"{"data":{"result":[]},"stats":{"seriesFetched":"0"}}"#),
        _ => only_x(request, |minute| (minute <= 90).then_some(if minute < 90 { 1.0 } else { f64::NAN })),
    });
    assert_eq!(firings(&replay(&project("{alert: A, expr: absent(x)}"), &server, HOUR), "A"), "90-");
}

#[test]
fn matchers_narrow_only_the_selectors_that_keep_their_label_apart() {
    let server = Mock::answering(|request| match parameter(request, "query") {
        query if query.starts_with("x{") => raw(request, json!({"__name__": "x", "s": "a"}), |_| Some(1.0)),
        _ => only_x(request, |_| None),
    });
    let sandbox = project("{alert: A, expr: sum by (s) (x) > 0}, {alert: B, expr: y / on () group_left sum(z) > 0}");
    replay(&sandbox, &server, &format!("{HOUR} --match 's=\"a\"' --save s.om"));
    let asked = server.requests().join("\n");
    assert!(["query=x%7bs%3d%22a%22%7d%5b", "query=y%5b", "query=z%5b"].iter().all(|it| asked.contains(it)), "{asked}");
    sandbox.run(&["replay", "r.yaml", "--series", "s.om"]).says("fetched only for s=\"a\"");
}

#[test]
fn an_unknown_parameter_is_left_out_and_an_error_object_is_shown() {
    let refusal =
        |message: &str| reply("400 Bad Request", &json!({"error": {"code": 400, "message": message}}).to_string());
    let picky = Mock::answering(move |request| match request.contains("partial_response") {
        true => refusal("Unknown name \"partial_response\""),
        false => only_x(request, |minute| Some(f64::from(minute >= 90))),
    });
    let sandbox = project("{alert: A, expr: x > 0}");
    assert_eq!(firings(&replay(&sandbox, &picky, HOUR), "A"), "90-");
    assert_eq!(picky.requests().iter().filter(|it| it.contains("partial_response")).count(), 1);

    let server = Mock::answering(move |_| refusal("No such project"));
    sandbox.run(&["replay", "r.yaml", "--prometheus", &server.url()]).exits(1).says("400 Bad Request: No such project");
    sandbox.run(&["check", "r.yaml", "--prometheus", &server.url()]).exits(1).says("went unanswered");
}

#[test]
fn a_query_that_times_out_is_halved_and_a_redirect_is_named() {
    let slow = Mock::answering(|request| match parameter(request, "query").starts_with("x[1h") {
        true => {
            reply("503 Unavailable", r#"{"errorType":"timeout","error":"query timed out in expression evaluation"}"#)
        }
        false => only_x(request, |minute| Some(f64::from(minute >= 90))),
    });
    let sandbox = project("{alert: A, expr: x > 0}");
    assert_eq!(firings(&replay(&sandbox, &slow, HOUR), "A"), "90-");

    let moved = Mock::answering(|_| reply("308 Moved\r\nLocation: https://elsewhere.example/p?token=hunter", "<html>"));
    let output = sandbox.run(&["replay", "r.yaml", "--prometheus", &moved.url()]).exits(1);
    assert!(!output.says("to https://elsewhere.example/p").stderr.contains("hunter"));
}

#[test]
fn a_history_that_cannot_fit_is_refused_before_it_is_fetched() {
    let server = Mock::answering(|request| match parameter(request, "query").starts_with("sum(count_over_time(x") {
        true => data(json!({"result": [{"metric": {}, "values": [[1, "1e12"]]}]})),
        false => only_x(request, |_| Some(1.0)),
    });
    let output = project("{alert: A, expr: x > 0}").run(&["replay", "r.yaml", "--prometheus", &server.url()]);
    output.exits(1).says("do not fit").says("--pushdown");
    assert!(!server.requests().iter().any(|request| request.contains("query=x")));
}

#[test]
fn a_label_name_with_a_slash_is_escaped_as_the_api_asks() {
    let server = Mock::answering(|request| match request.split('?').next().unwrap() {
        "/api/v1/label/__name__/values" if parameter(request, "match[]").contains("carts") => data(json!([])),
        "/api/v1/label/__name__/values" => data(json!(["x"])),
        "/api/v1/labels" => data(json!(["a_b.io/name"])),
        "/api/v1/label/U__a__b_2e_io_2f_name/values" => data(json!(["cart"])),
        _ => only_x(request, |_| None),
    });
    let sandbox = project(r#"{alert: A, expr: 'x{"a_b.io/name"="carts"} > 0'}"#);
    sandbox
        .run(&["check", "r.yaml", "--prometheus", &server.url()])
        .exits(0)
        .says("missing-label")
        .says("did you mean `cart`");
}

#[test]
fn remote_read_goes_through_a_forwarding_proxy_too() {
    let proxy = Mock::answering(|request| talkative(request.trim_start_matches("http://prometheus.example")));
    let setting = format!("export HTTP_PROXY={} http_proxy= NO_PROXY= no_proxy=", proxy.url());
    project("{alert: A, expr: x > 0}")
        .shell(&format!("{setting}; burnlatch replay {HOUR} --prometheus http://prometheus.example"))
        .exits(0);
    assert!(proxy.requests().iter().any(|request| request.starts_with("post http://prometheus.example/api/v1/read ")));
}
