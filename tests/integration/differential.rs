//! Random expressions and rule groups, given to the real promtool and to burnlatch.
//!
//! What promtool says it got becomes what burnlatch is expected to get.

use std::sync::LazyLock;

use crate::common::queries::{Query, Setting};
use crate::common::random::Generator;
use crate::common::script::{Answer, Series};
use regex::Regex;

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

const SAMPLES: usize = 45;

/// Prometheus has added histograms with compensation since 3.5, so there the last bits may differ.
fn adds_histograms(expr: &str) -> bool {
    expr.contains("native") && ["sum(", "sum by", "avg", "sum_over_time"].iter().any(|name| expr.contains(name))
}

/// promtool 3.5 prints the buckets of a histogram that has two gaps in the wrong places.
fn is_misprinted(answer: &Answer) -> bool {
    static TWO_GAPS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" 0(?: [^ \]]+)* 0[ \]]").unwrap());
    let Answer::Samples(samples) = answer else { return false };
    samples.iter().filter_map(|sample| sample.histogram.as_deref()).any(|histogram| TWO_GAPS.is_match(histogram))
}

fn compare(series: Vec<(String, Vec<String>)>, rules: &str, queries: Vec<Query<'_>>) -> Agreement {
    let series: Vec<_> = series.into_iter().map(|(name, values)| Series { name, values: values.join(" ") }).collect();
    let listing: String = series.iter().map(|one| format!("{} {}\n", one.name, one.values)).collect();
    let setting = Setting { rules, series: &series, interval: "30s", end: "22m", tolerance: 1e-12 };

    let Some(mut answers) = setting.ask_promtool(&queries) else {
        assert!(setting.a_rule_fails_in_burnlatch(), "a rule fails only in promtool:\n{rules}\n{listing}");
        return Agreement::RuleFailsInBoth;
    };
    for (query, answer) in queries.iter().zip(&mut answers) {
        if let Answer::Samples(samples) = answer {
            for sample in samples {
                sample.is_approximate = adds_histograms(query.expr);
            }
        }
    }
    let mut expectations: Vec<_> = queries.into_iter().zip(&answers).collect();
    expectations.retain(|(_, answer)| !is_misprinted(answer));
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
        let agreement = compare(generator.series(SAMPLES), "", queries);
        assert!(matches!(agreement, Agreement::SameAnswers { with_samples } if with_samples > 100), "seed {seed}");
    }
}

#[test]
#[ignore = "needs promtool"]
fn random_expressions_over_native_histograms_give_promtools_results() {
    let recorded = "groups: [{name: g, rules: [{record: native_kept, expr: 'native{job=\"x\"} * 2'}]}]";
    for seed in seeds(8) {
        let mut generator = Generator::new(seed);
        let drawn: Vec<_> =
            (0..250).map(|_| (generator.over_histograms(), format!("{}m", generator.rng.u32(1..20)))).collect();
        let queries = drawn.iter().map(|(expr, time)| Query { expr, time }).collect();
        let agreement = compare(generator.histogram_series(SAMPLES), recorded, queries);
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
            match compare(generator.series(SAMPLES), &rules, queries) {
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
