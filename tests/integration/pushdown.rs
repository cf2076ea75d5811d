//! `--pushdown` against a real server gives what a replay of the same samples in a file gives.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::common::generate::{self, Column, RuleGenerator, STEPS};
use crate::common::server::Server;
use crate::common::{Output, Sandbox};
use fastrand::Rng;
use serde_json::Value;

const START: i64 = 1_767_225_600;
/// Far enough apart that no rule reads from one data set into the one before.
const SECONDS_BETWEEN_DATA_SETS: i64 = 4 * 3600;
const DATA_SETS: u64 = 4;

/// The same samples in a file and on a Prometheus.
struct Twin {
    sandbox: Sandbox,
    /// Where the replays ask.
    url: String,
    _server: Server,
}

struct Span {
    file: String,
    from: i64,
    to: i64,
}

impl Twin {
    /// `files` are names and lines of samples.
    fn start(files: &[(String, String)]) -> Self {
        let mut sandbox = Sandbox::new();
        for (name, lines) in files {
            sandbox = sandbox.file(name, format!("{lines}# EOF\n"));
            sandbox.peer("promtool", &["tsdb", "create-blocks-from", "openmetrics", name, "data"]).exits(0);
        }
        let server = Server::prometheus(&sandbox, &[]);
        Self { sandbox, url: server.url.clone(), _server: server }
    }

    fn replay(&self, span: &Span, flags: &[&str]) -> Output {
        let (from, to) = (span.from.to_string(), span.to.to_string());
        self.sandbox.run(&[&["replay", "r.yaml", "--from", &from, "--to", &to, "--format", "json"], flags].concat())
    }

    /// The report of the pushdown, once it is known to agree with the file's.
    fn compare(&self, rules: &str, span: &Span, flags: &[&str]) -> Result<Value, String> {
        std::fs::write(self.sandbox.path("r.yaml"), rules).unwrap();
        let file = self.replay(span, &[&["--series", &span.file, "--extrapolate"], flags].concat());
        let pushed = self.replay(span, &[&["--prometheus", &self.url, "--pushdown"], flags].concat());
        if file.code != pushed.code || file.stdout.is_empty() {
            return Err(format!("exit {} against {}\n{}\n{}", pushed.code, file.code, pushed.stderr, file.stderr));
        }
        let (expected, actual) = (essentials(&file.json()), essentials(&pushed.json()));
        if expected != actual {
            let only = |these: &[String], those: &[String]| {
                these.iter().filter(|line| !those.contains(line)).cloned().collect::<Vec<_>>().join("\n")
            };
            return Err(format!("file:\n{}\npushdown:\n{}", only(&expected, &actual), only(&actual, &expected)));
        }
        Ok(pushed.json())
    }
}

/// A line for each transition and each budget.
fn essentials(report: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for transition in report["transitions"].as_array().unwrap() {
        let mut words =
            ["time", "alert", "labels", "from", "to", "reason"].map(|key| transition[key].to_string()).to_vec();
        for condition in transition["conditions"].as_array().unwrap() {
            words.push(format!("{} {}", condition["expr"], condition["verdict"]));
        }
        lines.push(words.join(" "));
    }
    lines.extend(report["budgets"].as_array().unwrap().iter().map(Value::to_string));
    lines
}

fn has_fired(report: &Value) -> bool {
    report["transitions"].as_array().unwrap().iter().any(|it| it["alert"] == "A" && it["to"] == "firing")
}

fn fetched_raw(report: &Value) -> bool {
    report["notes"].to_string().contains("fetched raw samples")
}

/// A backfilled block cannot hold staleness markers, so they become gaps.
fn lines(columns: &[Column], start: i64, random: &mut Rng) -> String {
    let mut text = String::new();
    for column in columns {
        let delay = if column.name == "clock" { 0 } else { generate::pick(random, &[0, 0, 7, 41]) };
        for (step, cell) in column.cells.iter().enumerate() {
            if !cell.is_empty() && cell != "stale" {
                text += &format!("{} {cell} {}\n", column.name, start + step as i64 * 60 + delay);
            }
        }
    }
    text
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn random_rules_alert_as_they_do_on_the_file() {
    let cases: u64 = std::env::var("PUSHDOWN_CASES").map_or(120, |count| count.parse().unwrap());
    let mut files = Vec::new();
    let mut spans = Vec::new();
    for index in 0..DATA_SETS {
        let mut random = Rng::with_seed(index);
        let from = START + index as i64 * SECONDS_BETWEEN_DATA_SETS;
        let file = format!("{index}.om");
        files.push((file.clone(), lines(&generate::series(&mut random), from, &mut random)));
        spans.push(Span { file, from, to: from + (STEPS as i64 - 1) * 60 });
    }
    let twin = Twin::start(&files);

    let mut differences = Vec::new();
    let mut fired = 0;
    let mut wholly_pushed = 0;
    for seed in 0..cases {
        let rules = RuleGenerator::new(seed).rules();
        let flags: &[&str] = [&[][..], &[], &["--lookback", "2m"], &["--lookback", "8m"], &[]][seed as usize % 5];
        match twin.compare(&rules, &spans[(seed % DATA_SETS) as usize], flags) {
            Ok(report) => {
                fired += u64::from(has_fired(&report));
                wholly_pushed += u64::from(!fetched_raw(&report));
            }
            Err(difference) => differences.push(format!("seed {seed} {flags:?}\n{rules}{difference}\n")),
        }
    }
    println!("{cases} cases: {} differ, {fired} fired, {wholly_pushed} needed no raw samples", differences.len());
    assert!(differences.is_empty(), "{}", differences[..differences.len().min(6)].join("\n"));
    assert!(fired * 10 >= cases * 4 && wholly_pushed * 2 >= cases);
}

/// Two hours of two targets, of which the second is down for a while and then gone.
fn two_targets() -> String {
    let mut text = String::new();
    for (target, scrapes) in [("one", 480), ("two", 300)] {
        for name in ["up", "x", "y", "c_total"] {
            let mut total = 0;
            for scrape in 0..=scrapes {
                total = if scrape == 200 { 0 } else { total + 1 + scrape / 40 % 3 * 4 };
                let value = match name {
                    "up" => i32::from(target == "one" || !(100..130).contains(&scrape)),
                    "c_total" => total,
                    _ => (scrape / 20 * if target == "one" { 3 } else { 7 } + i32::from(name == "y")) % 11,
                };
                text += &format!("{name}{{target=\"{target}\"}} {value} {}\n", START + i64::from(scrape) * 15);
            }
        }
    }
    text
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn what_a_range_query_would_get_wrong_is_still_equal() {
    let twin = Twin::start(&[("s.om".to_owned(), two_targets())]);
    let span = Span { file: "s.om".to_owned(), from: START + 1200, to: START + 7200 };
    let check = |rules: &str, flags: &[&str]| {
        let file = format!("groups: [{{name: g, rules: [{rules}]}}]");
        let report = twin.compare(&file, &span, flags).unwrap_or_else(|difference| panic!("{rules}\n{difference}"));
        assert!(has_fired(&report), "{rules}");
        report
    };
    for rules in [
        "{alert: A, expr: 'topk(1, x) > 5', on_unknown: hold}",
        "{alert: A, expr: 'min_over_time(up[2m] @ end()) == 0'}",
        "{alert: A, expr: 'x > 8', labels: {m: '{{ $labels.__name__ }}'}}",
        r#"{alert: A, expr: '{__name__=~"x|y"} > 9', labels: {m: '{{ $labels.__name__ }}'}}"#,
        "{alert: A, expr: 'x > x @ 1767225900'}",
        "{alert: A, expr: 'x > 8', labels: {up: '{{ query \"count(up == 1)\" | first | value }}'}}",
        "{record: lim, expr: 'max_over_time(y[10m]) * 0 + 1'}, \
         {alert: A, expr: 'max_over_time((irate(c_total[1m]) / lim)[5m:15s]) > 0.4'}",
    ] {
        check(rules, &[]);
    }
    for lookback in ["1m", "20m"] {
        check(r#"{alert: A, expr: 'absent(up{target="two"})'}"#, &["--lookback", lookback]);
    }
    for plain in ["sum(rate(c_total[5m])) > 0.5", "rate(c_total[5m]) * on (target) group_left up > 0.4"] {
        assert!(!fetched_raw(&check(&format!("{{alert: A, expr: '{plain}'}}"), &[])), "{plain}");
    }
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn a_query_that_cannot_be_foreseen_is_refused() {
    let twin = Twin::start(&[("s.om".to_owned(), two_targets())]);
    let rules = r#"groups: [{name: g, rules: [
        {alert: A, expr: 'x > 8', labels: {up: '{{ query (print $labels.target) | len }}'}}]}]"#;
    std::fs::write(twin.sandbox.path("r.yaml"), rules).unwrap();
    let span = Span { file: "s.om".to_owned(), from: START, to: START + 7200 };
    twin.replay(&span, &["--prometheus", &twin.url, "--pushdown"]).exits(1).says("--pushdown").says("`query`");
}

/// Passes requests on to `url` as a query frontend that knows no `lookback_delta` does. Returns its own URL.
fn frontend_without_lookback(url: &str) -> String {
    let backend = url.trim_start_matches("http://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = format!("http://{}", listener.local_addr().unwrap());
    let parameter = regex::bytes::Regex::new("lookback_delta").unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let parameter = parameter.clone();
            let mut server = TcpStream::connect(&backend).unwrap();
            let (mut answers, mut asker) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut answers, &mut asker));
            std::thread::spawn(move || {
                let mut buffer = [0; 16_384];
                while let Ok(len @ 1..) = client.read(&mut buffer) {
                    let request = parameter.replace_all(&buffer[..len], b"something_else");
                    server.write_all(&request).unwrap();
                }
            });
        }
    });
    own
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn the_lookback_holds_on_a_server_that_takes_none() {
    let mut twin = Twin::start(&[("s.om".to_owned(), two_targets())]);
    twin.url = frontend_without_lookback(&twin.url);
    let span = Span { file: "s.om".to_owned(), from: START + 1200, to: START + 7200 };
    for expr in ["count(up) < 2", r#"absent(up{target="two"})"#, "time() - timestamp(x) > 30"] {
        let rules = format!("groups: [{{name: g, rules: [{{alert: A, expr: '{expr}'}}]}}]");
        for lookback in ["2m", "20m"] {
            assert!(has_fired(&twin.compare(&rules, &span, &["--lookback", lookback]).unwrap()), "{expr}");
        }
    }
}

#[test]
#[ignore = "needs VictoriaMetrics"]
fn a_server_with_other_arithmetic_gives_only_its_samples() {
    let sandbox = Sandbox::new().file("s.om", two_targets() + "# EOF\n");
    let server = Server::victoria(&sandbox);
    ureq::post(format!("{}/api/v1/import/prometheus", server.url)).send(two_targets().replace('\n', "000\n")).unwrap();
    let count = format!("/api/v1/query?query=sum(count_over_time(c_total%5B1d%5D))&nocache=1&time={}", START + 7200);
    for _ in 0..100 {
        server.wait_for("/internal/force_flush", "");
        if server.wait_for(&count, "").contains("\"782\"") {
            break;
        }
    }
    let twin = Twin { sandbox, url: server.url.clone(), _server: server };
    let span = Span { file: "s.om".to_owned(), from: START + 1200, to: START + 7200 };
    let rules = "groups: [{name: g, rules: [{alert: A, expr: 'increase(c_total[1m]) > 20'}]}]";
    let report = twin.compare(rules, &span, &[]).unwrap();
    assert!(has_fired(&report) && fetched_raw(&report));
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn groups_that_run_out_of_phase_are_asked_about_their_own_times() {
    let twin = Twin::start(&[("s.om".to_owned(), two_targets())]);
    let span = Span { file: "s.om".to_owned(), from: START + 1200, to: START + 7200 };
    let mut rules = "groups:\n".to_owned();
    for (name, shift) in [("A", "eval_offset: 50s"), ("B", "eval_delay: 45s"), ("C", "evaluation_delay: 45s")] {
        let alert = format!("{{alert: {name}, expr: 'avg_over_time(x[2m]) > 6'}}");
        rules += &format!("- {{name: {name}, interval: 2m, {shift}, rules: [{alert}]}}\n");
    }
    let report = twin.compare(&rules, &span, &[]).unwrap_or_else(|difference| panic!("{difference}"));
    assert!(has_fired(&report) && !fetched_raw(&report));
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn a_series_that_is_absent_at_the_start_does_not_move_the_start() {
    let late: String = (60..70).map(|minute| format!("late 1 {}\n", START + minute * 60)).collect();
    // The server's other metrics show that it was running, with or without `up`.
    for others in [two_targets(), two_targets().replace("up{", "alive{")] {
        let twin = Twin::start(&[("s.om".to_owned(), others + &late)]);
        for rule in ["expr: absent(late), for: 10m", "expr: late > 0, missing_telemetry: {for: 1m, remember: 5m}"] {
            let rules = format!("groups: [{{name: g, rules: [{{alert: A, {rule}}}]}}]");
            for from in [START - 3600, START, START + 1800, START + 6600] {
                let span = Span { file: "s.om".to_owned(), from, to: START + 7200 };
                let pushed = twin.compare(&rules, &span, &[]).unwrap_or_else(|it| panic!("{rule} from {from}\n{it}"));
                let fetched = twin.replay(&span, &["--prometheus", &twin.url]).exits(0).json();
                assert_eq!((&fetched["from"], essentials(&fetched)), (&pushed["from"], essentials(&pushed)));
            }
        }
    }
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn what_cannot_be_left_to_the_server_at_all_is_fetched_raw() {
    let twin = Twin::start(&[("s.om".to_owned(), two_targets())]);
    let span = Span { file: "s.om".to_owned(), from: START, to: START + 7200 };
    let counts = "groups: [{name: g, rules: [{alert: A, expr: 'rate(x[5m]) > 0.5'}]}]";
    let nameless = r#"{slos: [{name: s, objective: 99%, eligible: '{__name__=~"c_.+"}', bad: 'c_total{target="two"}'}],
        groups: [{name: g, rules: [{alert: A, expr: 'burn(s[5m]) > 2'}]}]}"#;
    for (rules, flags) in [(counts, &["--per-interval", "x"][..]), (nameless, &[])] {
        let report = twin.compare(rules, &span, flags).unwrap();
        assert!(has_fired(&report) && fetched_raw(&report), "{rules}");
    }
}
