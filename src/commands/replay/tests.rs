#[path = "../../../tests/common/random.rs"]
mod random;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use self::random::Generator;
use super::{ReplayOptions, replay};
use crate::input::series::{ReadOptions, SeriesSet};
use crate::model::rules::RuleSet;

const POLICIES: &str = "|latch: true|on_unknown: hold, max_hold: 4m|latch: {clear: b > 6}|latch: true, missing_telemetry: {for: 1m, remember: 5m}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn results_do_not_depend_on_block_size_or_thread_count(seed: u64, block_len in 1_usize..12, threads in 1_usize..5) {
        let mut generator = Generator::new(seed);
        // Without ALERTS, fewer of the rules are in cycles, which mostly go step by step.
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
        prop_assert!(whole == split, "{text}\n{}", diffy::create_patch(&whole, &split));
    }
}

#[test]
fn a_wide_selector_that_is_aggregated_in_pieces_gives_the_same_report() {
    let rules = "groups: [{name: g, rules: [
        {alert: Sum, expr: 'sum by (g) (rate(x[3m])) > 0.75'}, {alert: Max, expr: 'max by (g) (x) % 50 < 1'}]}]";
    let rules = RuleSet::parse("rules.yaml", rules).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut lines = String::new();
    for series in 0..150 {
        let group = series % 25;
        let mut total = 0;
        for minute in (0..600).filter(|minute| !(group * 20..group * 21).contains(minute)) {
            total += rng.usize(..10);
            lines += &format!("x{{a=\"{series}\",g=\"{group}\"}} {total} {}\n", minute * 60);
        }
    }
    let series = SeriesSet::parse("series.om", lines + "# EOF\n", &ReadOptions::default()).unwrap();
    let [in_pieces, whole] = [600, 50].map(|block_len| {
        let options = ReplayOptions { block_len: Some(block_len), ..ReplayOptions::default() };
        replay(&rules, &series, &options).unwrap()
    });
    assert!(whole.transitions.len() > 100);
    assert!(serde_json::to_string(&in_pieces).unwrap() == serde_json::to_string(&whole).unwrap());
}
