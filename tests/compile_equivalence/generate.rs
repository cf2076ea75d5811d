//! Random policies, and series with gaps, NaN, restarts and values at the threshold.

use fastrand::Rng;

pub const STEPS: usize = 36;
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
];

/// These can be held, but `missing_telemetry` over them is refused.
const FILTERED_JOINS: &[(&str, &[&str])] =
    &[("long / (short > 1) > 1", &[]), ("(long > 5) * on (region) group_left () guard", &[])];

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

pub struct Case {
    pub rules: String,
    /// Each series, and its cell at each step: a number, `NaN`, `stale` or nothing.
    pub series: Vec<(String, Vec<String>)>,
}

pub fn case(seed: u64) -> Case {
    let random = &mut Rng::with_seed(seed);
    let group_labels = pick(random, &["", "", "  labels: {tier: gold}\n"]);
    let alerts = [alert(random, seed as usize, "page"), alert(random, seed as usize / 2, "ticket")].concat();
    let rules = format!("{PRELUDE}- name: alerts\n{group_labels}  rules:\n{alerts}");
    let mut series = vec![("clock".to_owned(), vec!["1".to_owned(); STEPS])];
    for labels in [r#"region="eu",pod="a",team="x""#, r#"region="eu",pod="b",team="x""#, r#"region="us",pod="a""#] {
        series.extend(
            ["long", "short"]
                .map(|name| (format!("{name}{{{labels}}}"), gauge(random, &["1", "2", "5", "9", "9", "NaN"]))),
        );
    }
    for region in ["eu", "us"] {
        series.push((format!(r#"guard{{region="{region}"}}"#), gauge(random, &["1", "2", "5", "9", "NaN"])));
        series.push((format!(r#"requests{{region="{region}",code="200"}}"#), counter(random, &[0, 90, 90, 80])));
        series.push((format!(r#"requests{{region="{region}",code="500"}}"#), counter(random, &[0, 0, 10, 20, 60])));
    }
    for labels in [r#"region="eu""#, r#"region="us",severity="page""#, r#"alertname="A""#, r#"region="us",pod="b""#] {
        series.push((format!("ack{{{labels}}}"), gauge(random, &["0", "0", "0", "0", "1"])));
    }
    Case { rules, series }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn alert(random: &mut Rng, index: usize, severity: &str) -> String {
    let all = [EXPRESSIONS, FILTERED_JOINS].concat();
    let chosen @ (expr, clears) = all[index % all.len()];
    let telemetry = "missing_telemetry: {for: 1m, remember: 4m, labels: {kind: blind}}";
    let clear = format!("latch: {{clear: '{}'}}", pick(random, &[clears, clears, COMMON_CLEARS].concat()));
    let settings = [
        pick(random, &["latch: true", "latch: true", &clear, ""]),
        pick(random, &["on_unknown: hold", ""]),
        pick(random, &["max_hold: 3m", "max_hold: 270s", "", "", ""]),
        pick(random, &["for: 1m", "for: 2m", "", ""]),
        pick(random, &["keep_firing_for: 2m", "", ""]),
        if FILTERED_JOINS.contains(&chosen) { "" } else { pick(random, &[telemetry, ""]) },
    ];
    let settings: String =
        settings.iter().filter(|line| !line.is_empty()).map(|line| format!("    {line}\n")).collect();
    format!(
        "  - alert: A\n    expr: '{expr}'\n    labels: {{severity: {severity}, {}}}\n{settings}",
        pick(random, LABELS)
    )
}

/// Runs of values, and gaps that begin with a staleness marker or outlast the lookback.
fn runs<T: Copy>(random: &mut Rng, choices: &[T], mut cell: impl FnMut(&mut Rng, T) -> String) -> Vec<String> {
    let mut cells = Vec::new();
    while cells.len() < STEPS {
        match random.usize(..12) {
            0 => cells.extend(vec![String::new(); random.usize(1..9)]),
            1 => cells.extend(["stale", "", ""].map(str::to_owned)),
            _ => {
                let choice = pick(random, choices);
                (0..random.usize(1..5)).for_each(|_| cells.push(cell(random, choice)));
            }
        }
    }
    cells.truncate(STEPS);
    cells
}

fn gauge(random: &mut Rng, values: &[&str]) -> Vec<String> {
    runs(random, values, |_, value| value.to_owned())
}

fn counter(random: &mut Rng, increments: &[u32]) -> Vec<String> {
    let mut total = 0;
    runs(random, increments, |random, increment| {
        total = increment + if random.usize(..20) == 0 { 0 } else { total };
        total.to_string()
    })
}
