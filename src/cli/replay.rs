use std::path::PathBuf;

use super::flags::{Format, PolicyFlags, UnknownFieldsFlag};
use super::progress::Progress;
use super::series_flags::{EvaluationFlags, SeriesFlags, time_flag};
use super::{Outcome, Status, files, terminal};
use crate::diagnostic::Diagnostic;
use crate::replay::{NoteKind, Prepared, ReplayOptions, Reset};
use crate::report::replay::{Detail, render};
use crate::rules::{LoadOptions, RuleSet};

/// Run rules over recorded series, and report each transition with its cause
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch replay rules.yaml --series incident.csv
  burnlatch replay rules.yaml --series counts.csv --per-interval requests,errors
  burnlatch replay sloth.yaml --series dump.om.gz --latch --format json")]
pub struct Args {
    /// Rule files, or directories of them
    #[arg(required = true)]
    rules: Vec<PathBuf>,
    /// Start the report here; earlier samples still feed windows and states
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// End the report here
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Run only the alerts whose whole name matches, and the rules that they read
    #[arg(long, value_name = "REGEX")]
    alert: Option<String>,
    /// A YAML list of resets: {at, alertname, by, labels}
    #[arg(long, value_name = "FILE")]
    resets: Option<PathBuf>,
    /// Also list changes between inactive and unknown, and every quiet instance
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
    #[command(flatten)]
    series: SeriesFlags,
    #[command(flatten)]
    evaluation: EvaluationFlags,
    #[command(flatten)]
    policies: PolicyFlags,
}

pub fn run(args: Args) -> Outcome {
    let reading = args.series.options()?;
    let options = ReplayOptions {
        from: time_flag("--from", args.from.as_deref(), &reading)?,
        to: time_flag("--to", args.to.as_deref(), &reading)?,
        alert: args.alert,
        resets: args.resets.map_or(Ok(Vec::new()), |path| Reset::load(&path, &reading))?,
        ..args.evaluation.options()
    };
    let loading = LoadOptions { unknown_fields: args.unknown_fields.setting(), ..LoadOptions::default() };
    let mut rules = RuleSet::from_sources(files::read_sources(&args.rules, &["groups"]), &loading)?;
    rules.apply(args.policies.overrides());
    let series = args.series.read(&reading)?;

    let progress = Progress::new("evaluating");
    let report = Prepared::new(&rules, &series, &options)?.report(Some(&|share| progress.set(share)));
    drop(progress);
    let step = rules.groups().map(|group| group.interval.unwrap_or(options.interval)).min().unwrap_or(options.interval);
    match args.format {
        Format::Text => terminal::print(&render(&report, step, if args.all { Detail::All } else { Detail::Summary }))?,
        Format::Json => terminal::print_json(&report)?,
    }
    let errors = report.notes.iter().filter(|note| note.kind == NoteKind::EvaluationError);
    let errors: Vec<_> = errors.map(|note| Diagnostic::error(&note.message)).collect();
    terminal::diagnose(&errors);
    Ok(if errors.is_empty() { Status::Success } else { Status::Failure })
}
