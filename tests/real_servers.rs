//! One incident, through a real Prometheus and VictoriaMetrics on loopback and through the files that they write.

mod common;

use common::Sandbox;
use common::server::Server;
use serde_json::Value;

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
        .file("s.csv", csv);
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
    let prometheus = Server::prometheus(&sandbox, &[]);
    assert_eq!(transitions(&sandbox, &["--prometheus", &prometheus.url, "--save", "saved.om.gz"]), expected);
    let brief = |all: Value| {
        all.as_array()
            .unwrap()
            .iter()
            .map(|it| ["time", "alert", "labels", "to", "reason"].map(|key| it[key].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        brief(transitions(&sandbox, &["--prometheus", &prometheus.url, "--pushdown"])),
        brief(transitions(&sandbox, &["--series", "s.csv", "--extrapolate"]))
    );
    let raw = prometheus.wait_for(&format!("/api/v1/query?query=http_requests_total%5B3h%5D&time={to}"), "values");

    let victoria = Server::victoria(&sandbox);
    ureq::post(format!("{}/api/v1/import/prometheus", victoria.url)).send(lines.replace('\n', "000\n")).unwrap();
    let is_stored = |_: &u8| {
        victoria.wait_for("/internal/force_flush", "").is_empty()
            && victoria.wait_for("/api/v1/export?match=http_requests_total", "").matches(&format!("{to}000")).count()
                == 2
    };
    assert!((0..100).any(|round| is_stored(&round)));
    assert_eq!(transitions(&sandbox, &["--prometheus", &victoria.url]), expected);
    let export = victoria.wait_for("/api/v1/export?match=http_requests_total", "values");

    let sandbox =
        sandbox.file("dump", dump).file("dump.om", open_metrics).file("raw.json", raw).file("export.jsonl", export);
    for file in ["s.om", "saved.om.gz", "dump", "dump.om", "raw.json", "export.jsonl"] {
        assert_eq!(transitions(&sandbox, &["--series", file]), expected, "{file}");
    }
}
