//! A compiled latch on a real Prometheus, which scrapes a target that the test serves.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use common::Sandbox;
use serde_json::Value;

const RULES: &str = r#"
slos:
- {name: api, objective: 99%, eligible: requests_total, bad: 'requests_total{code="500"}', by: [region]}
groups:
- name: api
  rules:
  - alert: ApiBurn
    expr: burn(api[10m]) >= 10 and burn(api[4s]) >= 10
    latch: true
    labels: {severity: page}
    annotations: {burn: "{{ $value }}"}
"#;

/// The good and the bad requests that each scrape adds. `None` is a target that does not answer.
type Traffic = Arc<Mutex<Option<[u64; 2]>>>;

fn serve(traffic: Traffic) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut good, mut bad) = (0, 0);
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let Some([more_good, more_bad]) = *traffic.lock().unwrap() else { continue };
            (good, bad) = (good + more_good, bad + more_bad);
            let line = |code, count| format!("requests_total{{region=\"eu\",code=\"{code}\"}} {count}\n");
            let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n";
            write!(stream, "{head}{}{}", line(200, good), line(500, bad)).ok();
        }
    });
    address
}

struct Prometheus {
    process: Child,
    address: SocketAddr,
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Prometheus {
    fn start(sandbox: &Sandbox) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new("prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.current_dir(sandbox.path("")).arg(format!("--web.listen-address={address}")).stderr(Stdio::null());
        Self { process: command.spawn().expect("prometheus is on PATH"), address }
    }

    fn get(&self, path: &str, query: Option<&str>) -> Option<Value> {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let request =
            agent.get(format!("http://{}/api/v1/{path}", self.address)).query_pairs(query.map(|it| ("query", it)));
        let body: Value = request.call().ok()?.body_mut().read_to_string().ok()?.parse().ok()?;
        Some(body["data"].clone())
    }

    fn alert(&self) -> Option<Value> {
        self.get("alerts", None)?["alerts"].get(0).cloned()
    }

    /// Waits until the query has had a result at several evaluations in a row.
    fn settle(&self, query: &str) {
        let lasting = format!("count_over_time(({query})[3s:1s]) == 3");
        wait_until(query, || self.get("query", Some(&lasting)).is_some_and(|data| data["result"].get(0).is_some()));
    }
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    for _ in 0..300 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    panic!("gave up waiting for {what}");
}

#[test]
#[ignore = "needs prometheus"]
fn a_latch_outlasts_the_short_window_and_the_target_and_resolves_when_all_is_clear() {
    let traffic = Traffic::new(Mutex::new(Some([0, 1000])));
    let config = format!(
        "global: {{scrape_interval: 1s, evaluation_interval: 1s}}\nrule_files: [stock.yaml]\n\
         scrape_configs: [{{job_name: api, static_configs: [{{targets: ['{}']}}]}}]",
        serve(traffic.clone())
    );
    let sandbox = Sandbox::new().file("source.yaml", RULES).file("prometheus.yml", config);
    sandbox.run(&["compile", "source.yaml", "-o", "stock.yaml"]).exits(0);
    let prometheus = Prometheus::start(&sandbox);
    let short_window = r#"{__name__=~".+:burnrate4s"}"#;

    wait_until("the alert to fire", || prometheus.alert().is_some());
    let fired = prometheus.alert().unwrap();
    assert_eq!(fired["labels"], serde_json::json!({"alertname": "ApiBurn", "region": "eu", "severity": "page"}));
    let assert_still_firing = || {
        let alert = prometheus.alert().expect("the alert is held");
        assert_eq!((alert["state"].as_str(), &alert["activeAt"]), (Some("firing"), &fired["activeAt"]));
        assert!(alert["annotations"]["burn"].as_str().unwrap().parse::<f64>().unwrap() >= 10.0, "{alert}");
    };

    *traffic.lock().unwrap() = Some([10, 0]);
    prometheus.settle(&format!("{short_window} == 0"));
    assert_still_firing();

    *traffic.lock().unwrap() = None;
    prometheus.settle(&format!("absent({short_window})"));
    assert_still_firing();

    // Enough good requests to dilute the long window at once.
    *traffic.lock().unwrap() = Some([1_000_000_000, 0]);
    wait_until("the alert to resolve", || {
        prometheus.get("alerts", None).is_some_and(|data| data["alerts"].get(0).is_none())
    });
}
