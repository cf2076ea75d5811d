use std::sync::Arc;

use super::house::HousePolicy;
use super::linting::Linting;
use super::{ALL, Dialect, Evidence, Lint, Routing};
use crate::base::diagnostic::{Diagnostic, Level, Source};
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::{Duration, Grid};
use crate::base::zone::Zone;
use crate::input::series::{ReadOptions, SeriesSet};
use crate::model::rules::{LoadOptions, load_file};
use crate::model::series::notation::Notation;
use crate::render::diagnostic::level_name;
use crate::render::diagnostic::render;
use crate::run::notify::Alertmanager;
use crate::syntax::yaml::{self, Reader, UnknownFields};

const EXAMPLE_SLO: &str = r#"slos:
  - name: checkout
    objective: 99.9%
    eligible: requests_total
    bad: requests_total{code=~"5.."}
  - {name: under_250ms, objective: 99%, histogram: request_seconds, under: 250ms}
  - {name: under_300ms, objective: 99%, histogram: request_seconds, under: 300ms}
"#;

const EXAMPLE_ALERTS: &str = r#"- alert: Down
  expr: min by (service) (up) == 0
  for: 2m
  labels: {severity: page}
- alert: Slow
  expr: max by (service) (lag_seconds) > 60
  labels: {severity: ticket}
"#;
const EXAMPLE_RECEIVERS: &str = r#"receivers:
  - {name: pager, pagerduty_configs: [{routing_key_file: /etc/pagerduty}]}
  - {name: tickets, webhook_configs: [{url_file: /etc/tickets}]}
  - {name: "null"}
"#;

const EXAMPLE_POLICY: &str = "labels: {severity: {required: false, values: [page, ticket]}}";
const HOURLY_GROUP: &str = "- {name: hourly, interval: 1h, rules: [{record: 'disk:free:hourly', expr: disk_free}]}";

fn lint(rules: &str) -> Vec<Diagnostic> {
    lint_with(rules, None, None)
}

/// An hour of a gauge in two shards, its limit, a counter and a native histogram.
fn example_series() -> SeriesSet {
    let header = r#"minute;queue_depth{queue="orders",shard="1"};queue_depth{queue="orders",shard="2"};queue_limit{queue="orders"};requests_total"#;
    let rows: String = (0..=60).map(|minute| format!("{minute};{};{};9;{minute}\n", minute % 2, minute % 3)).collect();
    let mut series = SeriesSet::parse("example.csv", format!("{header}\n{rows}"), &ReadOptions::default()).unwrap();
    let histograms = Notation::parse("{{}}+{{count:3 sum:1 offset:-2 buckets:[2 1]}}x60").unwrap();
    let (from, to) = series.span.unwrap();
    let labels = [("__name__", "request_seconds")].into_iter().collect();
    series.store.insert(histograms.series(labels, Grid::spanning(from, to, Duration::minutes(1))));
    let mut add = |labels: &[(&str, &str)], values: &str, minutes: i64| {
        let times = Grid::spanning(from, to, Duration::minutes(minutes));
        series.store.insert(Notation::parse(values).unwrap().series(labels.iter().copied().collect(), times));
    };
    for edge in ["2.5", "+Inf"] {
        add(&[("__name__", "search_seconds_bucket"), ("le", edge)], "0+1x60", 1);
    }
    add(&[("__name__", "licence_days_left")], "3x3", 20);
    series
}

fn lint_example(example: &Lint, text: &str) -> Vec<Diagnostic> {
    if example.can_use_data() && example.level == Level::Warning {
        return lint_with(text, None, Some(&example_series()));
    }
    if !example.is_of_routing() {
        return lint(text);
    }
    let receivers = if text.contains("receivers:") { "" } else { EXAMPLE_RECEIVERS };
    let config = format!("{}\n{receivers}", text.trim_start());
    lint_with(EXAMPLE_ALERTS, Some(Alertmanager::parse("alertmanager.yml", &config).unwrap()), None)
}

fn lint_with(rules: &str, alertmanager: Option<Alertmanager>, series: Option<&SeriesSet>) -> Vec<Diagnostic> {
    let rules = rules.trim_start().replace('\n', "\n  ");
    let other_group = if series.is_some() { "" } else { HOURLY_GROUP };
    let text = format!("{EXAMPLE_SLO}groups:\n- name: example\n  rules:\n  {rules}\n{other_group}\n");
    let (file, errors) = load_file(Source::new("example.yaml", text), &LoadOptions::default());
    assert!(errors.is_empty(), "{errors:?}");
    let policy = Arc::new(Source::new("policy.yaml", EXAMPLE_POLICY));
    let house =
        HousePolicy::read(&mut Reader::new(&policy, UnknownFields::Refuse), &yaml::parse(&policy).unwrap()[0]).unwrap();
    let options = Linting {
        lints: ALL.to_vec(),
        dialect: Dialect::Burnlatch,
        scrape_interval: Some(Duration::minutes(1)),
        house,
        has_series: series.is_some(),
    };
    let files = [file];
    if let Some(series) = series {
        let (from, to) = series.span.unwrap();
        return options.run_on_data(&files, &Evidence::of_files(&series.store, Period { from, to }, Zone::default()));
    }
    match alertmanager {
        Some(it) => options.run_on_routing(&Routing::new(&it, &files, &Labels::default()), &files),
        None => options.run(&files).concat(),
    }
}

#[test]
fn each_bad_example_draws_its_lint_and_each_good_one_is_clean() {
    for example in ALL {
        let drawn: Vec<_> =
            lint_example(example, example.bad).into_iter().filter(|found| found.code == Some(example.name)).collect();
        assert!(drawn.iter().any(|found| found.level == example.level), "{}", example.name);
        assert_eq!(
            lint_example(example, example.good).iter().map(Diagnostic::to_string).collect::<Vec<_>>(),
            [""; 0],
            "{}",
            example.name
        );
        let rendered: String = drawn.iter().map(|found| render(found) + "\n\n").collect();
        let text = format!("{}Clean:{}", anstream::adapter::strip_str(&rendered), example.good);
        insta::assert_snapshot!(example.name, text);
    }
}

#[test]
fn the_manual_has_the_page_of_every_lint() {
    let row = |lint: &&Lint| format!("| [{0}](#{0}) | {1} | {2} |\n", lint.name, level_name(lint.level), lint.summary);
    let table: String = ALL.iter().map(row).collect();
    let pages: String = ALL.iter().map(|lint| format!("\n{}", lint.page())).collect();
    let manual = format!(
        "# Lints\n\n<!-- Written from src/commands/check/lints by `UPDATE_DOCS=1 cargo test --lib check`. -->\n\n\
         [`burnlatch check`](check.md) runs these, and `check --explain LINT` prints one section.\n\
         Where the files do not prove a warning's case, it is given as a note.\n\n\
         | lint | level | finds |\n|---|---|---|\n{table}\nThe examples use these SLOs:\n\n```yaml\n{EXAMPLE_SLO}```\n\n\
         `raw-counter` and `slow-scrape` use [series](check.md#dead-alerts) if there are any, and the nine from `missing-metric` on need them. \
         Their examples have a sample a minute of the counter \
         `requests_total`, of the gauge `queue_depth` with the labels `queue` and `shard`, of `queue_limit` with `queue`, \
         of the native histogram `request_seconds`, whose edges are powers of two, and of the classic one `search_seconds`, whose last \
         edge is 2.5. `licence_days_left` has a sample every 20 minutes.\n\n\
         The lints from `unreachable-route` on need [`--alertmanager`](notifications.md#check). Their examples use these alerts and \
         receivers:\n\n```yaml\n{EXAMPLE_ALERTS}```\n\n```yaml\n{EXAMPLE_RECEIVERS}```\n{pages}"
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/lints.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &manual).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == manual, "run `UPDATE_DOCS=1 cargo test --lib check`");
}

fn warnings(expr: &str) -> Vec<&'static str> {
    let found = lint(&format!("- alert: A\n  expr: '{expr}'"));
    found.iter().filter(|found| found.level == Level::Warning).filter_map(|found| found.code).collect()
}

#[test]
fn sound_expressions_that_resemble_mistakes_draw_no_warning() {
    for expr in [
        "vector(1)",
        "vector(1) == 1",
        "count(x) > 0",
        "absent(x) == 1",
        "x > 5 and on (job) x < 3",
        "x > 5 unless x > 7",
        "x > 5 unless (x > 3 and y > 1)",
        "x >= 5 and x <= 5",
        "x > 5 and x offset 1h < 3",
        "max(x > 5) and max(x < 3)",
        "delta(x[5m]) < 0",
        "sum(up == 1) > 3",
        "count(up == 0) / count(up) > 0.5",
        "(count(up == 1) or vector(0)) < 2",
        "count(up == 1) < 2 or absent(up == 1)",
        "absent(x) or x == 0",
        "x > 1 or y > 2",
        "100 * rate(errors[5m]) / rate(all[5m]) > 0.9",
        "rate(wait_sum[5m]) / rate(wait_count[5m]) > 30",
        "avg(rate(wait_sum[5m]) / rate(wait_count[5m])) > 1",
        r#"x{class="Outer$Inner", topic=~"a$|b\\$c|[$a]"} > 1"#,
        r#"x{a=~"mail.*", a!~"mail-test.*", b!~".+"} > 1"#,
        r#"x{a=~".*a", a=~"b.*", b=~"(?i)a", b!="a"} > 1"#,
        "(sum(up) or vector(0)) < 1",
        "sum(up == bool 0) > 2",
        "rate(x[5m]) / rate(x[1h]) > 3",
        "sum(rate(a[5m]) / on () group_left sum(rate(b[5m]))) > 0.5",
        "sum by (job) (sum by (job) (rate(a[5m])) / sum by (job) (rate(b[5m]))) > 0.5",
        r#"100 * rate(x{code="500"}[5m]) / rate(x[5m]) > 5"#,
        r#"(sum(rate(x{code="500"}[5m])) / sum(rate(x[5m])) or vector(1)) > 0.1"#,
        r#"x{mode="a"} / ignoring (mode) x{mode="b"} > 1"#,
        "burn(checkout[1h]) >= 1000",
        r#"sum(rate(x{code="500"}[5m]) * 100) / sum(rate(x[5m])) > 5"#,
        r#"max(rate(x{code="500"}[5m])) / avg(rate(x[5m])) > 5"#,
    ] {
        assert_eq!(warnings(expr), [""; 0], "{expr}");
    }
}

#[test]
fn other_spellings_of_a_mistake_are_found() {
    for (expr, name) in [
        ("burn(checkout[1h]) > 1000", "unreachable-threshold"),
        ("histogram_quantile(0.9, rate(latency_count[5m])) > 1", "quantile-without-le"),
        (r#"rate(x{code="500"}[5m]) / rate(x[5m]) > 5"#, "unreachable-threshold"),
        ("rate(ok[1h]) / rate(all[1h]) < 1 - 14.4 * 0.1", "unreachable-threshold"),
        ("rate(bad[1h]) / rate(all[1h]) / (1 - 0.9) > 14.4", "unreachable-threshold"),
        ("avg_over_time((rate(errors[5m]) / rate(b[5m]))[30m:]) > 0.1", "averaged-ratio"),
        ("(sum(rate(a[5m])) / sum(rate(b[5m])) or vector(1)) < 0.99", "missing-as-healthy"),
        ("sum(rate(errors[5m])) or vector(0)", "always-fires"),
        ("rate(x[5m]) < 0", "impossible-comparison"),
        ("0 > abs(x)", "impossible-comparison"),
        ("clamp_max(x, 100) / 10 > 10", "impossible-comparison"),
        ("avg_over_time(up[5m]) * 100 > 100", "impossible-comparison"),
        ("100 * count(up == 0) / count(up) > 100", "impossible-comparison"),
        ("rate(a[5m]) / (rate(a[5m]) + rate(b[5m])) > 5", "impossible-comparison"),
        ("sum(x == 0) > 0", "impossible-comparison"),
        ("absent(x) == 0", "impossible-comparison"),
        ("changes(x[5m]) == 0.5", "impossible-comparison"),
        ("x > 5 < 5", "impossible-comparison"),
        ("x > 1 and on () day_of_week() == 7", "impossible-comparison"),
        ("x > 1 and on () hour() >= 22 and on () hour() < 6", "impossible-comparison"),
        ("x == 1 and y > 1 and x != 1", "impossible-comparison"),
        ("x > 5 unless x > 3", "impossible-comparison"),
        ("count(up == 1) / count(up) < 0.5", "silent-at-zero"),
        ("rate(x[5m]) >= 0", "always-fires"),
        ("avg(up) < 99", "always-fires"),
        ("histogram_quantile(99, rate(x_bucket[5m])) > 1", "always-fires"),
        ("sum(x) or vector(0) < 1", "always-fires"),
        ("rate(a[5m]) or rate(b[5m]) > 1", "always-fires"),
        ("100 * rate(ok_total[5m]) / rate(all_total[5m]) < 0.99", "percent-for-ratio"),
        (r#"x{job=~"api-${env:regex}.*"} > 1"#, "dashboard-variable"),
        (r#"x{job="[[job]]"} > 1"#, "dashboard-variable"),
        (r#"x{a=~"mail.*", a=~"post.*"} > 1"#, "impossible-selector"),
        (r#"x{a=~"5..", a!~"[45].+"} > 1"#, "impossible-selector"),
        (r#"x{a!~".*"} > 1"#, "impossible-selector"),
        (r#"x{mode="a"} > 1 and x{mode="b"} > 1"#, "labels-never-match"),
    ] {
        assert_eq!(warnings(expr), [name], "{expr}");
    }
}

#[test]
fn a_template_is_broken_only_if_it_cannot_print_what_it_means() {
    let is_broken = |template: &str| {
        let found = lint(&format!("- alert: A\n  expr: x > 1\n  annotations: {{summary: '{{{{ {template} }}}}'}}"));
        found.iter().any(|found| found.code == Some("broken-template"))
    };
    for template in [
        ".Status",
        "humanize",
        "humanize 1 2",
        r#"$value | printf "%d""#,
        r#"printf "%s" $value"#,
        r#"$value | humanize | printf "%.2f""#,
    ] {
        assert!(is_broken(template), "{template}");
    }
    for template in
        [".Value", r#"$value | printf "%.1f%%""#, r#"humanize $value | printf "%sB""#, r#"printf "%s" $labels.job"#]
    {
        assert!(!is_broken(template), "{template}");
    }
}

#[test]
fn recording_rules_that_read_each_other_are_not_followed() {
    let rule = |index| format!("- {{record: r, expr: r / r, labels: {{n: '{index}'}}}}\n");
    let found = lint(&((0..30).map(rule).collect::<String>() + "- {alert: A, expr: sum by (x) (r) / sum(r) > 1}"));
    assert!(found.iter().any(|found| found.code == Some("labels-never-match")));
}

#[test]
fn a_mistake_is_found_through_any_number_of_recording_rules() {
    // Each reads the one before it twice, so there are 2^1000 paths.
    let link = |index: usize| format!("- {{record: r{}, expr: r{index} and r{index}}}\n", index + 1);
    let chain: String = (0..1000).map(link).collect();
    let first = "- {record: r0, expr: 'sum(rate(x{code=\"500\"}[5m])) / sum(rate(x[5m]))'}";
    let found =
        lint(&format!("{first}\n{chain}- {{alert: A, expr: r1000 > 5, labels: {{a: '{{{{ $labels.job }}}}'}}}}"));
    let names: Vec<_> = found.iter().filter_map(|found| found.code).collect();
    assert_eq!(names, ["unreachable-threshold", "template-label-dropped"]);
}

#[test]
fn a_mistake_is_found_in_a_metric_that_hundreds_of_rules_record() {
    let rule = |index| format!("- {{record: r, expr: 'sum(x{{n=\"{index}\"}})', labels: {{n: '{index}'}}}}\n");
    let alert = "- {alert: A, expr: r > 5, labels: {a: '{{ $labels.job }}'}}";
    let found = lint(&((0..500).map(rule).collect::<String>() + alert));
    assert_eq!(found.iter().filter_map(|found| found.code).collect::<Vec<_>>(), ["template-label-dropped"]);
}
