//! Expressions as people write them, under random policies.

use fastrand::Rng;

use crate::common::generate::{Case, clock, counter, gauge, pick};

const PRELUDE: &str = r#"slos:
- {name: api, objective: 99%, eligible: requests, bad: 'requests{code="500"}', by: [region]}
- {name: jobs, objective: 99%, eligible: 'requests{code="200"}', bad: 'requests{code="500"}', by: [region]}
groups:
- name: inputs
  rules:
  - {record: both, expr: long, labels: {window: long}}
  - {record: both, expr: short, labels: {window: short}}
  - {record: filtered, expr: short > 2, labels: {kind: some}}
"#;

/// An alert's expression, and `clear` expressions that suit it besides those that suit all.
const EXPRESSIONS: &[(&str, &[&str])] = &[
    ("burn(api[6m]) >= 10 and burn(api[2m]) >= 10", &["burn(api[6m]) < 5", "ack == 1"]),
    ("burn(api[6m]) >= 20 and burn(api[2m]) >= 20 or burn(api[9m]) > 10 and burn(api[3m]) > 10", &[]),
    ("burn(jobs[4m]) > 10 and burn(jobs[2m]) > 10 unless on (region) guard > 5", &["ack == 1"]),
    ("long >= 5 and short >= 5", &["long < 2"]),
    ("long > 5", &["long <= 2"]),
    ("5 <= long and short != 1 unless on (region) guard == 9", &[]),
    ("long == 9 and on (region) guard >= 5", &[]),
    ("guard > 2 and on (region) (long > 2 and long < 9)", &[]),
    ("guard > 2 and ignoring (pod, team) short > 5", &[]),
    ("long > short and short > 1", &[]),
    ("long > 5 or long < 2", &[]),
    ("max by (region) (long > 5) and min by (region) (short > 2)", &["ack == 1"]),
    ("sum by (region) (long > 2) > 9 and on (region) guard > 1", &["max by (region) (long) < 5"]),
    ("count(long > 5) > 1", &["ack == 1"]),
    (r#"max without (window) (both{window="long"} > 5) and max without (window) (both{window="short"} > 5)"#, &[]),
    ("filtered < 9 and ignoring (kind) long > 2", &[]),
    (r#"label_replace(abs(long > 5), "zone", "z-$1", "region", "(.*)")"#, &[]),
    ("max_over_time((long > 5)[3m:1m]) and short > 2", &[]),
    (r#"long > 2 and on () absent(guard{region="eu"})"#, &[]),
    ("long / (short > 1) > 1", &[]),
    ("(long > 5) * on (region) group_left () guard", &[]),
];

const COMMON_CLEARS: &[&str] =
    &["max by (region) (ack) == 1", "max by (region, severity) (ack) == 1", "min(guard) < 2"];

const LABELS: &[&str] = &[
    "",
    "team: fixed",
    "where: 'in {{ $labels.region | toUpper }}'",
    "team: '{{ $labels.team }}'",
    "region: 'r.{{ $labels.region }}'",
    "team: fixed, origin: '{{ $labels.team }}'",
];

pub fn case(seed: u64) -> Case {
    let random = &mut Rng::with_seed(seed);
    let group_labels = pick(random, &["", "", "  labels: {tier: gold}\n"]);
    let alerts = [alert(random, seed as usize, "page"), alert(random, seed as usize / 2, "ticket")].concat();
    let rules = format!("{PRELUDE}- name: alerts\n{group_labels}  rules:\n{alerts}");
    let mut series = vec![clock()];
    for labels in [r#"region="eu",pod="a",team="x""#, r#"region="eu",pod="b",team="x""#, r#"region="us",pod="a""#] {
        for name in ["long", "short"] {
            series.push(gauge(random, format!("{name}{{{labels}}}"), &["1", "2", "5", "9", "9", "NaN"]));
        }
    }
    for region in ["eu", "us"] {
        series.push(gauge(random, format!(r#"guard{{region="{region}"}}"#), &["1", "2", "5", "9", "NaN"]));
        series.push(counter(random, format!(r#"requests{{region="{region}",code="200"}}"#), &[0, 90, 90, 80]));
        series.push(counter(random, format!(r#"requests{{region="{region}",code="500"}}"#), &[0, 0, 10, 20, 60]));
    }
    for labels in [r#"region="eu""#, r#"region="us",severity="page""#, r#"alertname="A""#, r#"region="us",pod="b""#] {
        series.push(gauge(random, format!("ack{{{labels}}}"), &["0", "0", "0", "0", "1"]));
    }
    Case { rules, series }
}

fn alert(random: &mut Rng, index: usize, severity: &str) -> String {
    let (expr, clears) = EXPRESSIONS[index % EXPRESSIONS.len()];
    let telemetry = "missing_telemetry: {for: 1m, remember: 4m, labels: {kind: blind}}";
    let clear = format!("latch: {{clear: '{}'}}", pick(random, &[clears, clears, COMMON_CLEARS].concat()));
    let settings = [
        pick(random, &["latch: true", "latch: true", &clear, ""]),
        pick(random, &["on_unknown: hold", ""]),
        pick(random, &["max_hold: 3m", "max_hold: 270s", "", "", ""]),
        pick(random, &["for: 1m", "for: 2m", "", ""]),
        pick(random, &["keep_firing_for: 2m", "", ""]),
        pick(random, &[telemetry, ""]),
    ];
    let settings: String =
        settings.iter().filter(|line| !line.is_empty()).map(|line| format!("    {line}\n")).collect();
    format!(
        "  - alert: A\n    expr: '{expr}'\n    labels: {{severity: {severity}, {}}}\n{settings}",
        pick(random, LABELS)
    )
}
