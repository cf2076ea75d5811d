//! What a Rust program can do with the public items.

use crate::common::Sandbox;
use crate::common::generate::RuleGenerator;
use burnlatch::{
    CheckOptions, CompileOptions, Duration, Labels, Latch, Level, QueryResult, ReadOptions, ReplayOptions, Rule,
    RuleSet, SeriesSet, State, TestOptions, Timestamp, Verdict,
};

fn minute(count: i64) -> Timestamp {
    Timestamp::from_millis(count * 60_000)
}

fn minutes(count: i64) -> Duration {
    Duration::from_millis(count * 60_000)
}

/// A value each minute.
fn gauge(name: &str, values: &[f64]) -> (Labels, Vec<(Timestamp, f64)>) {
    (Labels::from_iter([("__name__", name)]), (0..).map(minute).zip(values.iter().copied()).collect())
}

fn group(rules: &str) -> RuleSet {
    RuleSet::parse("r.yaml", &format!("groups: [{{name: g, rules: [{rules}]}}]")).unwrap()
}

#[test]
fn a_rule_built_in_code_replays_over_samples_from_memory() {
    let mut high = Rule::alerting("High", "doubled > 10").unwrap();
    high.set_label("severity", "page").unwrap();
    let mut policy = high.policy().unwrap().clone();
    policy.pending_for = minutes(1);
    high.set_policy(policy).unwrap();
    let mut rules = RuleSet::default();
    rules.add_group("g", [Rule::recording("doubled", "x * 2").unwrap(), high]).unwrap();
    let series = SeriesSet::from_samples([gauge("x", &[1.0, 9.0, 9.0, 9.0, SeriesSet::STALE, 1.0, 1.0])]).unwrap();

    let report = burnlatch::replay(&rules, &series, &ReplayOptions::default()).unwrap();
    let instance = &report.alerts[0].instances[0];
    assert_eq!(instance.labels.get("severity"), Some("page"));
    let states = [State::Inactive, State::Pending, State::Firing, State::Unknown, State::Held];
    assert_eq!(states.map(|state| instance.time_in(state)), [2, 1, 2, 1, 0].map(minutes));
}

#[test]
fn what_no_file_could_say_is_an_error_in_code_too() {
    assert!(Rule::alerting("A", "rate(x)").unwrap_err().to_string().contains("range"));
    let mut rule = Rule::alerting("A", "x > 1").unwrap();
    assert!(rule.set_expr("x >").is_err());
    assert!(rule.set_label("team", "{{ nope }}").is_err());
    let mut policy = rule.policy().unwrap().clone();
    policy.latch = Some(Latch::Clear);
    assert!(rule.set_policy(policy.clone()).unwrap_err().to_string().contains("no `clear`"));
    assert!(Rule::recording("r", "x").unwrap().set_policy(policy).is_err());
    assert_eq!((rule.expr(), rule.policy().unwrap().latch), ("x > 1", None));

    let twice = SeriesSet::from_samples([gauge("x", &[1.0]), gauge("x", &[2.0])]);
    assert!(twice.unwrap_err().to_string().contains("two"));
}

#[test]
fn a_changed_rule_is_written_back_with_its_comments_and_layout() {
    let written = "# Owned by payments.
groups:
  - name: api   # every minute
    rules:
      # Tuned in March.
      - alert: High
        expr: x > 5   # per second
        for: 2m

      - {alert: Other,   expr: y > 5}
";
    let mut rules = RuleSet::parse("r.yaml", written).unwrap();
    assert_eq!(rules.to_yaml(), [written]);

    let high = rules.rules_mut().next().unwrap();
    high.set_expr("x > 7").unwrap();
    let mut policy = high.policy().unwrap().clone();
    policy.pending_for = minutes(5);
    policy.latch = Some(Latch::AllClear);
    high.set_policy(policy).unwrap();
    let expected = written.replace("x > 5", "x > 7").replace("for: 2m\n", "for: 5m\n        latch: true\n");
    assert_eq!(rules.to_yaml(), [expected]);
}

#[test]
fn a_variant_sees_neither_the_alerts_nor_the_records_of_another() {
    let variant = |threshold: u8| {
        group(&format!(
            "{{record: over, expr: x > {threshold}}}, {{alert: High, expr: over}}, \
             {{alert: Echo, expr: 'count(ALERTS{{alertname=\"High\"}})'}}"
        ))
    };
    let series = SeriesSet::from_samples([gauge("x", &[1.0, 6.0, 6.0, 1.0])]).unwrap();
    let variants = [variant(5), variant(9), variant(5)];
    let reports = burnlatch::replay_variants(&variants, &series, &ReplayOptions::default()).unwrap();
    let firings: Vec<Vec<_>> =
        reports.iter().map(|report| report.alerts.iter().map(|alert| alert.pages).collect()).collect();
    assert_eq!(firings, [[1, 1], [0, 0], [1, 1]]);
}

#[test]
fn random_variants_in_one_pass_report_what_each_does_alone() {
    let options = ReplayOptions::default();
    let mut firings = 0;
    for seed in 0..40 {
        let case = RuleGenerator::case(seed);
        let series = SeriesSet::parse("s.csv", case.csv(), &ReadOptions::default()).unwrap();
        // They have the same names, and much or little else in common.
        let texts = [
            case.rules.replace("> 2", "> 5"),
            case.rules.replace("3m", "4m"),
            RuleGenerator::new(seed + 1000).rules(),
            case.rules,
        ];
        let variants = texts.each_ref().map(|text| RuleSet::parse("r.yaml", text).unwrap());
        let together = burnlatch::replay_variants(&variants, &series, &options).unwrap();
        for (place, report) in together.iter().enumerate() {
            let alone = burnlatch::replay(&variants[place], &series, &options).unwrap();
            let [together, alone] = [report, &alone].map(|it| serde_json::to_string_pretty(it).unwrap());
            assert!(alone == together, "seed {seed}\n{}\n{}", texts[place], diffy::create_patch(&alone, &together));
            firings += report.alerts.iter().filter(|alert| alert.alert == "A" && alert.pages > 0).count();
        }
    }
    assert!(firings >= 60, "{firings}");
}

#[test]
fn check_gives_each_finding_its_code_and_help() {
    let rules = RuleSet::load("testdata/never-fires.yaml").unwrap();
    let findings = burnlatch::check(&rules, &CheckOptions::default()).unwrap();
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((finding.level(), finding.code()), (Level::Warning, Some("unreachable-threshold")));
    assert!(finding.help().unwrap().contains("lower the threshold"));

    let mut options = CheckOptions::default();
    options.lints = Some(vec!["rate-of-sum".to_owned()]);
    assert!(burnlatch::check(&rules, &options).unwrap().is_empty());
    options.lints = Some(vec!["rate-of-sun".to_owned()]);
    assert!(burnlatch::check(&rules, &options).unwrap_err().diagnostics()[0].help().unwrap().contains("rate-of-sum"));
}

#[test]
fn query_reads_what_the_rules_record() {
    let rules = group("{record: doubled, expr: x * 2}");
    let series = SeriesSet::from_samples([gauge("x", &[1.0, 9.0])]).unwrap();
    let at = |time| match burnlatch::query("doubled > 10", time, &rules, &series, &ReplayOptions::default()) {
        Ok(QueryResult::Vector(elements)) => (elements[0].verdict, elements[0].value),
        other => panic!("{other:?}"),
    };
    assert_eq!([at(minute(0)), at(minute(1))], [(Verdict::False, 2.0), (Verdict::True, 18.0)]);
    assert!(burnlatch::query("x +", minute(0), &rules, &series, &ReplayOptions::default()).is_err());
}

#[test]
fn compile_gives_stock_rules_that_alert_as_long() {
    let source = group("{alert: A, expr: x > 5 and y > 5, latch: true}");
    let compiled = burnlatch::compile(&source, &CompileOptions::default()).unwrap();
    let stock = RuleSet::parse("compiled.yaml", &compiled[0].text).unwrap();
    assert!(stock.rules().filter_map(Rule::policy).all(|policy| policy.latch.is_none()));

    let series = SeriesSet::from_samples([gauge("x", &[9.0, 9.0, 9.0, 1.0]), gauge("y", &[9.0, 1.0, 1.0, 1.0])]);
    let report = burnlatch::replay(&stock, &series.unwrap(), &ReplayOptions::default()).unwrap();
    assert_eq!(report.alerts[0].instances[0].time_in(State::Firing), minutes(3));

    let needs_a_person = group("{alert: A, expr: x > 5, latch: {until: reset, owner: payments}}");
    assert!(burnlatch::compile(&needs_a_person, &CompileOptions::default()).is_err());
}

#[test]
fn test_says_which_case_failed_and_where() {
    let tests = "rule_files: [r.yaml]
tests:
- {name: right, input_series: [{series: x, values: '1'}], alert_rule_test: [{eval_time: 0m, alertname: A}]}
- {name: wrong, input_series: [{series: x, values: '9'}], alert_rule_test: [{eval_time: 0m, alertname: A}]}
";
    let rules = "groups: [{name: g, rules: [{alert: A, expr: x > 5}]}]";
    let sandbox = Sandbox::new().file("r.yaml", rules).file("t.yaml", tests);
    let report = burnlatch::test(sandbox.path("t.yaml"), &TestOptions::default());
    assert!(!report.passed());
    let [right, wrong] = &report.tests[..] else { panic!("{report:?}") };
    assert!(right.failures.is_empty());
    assert_eq!((wrong.name.as_str(), wrong.failures[0].position().unwrap().0), ("wrong", 4));

    assert!(!burnlatch::test(sandbox.path("missing.yaml"), &TestOptions::default()).passed());
}
