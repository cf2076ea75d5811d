use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::flags::{FeatureFlags, Format, UnknownFieldsFlag};
use super::progress::Progress;
use super::{Outcome, Status, Stop, files, terminal};
use crate::diagnostic::{Diagnostic, InputError, Level, Source};
use crate::labels::{Anchoring, Pattern};
use crate::rules::LoadOptions;
use crate::unittest::{self, Coverage, FileOutcome, TestOptions};

/// Run unit tests for rules; promtool's test files run unchanged
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch test rules alerts_test.yaml
  burnlatch test tests/ --coverage --strict --junit results.xml")]
pub struct Args {
    /// Test files, or directories of them; promtool's word `rules` may come first
    #[arg(required = true, value_name = "[rules] PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose name matches. May repeat
    #[arg(long, value_name = "REGEX", value_parser = |regex: &str| Pattern::new(regex, Anchoring::Anywhere))]
    run: Vec<Pattern>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// List every series, recorded ones included, after each test
    #[arg(long)]
    debug: bool,
    /// Show a diff of the whole expected and actual results, beside what differs
    #[arg(long)]
    diff: bool,
    /// Fail a file that draws warnings, such as a test that asserts nothing
    #[arg(long)]
    strict: bool,
    /// Say which alerts were asserted firing, asserted silent, or never tested
    #[arg(long)]
    coverage: bool,
    /// Fail unless at least this share of the alerts was asserted firing
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_coverage: Option<f64>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("it must be from 0 to 100")
}

pub fn run(args: Args, features: &FeatureFlags) -> Outcome {
    if features.names("promql-delayed-name-removal") {
        let message =
            "promql-delayed-name-removal is not supported: metric names are dropped as default Prometheus drops them";
        terminal::diagnose(&[Diagnostic::new(Level::Warning, message)]);
    }
    let paths = match &args.paths[..] {
        [word, paths @ ..] if word.as_os_str() == "rules" && !paths.is_empty() => paths,
        [word] if word.as_os_str() == "rules" && !word.exists() => {
            return Err(Stop::Usage("name a test file or a directory".to_owned()));
        }
        paths => paths,
    };
    let loading = LoadOptions { unknown_fields: args.unknown_fields.setting(), ..LoadOptions::default() };
    let options =
        TestOptions { run: args.run, loading, is_strict: args.strict, dumps_series: args.debug, shows_diff: args.diff };
    let mut outcomes = run_all(files::read_sources(paths, &["tests"]), &options);

    let mut coverage = Coverage::default();
    outcomes.iter_mut().for_each(|file| coverage.merge(std::mem::take(&mut file.coverage)));
    let shortfall = args.min_coverage.filter(|least| coverage.percent() < *least);
    let ran_nothing =
        !options.run.is_empty() && outcomes.iter().all(|file| file.groups.is_empty() && file.errors.is_empty());
    let passed = outcomes.iter().all(FileOutcome::passed) && shortfall.is_none() && !(ran_nothing && args.strict);
    let coverage = (args.coverage || args.min_coverage.is_some()).then_some(&coverage);

    outcomes.iter().for_each(|file| terminal::diagnose(&file.warnings));
    terminal::diagnose(ran_nothing.then(|| Diagnostic::new(Level::Warning, "no test's name matches --run")).as_slice());
    match args.format {
        Format::Text => terminal::print(
            &(unittest::text(&outcomes) + &coverage.map_or(String::new(), |coverage| format!("\n{}", coverage.text()))),
        )?,
        Format::Json => terminal::print_json(&unittest::json(&outcomes, coverage, passed))?,
    }
    terminal::diagnose(
        shortfall.map(|least| Diagnostic::error(format!("coverage is below --min-coverage {least}%"))).as_slice(),
    );
    if let Some(path) = &args.junit {
        files::protect_inputs(
            "--junit",
            path,
            outcomes.iter().flat_map(|file| file.inputs.iter().cloned().chain([PathBuf::from(&file.path)])),
        )?;
        files::write_atomically(path, |out| out.write_all(unittest::junit(&outcomes).as_bytes()))?;
    }
    Ok(if passed { Status::Success } else { Status::Failure })
}

fn run_all(sources: Vec<Result<Source, InputError>>, options: &TestOptions) -> Vec<FileOutcome> {
    let (progress, done, total) = (Progress::new("testing"), AtomicUsize::new(0), sources.len());
    let run = |source: Result<Source, InputError>| {
        let outcome = source.map_or_else(
            |error| FileOutcome { errors: error.0, ..FileOutcome::default() },
            |source| unittest::run_file(source, options),
        );
        progress.set((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / total as f64);
        outcome
    };
    if total > 1 { sources.into_par_iter().map(run).collect() } else { sources.into_iter().map(run).collect() }
}
