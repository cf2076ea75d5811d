use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::ValueEnum;
use rayon::prelude::*;

use super::exit::{Outcome, Status, Stop};
use super::flags::{FeatureFlags, UnknownFieldsFlag};
use super::output::{ForceFlag, Kind, Output, Outputs};
use super::progress::Progress;
use super::series_flags::SampleFlags;
use super::{files, terminal};
use crate::base::diagnostic::{Diagnostic, InputError, Level, Source};
use crate::base::labels::{Anchoring, Pattern};
use crate::base::number::counted;
use crate::commands::check::output::{annotation, without_commands};
use crate::commands::compile::CompileOptions;
use crate::commands::test::{self, Coverage, Mutation, TestOptions, TestReport};
use crate::model::rules::RuleSet;

/// Run unit tests for rules; promtool's test files run unchanged
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch test rules alerts_test.yaml
  burnlatch test tests/ --coverage --strict --junit results.xml
  burnlatch test tests/ --rules rules/ --mutate --min-killed 70
  burnlatch test slo_test.yaml --compiled")]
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
    #[command(flatten)]
    force: ForceFlag,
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
    /// The rule files, or directories of them, that coverage and mutants are about [default: those that the tests load]
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// Change each rule in small ways, and show the changes that no test notices
    #[arg(long, conflicts_with = "compiled")]
    mutate: bool,
    /// Mutate, and fail unless the tests notice at least this share of the changes
    #[arg(long, value_name = "PERCENT", value_parser = percent, conflicts_with = "compiled")]
    min_killed: Option<f64>,
    /// Test what `compile` makes of the rules, in their place
    #[arg(long)]
    compiled: bool,
    /// Compile as `compile --anchored` does
    #[arg(long, requires = "compiled")]
    anchored: bool,
    /// Compile as `compile --where-possible` does
    #[arg(long, requires = "compiled")]
    where_possible: bool,
    /// How to write the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
    #[command(flatten, next_help_heading = "Series files, for tests that do not say")]
    samples: SampleFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Github,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse() {
        Ok(percent @ 0.0..=100.0) => Ok(percent),
        _ => Err("it must be from 0 to 100"),
    }
}

pub fn run(args: Args, features: &FeatureFlags) -> Outcome {
    if features.names("promql-delayed-name-removal") {
        let message =
            "promql-delayed-name-removal is not supported: metric names are dropped as default Prometheus drops them";
        terminal::diagnose(&[Diagnostic::warning(message)]);
    }
    let sources = files::read_sources(args.test_paths()?, &["tests"]);
    let options = args.options(features);
    let within = if args.rules.is_empty() { None } else { Some(args.rules_to_cover(&options)?) };
    let junit = args.claim_junit(&sources, within.as_ref())?;
    let mut reports = run_all(sources, &options);
    if args.format != Format::Github {
        for report in &reports {
            terminal::diagnose(&report.warnings);
        }
    }
    let mut passed = reports.iter().all(TestReport::passed);
    if !args.run.is_empty() && reports.iter().all(|report| report.tests.is_empty() && report.errors.is_empty()) {
        args.tell(Diagnostic::warning("no test's name matches --run, so nothing was tested"))?;
        passed &= !args.strict;
    }
    let coverage = args.coverage(&mut reports, within.as_ref())?;
    let mutation = args.mutates().then(|| {
        let progress = Progress::new("mutating");
        test::mutate(&reports, within.as_ref(), &options, &|share| progress.set(share))
    });
    for least in [args.min_coverage, args.min_killed].into_iter().flatten().filter(|it| 0.0 < *it && *it < 1.0) {
        args.tell(Diagnostic::warning(format!("a minimum of {least} is a percentage, and asks for less than 1%")))?;
    }
    let mut shortfalls = Vec::new();
    if let Some(least) = args.min_coverage.filter(|least| coverage.percent() < *least) {
        shortfalls.push(format!("coverage is below --min-coverage {least}%"));
    }
    if let (Some(least), Some(mutation)) = (args.min_killed, &mutation)
        && mutation.percent() < least
    {
        shortfalls.push(format!("fewer mutants were killed than --min-killed {least}%"));
    }
    passed &= shortfalls.is_empty();

    args.print(&reports, args.shows_coverage().then_some(&coverage), mutation.as_ref(), passed)?;
    if !coverage.not_loaded.is_empty() {
        args.tell(not_loaded_note(&coverage.not_loaded))?;
    }
    for shortfall in shortfalls {
        args.tell(Diagnostic::error(shortfall))?;
    }
    if let Some(output) = junit {
        output.write_text(&test::junit(&reports))?;
    }
    Ok(if passed { Status::Success } else { Status::Failure })
}

fn not_loaded_note(files: &[String]) -> Diagnostic {
    const MAX_LISTED: usize = 20;
    let mut listed: Vec<_> = files.iter().take(MAX_LISTED).cloned().collect();
    if files.len() > MAX_LISTED {
        listed.push(format!("and {} more", files.len() - MAX_LISTED));
    }
    let count = counted(files.len(), "rule file");
    Diagnostic::new(Level::Note, format!("not counted: {count} beside the tests that no test has loaded"))
        .why(listed.join("\n"))
        .with_help("say what should be covered with --rules PATH".to_owned())
}

impl Args {
    /// Without promtool's word `rules`.
    fn test_paths(&self) -> Result<&[PathBuf], Stop> {
        match &self.paths[..] {
            [word, paths @ ..] if word.as_os_str() == "rules" && !paths.is_empty() => Ok(paths),
            [word] if word.as_os_str() == "rules" && !word.exists() => {
                Err(Stop::Usage("name a test file or a directory".to_owned()))
            }
            paths => Ok(paths),
        }
    }

    fn mutates(&self) -> bool {
        self.mutate || self.min_killed.is_some()
    }

    fn shows_coverage(&self) -> bool {
        self.coverage || self.min_coverage.is_some() || (!self.rules.is_empty() && !self.mutates())
    }

    fn rules_to_cover(&self, options: &TestOptions) -> Result<RuleSet, InputError> {
        let rules = RuleSet::from_sources(files::read_sources(&self.rules, &["groups"]), &options.loading)?;
        // Against no rules at all, any threshold would mean nothing.
        if rules.rules().next().is_none() {
            return Err(InputError::new("--rules names no file that has rules"));
        }
        Ok(rules)
    }

    fn coverage(&self, reports: &mut [TestReport], within: Option<&RuleSet>) -> Result<Coverage, Stop> {
        let mut coverage = Coverage::default();
        for report in reports {
            coverage.merge(std::mem::take(&mut report.coverage));
        }
        if let Some(rules) = within {
            return Ok(coverage.within(rules));
        }
        if self.shows_coverage() || self.mutates() {
            coverage.not_loaded = test::not_loaded(self.test_paths()?, &coverage);
        }
        Ok(coverage)
    }

    fn claim_junit(
        &self,
        sources: &[Result<Source, InputError>],
        within: Option<&RuleSet>,
    ) -> Result<Option<Output>, Stop> {
        // To find what the files name, each is parsed once more.
        let Some(path) = &self.junit else { return Ok(None) };
        let mut inputs: Vec<_> = sources.par_iter().flatten().flat_map_iter(test::files_read).collect();
        inputs.extend(within.iter().flat_map(|rules| &rules.files).map(|file| PathBuf::from(&file.source.name)));
        Outputs::new(&self.force, inputs).claim(Kind::Junit, Some(path))
    }

    fn options(&self, features: &FeatureFlags) -> TestOptions {
        let compiling =
            CompileOptions { anchored: self.anchored, where_possible: self.where_possible, object_name: None };
        TestOptions {
            strict: self.strict,
            compiled: self.compiled.then_some(compiling),
            run: self.run.clone(),
            loading: self.unknown_fields.loading(features.evaluated()),
            dumps_series: self.debug,
            shows_diff: self.diff,
            reading: self.samples.options(),
        }
    }

    fn print(
        &self,
        reports: &[TestReport],
        coverage: Option<&Coverage>,
        mutation: Option<&Mutation>,
        passed: bool,
    ) -> Result<(), Stop> {
        let text = || {
            let parts = [Some(test::text(reports)), coverage.map(Coverage::text), mutation.map(Mutation::text)];
            parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
        };
        match self.format {
            Format::Text => terminal::print(&text()),
            Format::Json => terminal::print_json(&test::json(reports, coverage, mutation, passed)),
            Format::Github => {
                let mut annotations = test::annotations(reports);
                annotations.extend(mutation.iter().flat_map(|it| it.warnings()).map(|it| annotation(&it, "mutant")));
                terminal::print(&(annotations + &without_commands(&text())))
            }
        }
    }

    /// Says something of the run as a whole.
    fn tell(&self, diagnostic: Diagnostic) -> Result<(), Stop> {
        match self.format {
            Format::Text | Format::Json => terminal::diagnose(&[diagnostic]),
            Format::Github => terminal::print(&annotation(&diagnostic, "burnlatch"))?,
        }
        Ok(())
    }
}

fn run_all(sources: Vec<Result<Source, InputError>>, options: &TestOptions) -> Vec<TestReport> {
    let progress = Progress::new("testing");
    let done = AtomicUsize::new(0);
    let total = sources.len();
    let run = |source: Result<Source, InputError>| {
        let report = match source {
            Ok(source) => test::run_file(source, options),
            Err(error) => TestReport { errors: error.0, ..TestReport::default() },
        };
        progress.set((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / total as f64);
        report
    };
    if total > 1 { sources.into_par_iter().map(run).collect() } else { sources.into_iter().map(run).collect() }
}
