//! Who is notified, in a replay.

use crate::common::{Output, Sandbox};
use burnlatch::{Alertmanager, NotificationReason, ReadOptions, ReplayOptions, RuleSet, SeriesSet};
use serde_json::{Value, json};

const RULES: &str = "groups: [{name: g, rules: [
    {alert: Page, expr: x == 2, labels: {severity: page}},
    {alert: Ticket, expr: x >= 1, labels: {severity: ticket}}]}]";
const RECEIVERS: &str = "receivers:
  - {name: pager, webhook_configs: [{url: 'https://hooks.invalid/SECRET'}]}
  - {name: chat, slack_configs: [{api_url: 'https://hooks.invalid/SECRET'}]}
  - {name: both, slack_configs: [{api_url_file: f}], webhook_configs: [{url_file: f}]}
  - {name: nobody}
";
const PAGES_ONLY: &str = "route: {receiver: nobody, routes: [{matchers: [severity=page], receiver: pager}]}";
const INHIBITING: &str = "route: {receiver: chat, routes: [{matchers: [severity=page], receiver: pager}]}
inhibit_rules: [{source_matchers: [severity=page], target_matchers: [severity=ticket], equal: [service]}]";

/// Each service has a digit for each minute, and stays at the last through `minutes`.
fn sandbox(config: &str, minutes: usize, services: &[(&str, &str)]) -> Sandbox {
    let mut series = String::from("minute,service,x\n");
    for (service, digits) in services {
        for minute in 0..=minutes {
            let digit = digits.chars().nth(minute.min(digits.len() - 1)).unwrap();
            series +=
                &format!("{minute},{service},{}\n", if digit == '_' { "stale".into() } else { digit.to_string() });
        }
    }
    Sandbox::new().file("r.yaml", RULES).file("s.csv", series).file("am.yml", format!("{config}\n{RECEIVERS}"))
}

fn replay(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["replay", "r.yaml", "--series", "s.csv", "--alertmanager", "am.yml"], flags].concat())
}

fn report(sandbox: &Sandbox, flags: &[&str]) -> Value {
    replay(sandbox, &[&["--format", "json"], flags].concat()).exits(0).json()
}

/// `00:01:30 pager first +a -b`
fn sent(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for it in report(sandbox, flags)["notifications"].as_array().unwrap() {
        let text = |key: &str| it[key].as_str().unwrap();
        let mut line = format!("{} {} {}", text("time")[11..].trim_end_matches('Z'), text("receiver"), text("reason"));
        for (sign, key) in [('+', "firing"), ('-', "resolved")] {
            for alert in it[key].as_array().unwrap() {
                line += &format!(" {sign}{}", alert["service"].as_str().unwrap());
            }
        }
        lines.push(line);
    }
    lines
}

#[test]
fn a_group_is_sent_after_its_wait_and_then_at_its_intervals() {
    assert_eq!(
        sent(&sandbox(PAGES_ONLY, 30, &[("a", "0222222220"), ("b", "000222222222220")]), &[]),
        [
            "00:01:30 pager first +a",
            "00:06:30 pager new_alerts +a +b",
            "00:11:30 pager new_resolved +b -a",
            // Prometheus is still sending `a` as resolved.
            "00:16:30 pager all_resolved -a -b",
        ]
    );
}

#[test]
fn a_notification_has_its_exact_time_and_the_labels_that_the_receiver_gets() {
    let config = "route: {receiver: pager, group_by: [cluster, absent], group_wait: 1s250ms}";
    let flags = ["--external-label", "cluster=eu", "--external-label", "service=other"];
    let labels = json!({"alertname": "Ticket", "cluster": "eu", "service": "a", "severity": "ticket"});
    assert_eq!(
        report(&sandbox(config, 2, &[("a", "01")]), &flags)["notifications"],
        json!([{"time": "1970-01-01T00:01:01.250Z", "receiver": "pager", "group_labels": {"cluster": "eu"},
            "reason": "first", "firing": [labels], "resolved": [], "integrations": ["webhook"]}])
    );
}

#[test]
fn without_a_configuration_the_report_does_not_claim_that_nobody_was_notified() {
    let report = sandbox("", 2, &[("a", "2")]).shell("burnlatch replay r.yaml --series s.csv --format json").json();
    assert!(report.get("notifications").is_none());
}

#[test]
fn a_reminder_comes_at_the_first_turn_after_the_repeat_interval() {
    let config = "route: {receiver: chat, repeat_interval: 12m}";
    let expected = ["00:00:30 chat first +a", "00:15:30 chat repeat +a", "00:30:30 chat repeat +a"];
    let sandbox = sandbox(config, 40, &[("a", "1")]);
    assert_eq!(sent(&sandbox, &[]), expected);
    replay(&sandbox, &[]).says("repeat        1 firing: Ticket  service=a; 2 times, until 00:30");
}

#[test]
fn a_flap_within_the_interval_is_no_news_and_an_emptied_group_waits_anew() {
    let sandbox = sandbox(PAGES_ONLY, 20, &[("a", "22022220000002")]);
    assert_eq!(
        sent(&sandbox, &[]),
        ["00:00:30 pager first +a", "00:10:30 pager all_resolved -a", "00:13:30 pager first +a"]
    );
    replay(&sandbox, &[]).says("1 firing back too soon for the break to be sent (pager): Page  service=a");
}

#[test]
fn a_firing_that_is_over_before_the_wait_is_never_sent() {
    let sandbox = sandbox("route: {receiver: pager, group_wait: 90s}", 20, &[("a", "010")]);
    assert_eq!(sent(&sandbox, &[]), [""; 0]);
    replay(&sandbox, &[]).says("0 notifications").says("1 firing over before group_wait (pager): Ticket  service=a");
}

#[test]
fn each_integration_has_its_own_default_for_what_is_resolved() {
    let config = "route: {receiver: both, routes: [{receiver: chat, continue: true}, {}]}";
    let sandbox = sandbox(config, 9, &[("a", "10")]);
    assert_eq!(
        sent(&sandbox, &[]),
        ["00:00:30 chat first +a", "00:00:30 both first +a", "00:05:30 both all_resolved -a"]
    );
    let integrations = |place: usize| report(&sandbox, &[])["notifications"][place]["integrations"].clone();
    assert_eq!([integrations(1), integrations(2)], [json!(["webhook", "slack"]), json!(["webhook"])]);
}

#[test]
fn a_held_alert_is_firing() {
    let sandbox = sandbox(PAGES_ONLY, 12, &[("a", "22______20")]);
    assert_eq!(
        sent(&sandbox, &["--on-unknown", "hold"]),
        ["00:00:30 pager first +a", "00:10:30 pager all_resolved -a"]
    );
    assert_eq!(sent(&sandbox, &[])[1], "00:05:30 pager all_resolved -a");
}

#[test]
fn an_alert_that_is_not_asked_for_still_inhibits() {
    let sandbox = sandbox(INHIBITING, 12, &[("a", "22222221"), ("b", "1"), ("c", "220")]);
    let all = ["00:00:30 chat first +b", "00:10:30 chat new_alerts +a +b"];
    assert_eq!(sent(&sandbox, &["--alert", "Ticket"]), all);
    assert_eq!(sent(&sandbox, &["--match", r#"severity="ticket",service="a""#]), all[1..]);
    assert_eq!(sent(&sandbox, &["--alert", "Ticket", "--from", "5m"]), all[1..]);
    replay(&sandbox, &[])
        .says(r#"1 firing inhibited (chat), by Page{service="c", severity="page"} (am.yml:2): Ticket  service=c"#)
        .says("1 firing inhibited at first, and sent up to 10m30s late (chat), by Page{service=")
        .says("Ticket  service=c: inhibited by Page{");
}

#[test]
fn any_firing_source_inhibits() {
    let config = INHIBITING.replace("equal: [service]", "equal: []");
    let sandbox = sandbox(&config, 12, &[("a", "2"), ("b", "020"), ("c", "1")]);
    assert!(sent(&sandbox, &[]).iter().all(|line| line.contains("pager")));
}

#[test]
fn silences_are_read_as_amtool_prints_them_or_as_yaml() {
    let json = r#"[{"id": "1", "status": {"state": "expired"}, "comment": "x", "startsAt": "1970-01-01T00:00:00.000Z",
        "endsAt": "1970-01-01T01:07:00+01:00", "matchers": [{"isEqual": true, "isRegex": true, "name": "service", "value": "a|b"}]}]"#;
    let yaml = "- {matchers: [service=a], startsAt: 1970-01-01 00:00:00, endsAt: 1970-01-01 00:07:00}";
    let sandbox = sandbox(PAGES_ONLY, 12, &[("a", "2")]).file("s.json", json).file("s.yaml", yaml);
    for file in ["s.json", "s.yaml"] {
        assert_eq!(sent(&sandbox, &["--silences", file]), ["00:10:30 pager first +a"]);
    }
    let sandbox = sandbox.file("later.yaml", yaml.replace("1970", "1980")).file("bad.yaml", "- {matchers: [a=b]}");
    replay(&sandbox, &["--silences", "later.yaml"]).says("No silence lies within this replay");
    replay(&sandbox, &["--silences", "bad.yaml"]).exits(1).says("a silence needs `startsAt`").says("bad.yaml:1");
}

#[test]
fn time_intervals_and_nights_are_in_their_own_zones() {
    let config = |key: &str| {
        format!(
            "route: {{receiver: nobody, routes: [{{receiver: pager, {key}: [early]}}]}}
time_intervals: [{{name: early, time_intervals: [
    {{times: [{{start_time: '05:00', end_time: '05:38'}}], weekdays: [thursday], location: Asia/Kolkata}}]}}]"
        )
    };
    let muted = sandbox(&config("mute_time_intervals"), 12, &[("a", "1")]);
    assert_eq!(sent(&muted, &[]), ["00:10:30 pager first +a"]);
    assert_eq!(
        sent(&sandbox(&config("active_time_intervals"), 12, &[("a", "1111110")]), &[]),
        ["00:00:30 pager first +a"]
    );
    replay(&muted, &[]).says("1 notification of something firing, 1 at night");
    replay(&muted, &["--timezone", "Asia/Tokyo"])
        .says("1 notification of something firing, 0 at night (22:00 to 07:00 Asia/Tokyo)");
}

#[test]
fn two_configurations_are_compared_on_the_same_alerts() {
    let old = format!("route: {{receiver: pager, group_wait: 0s}}\n{RECEIVERS}");
    let sandbox = sandbox(PAGES_ONLY, 12, &[("a", "2"), ("b", "1")]).file("old.yml", old);
    let flags = ["--against-alertmanager", "old.yml"];
    replay(&sandbox, &flags)
        .exits(0)
        .says("No difference in firings")
        .says("pager is no longer told of 2 firings, the first at 00:00: Ticket  service=a|b")
        .says("pager: 1 of its firings reached it later, by 30s");
    let difference = &report(&sandbox, &flags)["notifications"];
    assert_eq!(
        [&difference["lost"][0]["time"], &difference["gained"][0]["time"]],
        ["1970-01-01T00:00:00Z", "1970-01-01T00:00:30Z"]
    );
    replay(&sandbox, &["--against-alertmanager", "am.yml"]).says("No difference in 1 notification");
}

#[test]
fn no_output_has_a_secret_even_where_the_configuration_is_wrong() {
    let sandbox = sandbox(INHIBITING, 12, &[("a", "2")]);
    let mut outputs =
        vec![replay(&sandbox, &["--details", "--html", "p.html"]), replay(&sandbox, &["--format", "json"])];
    assert!(!sandbox.read_page("p.html").contains("SECRET"));
    for wrong in [
        "{url: 'ftp://SECRET'}",
        "{url: 'https://SECRET', sendresolved: true}",
        "{url:https://SECRET}",
        "{url: 'https://SECRET}",
        "{url: *SECRET}",
        "'https://SECRET'",
        "{url: 'https://x', http_config: {bearer_token: [SECRET]}, timeout: SECRET}",
    ] {
        let config = format!("route: {{receiver: a}}\nreceivers: [{{name: a, webhook_configs: [{wrong}]}}]\n");
        let sandbox = Sandbox::new().file("am.yml", config);
        for format in ["text", "json", "sarif", "github"] {
            outputs
                .push(sandbox.run(&["check", "--alertmanager", "am.yml", "--format", format]).exits(1).says("am.yml"));
        }
    }
    for Output { stdout, stderr, .. } in outputs {
        assert!(!(stdout.clone() + &stderr).contains("SECRET"), "{stdout}{stderr}");
    }
}

#[test]
fn the_configuration_is_never_overwritten() {
    replay(&sandbox(PAGES_ONLY, 2, &[("a", "2")]), &["--html", "am.yml"]).exits(2).says("--force");
}

#[test]
fn the_library_gives_notifications() {
    let mut options = ReplayOptions::default();
    options.alertmanager = Some(Alertmanager::parse("am.yml", &format!("{PAGES_ONLY}\n{RECEIVERS}")).unwrap());
    let series = SeriesSet::parse("s.csv", "minute,x\n0,2\n1,2\n", &ReadOptions::default()).unwrap();
    let report = burnlatch::replay(&RuleSet::parse("r.yaml", RULES).unwrap(), &series, &options).unwrap();
    let [only] = &report.notifications.unwrap()[..] else { panic!() };
    assert_eq!((&*only.receiver, only.reason, only.time.millis()), ("pager", NotificationReason::First, 30_000));
}
