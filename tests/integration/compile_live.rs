//! A compiled latch on a real Prometheus, and on a real vmalert. The servers scrape a target that the test serves.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::common::Sandbox;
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

/// Answers each scrape with what `metrics` gives, if anything.
fn serve(mut metrics: impl FnMut() -> Option<String> + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            if let Some(body) = metrics() {
                write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n{body}").ok();
            }
        }
    });
    address
}

fn serve_requests(traffic: Traffic) -> SocketAddr {
    let mut good = 0;
    let mut bad = 0;
    serve(move || {
        let [more_good, more_bad] = (*traffic.lock().unwrap())?;
        good += more_good;
        bad += more_bad;
        let line = |code, count| format!("requests_total{{region=\"eu\",code=\"{code}\"}} {count}\n");
        Some(line(200, good) + &line(500, bad))
    })
}

struct Server {
    process: Child,
    address: SocketAddr,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Server {
    fn start(sandbox: &Sandbox, program: &str, listen_flag: &str, flags: &[&str]) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(program);
        command.current_dir(sandbox.path("")).arg(format!("{listen_flag}={address}")).args(flags).stderr(Stdio::null());
        Self { process: command.spawn().unwrap_or_else(|error| panic!("cannot run {program}: {error}")), address }
    }

    fn get(&self, path: &str, query: Option<&str>) -> Option<Value> {
        let request =
            agent().get(format!("http://{}/api/v1/{path}", self.address)).query_pairs(query.map(|it| ("query", it)));
        let body: Value = request.call().ok()?.body_mut().read_to_string().ok()?.parse().ok()?;
        Some(body["data"].clone())
    }

    fn alert(&self) -> Option<Value> {
        self.get("alerts", None)?["alerts"].get(0).cloned()
    }

    /// Waits until the query has had a result at several evaluations in a row.
    fn settle(&self, query: &str) {
        wait_until(query, || self.has_result(&format!("count_over_time(({query})[3s:1s]) == 3")));
    }

    fn has_result(&self, query: &str) -> bool {
        self.get("query", Some(query)).is_some_and(|data| data["result"].get(0).is_some())
    }

    /// VictoriaMetrics buffers samples for some seconds, which is short only beside a real group's interval.
    fn flush_until(&self, query: &str) {
        wait_until(query, || {
            agent().get(format!("http://{}/internal/force_flush", self.address)).call().ok();
            self.has_result(query)
        });
    }
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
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
        serve_requests(traffic.clone())
    );
    let sandbox = Sandbox::new().file("source.yaml", RULES).file("prometheus.yml", config);
    sandbox.run(&["compile", "source.yaml", "-o", "stock.yaml"]).exits(0);
    let prometheus = Server::start(
        &sandbox,
        "prometheus",
        "--web.listen-address",
        &["--config.file=prometheus.yml", "--storage.tsdb.path=data"],
    );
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

/// `probe` shows what each evaluation saw, so that the test counts evaluations and not seconds.
const GAUGE_RULES: &str = "
groups:
- name: g
  interval: 2s
  rules:
  - {alert: Burn, expr: EXPR, latch: true, max_hold: 1h, labels: {severity: page}}
  - {record: probe, expr: 10 * long + short}
";

#[test]
#[ignore = "needs vmalert and victoria-metrics"]
fn on_vmalert_a_latch_holds_although_its_series_have_a_label_that_it_sets() {
    assert_holds_on_vmalert("long > 5 and short > 5", &[], &[]);
}

#[test]
#[ignore = "needs vmalert and victoria-metrics"]
fn on_vmalert_a_latch_that_names_its_labels_works_under_external_labels() {
    assert_holds_on_vmalert("max by (job) (long) > 5 and max by (job) (short) > 5", &[], &["-external.label=dc=x"]);
}

#[test]
#[ignore = "needs vmalert and victoria-metrics"]
fn on_vmalert_any_latch_works_under_external_labels_that_are_named() {
    assert_holds_on_vmalert("long > 5 and short > 5", &["--vmalert-labels", "dc"], &["-external.label=dc=x"]);
}

#[test]
#[ignore = "needs vmalert and victoria-metrics"]
fn on_vmalert_a_latch_with_one_of_its_keys_works_under_any_external_labels() {
    assert_holds_on_vmalert("long > 5 and short > 5, debug: false", &[], &["-external.label=dc=x"]);
}

#[test]
fn a_hold_in_a_vmrule_is_late_only_where_nothing_says_which_labels_to_compare() {
    let compile = |expr: &str, flags: &[&str]| {
        let rule = format!("{{alert: A, expr: '{expr}', on_unknown: hold, labels: {{severity: page}}}}");
        let object = format!("kind: VMRule\nspec: {{groups: [{{name: g, rules: [{rule}]}}]}}");
        Sandbox::new().file("r.yaml", object).run(&[&["compile", "r.yaml"], flags].concat())
    };
    compile("x > 5", &[]).exits(0).says("one evaluation late");
    assert_eq!(compile("x > 5", &["--vmalert-labels", "none"]).exits(0).stderr, "");
    assert_eq!(compile("max by (job) (x) > 5", &[]).exits(0).stderr, "");
    compile("max by (severity) (x) > 5", &[]).exits(1).says("which vmalert renames");
}

/// It holds until all is clear, and then stays released.
fn assert_holds_on_vmalert(expr: &str, compile_flags: &[&str], vmalert_flags: &[&str]) {
    let gauges = Arc::new(Mutex::new([9, 9]));
    let served = gauges.clone();
    let target = serve(move || {
        let [long, short] = *served.lock().unwrap();
        Some(format!("long{{severity=\"own\"}} {long}\nshort{{severity=\"own\"}} {short}\n"))
    });
    let config =
        format!("scrape_configs: [{{job_name: a, scrape_interval: 1s, static_configs: [{{targets: ['{target}']}}]}}]");
    let sandbox = Sandbox::new().file("source.yaml", GAUGE_RULES.replace("EXPR", expr)).file("scrape.yaml", config);
    sandbox.run(&[&["compile", "source.yaml", "-o", "stock.yaml"], compile_flags].concat()).exits(0);
    let flags =
        ["-storageDataPath=data", "-promscrape.config=scrape.yaml", "-search.latencyOffset=1s", "-search.disableCache"];
    let storage = Server::start(&sandbox, "victoria-metrics", "-httpListenAddr", &flags);
    storage.flush_until("long and short");
    let datasource = format!("-datasource.url=http://{}", storage.address);
    let remote_write = format!("-remoteWrite.url=http://{}", storage.address);
    let flags = [
        "-rule=stock.yaml",
        &datasource,
        &remote_write,
        "-remoteWrite.flushInterval=200ms",
        "-rule.evalDelay=1s",
        "-notifier.blackhole",
    ];
    let vmalert = Server::start(&sandbox, "vmalert", "-httpListenAddr", &[&flags, vmalert_flags].concat());
    let evaluate_often_with = |long, short| {
        *gauges.lock().unwrap() = [long, short];
        storage.flush_until(&format!("count_eq_over_time(probe[10m], {long}{short}) >= 4"));
    };
    let firing_since = || {
        let alerts = vmalert.get("alerts", None).expect("vmalert answers");
        let firing = alerts["alerts"].as_array()?.iter().find(|alert| alert["state"] == "firing")?;
        Some(firing["activeAt"].clone())
    };

    // A new series can take some seconds to show in queries.
    storage.flush_until(r#"ALERTS{alertgroup="g"} and on () count({__name__=~"alert:Burn_.+"}) >= 3"#);
    evaluate_often_with(9, 9);
    let fired = firing_since();
    assert!(fired.is_some());

    evaluate_often_with(9, 1);
    assert_eq!(firing_since(), fired, "it is held");

    evaluate_often_with(1, 1);
    assert_eq!(firing_since(), None, "it is released");

    evaluate_often_with(9, 2);
    assert_eq!(firing_since(), None, "one condition does not bring it back");
}
