//! Rules over pods that come and go, each beside itself at ten times the size.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

use crate::error::Result;
use crate::measure::{self, burnlatch, medians, print_row, run};
use crate::series::START;

const PODS: usize = 3000;

/// What each is called, and its groups.
const SHAPES: [(&str, &str); 4] = [
    (
        "a `group_left` join",
        "{name: g, rules: [{alert: A, expr: 'max by (version) (cpu * on (ns) group_left (version) info) > 5'}]}",
    ),
    (
        "two rules that write one name",
        "{name: g, rules: [{record: r, expr: load}]}, \
         {name: h, query_offset: 30s, rules: [{record: r, expr: load / 2}, {alert: A, expr: r > 0.999}]}",
    ),
    ("`count_values`", r#"{name: g, rules: [{alert: A, expr: 'max(count_values("v", load)) > 1'}]}"#),
    ("`missing_telemetry`", "{name: g, rules: [{alert: A, expr: cpu > 6, missing_telemetry: {remember: 30m}}]}"),
];

/// A pod starts each minute and lives for ten, as a version does. Ten gauges last throughout.
fn write_series(path: &Path, pods: usize) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    let time = |minute: usize| START + 60 * minute;
    for pod in 0..pods {
        for minute in pod..pod + 10 {
            writeln!(out, r#"cpu{{ns="a",pod="p{pod}"}} {} {}"#, pod % 7, time(minute))?;
        }
    }
    for born in (0..pods).step_by(10) {
        for minute in born..=born + 10 {
            let value = if minute < born + 10 { "1" } else { "stale" };
            writeln!(out, r#"info{{ns="a",version="v{born}"}} {value} {}"#, time(minute))?;
        }
    }
    let mut random = Rng::with_seed(0);
    for node in 0..10 {
        for minute in 0..pods {
            writeln!(out, r#"load{{node="n{node}"}} {:.6} {}"#, random.f64(), time(minute))?;
        }
    }
    writeln!(out, "# EOF")?;
    Ok(out.flush()?)
}

pub fn pods(work: &str) -> Result<()> {
    let scratch = measure::scratch()?;
    let directory = scratch.path();
    write_series(&directory.join("usual.om"), PODS)?;
    write_series(&directory.join("tenfold.om"), 10 * PODS)?;
    for (name, groups) in SHAPES {
        std::fs::write(directory.join("rules.yaml"), format!("groups: [{groups}]"))?;
        let replay = |series| run(&mut burnlatch(directory, &["replay", "rules.yaml", "--series", series]));
        let [usual, tenfold] = medians([&mut || replay("usual.om"), &mut || replay("tenfold.om")])?;
        print_row(&format!("{work}, {name}"), usual, Some(("burnlatch, ten times the pods", tenfold)));
    }
    Ok(())
}
