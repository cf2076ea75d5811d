//! Rules with a hold or missing telemetry, over native histograms and latency SLOs.

use fastrand::Rng;

use crate::common::generate::{Case, Column, STEPS, clock, counter, gauge, pick};

const SLOS: &str = "slos: [{name: fast, objective: 90%, histogram: took, under: 1s, by: [i]}]";

/// Each has the label `i` alone.
const CONDITIONS: [&str; 12] = [
    "histogram_quantile(0.5, sum by (i) (rate(took[3m]))) > 1",
    "histogram_quantile(0.9, summed) > 1.5",
    "histogram_fraction(0, 1, sum by (i) (increase(took[2m]))) < 0.5",
    "histogram_count(summed) > 0.1",
    "histogram_avg(sum by (i) (rate(took[4m]))) > 1",
    "sum by (i) (histogram_count(rate(took[2m]) and on (i) g > 1)) > 0.05",
    "histogram_sum(sum by (i) (rate(took[2m])) * (g > 1)) > 0.2",
    "histogram_count(summed >/ 1) > 0.05",
    "histogram_count(summed == summed offset 1m) > 0",
    "burn(fast[2m]) > 4",
    "burn(fast[6m]) > 4",
    "bad_events(fast[3m]) > 8",
];

/// A classic counter of each bucket gives the rises, the gaps and the restarts.
fn histogram(random: &mut Rng, name: String) -> Column {
    let fast = counter(random, String::new(), &[0, 0, 3, 9]);
    let mut slow = 0;
    let mut cells = Vec::with_capacity(STEPS);
    for cell in fast.cells {
        slow += pick(random, &[0, 0, 1, 9]);
        cells.push(match cell.parse::<u32>() {
            Ok(fast) => format!("{{{{count:{} sum:{} buckets:[{fast} {slow}]}}}}", fast + slow, fast + 2 * slow),
            Err(_) => cell,
        });
    }
    Column { name, cells }
}

pub fn case(seed: u64) -> Case {
    let random = &mut Rng::with_seed(seed);
    let mut series = vec![clock()];
    for i in ["0", "1"] {
        series.push(gauge(random, format!(r#"g{{i="{i}"}}"#), &["0", "2", "2"]));
        for j in ["x", "y"] {
            series.push(histogram(random, format!(r#"took{{i="{i}",j="{j}"}}"#)));
        }
    }
    let [first, second] = [(); 2].map(|()| pick(random, &CONDITIONS));
    let guard = pick(random, &["", "", " and on (i) rate(took[2m])"]);
    let policy = pick(random, &["latch: true", "on_unknown: hold", "missing_telemetry: {for: 1m, remember: 4m}"]);
    let rules = format!(
        "{SLOS}\ngroups:\n- name: all\n  rules:\n  - {{record: summed, expr: 'sum by (i) (rate(took[2m]))'}}\n  \
         - {{alert: A, expr: '{first} and {second}{guard}', {policy}}}\n"
    );
    Case { rules, series }
}
