//! Plays random alerts to the real Alertmanager, and compares each notification with a replay's.
//!
//! `BATCHES=20` runs that many batches in place of one, and `SEED` names the first.

mod scenario;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::common::Sandbox;
use crate::common::server::Server;
use crate::webhook::{REASONS, Received, Webhook, key, now};
use scenario::{SECONDS, Scenario, date};
use serde_json::{Value, json};

/// How late a real notification may be, in milliseconds. A wrong timer is out by a second at least.
const TOLERANCE: i64 = 350;
/// A machine that held the test up for so many milliseconds may have changed the outcome.
const STALL: i64 = 150;
const MOST_TRIES: usize = 5;

/// For each notification's receiver and contents, the times at which it comes.
type Sent = BTreeMap<String, Vec<i64>>;

fn post(server: &Server, path: &str, body: &Value) {
    let request = ureq::post(format!("{}/api/v2/{path}", server.url)).content_type("application/json");
    request.send(body.to_string()).unwrap();
}

/// Returns by how much it ever overslept.
fn wait_until(time: i64) -> i64 {
    let mut worst = 0;
    while now() < time {
        let before = now();
        std::thread::sleep(Duration::from_millis((time - before).clamp(0, 10) as u64));
        worst = worst.max(now() - before - 10);
    }
    worst
}

/// Sends each change as Prometheus would. Returns the worst delay.
fn play(scenario: &Scenario, server: &Server, start: i64) -> i64 {
    let mut worst = 0;
    let mut since = vec![None; scenario.alerts.len()];
    for second in 0..SECONDS {
        let time = start + 1000 * second as i64;
        let mut changes = Vec::new();
        for (alert, since) in scenario.alerts.iter().zip(&mut since) {
            let mut labels = alert.labels.clone();
            labels["cluster"] = json!("c1");
            if alert.is_firing[second] && since.is_none() {
                *since = Some(time);
                changes.push(json!({"labels": labels, "startsAt": date(time), "endsAt": date(time + 240_000)}));
            } else if let Some(began) = since.take_if(|_| !alert.is_firing[second]) {
                changes.push(json!({"labels": labels, "startsAt": date(began), "endsAt": date(time)}));
            }
        }
        worst = worst.max(wait_until(time));
        post(server, "alerts", &json!(changes));
        worst = worst.max(now() - time);
    }
    worst.max(wait_until(start + 1000 * SECONDS as i64 + TOLERANCE))
}

fn real(received: Vec<Received>, start: i64) -> Sent {
    let mut sent = Sent::new();
    for received in received {
        sent.entry(key(&received.as_reported())).or_default().push(received.time - start);
    }
    sent
}

fn replayed(scenario: &Scenario, sandbox: Sandbox, start: i64) -> Value {
    let mut series = String::from("time,case,severity,service,region,kind,up\n");
    for alert in &scenario.alerts {
        let labels =
            ["case", "severity", "service", "region", "alertname"].map(|name| alert.labels[name].as_str().unwrap());
        for second in 0..=SECONDS {
            let value = u8::from(alert.is_firing[second.min(SECONDS - 1)]);
            series += &format!("{},{},{value}\n", date(start + 1000 * second as i64), labels.join(","));
        }
    }
    let rule = |name| json!({"alert": name, "expr": format!(r#"max without (kind) (up{{kind="{name}"}}) == 1"#)});
    let rules = json!({"groups": [{"name": "g", "interval": "1s", "rules": (["A0", "A1", "A2"].map(rule))}]});
    let sandbox = sandbox.file("s.csv", series).file("r.yaml", rules.to_string());
    let flags = "--alertmanager alertmanager.yml --silences silences.json --external-label cluster=c1";
    sandbox.shell(&format!("burnlatch replay r.yaml --series s.csv --format json {flags}")).exits(0).json()
}

fn modelled(report: &Value, start: i64) -> Sent {
    let mut sent = Sent::new();
    for notification in report["notifications"].as_array().unwrap() {
        let time = chrono::DateTime::parse_from_rfc3339(notification["time"].as_str().unwrap()).unwrap();
        sent.entry(key(notification)).or_default().push(time.timestamp_millis() - start);
    }
    sent
}

/// The replay's report, if it agrees. Nothing if the machine was too busy to tell.
fn compare(seed: u64) -> Option<Value> {
    let webhook = Webhook::start();
    let start = now() / 1000 * 1000 + 4000;
    let scenario = Scenario::new(seed, start, &webhook.url);
    let sandbox = Sandbox::new().file("alertmanager.yml", scenario.config.to_string());
    let server = Server::alertmanager(&sandbox);
    for silence in &scenario.silences {
        post(&server, "silences", silence);
    }
    let silences =
        sandbox.peer("amtool", &["--alertmanager.url", &server.url, "silence", "query", "-o", "json"]).exits(0);
    let delay = play(&scenario, &server, start);
    drop(server);
    if delay > STALL {
        return None;
    }
    let report = replayed(&scenario, sandbox.file("silences.json", silences.stdout), start);
    let ours = modelled(&report, start);
    let mut theirs = real(webhook.take(), start);
    let mut differences = Vec::new();
    for key in ours.keys() {
        theirs.entry(key.clone()).or_default();
    }
    for (key, times) in &mut theirs {
        times.sort_unstable();
        // Those of the second after the end are not in the replay.
        times.retain(|time| *time < 1000 * SECONDS as i64 + TOLERANCE);
        let own = ours.get(key).map_or(&[][..], Vec::as_slice);
        if own.len() != times.len()
            || own.iter().zip(&*times).any(|(own, real)| !(0..TOLERANCE).contains(&(real - own)))
        {
            differences.push(format!("{key}\n  ours {own:?}\n  real {times:?}"));
        }
    }
    assert!(
        differences.is_empty(),
        "seed {seed}: {} differ\n{}\n{}",
        differences.len(),
        differences.join("\n"),
        scenario.config
    );
    Some(report)
}

#[test]
#[ignore = "needs Alertmanager"]
fn every_notification_agrees_with_the_real_alertmanager() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let mut seen = BTreeMap::<String, usize>::new();
    for seed in (setting("SEED", 1)..).take(setting("BATCHES", 1) as usize) {
        let report = (0..MOST_TRIES).find_map(|_| compare(seed)).expect("the machine is too busy to keep time");
        let reasons = report["notifications"].as_array().unwrap().iter().map(|it| &it["reason"]);
        let firings = report["receivers"].as_array().unwrap().iter().flat_map(|it| it["firings"].as_array().unwrap());
        for word in reasons.chain(firings.map(|firing| &firing["outcome"])) {
            *seen.entry(word.as_str().unwrap().to_owned()).or_default() += 1;
        }
    }
    println!("agreed: {seen:?}");
    let outcomes =
        ["known_already", "inhibited", "silenced", "muted", "over_before_group_wait", "over_before_group_interval"];
    for word in REASONS.map(|(_, ours)| ours).into_iter().chain(outcomes) {
        assert!(seen.contains_key(word), "no case had {word}");
    }
}
