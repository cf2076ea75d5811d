//! Random expressions and rule groups, given to the real promtool and to burnlatch.
//!
//! What promtool says it got becomes what burnlatch is expected to get.

mod common;

use common::queries::{Query, Setting};
use common::random::Generator;
use common::script::{Answer, Series};

/// Random rules often fail on a many-to-many match, so a seed draws groups until one runs.
const MAX_DRAWS: usize = 20;

/// Set `BURNLATCH_SEEDS` to search further than CI does.
fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("BURNLATCH_SEEDS").map_or(default, |count| count.parse().unwrap())
}

/// How the two programs agreed. A disagreement panics.
enum Agreement {
    RuleFailsInBoth,
    SameAnswers { with_samples: usize },
}

fn compare(generator: &mut Generator, rules: &str, queries: Vec<Query<'_>>) -> Agreement {
    let series: Vec<_> =
        generator.series(45).into_iter().map(|(name, values)| Series { name, values: values.join(" ") }).collect();
    let listing: String = series.iter().map(|one| format!("{} {}\n", one.name, one.values)).collect();
    let setting = Setting { rules, series: &series, interval: "30s", end: "22m" };

    let Some(answers) = setting.ask_promtool(&queries) else {
        assert!(setting.a_rule_fails_in_burnlatch(), "a rule fails only in promtool:\n{rules}\n{listing}");
        return Agreement::RuleFailsInBoth;
    };
    let expectations: Vec<_> = queries.into_iter().zip(&answers).collect();
    for ((query, _), difference) in expectations.iter().zip(setting.differences(&expectations)) {
        if let Some(difference) = difference {
            panic!("{} at {}: {difference}\n{rules}\n{listing}", query.expr, query.time);
        }
    }
    let has_samples = |answer: &&Answer| matches!(answer, Answer::Samples(samples) if !samples.is_empty());
    Agreement::SameAnswers { with_samples: answers.iter().filter(has_samples).count() }
}

#[test]
#[ignore = "needs promtool"]
fn random_expressions_give_promtools_results() {
    assert!(!seeds(8).is_empty());
    for seed in seeds(8) {
        let mut generator = Generator::new(seed);
        let drawn: Vec<_> = (0..250).map(|_| (generator.vector(3), format!("{}m", generator.rng.u32(1..20)))).collect();
        let queries = drawn.iter().map(|(expr, time)| Query { expr, time }).collect();
        let agreement = compare(&mut generator, "", queries);
        assert!(matches!(agreement, Agreement::SameAnswers { with_samples } if with_samples > 100), "seed {seed}");
    }
}

#[test]
#[ignore = "needs promtool"]
fn random_rule_groups_give_promtools_results() {
    let times: Vec<_> = (1..20).map(|minute| format!("{minute}m")).collect();
    let mut compared = 0;
    let mut failed_in_both = 0;
    let mut empty_in_both = 0;
    for seed in seeds(80) {
        let mut generator = Generator::new(seed);
        for _ in 0..MAX_DRAWS {
            let rules = generator.rules("");
            let queries = times.iter().map(|time| Query { expr: r#"{__name__=~"r.|ALERTS.*"}"#, time }).collect();
            match compare(&mut generator, &rules, queries) {
                Agreement::RuleFailsInBoth => failed_in_both += 1,
                Agreement::SameAnswers { with_samples: 0 } => empty_in_both += 1,
                Agreement::SameAnswers { .. } => {
                    compared += 1;
                    break;
                }
            }
        }
    }
    println!("{compared} groups gave the same samples, {failed_in_both} failed in both, {empty_in_both} wrote nothing");
    assert_eq!(compared, seeds(80).count(), "every seed must give a group that writes samples");
    assert!(compared > 0);
}
