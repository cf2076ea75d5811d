#[path = "../../tests/common/random.rs"]
mod random;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use self::random::Generator;
use super::{ReplayOptions, replay};
use crate::rules::RuleSet;
use crate::series::{ReadOptions, SeriesSet};

const POLICIES: &str = "|latch: true|on_unknown: hold, max_hold: 4m|latch: {clear: b > 6}|latch: true, missing_telemetry: {for: 1m, remember: 5m}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn results_do_not_depend_on_block_size_or_thread_count(seed: u64, block_len in 1_usize..12, threads in 1_usize..5) {
        let mut generator = Generator::new(seed);
        // Without ALERTS, fewer of the rules are in cycles, which always go step by step.
        let text = generator.rules(POLICIES).replace("ALERTS", if seed.is_multiple_of(3) { "ALERTS" } else { "a" });
        // Only a small block can lie wholly after a series that its windows hold whole.
        let text = text.replace("[11m]", "[50m]").replace("[5m]", "[35m]");
        let rules = RuleSet::parse("rules.yaml", &text).unwrap();
        let mut lines = String::new();
        for (name, values) in generator.series(90) {
            let life = generator.rng.usize(..30)..generator.rng.usize(50..120);
            let alive = values.iter().enumerate().filter(|(index, value)| life.contains(index) && *value != "_");
            lines.extend(alive.map(|(index, value)| format!("{name} {value} {}\n", index * 30)));
        }
        let series = SeriesSet::parse("series.om", lines + "# EOF\n", &ReadOptions::default()).unwrap();

        let report = |block_len, threads| {
            let options = ReplayOptions { block_len: Some(block_len), ..ReplayOptions::default() };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            serde_json::to_string_pretty(&pool.install(|| replay(&rules, &series, &options)).unwrap()).unwrap()
        };
        let (whole, split) = (report(1000, 1), report(block_len, threads));
        prop_assert!(whole == split, "{text}\n{}", similar::TextDiff::from_lines(&whole, &split).unified_diff().context_radius(12));
    }
}
