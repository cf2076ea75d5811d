//! The workloads of `burnlatch replay`.

use std::process::Command;

use tempfile::TempDir;

use crate::error::Result;
use crate::measure::{self, Cost, burnlatch, medians, print_row, run};
use crate::series::{self, DAY, Generator};
use crate::{agreement, rules, victoria};

#[derive(Clone, Copy)]
pub struct Workload {
    rules: fn(usize) -> String,
    series: Generator,
    services: usize,
    days: usize,
}

pub const MONTH: Workload = Workload { rules: rules::burn, series: series::requests, services: 25, days: 30 };
pub const PERIOD_SUM: Workload = Workload { rules: rules::period_average, ..MONTH };
pub const HISTOGRAM: Workload =
    Workload { rules: rules::quantiles, series: series::latency_buckets, services: 5, days: 7 };
pub const SUBQUERIES: Workload = Workload { rules: rules::subqueries, ..MONTH };
pub const CHURN: Workload = Workload { series: series::short_lived, services: 24, ..MONTH };
pub const MANY_RULES: Workload = Workload { rules: rules::ten_a_service, services: 500, days: 1, ..MONTH };

/// A workload's files, over which burnlatch has been found to agree with promtool.
struct Written {
    directory: TempDir,
    workload: Workload,
}

impl Workload {
    fn all_series(self) -> impl Iterator<Item = series::Series> {
        (0..self.services).flat_map(move |service| (self.series)(service, self.days * DAY))
    }

    fn write(self) -> Result<Written> {
        let written = Written { directory: measure::scratch()?, workload: self };
        let directory = written.directory.path();
        series::write_open_metrics(&directory.join("series.om"), self.all_series())?;
        for (name, services) in [("rules.yaml", self.services), ("first.yaml", 1)] {
            std::fs::write(directory.join(name), (self.rules)(services))?;
            // This leaves stock rules as they are.
            run(&mut burnlatch(directory, &["compile", name, "-o", "stock.yaml"]))?;
            std::fs::rename(directory.join("stock.yaml"), directory.join(name))?;
        }
        written.check("series.om")?;
        Ok(written)
    }
}

impl Written {
    fn replay(&self, series: &str) -> Command {
        burnlatch(self.directory.path(), &["replay", "rules.yaml", "--series", series])
    }

    fn check(&self, series: &str) -> Result<()> {
        let first = (self.workload.series)(0, self.workload.days * DAY);
        agreement::check(self.directory.path(), "first.yaml", first, &mut self.replay(series))
    }

    fn time(&self) -> Result<Cost> {
        run(&mut self.replay("series.om"))
    }

    fn race(&self, work: &str, series: &str) -> Result<()> {
        let ours = measure::median(&mut self.replay(series))?;
        if victoria::is_installed() {
            let [theirs] =
                medians([&mut || victoria::import_and_replay(self.directory.path(), self.workload.days * DAY)])?;
            print_row(work, ours, Some((victoria::NAME, theirs)));
        } else {
            print_row(work, ours, None);
        }
        Ok(())
    }
}

pub fn race(work: &str, workload: Workload) -> Result<()> {
    workload.write()?.race(work, "series.om")
}

/// VictoriaMetrics is given the same samples as OpenMetrics.
pub fn wide_csv(work: &str) -> Result<()> {
    let written = MONTH.write()?;
    series::write_wide_csv(
        &written.directory.path().join("series.csv"),
        MONTH.all_series().collect(),
        MONTH.days * DAY,
    )?;
    written.check("series.csv")?;
    written.race(work, "series.csv")
}

/// vmalert cannot replay a rule that reads its own `ALERTS`.
pub fn compiled_latch(work: &str) -> Result<()> {
    let latched = Workload { rules: rules::latched, ..MONTH }.write()?;
    let directory = latched.directory.path();
    std::fs::write(directory.join("source.yaml"), rules::latched(MONTH.services))?;
    let mut of_source = burnlatch(directory, &["replay", "source.yaml", "--series", "series.om"]);
    let [source, compiled] = medians([&mut || run(&mut of_source), &mut || latched.time()])?;
    print_row(&format!("{work}, its source"), source, Some(("burnlatch, compiled", compiled)));
    let arguments = ["test", "rules", agreement::TEST_FILE];
    measure::race_promtool(&format!("{work}, first hours as a test"), directory, &arguments)
}

pub fn growth(_: &str) -> Result<()> {
    let month = MONTH.write()?;
    let larger = [
        ("burnlatch, 250 services", Workload { services: 250, ..MONTH }),
        ("burnlatch, 300 days", Workload { days: 300, ..MONTH }),
    ];
    for (name, workload) in larger {
        let larger = workload.write()?;
        let [base, grown] = medians([&mut || month.time(), &mut || larger.time()])?;
        print_row("month", base, Some((name, grown)));
    }
    Ok(())
}

pub fn windows(_: &str) -> Result<()> {
    let short = Workload { rules: rules::five_minutes, ..MONTH }.write()?;
    let long = Workload { rules: rules::three_days, ..MONTH }.write()?;
    let [short, long] = medians([&mut || short.time(), &mut || long.time()])?;
    print_row("month, one 5m ratio", short, Some(("burnlatch, one 3d ratio", long)));
    Ok(())
}

pub fn period_growth(_: &str) -> Result<()> {
    let month = PERIOD_SUM.write()?;
    let two_months = Workload { days: 60, ..PERIOD_SUM }.write()?;
    let [month, two_months] = medians([&mut || month.time(), &mut || two_months.time()])?;
    print_row("period-sum", month, Some(("burnlatch, 60 days", two_months)));
    Ok(())
}

pub fn thresholds(_: &str) -> Result<()> {
    let one = Workload { rules: rules::thresholds::<1>, ..MONTH }.write()?;
    let hundred = Workload { rules: rules::thresholds::<100>, ..MONTH }.write()?;
    let [one, hundred] = medians([&mut || one.time(), &mut || hundred.time()])?;
    print_row("month, one threshold on a subquery", one, Some(("burnlatch, 100 thresholds", hundred)));
    Ok(())
}

pub fn threads(_: &str) -> Result<()> {
    let month = MONTH.write()?;
    let with = |threads: &str| run(month.replay("series.om").env("RAYON_NUM_THREADS", threads));
    let [two, one] = medians([&mut || with("2"), &mut || with("1")])?;
    print_row("month, two threads", two, Some(("burnlatch, one thread", one)));
    Ok(())
}

/// This row ends in a ratio of memory.
pub fn json(_: &str) -> Result<()> {
    let written = MONTH.write()?;
    series::write_api_json(&written.directory.path().join("series.json"), MONTH.all_series())?;
    written.check("series.json")?;
    let [text, json] = medians([&mut || written.time(), &mut || run(&mut written.replay("series.json"))])?;
    measure::print_memory_row("month", text, "API JSON", json);
    Ok(())
}
