//! Inputs large enough for the evaluator's shortcuts, against the same sums done one window at a time.

use crate::common::Sandbox;
use fastrand::Rng;

const START: usize = 1_767_225_600;
const MINUTES: usize = 700;

/// The bits of the one series that `expr` gives, at each of the last `MINUTES` minutes that has a value.
fn timeline(sandbox: &Sandbox, expr: &str) -> Vec<u64> {
    let (query, at) = (format!("({expr})[{MINUTES}m:1m]"), (START + 60 * (MINUTES - 1)).to_string());
    let output = sandbox.run(&["query", &query, "--series", "s.om", "--at", &at]).exits(0);
    let value = |line: &str| bits(line.split_whitespace().nth(1).unwrap().parse().unwrap());
    output.stdout.lines().skip(1).map(value).collect()
}

fn bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN } else { value }.to_bits()
}

/// Neumaier's summation, as in Prometheus.
fn sum(values: &[f64]) -> f64 {
    let add = |(sum, error): (f64, f64), term: &f64| {
        let (large, small) = if sum.abs() >= term.abs() { (sum, *term) } else { (*term, sum) };
        (sum + term, error + ((large - (sum + term)) + small))
    };
    let (sum, error) = values.iter().fold((0.0, 0.0), add);
    sum + error
}

fn best(values: &[f64], beats: fn(&f64, &f64) -> bool) -> f64 {
    values.iter().fold(values[0], |best, value| if beats(value, &best) || best.is_nan() { *value } else { best })
}

#[test]
fn a_sliding_window_gives_the_bits_of_one_computed_afresh() {
    type Kind = (&'static str, fn(&mut Rng) -> f64);
    type Function = (&'static str, fn(&[f64]) -> f64);
    let kinds: [Kind; 4] = [
        ("whole", |rng| f64::from(rng.i8(-3..4))),
        ("too large to add exactly", |rng| rng.u64(..1 << 52) as f64),
        ("fractions", |rng| rng.f64() * 10_f64.powi(rng.i32(-9..9))),
        ("zeros and NaN", |rng| [0.0, -0.0, 0.0, f64::NAN][rng.usize(..4)]),
    ];
    let functions: [Function; 4] = [
        ("sum_over_time", sum),
        ("max_over_time", |values| best(values, f64::gt)),
        ("min_over_time", |values| best(values, f64::lt)),
        ("changes", |values| {
            values.windows(2).filter(|it| it[0] != it[1] && bits(it[0]) != bits(it[1])).count() as f64
        }),
    ];
    let mut rng = Rng::with_seed(1);
    for ((kind, value), (spacing, share_kept)) in
        kinds.into_iter().flat_map(|kind| [(60, 1.0), (20, 1.0), (60, 0.8)].map(|scrapes| (kind, scrapes)))
    {
        let mut scrape = |time: usize| (time == 0 || rng.f64() < share_kept).then(|| (time, value(&mut rng)));
        let samples: Vec<_> = (0..MINUTES * 60).step_by(spacing).filter_map(&mut scrape).collect();
        let lines: String = samples.iter().map(|(time, value)| format!("x {value} {}\n", START + time)).collect();
        let sandbox = Sandbox::new().file("s.om", lines);
        for ((name, function), range) in functions.into_iter().flat_map(|it| [(it, 7), (it, 250)]) {
            let afresh = |minute: usize| {
                let is_inside = |(time, _): &&(usize, f64)| time + range * 60 > minute * 60 && *time <= minute * 60;
                let window: Vec<_> = samples.iter().filter(is_inside).map(|(_, value)| *value).collect();
                (!window.is_empty()).then(|| bits(function(&window)))
            };
            let expected: Vec<_> = (0..MINUTES).filter_map(afresh).collect();
            assert!(expected.len() > MINUTES / 2);
            let found = timeline(&sandbox, &format!("{name}(x[{range}m])"));
            assert!(found == expected, "{name} over {range}m of {kind}, {share_kept} of one every {spacing}s");
        }
    }
}

#[test]
fn among_many_short_lived_series_each_counts_from_its_first_sample_to_the_end_of_its_lookback() {
    let mut rng = Rng::with_seed(2);
    let lives: Vec<_> = (0..1500).map(|index| index % MINUTES..index % MINUTES + rng.usize(1..4)).collect();
    let lines = lives.iter().enumerate().flat_map(|(pod, life)| {
        life.clone().map(move |minute| format!("x{{pod=\"{pod}\"}} {pod} {}\n", START + 60 * minute))
    });
    let sandbox = Sandbox::new().file("s.om", lines.collect::<String>());
    for (expr, reach) in [("sum(x)", 5), ("sum(last_over_time(x[90m]))", 90)] {
        let total = |minute: usize| {
            let seen =
                lives.iter().enumerate().filter(|(_, life)| (life.start..life.end - 1 + reach).contains(&minute));
            bits(seen.map(|(pod, _)| pod as f64).sum())
        };
        assert!(timeline(&sandbox, expr) == (0..MINUTES).map(total).collect::<Vec<_>>(), "{expr}");
    }
}

#[test]
fn what_only_the_end_of_a_long_table_shows_is_not_missed() {
    let rows: String = (0..40_000).map(|minute| format!("{};1;{minute}\n", START + 60 * minute)).collect();
    let query = |last_rows: &str| {
        let sandbox = Sandbox::new().file("s.csv", format!("time;a;b\n{rows}{last_rows}"));
        sandbox.run(&["query", "sum_over_time(a[1y])", "--series", "s.csv"])
    };
    let [next, last] = [40_000, 40_001].map(|minute| START + 60 * minute);
    query(&format!("{next};1,250;1\n{last};0,5;1\n")).exits(0).says("40001.75");
    query(&format!("{next};1")).says("s.csv:40002").says("cut short");
    query(&format!("{next};many;1\n")).says("s.csv:40002").says("is not a number");
}
