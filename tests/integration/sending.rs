//! What Prometheus sends to Alertmanager when a rule fails, exceeds its limit, or resolves under a silence.

use crate::common::Sandbox;
use crate::stored_series::{minute, sandbox};

const CONFIG: &str = "route: {receiver: r, group_wait: 30s, group_interval: 1m}
receivers: [{name: r, webhook_configs: [{url: 'http://127.0.0.1:1/'}]}]";

fn sent(sandbox: Sandbox, flags: &[&str]) -> Vec<String> {
    let usual = ["replay", "r.yaml", "--series", "s.om", "--alertmanager", "am.yml", "--format", "json"];
    let report = sandbox.file("am.yml", CONFIG).run(&[&usual, flags].concat()).json();
    let all = report["notifications"].as_array().unwrap().iter();
    all.map(|it| format!("{} {}", minute(&it["time"]), it["reason"].as_str().unwrap())).collect()
}

fn failing(second_series: &str) -> Sandbox {
    let columns = [("x", "1x30"), (r#"y{n="1"}"#, "1x30"), (r#"y{n="2"}"#, second_series)];
    sandbox("{alert: A, expr: x * on () y}", &columns)
}

#[test]
fn an_alert_lapses_while_its_rule_fails_and_pages_again_at_once() {
    // It is sent at every second step, last at minute 8, and is valid for four.
    assert_eq!(sent(failing("_x10 1x10 stale"), &[]), ["0.5 first", "12.5 all_resolved", "20 first"]);
    assert_eq!(sent(failing("_x10 1 stale"), &[]), ["0.5 first"]);
    assert_eq!(sent(failing("_x10 1x10 stale"), &["--resend-delay", "5m"]), ["0.5 first"]);
}

#[test]
fn a_rule_over_its_limit_sends_nothing() {
    let limited = |second_series: &str| {
        let sandbox = sandbox("", &[(r#"x{i="a"}"#, "1x30"), (r#"x{i="b"}"#, second_series)]);
        sent(sandbox.file("r.yaml", "groups: [{name: g, limit: 1, rules: [{alert: A, expr: x > 0}]}]"), &[])
    };
    assert_eq!(limited("0x9 1x2 0x19"), ["0.5 first"]);
    assert_eq!(limited("0x9 1x10 0x11"), ["0.5 first", "12.5 all_resolved", "19.5 first"]);
}

#[test]
fn an_alert_that_resolves_under_a_silence_is_reported_when_it_is_sent_again() {
    let with_silence_until = |end: &str| {
        let silence = format!(
            "[{{matchers: ['alertname=\"A\"'], startsAt: '1970-01-01T00:03:00Z', endsAt: '1970-01-01T00:{end}:00Z'}}]"
        );
        let sandbox = sandbox("{alert: A, expr: x > 0}", &[("x", "1x5 0x40")]).file("silences.yaml", silence);
        sent(sandbox, &["--silences", "silences.yaml"])
    };
    assert_eq!(with_silence_until("10"), ["0.5 first", "11 all_resolved"]);
    assert_eq!(with_silence_until("25"), ["0.5 first"]);
}

#[test]
fn what_a_restarted_server_sends_before_it_has_found_alertmanager_is_lost() {
    let values = "1x10 _x20 1x10";
    let sandbox = sandbox("{alert: A, expr: x > 0}", &[("x", values), (r#"ALERTS{alertname="Watchdog"}"#, values)]);
    assert_eq!(sent(sandbox, &[]), ["0.5 first", "12.5 all_resolved", "32 first"]);
}
