//! One incident, through a real Prometheus and VictoriaMetrics on loopback and through the files that they write.

use crate::common::Sandbox;
use crate::common::server::Server;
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
        .file("r.yaml", include_str!("../../rules/latched-page.yaml"))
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

const MIDNIGHT: i64 = 1_767_225_600;

/// Four hours of a counter `c` and a gauge `g`, as OpenMetrics without its last line.
fn four_hours() -> String {
    let mut lines = String::new();
    for scrape in 0..=480 {
        lines += &format!("c{{job=\"a\"}} {} {}\n", scrape * scrape, MIDNIGHT + scrape * 30);
    }
    for scrape in 0..=480 {
        lines += &format!("g{{job=\"a\"}} {} {}\n", scrape % 97, MIDNIGHT + scrape * 30);
    }
    lines
}

fn answer(sandbox: &Sandbox, expr: &str, source: &[&str]) -> Value {
    let at = (MIDNIGHT + 3 * 3600).to_string();
    let arguments = ["query", expr, "--rules", "r.yaml", "--at", &at, "--format", "json"];
    let result = sandbox.run(&[&arguments, source].concat()).exits(0).json()["result"].take();
    assert!(result[0]["value"] != Value::Null, "{expr}: {result}");
    result
}

fn with_four_hours() -> Sandbox {
    let rules = "{record: r, expr: 'rate(c[10m])'}, {alert: A, expr: r > 0, for: 1h}";
    Sandbox::new()
        .file("r.yaml", format!("groups: [{{name: g, rules: [{rules}]}}]"))
        .file("s.om", four_hours() + "# EOF\n")
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn query_answers_from_a_limited_prometheus_as_from_a_file() {
    let sandbox = with_four_hours();
    sandbox.peer("promtool", &["tsdb", "create-blocks-from", "openmetrics", "s.om", "data"]).exits(0);
    let prometheus = Server::prometheus(&sandbox, &["--query.max-samples=50"]);
    for expr in [
        "g",
        "rate(c[2h])",
        "g offset 1h + g offset -30m",
        &format!("g @ {} + g @ {} offset 7m", MIDNIGHT + 600, MIDNIGHT + 14_000),
        "sum_over_time(rate(c[10m] offset 5m)[1h:5m] offset 20m)",
        "sum_over_time((g @ end())[10m:1m] offset 1h)",
        "sum_over_time(r[1h])",
        &format!("r @ {} + r offset -45m", MIDNIGHT + 1800),
        "ALERTS",
    ] {
        let fetched = answer(&sandbox, expr, &["--prometheus", &prometheus.url]);
        assert_eq!(fetched, answer(&sandbox, expr, &["--series", "s.om"]), "{expr}");
    }
}

/// It has one pod after another, each for ten minutes.
fn limited_victoria(sandbox: &Sandbox, limits: &[&str]) -> Server {
    let mut lines = String::new();
    for minute in 0..180 {
        lines += &format!("p{{pod=\"{}\"}} {minute} {}000\n", minute / 10, MIDNIGHT + minute * 60);
    }
    let victoria = Server::victoria_with(sandbox, limits);
    ureq::post(format!("{}/api/v1/import/prometheus", victoria.url)).send(&lines).unwrap();
    // An export of them all would itself be over the limit.
    let has_pod = |pod: u8| !victoria.wait_for(&format!("/api/v1/export?match=p%7Bpod=%22{pod}%22%7D"), "").is_empty();
    let is_stored = |_| victoria.wait_for("/internal/force_flush", "").is_empty() && has_pod(0) && has_pod(17);
    assert!((0..100).any(is_stored));
    victoria
}

#[test]
#[ignore = "needs VictoriaMetrics"]
fn victoria_metrics_limit_on_samples_is_met_by_halving() {
    let sandbox = Sandbox::new().file("r.yaml", "groups: []");
    let victoria = limited_victoria(&sandbox, &["-search.maxSamplesPerQuery=50"]);
    let whole = format!("{}/api/v1/query?query=p%5B4h%5D&time={}", victoria.url, MIDNIGHT + 3 * 3600);
    assert!(ureq::get(whole).call().is_err());
    let count = answer(&sandbox, "sum(count_over_time(p[4h]))", &["--prometheus", &victoria.url]);
    assert_eq!(count[0]["value"], 180.0);
}

/// It counts series by the day, so no shorter span has fewer.
#[test]
#[ignore = "needs VictoriaMetrics"]
fn victoria_metrics_limit_on_series_is_explained() {
    let sandbox = Sandbox::new();
    let victoria = limited_victoria(&sandbox, &["-search.maxUniqueTimeseries=4", "-search.maxExportSeries=4"]);
    sandbox
        .run(&["query", "p", "--at", &(MIDNIGHT + 3600).to_string(), "--prometheus", &victoria.url])
        .exits(1)
        .says("the number of matching timeseries exceeds")
        .says("select fewer series");
}
