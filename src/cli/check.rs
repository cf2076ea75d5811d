use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::exit::{Outcome, Status};
use super::flags::{ExternalLabelFlag, UnknownFieldsFlag, positive_duration};
use super::output::{ForceFlag, Kind, Output, Outputs};
use super::promtool::{self, Piped};
use super::series_flags::{SeriesFlags, time_flag};
use super::server_flags::ConnectionFlags;
use super::{progress, terminal};
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::number::counted;
use crate::base::time::Duration;
use crate::commands::check::{self, BaselineUse, CheckOptions, CheckOutcome, Config, Dialect, Fix, Lint, check_files};
use crate::input::paths::is_stdin;
use crate::input::skipped;
use crate::syntax::promql::Feature;

/// How long `--alertmanager` alone waits to see whether rules are piped in.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

/// The same for `--prometheus`. It is longer, since taking the server's rules for slow ones would check the wrong rules.
const PATIENCE_WITH_SERVER: std::time::Duration = std::time::Duration::from_secs(20);

/// Validate and lint rule files
#[derive(clap::Args)]
#[command(override_usage = "burnlatch check [rules] [OPTIONS] [PATH]...")]
#[command(after_help = "Examples:
  burnlatch check rules/ --lint-fatal     every lint; warnings fail with status 3
  burnlatch check rules alerts.yaml       as `promtool check rules`
  helm template . | burnlatch check       Kubernetes objects on standard input
  burnlatch check slo.yaml --describe     what each burn alert means
  burnlatch check rules/ --prometheus https://prom.example
  burnlatch check rules/ --baseline known.json --lint-fatal
  burnlatch check rules/ --alertmanager alertmanager.yml")]
pub struct Args {
    /// Rule files or directories; standard input if there are none, or for `-`. With --prometheus and nothing piped in, the server's own rules
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// `all`, `none` or names of lints; `-NAME` leaves one out [default: all, which for `check rules` is promtool's duplicate-rules]
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, value_name = "LINT,...")]
    lint: Vec<String>,
    /// Exit with status 3 if there are warnings
    #[arg(long, overrides_with = "no_lint_fatal")]
    lint_fatal: bool,
    #[arg(long, hide = true)]
    no_lint_fatal: bool,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
    /// Treat the files as those of a directory: pass over any that is not a Prometheus rule file
    #[arg(long)]
    skip_other_files: bool,
    /// List the files that were passed over, and why
    #[arg(long)]
    list_skipped: bool,
    // As in promtool, these are about metrics, and do not bear on rule files.
    #[arg(long, hide = true)]
    extended: bool,
    #[arg(long, hide = true)]
    no_extended: bool,
    /// Accepted for promtool's sake; as there, it does not bear on rule files
    #[arg(long = "query.lookback-delta", value_name = "DURATION")]
    lookback_delta: Option<Duration>,
    /// How often targets are scraped, to find windows that are too short
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    scrape_interval: Option<Duration>,
    /// Say what trips each burn alert, and how long it takes to fire and to clear
    #[arg(long)]
    describe: bool,
    /// Check this configuration of Alertmanager's too, or that of a running one. Then rule files may be left out
    #[arg(long, value_name = "PATH|URL")]
    alertmanager: Option<PathBuf>,
    /// Say where each alert can go
    #[arg(long, requires = "alertmanager")]
    routes: bool,
    #[command(flatten)]
    external: ExternalLabelFlag,
    /// Print the page of a lint, or list the lints
    #[arg(long, value_name = "LINT", conflicts_with = "paths")]
    explain: Option<Option<String>>,
    /// How to write the result
    #[arg(long, default_value = "text")]
    format: Format,
    /// Use these settings instead of the nearest .burnlatch.yaml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use no .burnlatch.yaml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
    /// Report only the findings that this file does not know
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record today's findings, for --baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    /// Apply the fixes that cannot change when or for what a rule fires
    #[arg(long)]
    fix: bool,
    /// Show those fixes instead of the findings, and change nothing
    #[arg(long, conflicts_with = "write_baseline")]
    diff: bool,
    #[command(flatten)]
    series: SeriesFlags,
    #[command(flatten)]
    server: ConnectionFlags,
    /// How far back to look for a metric, a label or a failed join [default: 7d on a server, and all of a file]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    history: Option<Duration>,
    /// Judge the series as of this time [default: now on a server, and the end of a file]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
    Sarif,
}

pub fn run(args: Args, features: Vec<Feature>) -> Outcome {
    if let Some(name) = &args.explain {
        return explain(name.as_deref());
    }
    let (dialect, paths) = args.inputs()?;
    let options = args.options(dialect, features)?;
    if options.series.is_none() && (args.at.is_some() || args.history.is_some()) {
        return Err(InputError::of_options("--at and --history need --series or --prometheus"));
    }
    let for_fixes = CheckOptions { series: None, ..options.clone() };
    if args.diff {
        return show_fixes(&paths, &for_fixes);
    }
    let new_baseline = args.claim_baseline(&paths, &options.config)?;
    if args.fix {
        apply_fixes(&paths, &for_fixes)?;
    }

    // The process is about to end, and freeing a large file's trees takes a good part of its time.
    let report = ManuallyDrop::new(check_files(&paths, &options)?);
    if let (Some(output), Some(text)) = (new_baseline, &report.new_baseline) {
        output.write_text(text)?;
    }
    if args.list_skipped {
        match args.format {
            Format::Text => terminal::print(&skipped::listing(&report.skipped))?,
            Format::Json | Format::Github | Format::Sarif => terminal::inform(&skipped::listing(&report.skipped)),
        }
    }
    match args.format {
        Format::Text => terminal::print(&report.styled()),
        Format::Github => terminal::print(&report.to_github()),
        Format::Json => terminal::print_json(&*report),
        Format::Sarif => terminal::print_json(&report.to_sarif()),
    }?;
    Ok(match report.outcome {
        CheckOutcome::Passed => Status::Success,
        CheckOutcome::Errors => Status::Failure,
        CheckOutcome::FatalWarnings => Status::LintWarnings,
    })
}

impl Args {
    /// The paths to check, and whose spelling the command line has.
    fn inputs(&self) -> Result<(Dialect, Vec<PathBuf>), InputError> {
        let as_given = Ok((Dialect::Burnlatch, self.paths.clone()));
        let (dialect, paths) = match &self.paths[..] {
            [word, later @ ..] if word.as_os_str() == promtool::WORD => (Dialect::Promtool, later),
            paths => (Dialect::Burnlatch, paths),
        };
        if !paths.is_empty() {
            if dialect == Dialect::Burnlatch || promtool::word_is_a_folder(paths) {
                return as_given;
            }
            promtool::note_folder_left_out(paths);
            return Ok((dialect, paths.to_vec()));
        }
        let stdin = Ok((dialect, vec![PathBuf::from("-")]));
        if dialect == Dialect::Promtool && Path::new(promtool::WORD).is_dir() {
            return if promtool::look_at_stdin(std::time::Duration::MAX) == Piped::Text { stdin } else { as_given };
        }
        let has_server = self.server.is_given();
        if has_server || self.alertmanager.is_some() {
            let patience = if has_server { PATIENCE_WITH_SERVER } else { PATIENCE };
            let why = match promtool::look_at_stdin(patience) {
                Piped::Text => return stdin,
                Piped::Nothing => "none were named or piped in".to_owned(),
                Piped::Silence => {
                    format!("none were piped in within {}s; give `-` to wait for them", patience.as_secs())
                }
            };
            if has_server && (self.fix || self.diff) {
                return Err(InputError::of_options("--fix and --diff need rule files"));
            }
            let what = if has_server { "the server's own rules are checked" } else { "no rules are checked" };
            terminal::diagnose(&[Diagnostic::note(format!("{what}: {why}"))]);
            return Ok((dialect, Vec::new()));
        }
        if std::io::stdin().is_terminal() {
            return Err(InputError::of_options("name a rule file or a directory, or pipe rules in"));
        }
        stdin
    }

    fn options(&self, dialect: Dialect, features: Vec<Feature>) -> Result<CheckOptions, InputError> {
        let reading = self.series.options()?;
        let config = match (&self.config, std::env::current_dir()) {
            (Some(path), _) => Config::load(path)?,
            (None, Ok(folder)) if !self.no_config => Config::find(folder)?,
            (None, _) => Config::default(),
        };
        let running = self.alertmanager.as_deref().and_then(|place| self.server.alertmanager(place));
        let recorded = self.write_baseline.clone().map(BaselineUse::Record);
        Ok(CheckOptions {
            lints: (!self.lint.is_empty()).then(|| self.lint.clone()),
            lint_fatal: (self.lint_fatal || self.no_lint_fatal).then_some(self.lint_fatal),
            dialect,
            config,
            features,
            ignore_unknown_fields: self.unknown_fields.are_ignored(),
            skip_other_files: self.skip_other_files,
            scrape_interval: self.scrape_interval,
            describe: self.describe,
            alertmanager: if running.is_some() { None } else { self.alertmanager.clone() },
            running_alertmanager: running,
            list_routes: self.routes,
            external_labels: self.external.labels(),
            history: self.history,
            at: time_flag("--at", self.at.as_deref(), &reading)?,
            series: self.series.source_if_given(self.server.server()?, reading),
            baseline: recorded.or(self.baseline.clone().map(BaselineUse::Excuse)),
            propose_fixes: self.fix || self.diff,
            progress: progress::ON_TERMINAL,
        })
    }

    fn claim_baseline(&self, paths: &[PathBuf], config: &Config) -> Result<Option<Output>, InputError> {
        let mut inputs = self.series.inputs();
        inputs.extend(paths.iter().chain(self.server.inputs()).chain(&self.alertmanager).chain(&config.path).cloned());
        Outputs::new(&self.force, inputs).claim(Kind::Baseline, self.write_baseline.as_deref())
    }
}

fn show_fixes(paths: &[PathBuf], options: &CheckOptions) -> Outcome {
    let report = check_files(paths, options)?;
    for fix in &report.fixes {
        terminal::print_diff(&fix.diff())?;
    }
    terminal::diagnose(&report.unfixed);
    let errors: Vec<_> = report.diagnostics().filter(|found| found.level == Level::Error).cloned().collect();
    terminal::diagnose(&errors);
    Ok(Status::of(errors.is_empty()))
}

fn apply_fixes(paths: &[PathBuf], options: &CheckOptions) -> Result<(), InputError> {
    if paths.iter().any(|path| is_stdin(path)) {
        return Err(InputError::of_options("--fix cannot change standard input; --diff shows what it would do"));
    }
    for Fix { file, before, after, findings } in check_files(paths, options)?.fixes {
        let path = Path::new(&file);
        let bytes = std::fs::read(path).map_err(|error| InputError::unreadable(path, error))?;
        // What stands before the text is a byte order mark.
        let Some(mark) = bytes.strip_suffix(before.as_bytes()) else {
            terminal::warn(&[format!("{file} is not fixed: it is not UTF-8, or has just changed")]);
            continue;
        };
        Output::in_place(path)?.write(|out| out.write_all(&[mark, after.as_bytes()].concat()))?;
        terminal::diagnose(&[Diagnostic::note(format!("fixed {} in {file}", counted(findings, "finding")))]);
    }
    Ok(())
}

fn explain(name: Option<&str>) -> Outcome {
    terminal::print(&match name {
        Some(name) => Lint::find(name)?.page(),
        None => check::ALL.iter().map(|lint| format!("{:<28}{}\n", lint.name, lint.summary)).collect(),
    })?;
    Ok(Status::Success)
}
