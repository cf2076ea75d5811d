use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use rayon::prelude::*;

use super::exit::{Outcome, Status, Stop};
use super::flags::{ExternalLabelFlag, UnknownFieldsFlag, positive_duration};
use super::{check_routing, files, rule_files, terminal};
use crate::diagnostic::render::printable;
use crate::diagnostic::{Diagnostic, InputError, Level, Origin, Source, did_you_mean};
use crate::lint::output::{self, Contents, FileReport, Report};
use crate::lint::{self, Dialect, Lint, Linting};
use crate::promql::{Feature, Features};
use crate::rules::{LoadOptions, RuleFile, Strictness, load_file};
use crate::time::Duration;

/// Validate and lint rule files
#[derive(clap::Args)]
#[command(override_usage = "burnlatch check [rules] [OPTIONS] [PATH]...")]
#[command(after_help = "Examples:
  burnlatch check rules/ --lint-fatal     every lint; warnings fail with status 3
  burnlatch check rules alerts.yaml       as `promtool check rules`
  helm template . | burnlatch check       Kubernetes objects on standard input
  burnlatch check slo.yaml --describe     what each burn alert means
  burnlatch check rules/ --alertmanager alertmanager.yml")]
pub struct Args {
    /// Rule files or directories; standard input if there are none, or for `-`
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// `all`, `none` or names of lints [default: all; for `check rules`, duplicate-rules]
    #[arg(long, value_delimiter = ',', value_name = "LINT,...")]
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
    let has_only_config = args.paths.is_empty() && args.alertmanager.is_some();
    let (dialect, mut inputs) = if has_only_config { Default::default() } else { read_inputs(&args.paths)? };
    if args.skip_other_files {
        for source in inputs.iter_mut().filter_map(|(_, source)| source.as_mut().ok()) {
            source.origin = Origin::Found;
        }
    }
    let options = Linting { lints: selected(&args.lint, dialect)?, dialect, scrape_interval: args.scrape_interval };
    let load = LoadOptions {
        unknown_fields: args.unknown_fields.setting(),
        features: Features::Enabled(features),
        strictness: match dialect {
            Dialect::Burnlatch => Strictness::Deployment,
            Dialect::Promtool => Strictness::Promtool,
        },
    };
    let (mut report, files) = check(inputs, &load, &options, args.describe);
    if report.files.is_empty() && !args.skip_other_files {
        report.files.extend(args.paths.iter().filter(|path| path.is_dir()).map(|path| without_rule_files(path)));
    }
    if let Some(path) = &args.alertmanager {
        check_routing::add(path, &args.external.labels(), &files, &options, &mut report);
    }
    // The process is about to end, and freeing a large file's trees takes a good part of its time.
    std::mem::forget(files);
    match args.format {
        Format::Text => terminal::print(&output::text(&report)),
        Format::Github => terminal::print(&output::github(&report)),
        Format::Json => terminal::print_json(&output::json(&report)),
        Format::Sarif => terminal::print_json(&output::sarif(&report)),
    }?;
    // Under promtool's spelling, only a lint fails a file that promtool would pass.
    let is_fatal =
        |found: &Diagnostic| found.level == Level::Warning && (dialect == Dialect::Burnlatch || found.code.is_some());
    Ok(if report.count(Level::Error) > 0 {
        Status::Failure
    } else if args.lint_fatal && report.diagnostics().any(is_fatal) {
        Status::LintWarnings
    } else {
        Status::Success
    })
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
        report.diagnostics.extend(found);
        report.diagnostics.extend(remarks(file, options.dialect));
        if is_valid {
            report.diagnostics.extend(rule_files::lack_of_rules(file));
        }
    }
    reports.append(&mut unreadable);
    let descriptions = describes.then(|| lint::describe(&files));
    (Report { files: reports, descriptions, destinations: None }, files)
}

/// What is worth saying of a file, whichever lints run.
fn remarks(file: &RuleFile, dialect: Dialect) -> Vec<Diagnostic> {
    let mut remarks = file.skipped.clone();
    remarks.extend(file.later_documents());
    remarks.extend(file.need_of_new_server());
    if dialect == Dialect::Promtool {
        remarks.extend(file.need_of_compiling());
    }
    remarks
}

fn selected(names: &[String], dialect: Dialect) -> Result<Vec<&'static Lint>, Stop> {
    let is_named = |word: &str| names.iter().any(|name| name == word);
    for name in names.iter().filter(|name| !matches!(name.as_str(), "all" | "none" | "")) {
        match named(name) {
            Err(Stop::Usage(message)) if dialect == Dialect::Promtool => {
                terminal::diagnose(&[Diagnostic::warning(message)]);
            }
            outcome => outcome.map(|_| ())?,
        }
    }
    Ok(match dialect {
        _ if is_named("none") => Vec::new(),
        Dialect::Promtool if names.is_empty() => {
            // These run only where Alertmanager's configuration is given, which promtool does not take.
            lint::PROMTOOL.iter().chain(lint::ALL.iter().filter(|lint| lint.is_of_routing())).copied().collect()
        }
        _ => lint::ALL
            .iter()
            .copied()
            .filter(|lint| names.is_empty() || is_named("all") || is_named(lint.name))
            .collect(),
    })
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
        None => lint::ALL.iter().map(|lint| format!("{:<28}{}\n", lint.name, lint.summary)).collect(),
    })?;
    Ok(Status::Success)
}
