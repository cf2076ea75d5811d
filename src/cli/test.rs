use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::exit::{Outcome, Status};
use super::flags::{FeatureFlags, UnknownFieldsFlag};
use super::output::{ForceFlag, Kind, Outputs};
use super::series_flags::SampleFlags;
use super::{progress, promtool, terminal};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::labels::{Anchoring, Pattern};
use crate::commands::compile::CompileOptions;
use crate::commands::test::{self, TestOptions};
use crate::input::{skipped, test_files};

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
    #[arg(long, overrides_with = "no_debug")]
    debug: bool,
    #[arg(long, hide = true)]
    no_debug: bool,
    /// Show a diff of the whole expected and actual results, beside what differs
    #[arg(long, overrides_with = "no_diff")]
    diff: bool,
    #[arg(long, hide = true)]
    no_diff: bool,
    /// List the files that were passed over, and why
    #[arg(long)]
    list_skipped: bool,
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
    let paths = args.test_paths()?;
    let options = args.options(features);
    let junit = match &args.junit {
        Some(path) => Outputs::new(&args.force, test::files_read(paths, &options)).claim(Kind::Junit, Some(path))?,
        None => None,
    };

    let run = if args.mutate { test::mutate(paths, &options)? } else { test::test_files(paths, &options)? };
    if args.list_skipped {
        terminal::inform(&skipped::listing(&run.skipped));
    }
    if args.format == Format::Github {
        terminal::print(&run.to_github())?;
    } else {
        for file in &run.files {
            terminal::diagnose(&file.warnings);
        }
        if args.format == Format::Json { terminal::print_json(&run) } else { terminal::print(&run.styled()) }?;
        terminal::diagnose(&run.remarks);
    }
    if let Some(output) = junit {
        output.write_text(&run.to_junit())?;
    }
    Ok(Status::of(run.passed()))
}

impl Args {
    /// Without promtool's word `rules`, unless that is a directory of tests beside others.
    fn test_paths(&self) -> Result<&[PathBuf], InputError> {
        let [word, later @ ..] = &self.paths[..] else { return Ok(&self.paths) };
        if word.as_os_str() != promtool::WORD {
            return Ok(&self.paths);
        }
        if later.is_empty() && !Path::new(promtool::WORD).exists() {
            return Err(InputError::of_options("name a test file or a directory"));
        }
        let has_tests = || !test_files::find(std::slice::from_ref(word)).read.is_empty();
        Ok(if later.is_empty() || (promtool::word_is_a_folder(later) && has_tests()) { &self.paths } else { later })
    }

    fn options(&self, features: &FeatureFlags) -> TestOptions {
        let compiling = CompileOptions {
            anchored: self.anchored,
            where_possible: self.where_possible,
            object_name: None,
            vmalert_labels: Some(Vec::new()),
        };
        TestOptions {
            strict: self.strict,
            compiled: self.compiled.then_some(compiling),
            run: self.run.clone(),
            loading: self.unknown_fields.loading(&features.enabled()),
            dumps_series: self.debug,
            shows_diff: self.diff,
            reading: self.samples.options(),
            rules: self.rules.clone(),
            coverage: self.coverage,
            min_coverage: self.min_coverage,
            min_killed: self.min_killed,
            progress: progress::ON_TERMINAL,
            replacements: Vec::new(),
        }
    }
}
