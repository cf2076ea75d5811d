//! `check --series` and `check --prometheus`.

use crate::common::mock::{Mock, reply};
use crate::common::server::Server;
use crate::common::{Output, Sandbox};

const MINUTES: usize = 600;

/// Ten hours of a shop, with a sample a minute.
fn series() -> String {
    let mut text = String::new();
    let mut add = |name: &str, every: usize, until: usize, value: fn(usize) -> usize| {
        for minute in (0..=until).step_by(every) {
            text += &format!("{name} {} {}\n", value(minute), minute * 60);
        }
    };
    add(r#"orders_total{job="shop",code="200"}"#, 1, MINUTES, |minute| 10 * minute);
    add(r#"orders_total{job="cart",code="200"}"#, 1, MINUTES, |minute| 7 * minute);
    add(r#"depth{queue="mail",shard="1"}"#, 1, MINUTES, |minute| 50 + minute * 7 % 11);
    add(r#"depth{queue="mail",shard="2"}"#, 1, MINUTES, |minute| 50 + minute * 5 % 13);
    add(r#"limit{queue="mail"}"#, 1, MINUTES, |_| 1000);
    add(r#"backups_total{job="db"}"#, 4, MINUTES, |minute| minute);
    add(r#"retired{job="shop"}"#, 1, 120, |_| 1);
    add(r#"order_errors_total{job="cart"}"#, 1, MINUTES, |minute| minute / 50);
    add(r#"lag{queue="mail"}"#, 1, 120, |_| 1);
    add(r#"lag{topic="mail"}"#, 1, MINUTES, |_| 1);
    add(r#"paused{queue="post"}"#, 1, MINUTES, |_| 1);
    add(r#"owner{queue="mail",pod="old"}"#, 1, 120, |_| 1);
    add(r#"owner{queue="mail",pod="new"}"#, 1, MINUTES, |_| 1);
    add(r#"wait_bucket{le="2.5"}"#, 1, MINUTES, |minute| minute);
    add(r#"wait_bucket{le="+Inf"}"#, 1, MINUTES, |minute| minute);
    add("days_left", 60, MINUTES, |_| 3);
    text + "# EOF\n"
}

/// An expression, the lint that it draws, and something that the finding says.
const DEAD: [(&str, &str, &str); 16] = [
    ("limit / on (queue) owner > 2", "many-to-many", "T02:0"),
    ("orders_total > 0", "raw-counter", "only rises"),
    ("1000 * histogram_quantile(0.9, rate(wait_bucket[5m])) > 2500", "quantile-above-top-bucket", "is 2.5"),
    (r#"rate(orders_total{code="5xx"}[5m]) > 1"#, "missing-label", "200"),
    (
        r#"sum(rate(order_total{code="500"}[5m])) / sum(rate(orders_total[5m])) > 0.1"#,
        "missing-metric",
        "mean `orders_total`",
    ),
    (r#"rate(orders_total{code=~"5.."}[5m]) / rate(order_errors_total[5m]) > 0.1"#, "empty-join", "code"),
    (r#"lag{queue="mail"} > 5"#, "missing-label", "now `topic`"),
    (r#"rate(orders_total{jbo!="cart"}[5m]) > 1"#, "missing-label", "`jbo`"),
    ("rate(order_total[5m]) > 1", "missing-metric", "orders_total"),
    ("retired == 0", "missing-metric", "1970-01-01"),
    (r#"depth{queu="mail"} > 99"#, "missing-label", "`queue`"),
    (r#"rate(orders_total{job="shpo"}[5m]) > 1"#, "missing-label", "shop"),
    ("depth / limit > 0.9", "empty-join", "shard"),
    ("limit / on (queue) depth < 2", "many-to-many", "mail"),
    ("rate(depth[10m]) > 1", "rate-of-gauge", "depth"),
    ("rate(backups_total[3m]) == 0", "sparse-window", "4m"),
];

const SOUND: [&str; 8] = [
    r#"sum(rate(order_errors_total{job="shop"}[5m])) / sum(rate(orders_total{job="shop"}[5m])) > 0.01"#,
    "depth > 1000 and on (queue) paused",
    "depth > 1000",
    r#"sum(rate(orders_total{code=~"5.."}[5m])) / sum(rate(orders_total[5m])) > 0.01"#,
    r#"absent(canary{job="shop"})"#,
    "depth > 1000 unless on () maintenance == 1",
    "job:orders:rate5m > 100",
    "depth / on (queue) group_left limit > 0.9",
];

fn sandbox() -> Sandbox {
    let all = DEAD.iter().map(|(expr, ..)| *expr).chain(SOUND);
    let alerts: String =
        all.enumerate().map(|(index, expr)| format!("  - {{alert: A{index}, expr: '{expr}'}}\n")).collect();
    let record = "  - {record: 'job:orders:rate5m', expr: 'sum by (job) (rate(orders_total[5m]))'}\n";
    Sandbox::new().file("r.yaml", format!("groups:\n- name: g\n  rules:\n{record}{alerts}")).file("s.om", series())
}

fn check(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["check", "r.yaml", "--lint-fatal", "--format", "json"], flags].concat())
}

fn assert_finds_the_dead(output: Output) {
    let report = output.exits(3).json();
    let warnings: Vec<_> =
        report["diagnostics"].as_array().unwrap().iter().filter(|it| it["level"] == "warning").collect();
    assert_eq!(warnings.len(), DEAD.len(), "{warnings:#?}");
    for (index, (found, (expr, lint, evidence))) in warnings.iter().zip(DEAD).enumerate() {
        assert!(found["lint"] == lint && found["line"] == 5 + index, "{expr}: {found}");
        assert!(found.to_string().contains(evidence), "{expr}: {found}");
    }
}

#[test]
fn series_show_the_dead_alerts_and_no_others() {
    let sandbox = sandbox();
    check(&sandbox, &[]).exits(0);
    assert_finds_the_dead(check(&sandbox, &["--series", "s.om"]));
}

#[test]
#[ignore = "needs Prometheus and promtool"]
fn a_server_shows_the_same() {
    let sandbox = sandbox();
    sandbox.peer("promtool", &["tsdb", "create-blocks-from", "openmetrics", "s.om", "data"]).exits(0);
    let prometheus = Server::prometheus(&sandbox, &[]);
    assert_finds_the_dead(check(&sandbox, &["--prometheus", &prometheus.url, "--at", "10h"]));
}

#[test]
fn an_empty_server_is_asked_each_thing_once_and_is_doubted_once() {
    let [no_names, no_series] =
        ["[]", r#"{"result":[]}"#].map(|data| reply("200 OK", &format!(r#"{{"status":"success","data":{data}}}"#)));
    let server = Mock::start(vec![no_names, no_series]);
    let report = check(&sandbox(), &["--prometheus", &server.url(), "--at", "10h"]).exits(3).json();
    assert_eq!(report["warnings"], 1, "{report:#}");
    assert!(report.to_string().contains("wrong server"), "{report:#}");
    let mut requests = server.requests();
    let asked = requests.len();
    requests.sort();
    requests.dedup();
    assert_eq!(requests.len(), asked);
}

#[test]
fn a_server_that_refuses_is_an_error() {
    let server = Mock::start(vec![reply("401 Unauthorized", "")]);
    check(&sandbox(), &["--prometheus", &server.url()]).exits(1).says("401");
}

fn lints_drawn(rules: &str, flags: &str) -> Vec<String> {
    let sandbox =
        Sandbox::new().file("r.yaml", format!("groups: [{{name: g, rules: [{rules}]}}]")).file("s.om", series());
    let report = sandbox.shell(&format!("burnlatch check r.yaml --format json {flags}")).exits(0).json();
    let named = |found: &serde_json::Value| Some(format!("{} {}", found["level"].as_str()?, found["lint"].as_str()?));
    report["diagnostics"].as_array().unwrap().iter().filter_map(named).collect()
}

#[test]
fn a_wait_that_outlasts_each_sample_is_found() {
    let rule = |expr: &str, wait: &str| format!("{{alert: A, expr: '{expr}', for: {wait}}}");
    for flags in ["--series s.om", "--scrape-interval 1h"] {
        assert_eq!(lints_drawn(&rule("days_left < 9", "5m"), flags), ["warning slow-scrape"]);
        assert_eq!(lints_drawn(&rule("min_over_time(days_left[20m]) < 9", "30m"), flags), ["warning slow-scrape"]);
        assert_eq!(lints_drawn(&rule("days_left < 9", "4m"), flags), [""; 0]);
        assert_eq!(lints_drawn(&rule("last_over_time(days_left[2h]) < 9", "3h"), flags), [""; 0]);
    }
    assert_eq!(lints_drawn(&rule("depth < 9", "1h"), "--series s.om --scrape-interval 1h"), [""; 0]);
}

#[test]
fn files_are_judged_over_the_time_that_is_asked_for() {
    let rule = "{alert: A, expr: 'limit / on (queue) owner > 2'}";
    assert_eq!(lints_drawn(rule, "--series s.om --history 2h"), [""; 0]);
    assert_eq!(lints_drawn(rule, "--series s.om --history 2h --at 1970-01-01T03:00:00Z"), ["warning many-to-many"]);
    assert_eq!(lints_drawn("{alert: A, expr: retired == 0}", "--series s.om --at 1970-01-01T01:00:00Z"), [""; 0]);
}

#[test]
fn error_series_that_may_be_absent_are_one_finding_and_data_settles_it() {
    let rule = |name: &str, errors: &str| {
        let over = |window| format!("sum(rate({errors}[{window}])) / sum(rate(orders_total[{window}])) > 6 * 0.01");
        format!("{{alert: {name}, expr: '{} and {}'}}", over("1h"), over("5m"))
    };
    let absent = ["A", "B"].map(|name| rule(name, r#"orders_total{code="500"}"#)).join(", ");
    for flags in ["", "--series s.om"] {
        assert_eq!(lints_drawn(&absent, flags), ["note error-series-may-be-absent"]);
    }
    let present = rule("A", r#"orders_total{code!~"3.."}"#);
    assert_eq!(lints_drawn(&present, ""), ["note error-series-may-be-absent"]);
    assert_eq!(lints_drawn(&present, "--series s.om"), [""; 0]);
}
