//! Other people's rules, tests and data, from the reference corpus beside the repository.

use crate::common::corpus::Corpus;
use crate::common::{Sandbox, burnlatch};
use burnlatch::RuleSet;
use serde_json::json;

#[test]
#[ignore = "needs the corpus"]
fn every_suite_passes_or_fails_as_under_promtool() {
    let Some(corpus) = Corpus::find() else { return };
    let listing = std::fs::read_to_string(corpus.path("corpus/suites/expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> = listing.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let paths: Vec<_> = rows.iter().map(|row| corpus.path(&format!("corpus/suites/{}", row[0]))).collect();
    let arguments: Vec<_> = ["test", "--format", "json"].into_iter().chain(paths.iter().map(String::as_str)).collect();
    let report = burnlatch(&arguments).json();
    let results = report["files"].as_array().unwrap();
    assert_eq!((rows.len(), results.len()), (273, 273));
    let wrong: Vec<_> = rows
        .iter()
        .zip(results)
        .filter(|(row, result)| result["passed"] != (row[1] == "pass"))
        .map(|(row, _)| row[..2].join(" should "))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs promtool and the corpus"]
fn promtools_own_test_files_get_its_verdicts() {
    let Some(corpus) = Corpus::find() else { return };
    let is_test = |path: &String| std::fs::read_to_string(path).unwrap().lines().any(|line| line == "tests:");
    let tests: Vec<_> = corpus.files("corpus/promtool/*.yml").into_iter().filter(is_test).collect();
    assert!(tests.len() > 10);
    for path in &tests {
        for flags in [&[][..], &["--ignore-unknown-fields"], &["--run", "correct"]] {
            let arguments = [&["test", "rules"], flags, &[path]].concat();
            let (ours, theirs) = (burnlatch(&arguments), Sandbox::new().peer("promtool", &arguments));
            if theirs.stderr.contains("field start_timestamp not found") {
                // The installed promtool is older than the field.
                ours.exits(0);
            } else {
                assert_eq!(ours.code, theirs.code, "{arguments:?}\n{}\n{}", ours.stdout, theirs.stderr);
            }
        }
    }
}

#[test]
#[ignore = "needs promtool and the corpus"]
fn real_rule_files_load_unless_prometheus_refuses_them() {
    let Some(corpus) = Corpus::find() else { return };
    let all = ["sloth", "kube-prometheus", "rhobs", "awesome-prometheus-alerts"]
        .map(|source| corpus.files(&format!("corpus/rules/{source}/*.y*ml")))
        .concat();
    assert!(all.len() > 80);
    for path in all {
        if let Err(error) = RuleSet::load(&path) {
            assert!(!std::fs::read_to_string(&path).unwrap().contains("kind: PrometheusRule"), "{error}");
            assert_ne!(Sandbox::new().peer("promtool", &["check", "rules", &path]).code, 0, "{error}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_teaching_incident_replays_as_published() {
    let Some(corpus) = Corpus::find() else { return };
    let (rules, series) = (corpus.path("cases/incident/rules.yaml"), corpus.path("cases/incident/incident.csv"));
    let report = burnlatch(&[
        "replay",
        &rules,
        "--series",
        &series,
        "--per-interval",
        "eligible_reads,good_reads",
        "--format",
        "json",
    ])
    .exits(0)
    .json();
    let brief = |it: &serde_json::Value| {
        json!([it["time"], it["alert"], it["to"], it["conditions"][0]["value"], it["conditions"][1]["value"]])
    };
    let expected = [
        json!(["1970-01-01T00:03:00Z", "ReadsBurn", "firing", 17.5, 35]),
        json!(["1970-01-01T00:03:00Z", "ReadsBurnLatched", "firing", 17.5, 35]),
        json!(["1970-01-01T00:06:00Z", "ReadsBurn", "inactive", 22, 0]),
        json!(["1970-01-01T00:06:00Z", "ReadsBurnLatched", "held", 22, 0]),
    ];
    assert_eq!(report["transitions"].as_array().unwrap()[2..].iter().map(brief).collect::<Vec<_>>(), expected);
    assert_eq!(
        json!([report["budgets"][0]["bad"], report["budgets"][0]["eligible"], report["budgets"][0]["allowed_bad"]]),
        json!([660, 42000, 42])
    );
}

#[test]
#[ignore = "needs the corpus"]
fn generated_rules_and_sound_look_alikes_draw_no_warning() {
    let Some(corpus) = Corpus::find() else { return };
    let mut paths = [corpus.files("corpus/rules/sloth/*.y*ml"), corpus.files("corpus/rules/kube-prometheus")].concat();
    // That one is MetricsQL.
    paths.retain(|path| !path.contains("victoria"));
    for path in paths {
        let output = burnlatch(&["check", &path]).exits(0);
        let mut warnings = output.stdout.lines().filter(|line| line.starts_with("warning"));
        // One of kube-prometheus's alerts cannot fire with its default settings.
        assert!(warnings.all(|line| line.ends_with(r#"no series has integration!~".*""#)), "{}", output.stdout);
    }
}
