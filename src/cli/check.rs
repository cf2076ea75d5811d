use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use rayon::prelude::*;

use super::check_data::DataFlags;
use super::exit::{Outcome, Status, Stop};
use super::flags::{ExternalLabelFlag, UnknownFieldsFlag, positive_duration};
use super::output::{ForceFlag, Kind, Output, Outputs};
use super::{check_fix, check_routing, files, rule_files, terminal};
use crate::base::diagnostic::{Diagnostic, InputError, Level, Origin, Source, did_you_mean};
use crate::base::time::Duration;
use crate::commands::check::baseline::Baseline;
use crate::commands::check::output::{self, Contents, FileReport, Report};
use crate::commands::check::{self, Config, Dialect, Lint, Linting};
use crate::model::rules::{LoadOptions, RuleFile, Strictness, load_file};
use crate::render::diagnostic::printable;
use crate::syntax::promql::{Feature, Features};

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
    /// Rule files or directories; standard input if there are none, or for `-`
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// `all`, `none` or names of lints; `-NAME` leaves one out [default: all; for `check rules`, duplicate-rules]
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
    /// Accepted for promtool's sake; as there, it does not bear on rule files
    #[arg(long = "query.lookback-delta", value_name = "DURATION")]
    lookback_delta: Option<Duration>,
    /// How often targets are scraped, to find windows that are too short
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    scrape_interval: Option<Duration>,
    /// Say what trips each burn alert, and how long it takes to fire and to clear
    #[arg(long)]
    describe: bool,
    /// Validate this alertmanager.yml too, and say where each alert can go. Then rule files may be left out
    #[arg(long, value_name = "FILE")]
    alertmanager: Option<PathBuf>,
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
    data: DataFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
    Sarif,
}

/// The rule files of one run, and what the lints find in them.
struct Checked {
    files: Vec<RuleFile>,
    /// It starts with those of `files`.
    report: Report,
    linting: Linting,
    loading: LoadOptions,
}

pub fn run(args: Args, features: Vec<Feature>) -> Outcome {
    if let Some(name) = &args.explain {
        return explain(name.as_deref());
    }
    let config = args.config()?;
    let mut checked = args.check_files(&config, &features)?;
    if args.diff {
        check_fix::show(&checked.files, &checked.report, &checked.loading)?;
        let errors: Vec<_> = checked.report.diagnostics().filter(|it| it.level == Level::Error).cloned().collect();
        terminal::diagnose(&errors);
        return Ok(if errors.is_empty() { Status::Success } else { Status::Failure });
    }
    let mut baseline = args.baseline.as_deref().map(Baseline::load).transpose()?;
    let new_baseline = args.claim_baseline(&checked.files, &config)?;
    if args.fix {
        check_fix::apply(&checked.files, &checked.report, &checked.loading)?;
        checked = args.check_files(&config, &features)?;
    }
    let Checked { files, mut report, linting, .. } = checked;
    if let Some(path) = &args.alertmanager {
        check_routing::add(path, &args.external.labels(), &files, &linting, &mut report);
    }
    if args.data.are_given() {
        args.data.check(&files, &linting, &mut report)?;
    }
    // The process is about to end, and freeing a large file's trees takes a good part of its time.
    std::mem::forget(files);
    args.set_levels(&config, &mut report);
    if let Some((output, path)) = new_baseline.zip(args.write_baseline.as_deref()) {
        output.write_text(&baseline.insert(Baseline::of(&report, path)).text())?;
    }
    if let Some(baseline) = baseline {
        baseline.excuse(&mut report, |name| args.has_run(name, &linting));
    }
    match args.format {
        Format::Text => terminal::print(&output::text(&report)),
        Format::Github => terminal::print(&output::github(&report)),
        Format::Json => terminal::print_json(&output::json(&report)),
        Format::Sarif => terminal::print_json(&output::sarif(&report)),
    }?;
    Ok(args.status(&report, &config, linting.dialect))
}

impl Args {
    fn config(&self) -> Result<Config, InputError> {
        match (&self.config, std::env::current_dir()) {
            (Some(path), _) => Config::load(path),
            (None, Ok(folder)) if !self.no_config => Config::find(&folder),
            (None, _) => Ok(Config::default()),
        }
    }

    fn check_files(&self, config: &Config, features: &[Feature]) -> Result<Checked, Stop> {
        let has_only_routes = self.paths.is_empty() && self.alertmanager.is_some();
        let (dialect, mut inputs) = if has_only_routes { Default::default() } else { read_inputs(&self.paths)? };
        if self.skip_other_files {
            for source in inputs.iter_mut().filter_map(|(_, source)| source.as_mut().ok()) {
                source.origin = Origin::Found;
            }
        }
        let given = inputs.len();
        inputs.retain(|(_, source)| {
            !source.as_ref().is_ok_and(|it| it.origin == Origin::Found && config.excludes(&it.name))
        });
        let may_be_empty = self.skip_other_files || inputs.len() < given;
        let lints = selected(&self.lint, dialect)?;
        let linting = Linting { lints, dialect, scrape_interval: self.scrape_interval, house: config.house.clone() };
        let loading = LoadOptions {
            unknown_fields: self.unknown_fields.setting(),
            features: Features::served_with(features),
            strictness: match dialect {
                Dialect::Burnlatch => Strictness::Deployment,
                Dialect::Promtool => Strictness::Promtool,
            },
        };
        let (mut report, files) = check(inputs, &loading, &linting, self.describe);
        if report.files.is_empty() && !may_be_empty {
            report.files.extend(self.paths.iter().filter(|path| path.is_dir()).map(|path| without_rule_files(path)));
        }
        self.set_levels(config, &mut report);
        Ok(Checked { files, report, linting, loading })
    }

    fn set_levels(&self, config: &Config, report: &mut Report) {
        let is_asked_for = |lint: &str| self.lint.iter().any(|name| name == lint || name == "all");
        for file in &mut report.files {
            config.apply(&file.name, &mut file.diagnostics, is_asked_for);
        }
        config.apply("", &mut report.remarks, is_asked_for);
    }

    fn claim_baseline(&self, files: &[RuleFile], config: &Config) -> Result<Option<Output>, Stop> {
        let mut inputs = self.data.inputs();
        inputs.extend(self.alertmanager.iter().chain(&config.path).cloned());
        inputs.extend(files.iter().map(|file| PathBuf::from(&file.source.name)));
        Outputs::new(&self.force, inputs).claim(Kind::Baseline, self.write_baseline.as_deref())
    }

    /// The empty name stands for the warnings that are no lint's.
    fn has_run(&self, name: &str, linting: &Linting) -> bool {
        let had_input = |lint: &Lint| {
            (!lint.is_of_data() || self.data.are_given()) && (!lint.is_of_routing() || self.alertmanager.is_some())
        };
        name.is_empty() || linting.lints.iter().any(|lint| lint.name == name && had_input(lint))
    }

    fn status(&self, report: &Report, config: &Config, dialect: Dialect) -> Status {
        // Under promtool's spelling, only a lint fails a file that promtool would pass.
        let is_fatal = |found: &Diagnostic| {
            found.level == Level::Warning && (dialect == Dialect::Burnlatch || found.code.is_some())
        };
        let are_warnings_fatal = self.lint_fatal || (config.is_lint_fatal && !self.no_lint_fatal);
        if report.count(Level::Error) > 0 {
            Status::Failure
        } else if are_warnings_fatal && report.diagnostics().any(is_fatal) {
            Status::LintWarnings
        } else {
            Status::Success
        }
    }
}

fn without_rule_files(folder: &Path) -> FileReport {
    let name = folder.display().to_string();
    let error = Diagnostic::error(format!("no YAML file under {name} is a rule file"));
    FileReport::unreadable(name, vec![error])
}

/// A path as it was given, and one of the files that it stands for.
type Input = (PathBuf, Result<Source, InputError>);

/// A leading `rules` is promtool's subcommand, unless it stands alone, names a directory and no rules are piped in.
fn read_inputs(arguments: &[PathBuf]) -> Result<(Dialect, Vec<Input>), Stop> {
    let read = |path: &PathBuf| -> Vec<Input> {
        files::read_sources(std::slice::from_ref(path), &["groups"]).into_iter().map(|it| (path.clone(), it)).collect()
    };
    let (dialect, paths) = match arguments {
        [first, rest @ ..] if first.as_os_str() == "rules" => (Dialect::Promtool, rest),
        _ => (Dialect::Burnlatch, arguments),
    };
    if !paths.is_empty() {
        return Ok((dialect, paths.iter().flat_map(read).collect()));
    }
    let piped = if std::io::stdin().is_terminal() { Vec::new() } else { read(&"-".into()) };
    let is_blank = piped.iter().all(|(_, source)| source.as_ref().is_ok_and(|source| source.text.is_empty()));
    match arguments {
        [folder] if is_blank && folder.is_dir() => Ok((Dialect::Burnlatch, read(folder))),
        _ if piped.is_empty() => Err(Stop::Usage("name a rule file or a directory, or pipe rules in".to_owned())),
        _ => Ok((dialect, piped)),
    }
}

fn check(inputs: Vec<Input>, load: &LoadOptions, options: &Linting, describes: bool) -> (Report, Vec<RuleFile>) {
    let loaded: Vec<_> =
        inputs.into_par_iter().map(|(path, source)| (path, source.map(|it| load_file(it, load)))).collect();
    let (mut files, mut reports, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    for (path, outcome) in loaded {
        match outcome {
            Ok((file, errors)) if errors.is_empty() && file.is_unrelated() => {}
            Ok((file, diagnostics)) => {
                let contents = Contents::Rules(file.rule_count());
                reports.push(FileReport { name: file.source.name.clone(), contents, diagnostics });
                files.push(file);
            }
            Err(error) => unreadable.push(FileReport::unreadable(path.display().to_string(), error.0)),
        }
    }
    for ((report, file), found) in reports.iter_mut().zip(&files).zip(options.run(&files)) {
        let is_valid = report.diagnostics.is_empty();
        // The rule that would record a metric may be the one that failed to load.
        report
            .diagnostics
            .extend(found.into_iter().filter(|it| is_valid || it.code != Some(check::UNRECORDED_METRIC.name)));
        report.diagnostics.extend(remarks(file, options.dialect));
        if is_valid {
            report.diagnostics.extend(rule_files::lack_of_rules(file));
        }
    }
    reports.append(&mut unreadable);
    let descriptions = describes.then(|| check::describe(&files));
    (Report { files: reports, descriptions, ..Report::default() }, files)
}

/// What is worth saying of a file, whichever lints run.
fn remarks(file: &RuleFile, dialect: Dialect) -> Vec<Diagnostic> {
    let mut remarks = file.skipped.clone();
    // Sloth writes a document for each of its inputs, for its users to split or to hand to a ruler that reads them all.
    let is_from_sloth = file.source.text.lines().take(3).any(|line| line.starts_with("# Code generated by Sloth"));
    let level = if is_from_sloth { Level::Note } else { Level::Warning };
    remarks.extend(file.later_documents().into_iter().map(|remark| Diagnostic { level, ..remark }));
    remarks.extend(file.need_of_new_server());
    if dialect == Dialect::Promtool {
        remarks.extend(file.need_of_compiling());
    }
    remarks
}

fn selected(words: &[String], dialect: Dialect) -> Result<Vec<&'static Lint>, Stop> {
    let left_out: Vec<_> = words.iter().filter_map(|word| word.strip_prefix('-')).collect();
    let names: Vec<_> = words.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    for name in names.iter().filter(|name| !matches!(**name, "all" | "none" | "")).chain(&left_out) {
        match named(name) {
            Err(Stop::Usage(message)) if dialect == Dialect::Promtool => {
                terminal::diagnose(&[Diagnostic::warning(message)]);
            }
            outcome => outcome.map(|_| ())?,
        }
    }
    let is_usual = |lint: &Lint| match dialect {
        Dialect::Burnlatch => true,
        // The others here run only on inputs that promtool does not take.
        Dialect::Promtool => {
            check::PROMTOOL.iter().any(|it| it.name == lint.name) || lint.is_of_routing() || lint.is_of_data()
        }
    };
    let is_wanted = |lint: &Lint| {
        if names.is_empty() { is_usual(lint) } else { names.contains(&"all") || names.contains(&lint.name) }
    };
    let is_refused = |lint: &Lint| names.contains(&"none") || left_out.contains(&lint.name);
    Ok(check::ALL.iter().copied().filter(|lint| is_wanted(lint) && !is_refused(lint)).collect())
}

fn named(name: &str) -> Result<&'static Lint, Stop> {
    Lint::named(name).ok_or_else(|| {
        let hint = did_you_mean(name, Lint::names()).unwrap_or("`check --explain` lists them".to_owned());
        Stop::Usage(format!("there is no lint named `{}`: {hint}", printable(name)))
    })
}

fn explain(name: Option<&str>) -> Outcome {
    terminal::print(&match name {
        Some(name) => named(name)?.page(),
        None => check::ALL.iter().map(|lint| format!("{:<28}{}\n", lint.name, lint.summary)).collect(),
    })?;
    Ok(Status::Success)
}
