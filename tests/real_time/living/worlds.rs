//! Random worlds for one server: what their targets expose at each moment, and the rules that watch them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

/// Things change only between slots. Every wait in the rules ends in the middle of one, so no race can decide it.
pub const SLOT_MILLIS: i64 = 6000;
pub const SLOTS: usize = 18;
const WORLDS: usize = 6;
const PODS: [&str; 3] = ["a", "b", "c"];
/// Each switch, and the chance in a hundred that it stays as it is from one slot to the next.
const SWITCHES: [(&str, u8); 10] = [
    ("high", 50),
    ("long", 85),
    ("present", 60),
    ("busy", 50),
    ("doubled", 70),
    ("extra1", 70),
    ("extra2", 70),
    ("version", 70),
    ("reset", 70),
    ("twin", 50),
];

pub struct Worlds {
    /// By world and name, whether a switch is on in each slot.
    switches: BTreeMap<(usize, String), Vec<bool>>,
}

/// What a comparison needs to know of an alert.
pub struct Timing {
    pub interval_millis: i64,
    pub offset_millis: i64,
    /// Whether it reads targets that are removed, whose markers the server writes late.
    pub reads_pods: bool,
}

pub fn timing(alert: &str) -> Timing {
    Timing {
        interval_millis: if alert == "Slow" { 3000 } else { 1000 },
        offset_millis: if alert == "Delayed" { 2000 } else { 0 },
        reads_pods: alert.starts_with("Pod"),
    }
}

impl Worlds {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let of_pods = PODS.iter().flat_map(|pod| [(format!("listed_{pod}"), 75), (format!("failing_{pod}"), 60)]);
        let names: Vec<_> = SWITCHES.iter().map(|(name, stay)| (name.to_string(), *stay)).chain(of_pods).collect();
        let mut switches = BTreeMap::new();
        for world in 0..WORLDS {
            for (name, stay) in &names {
                let mut is_on = rng.bool();
                let mut slots = Vec::new();
                for _ in 0..SLOTS {
                    is_on ^= rng.u8(..100) >= *stay;
                    slots.push(is_on);
                }
                switches.insert((world, name.clone()), slots);
            }
        }
        Self { switches }
    }

    /// `millis` count from the start.
    pub fn is_on(&self, world: usize, switch: &str, millis: i64) -> bool {
        self.switches[&(world, switch.to_owned())][((millis.max(0) / SLOT_MILLIS) as usize).min(SLOTS - 1)]
    }

    /// What the target at `/WORLD/POD` answers. `None` if it fails.
    pub fn exposition(&self, path: &str, millis: i64) -> Option<String> {
        let (world, pod) = path[1..].split_once('/')?;
        let world = world.parse().ok()?;
        let on = |switch: &str| self.is_on(world, switch, millis);
        if pod != "main" {
            return (!on(&format!("failing_{pod}"))).then(|| "pod_memory 100\n".to_owned());
        }
        let mut requests = 0;
        for second in 0..millis / 1000 {
            let on = |switch: &str, second: i64| self.is_on(world, switch, second * 1000);
            requests = if on("reset", second) != on("reset", second - 1) { 0 } else { requests };
            requests += if on("busy", second) { 100 } else { 1 };
        }
        let [high, long, version, extra1, extra2] =
            ["high", "long", "version", "extra1", "extra2"].map(|it| u8::from(on(it)));
        let mut text =
            format!("level {high}\nlasting {long}\nbuild_info{{version=\"{version}\"}} 1\nrequests_total {requests}\n");
        text += &format!(
            "member{{i=\"0\"}} {long}\nmember{{i=\"1\"}} {extra1}\nmember{{i=\"2\"}} {extra2}\nowner{{n=\"a\"}} 1\n"
        );
        // The server has `cluster="eu"` as an external label too.
        text += &format!("twin{{cluster=\"eu\"}} {}\ntwin {high}\n", u8::from(on("twin")));
        for (switch, line) in [("present", "batch 1\n"), ("doubled", "owner{n=\"b\"} 1\n")] {
            text += if on(switch) { line } else { "" };
        }
        Some(text)
    }

    /// The file by which the server finds its targets.
    pub fn targets(&self, address: &str, millis: i64) -> Value {
        let mut all = Vec::new();
        for world in 0..WORLDS {
            let pods = PODS.into_iter().filter(|pod| self.is_on(world, &format!("listed_{pod}"), millis));
            for pod in pods.chain(["main"]) {
                let labels =
                    json!({"world": world.to_string(), "pod": pod, "__metrics_path__": format!("/{world}/{pod}")});
                all.push(json!({"targets": [address], "labels": labels}));
            }
        }
        json!(all)
    }
}

/// `prefix` goes before the name of each alert.
pub fn rules(prefix: &str, summary: &str) -> String {
    let mut text = String::from("groups:\n");
    for world in 0..WORLDS {
        let groups = r#"
- name: main-W
  rules:
  - {alert: @High, expr: 'level{world="W"} > 0', annotations: {summary: SUMMARY}}
  - {alert: @Waiting, expr: 'level{world="W"} > 0', for: 3s}
  - {alert: @Restored, expr: 'lasting{world="W"} > 0', for: 9s}
  - {alert: @Kept, expr: 'level{world="W"} > 0', for: 3s, keep_firing_for: 9s}
  - {alert: @Absent, expr: 'absent(batch{world="W"})', for: 3s}
  - {alert: @Present, expr: 'batch{world="W"} == 1', for: 9s}
  - {alert: @Joined, expr: 'level{world="W"} * on (world) group_left (version) build_info{world="W"} > 0'}
  - {alert: @Busy, expr: 'rate(requests_total{world="W"}[4s]) > 50'}
  - {record: 'world:level:high', expr: 'level{world="W"} > 0'}
  - {alert: @OnRecord, expr: 'world:level:high{world="W"}', for: 3s}
  - {alert: @Failing, expr: 'lasting{world="W"} * on (world) owner{world="W"} > 0'}
  - {alert: @Twin, expr: 'count by (world) (twin{world="W"} > 0) > count by (world) (twin{world="W",cluster="eu"} > 0)'}
- name: pods-W
  rules:
  - {alert: @PodDown, expr: 'up{world="W"} == 0'}
  - {alert: @PodsTooLarge, expr: 'sum by (world) (pod_memory{world="W"}) > 150'}
- name: limited-W
  limit: 2
  rules:
  - {alert: @Limited, expr: 'member{world="W"} > 0'}
- name: delayed-W
  query_offset: 2s
  rules:
  - {alert: @Delayed, expr: 'level{world="W"} > 0'}
- name: slow-W
  interval: 3s
  rules:
  - {alert: @Slow, expr: 'lasting{world="W"} > 0'}
"#;
        let groups = groups.replace("-W", &format!("-{world}")).replace("\"W\"", &format!("\"{world}\""));
        text += &groups.replace('@', prefix).replace("SUMMARY", summary);
    }
    text
}

pub fn prometheus_config(alertmanager: &str) -> Value {
    json!({
        "global": {
            "scrape_interval": "1s", "scrape_timeout": "900ms", "evaluation_interval": "1s",
            "external_labels": {"cluster": "eu", "replica": "a"},
        },
        "rule_files": ["rules.yaml"],
        "alerting": {
            "alert_relabel_configs": [
                {"action": "labeldrop", "regex": "replica|instance"},
                {"action": "hashmod", "source_labels": ["alertname", "world"], "modulus": 1000, "target_label": "shard"},
                {"action": "drop", "source_labels": ["alertname"], "regex": "Pod.*"},
            ],
            "alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}],
        },
        "scrape_configs": [{
            "job_name": "app", "fallback_scrape_protocol": "PrometheusText0.0.4",
            "file_sd_configs": [{"files": ["targets.json"]}],
        }],
    })
}

/// The timers are no whole seconds, so that they seldom fall on an evaluation. Each alert is a group, since Prometheus
/// sends the alerts of one evaluation in no fixed order, and the first to arrive starts its group's timer.
pub fn alertmanager_config(webhook: &str) -> Value {
    json!({
        "route": {"receiver": "hook", "group_by": ["..."], "group_wait": "1500ms", "group_interval": "3370ms"},
        "receivers": [{"name": "hook", "webhook_configs": [{"url": webhook}]}],
    })
}
