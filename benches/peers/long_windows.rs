//! Functions that Prometheus works out from every sample of a window: a window of a day beside one of an hour.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

use crate::error::Result;
use crate::measure::{self, burnlatch, medians, print_row, run};
use crate::series::{DAY, START};

const GAUGES: usize = 100;

/// Each function's name, and its arguments before and after the window.
const CALLS: [(&str, &str, &str); 6] = [
    ("sum_over_time", "", ""),
    ("avg_over_time", "", ""),
    ("stddev_over_time", "", ""),
    ("quantile_over_time", "0.99, ", ""),
    ("deriv", "", ""),
    ("predict_linear", "", ", 86400"),
];

/// Thirty days of fractions, which no sum holds exactly.
fn write_series(path: &Path) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    let mut random = Rng::with_seed(0);
    for gauge in 0..GAUGES {
        for minute in 0..30 * DAY {
            writeln!(out, r#"load{{node="n{gauge}"}} {:.6} {}"#, random.f64(), START + 60 * minute)?;
        }
    }
    writeln!(out, "# EOF")?;
    Ok(out.flush()?)
}

pub fn race(work: &str) -> Result<()> {
    let scratch = measure::scratch()?;
    let directory = scratch.path();
    write_series(&directory.join("series.om"))?;
    for (function, before, after) in CALLS {
        for window in ["1h", "1d"] {
            let rule = format!("{{alert: A, expr: '{function}({before}load[{window}]{after}) > 10000'}}");
            std::fs::write(
                directory.join(format!("{window}.yaml")),
                format!("groups: [{{name: g, rules: [{rule}]}}]"),
            )?;
        }
        let replay = |rules| run(&mut burnlatch(directory, &["replay", rules, "--series", "series.om"]));
        let [short, long] = medians([&mut || replay("1h.yaml"), &mut || replay("1d.yaml")])?;
        print_row(&format!("{work}, `{function}` of 1h"), short, Some(("burnlatch, 1d", long)));
    }
    Ok(())
}
