//! Experimental PromQL is refused without its feature, and runs in every command with it. Its results are in
//! `testdata/promql/`.

use crate::common::Sandbox;
use burnlatch::{Feature, ReadOptions, ReplayOptions, RuleSet, SeriesSet, State, replay};

const SERIES: &str = r#"minute,"load{job=""a"",instance=""n10""}","load{job=""a"",instance=""n9""}","target_info{job=""a"",instance=""n9"",zone=""east""}"
0,1,2,1
1,9,8,1
2,9,8,1
"#;

fn rules(expr: &str) -> String {
    format!("groups:\n  - name: g\n    rules:\n      - alert: High\n        expr: '{expr}'\n")
}

#[test]
fn each_feature_lets_its_own_syntax_through_in_every_command() {
    let all = ["promql-experimental-functions", "promql-extended-range-selectors", "promql-binop-fill-modifiers"];
    for (expr, needed) in
        [("info(load) > 5", all[0]), ("load smoothed > 5", all[1]), ("load - fill(0) none > 5", all[2])]
    {
        let test = "rule_files: [rules.yaml]\ntests: [{series_files: [s.csv]}]";
        let sandbox = Sandbox::new().file("rules.yaml", rules(expr)).file("s.csv", SERIES).file("t.yaml", test);
        let others: Vec<_> = all.into_iter().filter(|feature| *feature != needed).collect();
        for command in [
            &["check", "rules.yaml"][..],
            &["test", "t.yaml"],
            &["scaffold", "rules.yaml"],
            &["replay", "rules.yaml", "--series", "s.csv"],
            &["query", expr, "--series", "s.csv"],
        ] {
            let with = |features: &str| sandbox.run(&[command, &["--enable-feature", features]].concat());
            with(&others.join(",")).exits(1).says("is experimental").says(&format!("--enable-feature={needed}"));
            with(needed).exits(0);
        }
    }
}

#[test]
fn a_replay_reads_the_info_series_that_the_rule_does_not_name() {
    let sandbox = Sandbox::new().file("rules.yaml", rules("info(load) > 5")).file("s.csv", SERIES);
    let flag = "--enable-feature=promql-experimental-functions";
    sandbox.run(&["replay", "rules.yaml", "--series", "s.csv", flag]).exits(0).says("east");
}

#[test]
fn numbers_in_labels_are_sorted_as_numbers() {
    let sandbox = Sandbox::new().file("s.csv", SERIES);
    let expr = r#"sort_by_label(load, "instance")"#;
    let flag = "--enable-feature=promql-experimental-functions";
    let report = sandbox.run(&["query", expr, "--series", "s.csv", "--format", "json", flag]).exits(0).json();
    assert_eq!([0, 1].map(|place| &report["result"][place]["labels"]["instance"]), ["n9", "n10"]);
}

#[test]
fn a_smoothed_rule_sees_no_sample_that_came_after_its_evaluation() {
    let series = SeriesSet::parse("s.csv", "minute,x\n0,0\n4,40\n", &ReadOptions::default()).unwrap();
    let text = rules("x smoothed > 5");
    assert!(RuleSet::parse("rules.yaml", &text).is_err());
    let rules = RuleSet::parse_with_features("rules.yaml", &text, &[Feature::ExtendedRangeSelectors]).unwrap();
    let report = replay(&rules, &series, &ReplayOptions::default()).unwrap();
    let fired = report.transitions.iter().find(|transition| transition.to == State::Firing).unwrap();
    assert_eq!(fired.time.millis(), 240_000);
}

#[test]
fn a_scaffolded_test_gives_a_target_its_info_series() {
    let sandbox = Sandbox::new().file("rules.yaml", rules(r#"info(load, {cluster=~".+"}) > 5"#));
    let flag = "--enable-feature=promql-experimental-functions";
    sandbox.run(&["scaffold", "rules.yaml", flag]).exits(0).says("target_info{cluster=").says("cluster: cluster-1");
}

#[test]
fn a_misspelt_feature_draws_a_warning_and_one_of_no_concern_does_not() {
    let sandbox = Sandbox::new().file("rules.yaml", rules("load > 5"));
    let check = |feature| sandbox.run(&["check", "rules.yaml", "--enable-feature", feature]).exits(0).stderr;
    assert!(check("promql-experimental-function").contains("did you mean `promql-experimental-functions`"));
    assert_eq!(check("native-histograms"), "");
}

#[test]
fn the_library_runs_a_test_with_the_features_that_it_is_given() {
    let sandbox = Sandbox::new().file("t.yaml", "tests: [{promql_expr_test: [{expr: 'limitk(1, up)'}]}]");
    let mut options = burnlatch::TestOptions::default();
    assert!(!burnlatch::test(sandbox.path("t.yaml"), &options).passed());
    options.enable_features(&[burnlatch::Feature::ExperimentalFunctions]);
    assert!(burnlatch::test(sandbox.path("t.yaml"), &options).passed());
}
