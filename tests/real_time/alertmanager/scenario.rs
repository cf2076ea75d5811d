//! Random alerts, routes, inhibitions and silences. One Alertmanager holds several cases, each under a route of its own.
//!
//! Alerts and silences change at whole seconds, and timers end between them, so that no outcome hangs on a race.

use chrono::{DateTime, Datelike, SecondsFormat, Timelike};
use fastrand::Rng;
use serde_json::{Value, json};

pub const SECONDS: usize = 24;
const CASES: usize = 16;
const SEVERITIES: [&str; 3] = ["page", "ticket", "ticket"];

pub struct Alert {
    pub labels: Value,
    /// At each second.
    pub is_firing: Vec<bool>,
}

pub struct Scenario {
    pub config: Value,
    pub silences: Vec<Value>,
    pub alerts: Vec<Alert>,
}

pub fn date(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis).unwrap().to_rfc3339_opts(SecondsFormat::Millis, true)
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

impl Scenario {
    /// `start` is a whole second, in milliseconds.
    pub fn new(seed: u64, start: i64, webhook: &str) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut routes = Vec::new();
        let mut inhibitions = Vec::new();
        let mut silences = Vec::new();
        let mut alerts = Vec::new();
        for case in (0..CASES).map(|case| format!("case{case}")) {
            routes.push(route(rng, json!({"match": {"case": case}}), 2));
            inhibitions.extend((0..rng.usize(..3)).map(|_| inhibition(rng, &case)));
            silences.extend((0..rng.usize(..3)).map(|_| silence(rng, &case, start)));
            alerts.extend(alerts_of(rng, &case));
        }
        let config = json!({
            "route": {
                "receiver": "all", "group_by": ["case"], "routes": routes,
                "group_wait": "1s500ms", "group_interval": "2s", "repeat_interval": "4s500ms",
            },
            "receivers": [
                {"name": "all", "webhook_configs": [{"url": webhook}]},
                {"name": "also", "webhook_configs": [{"url": webhook, "send_resolved": true}]},
                {"name": "firing-only", "webhook_configs": [{"url": webhook, "send_resolved": false}]},
                {"name": "nobody"},
            ],
            "inhibit_rules": inhibitions,
            "time_intervals": intervals(start),
        });
        Self { config, silences, alerts }
    }
}

fn alerts_of(rng: &mut Rng, case: &str) -> Vec<Alert> {
    let mut alerts = Vec::new();
    for (kind, severity) in SEVERITIES.iter().enumerate() {
        for (service, region) in [("a", "x"), ("a", "y"), ("b", "x")] {
            // Some flap from second to second, and some are rare enough for their groups to empty.
            let (starts, stops) = pick(rng, &[(2, 2), (4, 2), (10, 1), (10, 3), (6, 12), (40, 4)]);
            let mut is_on = false;
            let mut next = || {
                is_on ^= rng.u8(..if is_on { stops } else { starts }) == 0;
                is_on
            };
            let labels = json!({"alertname": format!("A{kind}"), "case": case, "severity": severity, "service": service, "region": region});
            alerts.push(Alert { labels, is_firing: (0..SECONDS).map(|_| next()).collect() });
        }
    }
    alerts
}

fn route(rng: &mut Rng, mut route: Value, depth: usize) -> Value {
    let groupings =
        [json!([]), json!(["..."]), json!(["alertname"]), json!(["service", "region"]), json!(["cluster", "absent"])];
    let options = [
        ("receiver", json!(pick(rng, &["all", "all", "also", "firing-only", "firing-only", "nobody"]))),
        ("group_by", pick(rng, &groupings)),
        ("group_wait", json!(pick(rng, &["400ms", "1s400ms", "2s500ms"]))),
        ("group_interval", json!(pick(rng, &["1s", "2s", "3s"]))),
        ("repeat_interval", json!(pick(rng, &["700ms", "2s700ms", "5s700ms", "1h"]))),
    ];
    for (key, value) in options.into_iter().filter(|_| rng.u8(..3) > 0) {
        route[key] = value;
    }
    for key in ["mute_time_intervals", "active_time_intervals"] {
        if rng.u8(..8) == 0 {
            route[key] = json!([pick(rng, &["today", "other-days", "this-minute"])]);
        }
    }
    let mut children = [
        json!({"matchers": ["severity = page"]}),
        json!({"matchers": [r#"{service="a", region!="y"}"#]}),
        json!({"matchers": [r#""alertname"=~"A[01]""#, r#"cluster="c1""#]}),
        json!({"matchers": [r#"absent="""#, "region!~x"]}),
        json!({"match": {"service": "b"}}),
        json!({"match_re": {"severity": "tick.*", "region": "x|z"}}),
        json!({}),
    ];
    rng.shuffle(&mut children);
    let mut routes = Vec::new();
    for mut child in children.into_iter().take(rng.usize(..=depth + depth / 2)) {
        child["continue"] = json!(rng.bool());
        let child = self::route(rng, child, depth - 1);
        routes.push(child.clone());
        if child["continue"] == true && child["routes"] == json!([]) && rng.u8(..4) == 0 {
            // It shares the other's log. Its timer ends later in the second than any other.
            let mut twin = child;
            twin["group_wait"] = json!("800ms");
            twin["repeat_interval"] = json!("1h");
            routes.last_mut().unwrap()["repeat_interval"] = json!("1h");
            routes.push(twin);
        }
    }
    route["routes"] = json!(routes);
    route
}

/// No two sources have the same equal labels, since Alertmanager 0.33 would consult only one of them.
fn inhibition(rng: &mut Rng, case: &str) -> Value {
    let (source, equal) = pick(
        rng,
        &[
            ("alertname=A0", json!(["service", "region"])),
            ("alertname=A1, region=x", json!(["service", "absent"])),
            ("alertname=A0, service=b", json!([])),
        ],
    );
    let target = pick(rng, &["severity=ticket", "alertname=~A.", "service=a"]);
    let case = format!(r#"case="{case}""#);
    json!({"source_matchers": [case, source], "target_matchers": [case, target], "equal": equal})
}

fn silence(rng: &mut Rng, case: &str, start: i64) -> Value {
    let matcher = pick(
        rng,
        &[
            json!({"name": "service", "value": "a", "isRegex": false, "isEqual": true}),
            json!({"name": "alertname", "value": "A0", "isRegex": false, "isEqual": false}),
            json!({"name": "severity", "value": "p.*", "isRegex": true}),
            json!({"name": "cluster", "value": "c1", "isRegex": false}),
        ],
    );
    let from = start + 1000 * rng.i64(0..SECONDS as i64);
    json!({
        "matchers": [{"name": "case", "value": case, "isRegex": false}, matcher],
        "startsAt": date(from), "endsAt": date(from + 1000 * rng.i64(1..9)), "createdBy": "test", "comment": "test",
    })
}

/// In a zone that is half an hour off the hour. In some runs the minute ends midway.
fn intervals(start: i64) -> Value {
    let local = DateTime::from_timestamp_millis(start).unwrap().with_timezone(&chrono_tz::Asia::Kolkata);
    let minute = local.hour() * 60 + local.minute();
    let clock = |minute: u32| format!("{:02}:{:02}", minute / 60, minute % 60);
    let named = |name: &str, mut times: Value| {
        times["location"] = json!("Asia/Kolkata");
        json!({"name": name, "time_intervals": [times]})
    };
    let from_the_end = i64::from(local.day()) - i64::from(local.num_days_in_month()) - 1;
    let weekday = local.format("%A").to_string().to_lowercase();
    let others: Vec<_> = (1..=31).filter(|day| *day != local.day()).map(|day| day.to_string()).collect();
    json!([
        named(
            "today",
            json!({"weekdays": [weekday], "days_of_month": [from_the_end.to_string()], "months": [local.month().to_string()]})
        ),
        named("other-days", json!({"days_of_month": others})),
        named("this-minute", json!({"times": [{"start_time": clock(minute), "end_time": clock(minute + 1)}]})),
    ])
}
