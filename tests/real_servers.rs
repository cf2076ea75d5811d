//! One incident, through a real Prometheus and VictoriaMetrics on loopback and through the files that they write.

mod common;

use std::process::{Child, Command, Stdio};

use common::Sandbox;
use serde_json::Value;

struct Server(Child, String);

impl Server {
    fn start(sandbox: &Sandbox, program: &str, listen_flag: &str, flags: &[&str]) -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(sandbox.path(""))
            .arg(format!("{listen_flag}={address}"))
            .args(flags)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Self(command.spawn().unwrap(), format!("http://{address}"));
        server.wait_for("/api/v1/query?query=vector(1)", "success");
        server
    }

    fn wait_for(&self, path: &str, text: &str) -> String {
        let attempt = |_| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            ureq::get(format!("{}{path}", self.1))
                .call()
                .ok()?
                .body_mut()
                .read_to_string()
                .ok()
                .filter(|body| body.contains(text))
        };
        (0..600).find_map(attempt).unwrap_or_else(|| panic!("{path} never answered with {text}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs Prometheus, promtool and VictoriaMetrics"]
fn every_source_gives_the_same_transitions() {
    const START: i64 = 1_767_225_600;
    // Two hours, with an outage, a restart, and a gap in the scrapes.
    let (mut lines, mut csv) = (String::new(), String::from("time,metric,job,region,code,value\n"));
    for code in [200, 500] {
        let mut total = 0;
        for scrape in (0..=240).filter(|scrape| !(110..135).contains(scrape)) {
            total = if scrape == 80 { 0 } else { total }
                + if code == 200 { 900 } else { 200 * i64::from((70..100).contains(&scrape)) };
            lines += &format!(
                "http_requests_total{{code=\"{code}\",job=\"checkout\",region=\"eu\"}} {total} {}\n",
                START + scrape * 30
            );
            csv += &format!("{},http_requests_total,checkout,eu,{code},{total}\n", START + scrape * 30);
        }
    }
    let sandbox = Sandbox::new()
        .file("r.yaml", include_str!("../rules/latched-page.yaml"))
        .file("s.om", lines.clone() + "# EOF\n")
        .file("s.csv", csv)
        .file("empty.yml", "");
    let (from, to) = ((START + 600).to_string(), (START + 7200).to_string());
    let transitions = |sandbox: &Sandbox, flags: &[&str]| -> Value {
        sandbox
            .run(&[&["replay", "r.yaml", "--from", &from, "--to", &to, "--format", "json"], flags].concat())
            .exits(0)
            .json()["transitions"]
            .take()
    };
    let expected = transitions(&sandbox, &["--series", "s.csv"]);
    assert!(
        ["pending", "firing", "held"].iter().all(|state| expected
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["to"] == *state))
    );

    sandbox.peer("promtool", &["tsdb", "create-blocks-from", "openmetrics", "s.om", "data"]).exits(0);
    std::fs::create_dir(sandbox.path("data/wal")).unwrap();
    let [dump, open_metrics] = ["dump", "dump-openmetrics"]
        .map(|command| sandbox.peer("promtool", &["tsdb", command, "data"]).exits(0).stdout);
    let prometheus = Server::start(
        &sandbox,
        "prometheus",
        "--web.listen-address",
        &["--config.file=empty.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=100y"],
    );
    assert_eq!(transitions(&sandbox, &["--prometheus", &prometheus.1, "--save", "saved.om.gz"]), expected);
    let brief = |all: Value| {
        all.as_array()
            .unwrap()
            .iter()
            .map(|it| ["time", "alert", "labels", "to", "reason"].map(|key| it[key].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        brief(transitions(&sandbox, &["--prometheus", &prometheus.1, "--pushdown"])),
        brief(transitions(&sandbox, &["--series", "s.csv", "--extrapolate"]))
    );
    let raw = prometheus.wait_for(&format!("/api/v1/query?query=http_requests_total%5B3h%5D&time={to}"), "values");

    let victoria = Server::start(
        &sandbox,
        "victoria-metrics",
        "-httpListenAddr",
        &["-storageDataPath=vm", "-retentionPeriod=100y"],
    );
    ureq::post(format!("{}/api/v1/import/prometheus", victoria.1)).send(lines.replace('\n', "000\n")).unwrap();
    let is_stored = |_: &u8| {
        victoria.wait_for("/internal/force_flush", "").is_empty()
            && victoria.wait_for("/api/v1/export?match=http_requests_total", "").matches(&format!("{to}000")).count()
                == 2
    };
    assert!((0..100).any(|round| is_stored(&round)));
    assert_eq!(transitions(&sandbox, &["--prometheus", &victoria.1]), expected);
    let export = victoria.wait_for("/api/v1/export?match=http_requests_total", "values");

    let sandbox =
        sandbox.file("dump", dump).file("dump.om", open_metrics).file("raw.json", raw).file("export.jsonl", export);
    for file in ["s.om", "saved.om.gz", "dump", "dump.om", "raw.json", "export.jsonl"] {
        assert_eq!(transitions(&sandbox, &["--series", file]), expected, "{file}");
    }
}
