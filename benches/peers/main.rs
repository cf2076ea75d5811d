//! Races burnlatch against whichever of Prometheus, promtool, VictoriaMetrics and vmalert are on `PATH`.
//! `docs/performance.md` has the method and the results.

mod agreement;
mod churn;
mod error;
mod growth;
mod long_windows;
mod measure;
#[path = "../../tests/common/mock.rs"]
#[allow(dead_code, reason = "only its proxy is needed here")]
mod mock;
mod promtool_jobs;
mod reading;
mod replays;
mod rules;
mod series;
mod server;
mod victoria;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use crate::error::Result;

/// A name, and the races to print under it.
type Section<'a> = (&'a str, &'a dyn Fn(&str) -> Result<()>);

#[derive(Parser)]
struct Args {
    /// Run only these sections
    sections: Vec<String>,
    /// Time the promtool test files under this directory, instead of generated ones
    #[arg(long, value_name = "DIR")]
    suites: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn race(args: &Args) -> Result<()> {
    let sections: &[Section<'_>] = &[
        ("slo-tests", &promtool_jobs::slo_tests),
        ("native-tests", &promtool_jobs::histogram_tests),
        ("suites", &|work| promtool_jobs::suites(work, args.suites.as_deref())),
        ("check", &promtool_jobs::check),
        ("review", &promtool_jobs::review),
        ("drill", &promtool_jobs::drill),
        ("month", &|work| replays::race(work, replays::MONTH)),
        ("threads", &replays::threads),
        ("windows", &replays::windows),
        ("long-windows", &long_windows::race),
        ("growth", &growth::race),
        ("month-growth", &replays::growth),
        ("json", &replays::json),
        ("cluster", &reading::cluster),
        ("scale", &reading::scale),
        ("streams", &reading::streams),
        ("notifications", &reading::notifications),
        ("variants", &reading::variants),
        ("wide-csv", &replays::wide_csv),
        ("period-sum", &|work| replays::race(work, replays::PERIOD_SUM)),
        ("period-growth", &replays::period_growth),
        ("thresholds", &replays::thresholds),
        ("histogram", &|work| replays::race(work, replays::HISTOGRAM)),
        ("subqueries", &|work| replays::race(work, replays::SUBQUERIES)),
        ("compiled-latch", &replays::compiled_latch),
        ("churn", &|work| replays::race(work, replays::CHURN)),
        ("pods", &churn::pods),
        ("server", &server::race),
        ("many-rules", &|work| replays::race(work, replays::MANY_RULES)),
    ];
    let names: Vec<_> = sections.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = args.sections.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("`{unknown}` is not one of {}", names.join(", ")).into());
    }
    if measure::peer("promtool", Path::new("."), &[]).is_none() {
        eprintln!("promtool is not on PATH, so no answer is checked");
    }
    measure::print_header();
    for (name, section) in sections {
        if args.sections.is_empty() || args.sections.iter().any(|wanted| wanted == name) {
            section(name)?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let args = Args::parse();
    // `cargo test --all-targets` runs this too, on a build that is not worth timing.
    if !args.bench {
        return ExitCode::SUCCESS;
    }
    match race(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
