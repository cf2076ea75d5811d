//! Random expressions and rule groups, given to the real promtool and to burnlatch.
//!
//! promtool is asked with no expectations, and what it says it got becomes what burnlatch is expected to get.

mod common;

use common::Sandbox;
use common::random::Generator;
use regex::Regex;

/// Set `BURNLATCH_SEEDS` to search further than CI does.
fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("BURNLATCH_SEEDS").map_or(default, |count| count.parse().unwrap())
}

/// Returns how many queries gave samples.
fn compare(generator: &mut Generator, rules: &str, queries: &[(String, u32)]) -> usize {
    let series: String = generator
        .series(45)
        .iter()
        .map(|(name, values)| format!("  - {{series: '{name}', values: '{}'}}\n", values.join(" ")))
        .collect();
    let group = |cases: String| format!("- interval: 30s\n  input_series:\n{series}  promql_expr_test:\n{cases}");
    // Every group runs to the same time, since a query can read samples up to the last evaluation.
    let case = |(expr, minute): &(String, u32), samples: &str| {
        format!("  - {{expr: '{expr}', eval_time: {minute}m, exp_samples: [{samples}]}}\n")
    };
    let last = case(&("none".to_owned(), 22), "");
    let asked = group(queries.iter().map(|query| case(query, "")).collect::<String>() + &last);
    let sandbox =
        Sandbox::new().file("rules.yaml", rules).file("ask.yaml", format!("rule_files: [rules.yaml]\ntests:\n{asked}"));
    let said = sandbox.peer("promtool", &["test", "rules", "ask.yaml"]).stderr;
    if said.contains("rule: ") {
        sandbox.run(&["test", "ask.yaml"]).exits(1).says("` failed at ");
        return 0;
    }

    let sample = Regex::new(r#"(\{(?:"[^"]*"|[^}"])*\}) ([^,\s]+)"#).unwrap();
    let (mut answered, mut failing, mut with_samples) = (last.clone(), String::new(), 0);
    for query @ (expr, minute) in queries {
        let heading = format!("expr: {expr:?}, time: {minute}m,");
        match said.split_once(&heading).map(|(_, rest)| rest) {
            Some(rest) if rest.starts_with(" err:") => failing += &group(case(query, "") + &last),
            Some(rest) => {
                let got = rest.split_once("got: ").unwrap().1.lines().next().unwrap();
                let samples: Vec<_> = sample
                    .captures_iter(got)
                    .map(|found| format!("{{labels: '{}', value: {}}}", &found[1], &found[2]))
                    .collect();
                answered += &case(query, &samples.join(", "));
                with_samples += 1;
            }
            None => answered += &case(query, ""),
        }
    }
    // The smallest tolerance is exact, but lets NaN match NaN.
    let sandbox = sandbox.file(
        "same.yaml",
        format!("rule_files: [rules.yaml]\nmatch: {{tolerance: 1e-300}}\ntests:\n{}", group(answered)),
    );
    let same = sandbox.run(&["test", "same.yaml"]);
    assert_eq!(same.code, 0, "{rules}\n{series}\n{}", same.stdout);
    let report = sandbox
        .file("fails.yaml", format!("tests:\n{failing}"))
        .run(&["test", "fails.yaml", "--format", "json"])
        .json();
    for test in report["files"][0]["tests"].as_array().unwrap() {
        assert!(
            test["failures"][0]["message"].as_str().is_some_and(|it| it.starts_with("the expression failed")),
            "{test}\n{failing}"
        );
    }
    with_samples
}

#[test]
#[ignore = "needs promtool"]
fn random_expressions_give_promtools_results() {
    for seed in seeds(8) {
        let mut generator = Generator::new(seed);
        let queries: Vec<_> = (0..250).map(|_| (generator.vector(3), generator.rng.u32(1..20))).collect();
        assert!(compare(&mut generator, "", &queries) > 100);
    }
}

#[test]
#[ignore = "needs promtool"]
fn random_rule_groups_give_promtools_results() {
    let queries: Vec<_> = (1..20).map(|minute| (r#"{__name__=~"r.|ALERTS.*"}"#.to_owned(), minute)).collect();
    let ran_cleanly = |seed: &u64| {
        let mut generator = Generator::new(*seed);
        let rules = generator.rules("");
        compare(&mut generator, &rules, &queries) > 0
    };
    assert!(seeds(80).filter(ran_cleanly).count() > 20);
}
