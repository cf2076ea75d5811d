//! Damaged rule, series and test files are refused or run, and never panic.

use crate::common::Sandbox;
use crate::common::random::Generator;
use burnlatch::{ReadOptions, ReplayOptions, RuleSet, SeriesSet, replay};
use fastrand::Rng;

const FRAGMENTS: &str = "{ } {{ }} [ ] ( ) \" ' ` \\ , : ; \n \t - + . é 💥 # @ $ | * & 0 1e999 9223372036854775807 99999y 1ms NaN stale offset <<:";

/// Set `BURNLATCH_SEEDS` to search further than CI does.
fn seeds() -> std::ops::Range<u64> {
    let count = std::env::var("BURNLATCH_SEEDS").map_or(400, |count| count.parse().unwrap());
    assert!(count > 0);
    0..count
}

/// Damage that is always refused, or never, would leave one of the two outcomes unchecked.
#[track_caller]
fn assert_some_but_not_all(refused: usize) {
    assert!(0 < refused && refused < seeds().count(), "{refused} of {} were refused", seeds().count());
}

fn damaged(text: &str, rng: &mut Rng) -> String {
    let mut chars: Vec<_> = text.chars().collect();
    for _ in 0..rng.u8(1..4) {
        let start = rng.usize(..=chars.len());
        let end = (start + rng.usize(..4)).min(chars.len());
        let fragment = rng.choice(FRAGMENTS.split(' ').chain([""]).collect::<Vec<_>>()).unwrap();
        chars.splice(start..end, fragment.chars());
    }
    chars.into_iter().collect()
}

#[test]
fn damaged_rules_give_a_located_error_or_a_report() {
    let series = "minute,\"a{job=\"\"x\"\"}\",b,x\n0,1,2,3\n1,5,,4\n6,2,9,stale\n";
    let series = SeriesSet::parse("s.csv", series, &ReadOptions::default()).unwrap();
    // In a label, unlike an annotation, a replay expands the template.
    let templates = include_str!("../../testdata/templates.yaml").replace("annotations", "labels");
    let mut refused = 0;
    for seed in seeds() {
        let mut generator = Generator::new(seed);
        let original = [&generator.rules("|latch: true"), &templates, include_str!("../../rules/latched-page.yaml")]
            [seed as usize % 3]
            .to_owned();
        let text = damaged(&original, &mut generator.rng);
        match RuleSet::parse("r.yaml", &text) {
            Ok(rules) => assert!(replay(&rules, &series, &ReplayOptions::default()).is_ok(), "{text}"),
            Err(error) => {
                assert!(!error.diagnostics().is_empty(), "{text}");
                assert!(error.diagnostics().iter().all(|diagnostic| diagnostic.position().is_some()), "{text}");
                refused += 1;
            }
        }
    }
    assert_some_but_not_all(refused);
}

#[test]
fn damaged_series_give_an_error_that_names_the_file_or_are_read() {
    let originals = [
        "Title\ntime;x{a=\"1\"};y\n31.01.2026 14:05;1.234,5;2\n2026-01-31T14:06:00+01:00;7;N/A\n",
        "time,metric,job,value\n1/31/2026 2:05 PM,x,a,1\n90s,\"y{b=\"\"2\"\"}\",a,2\n",
        "# TYPE x counter\nx{a=\"\\n\"} 12345678 1769868300\nx{a=\"\\n\"} 1.5 1769868360.250\nx{a=\"\\n\"} 2 1769868420\n# EOF\n",
        r#"{"data":{"result":[{"metric":{"__name__":"x"},"values":[[0,"1"],[60,"1"],[180,"1"]]}]}}"#,
    ];
    let mut refused = 0;
    for seed in seeds() {
        let text = damaged(originals[seed as usize % originals.len()], &mut Rng::with_seed(seed));
        if let Err(error) = SeriesSet::parse("input", &text, &ReadOptions::default()) {
            assert!(error.to_string().contains("input"), "{text}\n{error}");
            refused += 1;
        }
    }
    assert_some_but_not_all(refused);
}

#[test]
fn damaged_test_files_pass_or_say_why_not() {
    let file = |values: &str| {
        format!(
            "rule_files: [../rules.yaml]\ntests:\n  - interval: 1m\n    input_series:\n      - series: short\n        \
             values: {values}\n    alert_timeline_test: [{{alertname: Latched, exp_states: {{0m: unknown}}}}]\n    \
             promql_expr_test: [{{expr: short, eval_time: 1m, exp_samples: [{{labels: short, value: 3}}]}}]\n"
        )
    };
    let values = "2+1x3 _x2 stale -1.5e2x2 Inf";
    let mut sandbox = Sandbox::new().file("rules.yaml", include_str!("../../testdata/truth-table.yaml"));
    for seed in seeds() {
        let rng = &mut Rng::with_seed(seed);
        let text = if seed % 2 == 0 { file(&damaged(values, rng)) } else { damaged(&file(values), rng) };
        sandbox = sandbox.file(&format!("tests/{seed}.yaml"), text);
    }
    let report = sandbox.shell("burnlatch test --format json tests/*").exits(1).json();
    let files = report["files"].as_array().unwrap();
    assert_eq!(files.len(), seeds().count());
    let failed: Vec<_> = files.iter().filter(|file| file["passed"] == false).collect();
    assert_some_but_not_all(failed.len());
    for file in failed {
        let failures = file["tests"].as_array().unwrap().iter().flat_map(|test| test["failures"].as_array().unwrap());
        let reasons: Vec<_> = file["errors"].as_array().unwrap().iter().chain(failures).collect();
        assert!(!reasons.is_empty() && reasons.iter().all(|reason| reason["line"].is_u64()), "{file}");
    }
}
