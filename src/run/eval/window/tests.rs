//! Every shortcut against the function of one window at a time, over seeded series that are hard to round.

use fastrand::Rng;

use super::{Call, Placement, Shortcuts, Summaries, Tolerance, Windows, apply};
use crate::base::float::{self, CompensatedSum, Variance};
use crate::base::labels::Labels;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::base::verdict::Truth;
use crate::model::series::{Series, Turn};
use crate::run::eval::block::{Block, ElementId};
use crate::run::eval::settings::Clock;
use crate::syntax::promql::RangeFn;

const SAMPLES: usize = 900;
const KINDS: [fn(&mut Rng, usize) -> f64; 14] = [
    |rng, _| rng.f64(),
    |rng, _| rng.f64() - 0.5,
    |rng, _| f64::from(rng.u8(..4)) / 10.0,
    |rng, _| f64::from(rng.i8(-3..4)),
    |rng, _| (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-30..30)),
    |rng, _| 1.0 + rng.f64() / 500.0,
    |rng, _| 1e9 + rng.f64(),
    |rng, index| index as f64 / 7.0 + rng.f64(),
    |rng, index| if index % 2 == 0 { 1e17 } else { -1e17 } + rng.f64() * 64.0,
    // Sums that lie half way between two floats, or all but.
    |rng, _| [1.0, 1.0 + f64::EPSILON, 1e-40, -1e-40, 64.0 * f64::EPSILON][rng.usize(..5)],
    |rng, _| [0.0, -0.0, 0.0, 0.3][rng.usize(..4)],
    |rng, _| (rng.f64() - 0.4) * f64::MAX,
    |rng, _| rng.f64() * 1e-310,
    |_, _| 0.1,
];
const INTRUDERS: [f64; 7] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e300, -1e25, 1e-25, 0.0];

struct Case {
    series: Series,
    placement: Placement,
    steps: Grid,
    quantiles: Vec<f64>,
}

fn values(rng: &mut Rng) -> Vec<f64> {
    let mut values = Vec::new();
    while values.len() < SAMPLES {
        let kind = KINDS[rng.usize(..KINDS.len())];
        let constant = (rng.usize(..5) == 0).then(|| kind(rng, 0));
        for index in 0..rng.usize(200..1500) {
            values.push(constant.unwrap_or_else(|| kind(rng, index)));
        }
    }
    values.truncate(SAMPLES);
    for _ in 0..rng.usize(..5).saturating_sub(2) {
        values[rng.usize(..SAMPLES)] = INTRUDERS[rng.usize(..INTRUDERS.len())];
    }
    values
}

impl Case {
    fn new(rng: &mut Rng) -> Self {
        let jitter = if rng.bool() { 1 } else { 900 };
        let gap_from = rng.i64(..).rem_euclid(3 * SAMPLES as i64);
        let time = |index| index * 1000 + rng.i64(0..jitter) + if index > gap_from { 200_000 } else { 0 };
        let times = (0..SAMPLES as i64).map(time).map(Timestamp::from_millis).collect();
        let series = Series::new(Labels::default(), times, values(rng));
        let range = Duration(1000 * [5, 60, 128, 200, 450][rng.usize(..5)]);
        let step = Duration([700, 1000, 1000, 4000, 70_000][rng.usize(..5)]);
        let steps = Grid::spanning(Timestamp::EPOCH, Timestamp::from_millis(1_200_000), step);
        let mut quantiles = vec![[0.0, 0.5, 0.9, 0.99, 1.0][rng.usize(..5)]; steps.len];
        for _ in 0..5 {
            quantiles[rng.usize(..steps.len)] = [rng.f64(), -1.0, 2.0, f64::NAN][rng.usize(..4)];
        }
        Self {
            series,
            placement: Placement { range, offset: Duration::ZERO, at: None, turn: Turn::Last },
            steps,
            quantiles,
        }
    }

    fn afresh(&self, function: RangeFn) -> Vec<Option<f64>> {
        let times = &self.series.samples.times;
        let at_step = |(time, q): (Timestamp, &f64)| {
            let window =
                &self.series.values[times.count_through(time - self.placement.range)..times.count_through(time)];
            let variance = || window.iter().fold(Variance::default(), |so_far, value| so_far.plus(*value)).value();
            (!window.is_empty()).then(|| match function {
                RangeFn::Sum => window.iter().fold(CompensatedSum::ZERO, |sum, value| sum.plus(*value)).total(),
                RangeFn::Avg => float::mean(window),
                RangeFn::Stdvar => variance(),
                RangeFn::Stddev => variance().sqrt(),
                RangeFn::Quantile => float::quantile(*q, &mut window.to_vec()),
                other => panic!("{other:?} has no reference"),
            })
        };
        self.steps.times().zip(&self.quantiles).map(at_step).collect()
    }

    fn in_blocks(&self, function: RangeFn, block_len: usize, tolerance: Option<&Tolerance>) -> Vec<Option<f64>> {
        let summaries = Summaries::default();
        let mut results = Vec::new();
        for (steps, quantiles) in self.steps.chunks(block_len).zip(self.quantiles.chunks(block_len)) {
            let mut windows = Windows::new(self.placement, steps, Clock::HINDSIGHT);
            windows.locate(&self.series.samples);
            let mut block = Block::new(steps.len, Truth::NoData);
            let mut row = block.add(ElementId::ONLY);
            let shortcuts = Shortcuts { summaries: Some(&summaries), tolerance };
            apply(Call { function, first: quantiles, second: &[] }, &self.series, &mut windows, shortcuts, &mut row);
            results.extend(row.truths.iter().zip(&*row.values).map(|(truth, value)| truth.is_true().then_some(*value)));
        }
        results
    }
}

fn bits(results: &[Option<f64>]) -> Vec<Option<u64>> {
    results.iter().map(|result| result.map(|value| if value.is_nan() { f64::NAN } else { value }.to_bits())).collect()
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("WINDOW_CASES").map_or(120, |cases| cases.parse().unwrap())
}

#[test]
fn without_a_tolerance_every_result_has_the_bits_of_one_computed_afresh() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let case = Case::new(&mut rng);
        for function in [RangeFn::Sum, RangeFn::Avg, RangeFn::Stddev, RangeFn::Quantile] {
            let found = case.in_blocks(function, rng.usize(1..700), None);
            assert!(bits(&found) == bits(&case.afresh(function)), "{function:?}, seed {seed}");
        }
    }
}

#[test]
fn an_estimate_is_near_on_the_right_side_of_every_threshold_and_the_same_in_any_block() {
    let mut estimates = 0;
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let case = Case::new(&mut rng);
        for function in [RangeFn::Avg, RangeFn::Stdvar, RangeFn::Stddev] {
            let exact = case.afresh(function);
            let hit = (0..10).filter_map(|_| exact[rng.usize(..exact.len())]);
            let thresholds: Vec<_> = hit.flat_map(|value| [value, value.next_up()]).chain([0.0]).collect();
            let tolerance = Tolerance::new(thresholds.clone());
            let found = case.in_blocks(function, 2048, Some(&tolerance));
            let in_others = case.in_blocks(function, rng.usize(1..100), Some(&tolerance));
            assert!(bits(&found) == bits(&in_others), "{function:?}, seed {seed}");
            for (found, exact) in found.into_iter().zip(exact).filter(|(a, b)| bits(&[*a]) != bits(&[*b])) {
                let (found, exact) = (found.unwrap(), exact.unwrap());
                assert!((found / exact - 1.0).abs() <= 1e-12, "{function:?}, seed {seed}: {found} for {exact}");
                assert!(thresholds.iter().all(|it| found.partial_cmp(it) == exact.partial_cmp(it)), "seed {seed}");
                estimates += 1;
            }
        }
    }
    assert!(estimates > 1000, "{estimates}");
}

#[test]
fn a_fitted_line_is_estimated_near_on_the_right_side_of_every_threshold_and_the_same_in_any_block() {
    let mut estimates = 0;
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut case = Case::new(&mut rng);
        case.quantiles.fill([0.0, 600.0, -90.0, 1e6][rng.usize(..4)]);
        let function = [RangeFn::Deriv, RangeFn::PredictLinear][rng.usize(..2)];
        let exact = case.in_blocks(function, 2048, None);
        let hit = (0..10).filter_map(|_| exact[rng.usize(..exact.len())]);
        let thresholds: Vec<_> = hit.flat_map(|value| [value, value.next_up()]).chain([0.0]).collect();
        let tolerance = Tolerance::new(thresholds.clone());
        let found = case.in_blocks(function, 2048, Some(&tolerance));
        assert!(bits(&found) == bits(&case.in_blocks(function, rng.usize(1..100), Some(&tolerance))), "seed {seed}");
        for (found, exact) in found.into_iter().zip(exact).filter(|(a, b)| bits(&[*a]) != bits(&[*b])) {
            let (found, exact) = (found.unwrap(), exact.unwrap());
            assert!((found / exact - 1.0).abs() <= 1e-9, "{function:?}, seed {seed}: {found} for {exact}");
            assert!(thresholds.iter().all(|it| found.partial_cmp(it) == exact.partial_cmp(it)), "seed {seed}");
            estimates += 1;
        }
    }
    assert!(estimates > 1000, "{estimates}");
}
