//! Plays random worlds to a real Prometheus and Alertmanager, and compares default replays with what those did.
//!
//! `BATCHES=5` runs that many servers in place of one, and `SEED` names the first.

mod compare;
mod worlds;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use self::worlds::{SLOT_MILLIS, SLOTS, Worlds};
use crate::common::Sandbox;
use crate::common::mock::{Mock, reply};
use crate::common::server::Server;
use crate::webhook::{Received, Webhook, now};

const FLAGS: [&str; 3] =
    ["--rules.alert.resend-delay=2s", "--rules.alert.for-grace-period=5s", "--query.lookback-delta=40s"];
const RELOAD_SLOT: usize = 5;
const RESTART_SLOT: usize = 10;
/// A machine that stalls can make the server miss a scrape or an evaluation.
const MOST_TRIES: usize = 2;

/// A server that has lived through its worlds.
pub struct Played {
    sandbox: Sandbox,
    prometheus: Server,
    worlds: Arc<Worlds>,
    /// In milliseconds since 1970, like the other times.
    start: i64,
    stopped: i64,
    restarted: i64,
    end: i64,
    received: Vec<Received>,
}

fn date(millis: i64) -> String {
    chrono::DateTime::from_timestamp_millis(millis).unwrap().to_rfc3339()
}

fn sleep_until(time: i64) {
    std::thread::sleep(Duration::from_millis((time - now()).max(0) as u64));
}

fn play(seed: u64) -> Played {
    let worlds = Arc::new(Worlds::new(seed));
    // A server takes about this long to find its targets and its Alertmanager.
    let start = now() + 8000;
    let exposing = worlds.clone();
    let exporter = Mock::answering(move |path| match exposing.exposition(path, now() - start) {
        Some(text) => reply("200 OK", &text),
        None => reply("500 Failing", ""),
    });
    let address = format!("127.0.0.1:{}", exporter.port);
    let webhook = Webhook::start();
    let sandbox = Sandbox::new().file("alertmanager.yml", worlds::alertmanager_config(&webhook.url).to_string());
    let alertmanager = Server::alertmanager(&sandbox);
    let sandbox = sandbox
        .file("prometheus.yml", worlds::prometheus_config(alertmanager.url.trim_start_matches("http://")).to_string())
        .file("targets.json", worlds.targets(&address, 0).to_string())
        .file("rules.yaml", worlds::rules("", "first"))
        .file("renamed.yaml", worlds::rules("Renamed", "first"));
    let mut rng = fastrand::Rng::with_seed(seed);
    for world in ["0", "1"] {
        let from = start + rng.i64(10_000..70_000);
        let matchers = json!([{"name": "world", "value": world, "isRegex": false}]);
        let silence = json!({"matchers": matchers, "startsAt": date(from), "endsAt": date(from + 15_000), "createdBy": "test", "comment": "test"});
        let post = ureq::post(format!("{}/api/v2/silences", alertmanager.url)).content_type("application/json");
        post.send(silence.to_string()).unwrap();
    }

    let mut prometheus = Server::living_prometheus(&sandbox, &FLAGS);
    let (mut stopped, mut restarted) = (0, 0);
    for slot in 1..SLOTS {
        let millis = slot as i64 * SLOT_MILLIS;
        sleep_until(start + millis);
        std::fs::write(sandbox.path("next.tmp"), worlds.targets(&address, millis).to_string()).unwrap();
        std::fs::rename(sandbox.path("next.tmp"), sandbox.path("targets.json")).unwrap();
        if slot == RELOAD_SLOT {
            std::fs::write(sandbox.path("rules.yaml"), worlds::rules("", "second")).unwrap();
            prometheus.reload();
        } else if slot == RESTART_SLOT {
            sleep_until(start + millis + rng.i64(0..3000));
            stopped = now();
            prometheus.quit();
            sleep_until(stopped + rng.i64(0..12_000));
            prometheus = Server::living_prometheus(&sandbox, &FLAGS);
            restarted = now();
        }
    }
    let end = start + SLOTS as i64 * SLOT_MILLIS;
    sleep_until(end + 3000);
    let silences = alertmanager.wait_for("/api/v2/silences", "startsAt");
    let sandbox = sandbox.file("silences.json", silences);
    Played { sandbox, prometheus, worlds, start, stopped, restarted, end, received: webhook.take() }
}

impl Played {
    fn replay(&self, arguments: &str) -> Value {
        let span = format!("--from {} --to {}", date(self.start), date(self.end));
        self.sandbox.shell(&format!("burnlatch replay {arguments} {span} --format json")).json()
    }
}

/// What differs.
fn differences(played: &Played) -> Vec<String> {
    let proxy = Mock::in_front_of(&played.prometheus.url);
    let stored = compare::Stored::of(played);
    let mut found = Vec::new();
    for (way, url) in [("remote read", played.prometheus.url.clone()), ("proxy", proxy.url())] {
        let notifying = "--alertmanager alertmanager.yml --silences silences.json";
        let report = played.replay(&format!("rules.yaml --prometheus {url} {notifying} --save saved.om.gz"));
        println!("{way}: {}, outages {}", compare::counts(&report), report["outages"]);
        let mut own = stored.differences(&report, "");
        own.extend(compare::with_webhook(played, &report));
        own.extend(compare::in_agreement(&report));
        own.extend(
            stored.differences(&played.replay(&format!("renamed.yaml --prometheus {url} --recompute")), "Renamed"),
        );
        own.extend(stored.differences(&played.replay(&format!("--prometheus {url}")), ""));
        own.extend(stored.differences(&played.replay(&format!("rules.yaml --prometheus {url} --pushdown")), ""));
        found.extend(own.into_iter().map(|difference| format!("{way}: {difference}")));

        let offline = played
            .sandbox
            .shell(&format!("burnlatch replay rules.yaml --series saved.om.gz {notifying} --format json"));
        assert_eq!(offline.json(), report, "a saved fetch gives another report");
        let pin = "burnlatch replay rules.yaml --series saved.om.gz --emit-test t.yaml; burnlatch test t.yaml";
        played.sandbox.shell(pin).exits(0);
    }
    found
}

#[test]
#[ignore = "needs Prometheus and Alertmanager"]
fn default_replays_agree_with_a_living_server() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    for seed in (setting("SEED", 1)..).take(setting("BATCHES", 1) as usize) {
        for attempt in 1..=MOST_TRIES {
            let played = play(seed);
            let found = differences(&played);
            if found.is_empty() {
                break;
            }
            let Played { start, stopped, restarted, .. } = played;
            println!("seed {seed}, down from {} to {} ms:\n{}", stopped - start, restarted - start, found.join("\n"));
            assert!(attempt < MOST_TRIES, "seed {seed}: {} differences", found.len());
        }
    }
}
