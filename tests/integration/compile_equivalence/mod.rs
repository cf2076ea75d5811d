//! A source and its compiled form alert on the same labels at every step, or the source is refused.

mod cases;
mod everyday;
mod histograms;

use std::collections::BTreeSet;

use crate::common::Sandbox;
use crate::common::generate::{Case, RuleGenerator, STEPS};
use burnlatch::{
    CompileOptions, Labels, NoteKind, ReadOptions, Reason, ReplayOptions, Report, RuleSet, SeriesSet, State, compile,
    replay,
};
use rayon::prelude::*;
use serde_json::{Value, json};

/// For each step, the names and labels of the instances that are in some state.
type Timeline = Vec<BTreeSet<(String, Labels)>>;

/// What the generator must vary, each with a text that shows it in the alert `A`.
const CONSTRUCTS: [(&str, &str); 22] = [
    ("and", " and "),
    ("or", " or "),
    ("guard", " unless "),
    ("on", " on (i) "),
    ("ignoring", " ignoring (j) "),
    ("group_left", " group_left "),
    ("group_right", " group_right "),
    ("by", " by (i) "),
    ("without", " without (j) "),
    ("topk", "topk"),
    ("label_replace", "label_replace("),
    ("label_join", "label_join("),
    ("subquery", ":1m]"),
    ("record", "r0"),
    ("alert state", "ALERTS"),
    ("absent", "absent"),
    ("burn", "burn("),
    ("all clear", "latch: true"),
    ("clear", "clear:"),
    ("on_unknown", "on_unknown"),
    ("max_hold", "max_hold"),
    ("missing_telemetry", "missing_telemetry"),
];

/// Set `COMPILE_CASES` to search further than CI does.
fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("COMPILE_CASES").map_or(default, |count| count.parse().unwrap())
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    /// Equality is not promised while a rule's evaluation fails.
    SourceFails,
    Refused,
    Equal,
    /// And the case showed it: an alert was held, or telemetry was missing.
    EqualWhereItMatters,
}

fn run(rules: &RuleSet, case: &Case) -> Report {
    let series = SeriesSet::parse("series", case.series_file(), &ReadOptions::default()).unwrap();
    let mut options = ReplayOptions::default();
    options.extrapolate = true;
    replay(rules, &series, &options).unwrap()
}

fn evaluation_error(report: &Report) -> Option<&str> {
    report.notes.iter().find(|note| note.kind == NoteKind::EvaluationError).map(|note| &*note.message)
}

/// It has a step every 30 seconds, the shortest interval of any group here.
fn timeline(report: &Report, is_wanted: fn(State) -> bool) -> Timeline {
    let mut alerting = BTreeSet::new();
    let mut timeline = Vec::new();
    for step in 0..2 * STEPS {
        for transition in report.transitions.iter().filter(|it| it.time.millis() == step as i64 * 30_000) {
            let instance = (transition.alert.clone(), transition.labels.clone());
            if is_wanted(transition.to) {
                alerting.insert(instance);
            } else {
                alerting.remove(&instance);
            }
        }
        timeline.push(alerting.clone());
    }
    timeline
}

fn uses_its_policy(report: &Report) -> bool {
    report.transitions.iter().any(|it| {
        (it.to == State::Held && it.reason != Reason::KeepFiringFor)
            || (it.to == State::Firing && it.alert.ends_with("MissingTelemetry"))
    })
}

/// Pending alerts count too: other rules can read them.
fn compare_states(expected: &Report, actual: &Report) -> Result<(), String> {
    for is_wanted in [State::is_alerting, |state| state == State::Pending] {
        let expected = timeline(expected, is_wanted);
        for (step, (source, stock)) in expected.iter().zip(&timeline(actual, is_wanted)).enumerate() {
            if source != stock {
                return Err(format!("at {}s the source has {source:?} and the output {stock:?}", step * 30));
            }
        }
    }
    Ok(())
}

/// `Err` says how the two differ.
fn compare(case: &Case) -> Result<Outcome, String> {
    let source = RuleSet::parse("source.yaml", &case.rules).map_err(|error| error.to_string())?;
    let expected = run(&source, case);
    if evaluation_error(&expected).is_some() {
        return Ok(Outcome::SourceFails);
    }
    let Ok(compiled) = compile(&source, &CompileOptions::default()) else { return Ok(Outcome::Refused) };
    let actual = run(&RuleSet::parse("stock.yaml", &compiled[0].text).map_err(|error| error.to_string())?, case);
    if let Some(error) = evaluation_error(&actual) {
        return Err(error.to_owned());
    }
    compare_states(&expected, &actual)?;
    Ok(if uses_its_policy(&expected) { Outcome::EqualWhereItMatters } else { Outcome::Equal })
}

fn outcomes(seeds: std::ops::Range<u64>, generate: fn(u64) -> Case) -> Vec<Outcome> {
    let describe =
        |seed| compare(&generate(seed)).map_err(|how| format!("seed {seed}: {how}\n{}", generate(seed).rules));
    let results: Vec<_> = seeds.into_par_iter().map(describe).collect();
    let differences: Vec<_> = results.iter().filter_map(|result| result.clone().err()).collect();
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(20)].join("\n")
    );
    results.into_iter().flatten().collect()
}

fn count(outcomes: &[Outcome], wanted: Outcome) -> usize {
    outcomes.iter().filter(|outcome| **outcome == wanted).count()
}

#[test]
fn everyday_rules_all_compile_and_alert_as_their_source_does() {
    let outcomes = outcomes(0..200, everyday::case);
    assert_eq!(count(&outcomes, Outcome::Refused) + count(&outcomes, Outcome::SourceFails), 0);
    assert!(count(&outcomes, Outcome::EqualWhereItMatters) > outcomes.len() / 2);
}

#[test]
fn rules_over_native_histograms_alert_as_their_source_does() {
    let outcomes = outcomes(0..seeds(400).end.min(20_000), histograms::case);
    assert!(count(&outcomes, Outcome::Refused) < outcomes.len() / 4, "{outcomes:?}");
    assert!(count(&outcomes, Outcome::EqualWhereItMatters) > outcomes.len() / 3, "{outcomes:?}");
}

#[test]
fn anchored_rules_alert_as_a_replay_with_exact_counts_does() {
    let mut options = CompileOptions::default();
    options.anchored = true;
    let cases: Vec<_> = (0..200).map(everyday::case).filter(|case| case.rules.contains("burn(")).collect();
    assert!(cases.len() > 30);
    for case in cases {
        let series = SeriesSet::parse("series.csv", case.csv(), &ReadOptions::default()).unwrap();
        let source = RuleSet::parse("source.yaml", &case.rules).unwrap();
        let stock = RuleSet::parse("stock.yaml", &compile(&source, &options).unwrap()[0].text).unwrap();
        let [expected, actual] =
            [source, stock].map(|rules| replay(&rules, &series, &ReplayOptions::default()).unwrap());
        assert_eq!(compare_states(&expected, &actual), Ok(()), "{}", case.rules);
    }
}

#[test]
fn random_rules_alert_as_their_source_does_or_are_refused_and_most_compile() {
    let outcomes = outcomes(seeds(1000), RuleGenerator::case);
    let [failing, refused, equal, telling] =
        [Outcome::SourceFails, Outcome::Refused, Outcome::Equal, Outcome::EqualWhereItMatters]
            .map(|outcome| count(&outcomes, outcome));
    println!(
        "{failing} sources fail, {refused} are refused, {} are equal, {telling} with their policy at work",
        equal + telling
    );
    assert!((equal + telling) * 100 >= (equal + telling + refused) * 70);
    assert!(telling * 3 > equal + telling);
    assert!(failing * 10 < outcomes.len());

    let mut telling_alerts = Vec::new();
    for (seed, outcome) in (0..).zip(outcomes) {
        if outcome == Outcome::EqualWhereItMatters {
            let rules = RuleGenerator::new(seed).rules();
            telling_alerts.extend(rules.lines().filter(|line| line.contains("alert: A, expr")).map(str::to_owned));
        }
    }
    for (construct, text) in CONSTRUCTS {
        let count = telling_alerts.iter().filter(|alert| alert.contains(text)).count();
        println!("{count} of those have {construct}");
        assert!(count >= 3, "the generator is thin on {construct}");
    }
}

fn promtool_test(case: &Case, expected: &Timeline) -> Value {
    let mut series = Vec::new();
    for column in &case.series {
        let values: Vec<_> = column.cells.iter().map(|cell| if cell.is_empty() { "_" } else { cell }).collect();
        series.push(json!({"series": column.name, "values": values.join(" ")}));
    }
    let mut assertions = Vec::new();
    for (step, alerting) in expected.iter().step_by(2).enumerate() {
        for name in ["A", "AMissingTelemetry", "C"] {
            let instances = alerting.iter().filter(|(alert, _)| alert == name);
            let alerts: Value = instances.map(|(_, labels)| json!({"exp_labels": labels})).collect();
            assertions.push(json!({"eval_time": format!("{step}m"), "alertname": name, "exp_alerts": alerts}));
        }
    }
    json!({
        "rule_files": ["stock.yaml"],
        "group_eval_order": ["inputs", "alerts"],
        "tests": [{"interval": "1m", "input_series": series, "alert_rule_test": assertions}],
    })
}

/// A replay leaves out the recording rules that no alert reads. promtool does not, and stops if one fails.
fn every_record_runs(case: &Case) -> bool {
    let rules =
        format!("{}- {{name: reader, rules: [{{alert: Z, expr: count(r0) + count(r1) + count(r2)}}]}}", case.rules);
    evaluation_error(&run(&RuleSet::parse("source.yaml", &rules).unwrap(), case)).is_none()
}

#[test]
#[ignore = "needs promtool"]
fn the_output_alerts_under_promtool_as_its_source_does_here() {
    let everyday = (0..63).map(everyday::case);
    // promtool runs every group at one interval, and breaks ties in `topk` as it likes.
    let is_repeatable = |case: &Case| ["interval:", "topk", "bottomk"].iter().all(|word| !case.rules.contains(word));
    let random = seeds(500).map(RuleGenerator::case).filter(is_repeatable).filter(every_record_runs);
    let cases: Vec<_> =
        everyday.chain(random).filter(|case| compare(case) == Ok(Outcome::EqualWhereItMatters)).collect();
    assert!(cases.len() > 120, "only {} cases", cases.len());
    println!("{} cases", cases.len());
    cases.par_iter().for_each(|case| {
        let source = RuleSet::parse("source.yaml", &case.rules).unwrap();
        let stock = compile(&source, &CompileOptions::default()).unwrap().remove(0).text;
        let test = promtool_test(case, &timeline(&run(&source, case), State::is_alerting));
        let sandbox = Sandbox::new().file("stock.yaml", stock).file("test.yaml", test.to_string());
        let output = sandbox.peer("promtool", &["test", "rules", "test.yaml"]);
        assert_eq!(output.code, 0, "{}\n{}", case.rules, output.stderr);
    });
}
