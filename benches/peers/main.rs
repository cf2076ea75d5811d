//! Races burnlatch against whichever of promtool, VictoriaMetrics and vmalert are on `PATH`.
//! `docs/performance.md` has the method and the results.

mod agreement;
mod measure;
mod promtool_jobs;
mod replays;
mod rules;
mod series;
mod victoria;

use std::path::{Path, PathBuf};

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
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

/// Beside the build, since the system's temporary directory may be too small.
fn scratch() -> Result<tempfile::TempDir> {
    let is_kept = std::env::var_os("BURNLATCH_KEEP_INPUTS").is_some();
    Ok(tempfile::Builder::new().prefix("inputs-").disable_cleanup(is_kept).tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

fn race(args: &Args) -> Result<()> {
    let sections: [Section<'_>; 14] = [
        ("slo-tests", &promtool_jobs::slo_tests),
        ("suites", &|work| promtool_jobs::suites(work, args.suites.as_deref())),
        ("check", &promtool_jobs::check),
        ("month", &|work| replays::race(work, replays::MONTH)),
        ("threads", &replays::threads),
        ("windows", &replays::windows),
        ("growth", &replays::growth),
        ("wide-csv", &replays::wide_csv),
        ("period-sum", &|work| replays::race(work, replays::PERIOD_SUM)),
        ("histogram", &|work| replays::race(work, replays::HISTOGRAM)),
        ("subqueries", &|work| replays::race(work, replays::SUBQUERIES)),
        ("compiled-latch", &replays::compiled_latch),
        ("churn", &|work| replays::race(work, replays::CHURN)),
        ("many-rules", &|work| replays::race(work, replays::MANY_RULES)),
    ];
    let names = sections.map(|(name, _)| name);
    if let Some(unknown) = args.sections.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("`{unknown}` is not one of {}", names.join(", ")).into());
    }
    if measure::peer("promtool", Path::new("."), &[]).is_none() {
        eprintln!("promtool is not on PATH, so no answer is checked");
    }
    measure::print_header();
    let is_wanted = |name: &str| args.sections.is_empty() || args.sections.iter().any(|wanted| wanted == name);
    sections.into_iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(name, section)| section(name))
}

fn main() -> std::process::ExitCode {
    let args = Args::parse();
    // `cargo test --all-targets` runs this too, on a build that is not worth timing.
    let outcome = if args.bench { race(&args) } else { Ok(()) };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(std::process::ExitCode::FAILURE, |()| 0.into())
}
