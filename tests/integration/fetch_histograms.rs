//! Native histograms from a real Prometheus, which is given them by remote write.

use crate::common::Sandbox;
use crate::common::server::Server;
use prost::Message;
use serde_json::Value;

const START: u64 = 1_767_225_600;
const MINUTES: u64 = 40;

const RULES: &str = "
slos: [{name: fast, objective: 90%, histogram: took, under: 1s, by: [pod]}]
groups:
  - name: latency
    rules:
      - {record: summed, expr: 'sum(rate(took[3m]))'}
      - {alert: Slow, expr: 'histogram_quantile(0.7, summed) > 1'}
      - {alert: SlowPod, expr: 'histogram_fraction(0, 1, increase(took[5m])) < 0.5'}
      - {alert: SlowCustom, expr: 'histogram_quantile(0.7, sum(rate(custom[3m]))) > 0.3'}
      - {alert: Burning, expr: 'burn(fast[5m]) > 5'}
";

/// The messages of remote write 1.0, with the fields that are used here.
#[derive(Message)]
struct WriteRequest {
    #[prost(message, repeated, tag = "1")]
    series: Vec<Series>,
}

#[derive(Message)]
struct Series {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = "4")]
    histograms: Vec<Histogram>,
}

#[derive(Message)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct Histogram {
    #[prost(double, optional, tag = "2")]
    count: Option<f64>,
    #[prost(sint32, tag = "4")]
    schema: i32,
    #[prost(double, tag = "5")]
    zero_threshold: f64,
    #[prost(double, optional, tag = "7")]
    zero_count: Option<f64>,
    #[prost(message, repeated, tag = "11")]
    spans: Vec<Span>,
    #[prost(double, repeated, tag = "13")]
    counts: Vec<f64>,
    #[prost(int64, tag = "15")]
    millis: i64,
    #[prost(double, repeated, tag = "16")]
    custom_values: Vec<f64>,
}

#[derive(Message)]
struct Span {
    #[prost(sint32, tag = "1")]
    offset: i32,
    #[prost(uint32, tag = "2")]
    length: u32,
}

/// It is idle at first, slow from minute 15 to 25, and restarts at minute 30. One bucket fills late.
fn sample(metric: &str, pod: u64, minute: u64) -> Histogram {
    let since_start = if minute < 30 { minute.saturating_sub(2) } else { minute - 29 };
    let slow = if minute < 30 { 20 * pod * (minute.clamp(15, 25) - 15) } else { 0 };
    let [late, fast, slow] = [u64::from((8..30).contains(&minute)), 10 * since_start, slow].map(|count| count as f64);
    let totals = Histogram {
        count: Some(late + fast + slow),
        millis: (START + 60 * minute + pod) as i64 * 1000,
        ..Histogram::default()
    };
    if metric == "took" {
        return Histogram {
            schema: pod as i32 + 1,
            zero_threshold: 0.001,
            zero_count: Some(late),
            spans: vec![Span { offset: -2, length: 6 }],
            counts: vec![fast, 0.0, 0.0, 0.0, 0.0, slow],
            ..totals
        };
    }
    Histogram {
        schema: -53,
        custom_values: vec![0.1, 0.25, 0.5, 1.0, 2.5],
        spans: vec![Span { offset: 0, length: 6 }],
        counts: if pod == 1 { vec![late, fast, 0.0, slow, 0.0, 0.0] } else { vec![fast, 0.0, slow, 0.0, 0.0, late] },
        ..totals
    }
}

fn filled_server(sandbox: &Sandbox) -> Server {
    let flags = ["--web.enable-remote-write-receiver", "--enable-feature=native-histograms"];
    let server = Server::prometheus(sandbox, &flags);
    let mut request = WriteRequest::default();
    for metric in ["took", "custom"] {
        for pod in 1..=2 {
            let label = |(name, value): (&str, String)| Label { name: name.to_owned(), value };
            request.series.push(Series {
                labels: [("__name__", metric.to_owned()), ("pod", pod.to_string())].map(label).into(),
                histograms: (0..=MINUTES).map(|minute| sample(metric, pod, minute)).collect(),
            });
        }
    }
    let body = snap::raw::Encoder::new().compress_vec(&request.encode_to_vec()).unwrap();
    ureq::post(format!("{}/api/v1/write", server.url)).content_type("application/x-protobuf").send(body).unwrap();
    server
}

fn changes(report: &Value) -> Vec<String> {
    let change = |it: &Value| format!("{} {} {} {}", it["time"], it["alert"], it["labels"], it["to"]);
    report["transitions"].as_array().unwrap().iter().map(change).collect()
}

#[test]
#[ignore = "needs Prometheus"]
fn fetched_histograms_give_the_servers_results_raw_pushed_down_and_saved() {
    let sandbox = Sandbox::new().file("rules.yaml", RULES);
    let server = filled_server(&sandbox);
    let [from, to] = [START + 300, START + 60 * MINUTES].map(|time| time.to_string());
    let replay = ["replay", "rules.yaml", "--from", &from, "--to", &to, "--extrapolate", "--format", "json"];
    let run = |more: &[&str]| sandbox.run(&[&replay[..], more].concat()).exits(0).json();
    let raw = run(&["--prometheus", &server.url, "--save", "saved.om"]);
    for alert in ["Slow", "SlowPod", "SlowCustom", "Burning"] {
        assert!(
            changes(&raw).iter().any(|it| it.contains(&format!("\"{alert}\"")) && it.contains("firing")),
            "{alert}"
        );
    }
    assert_eq!(changes(&run(&["--series", "saved.om"])), changes(&raw));
    let pushed = run(&["--prometheus", &server.url, "--pushdown"]);
    assert_eq!(changes(&pushed), changes(&raw));
    assert_eq!(pushed["budgets"], raw["budgets"]);

    for minute in [1, 9, 20, 27, 35] {
        let time = (START + 60 * minute + 30).to_string();
        for expr in
            ["sum(resets(took[1h]))", "histogram_quantile(0.7,sum(took))", "histogram_quantile(0.7,sum(custom))"]
        {
            let theirs: Value =
                serde_json::from_str(&server.wait_for(&format!("/api/v1/query?query={expr}&time={time}"), "success"))
                    .unwrap();
            let ours =
                sandbox.run(&["query", expr, "--prometheus", &server.url, "--at", &time, "--format", "json"]).json();
            let ours = ours["result"][0]["value"].to_string();
            assert_eq!(ours.replace("null", "NaN"), theirs["data"]["result"][0]["value"][1], "{expr} at {minute}");
        }
    }
}
