use std::path::PathBuf;

use super::exit::{Outcome, Status};
use super::flags::{UnknownFieldsFlag, load_rules, positive_duration};
use super::output::{ForceFlag, Kind, Outputs};
use super::series_flags::SeriesFlags;
use super::server_flags::ConnectionFlags;
use super::{progress, terminal};
use crate::base::diagnostic::InputError;
use crate::base::time::Duration;
use crate::commands::check::BaselineUse;
use crate::commands::drill::{DrillOptions, drill};
use crate::commands::replay::Detail;
use crate::run::fault::FaultKind;
use crate::search::faults::DrillOutcome;
use crate::syntax::promql::Feature;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// Annotations for GitHub Actions
    Github,
    Json,
}

/// Find the alerts that lie when the telemetry misbehaves. It needs no data and no tests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch drill rules/
  burnlatch drill rules/ --alert DiskFull --alertmanager alertmanager.yml
  burnlatch drill rules/ --fail-on fails,misses,fires_falsely --baseline drilled.json
  burnlatch drill rules/ --alert DiskFull --fault server-restart --emit-test restart_test.yaml

Exit status: 3 for an outcome that --fail-on names, 1 for invalid input, and otherwise 0.")]
pub struct Args {
    /// Rule files, or directories of them, that run together
    #[arg(required = true, value_name = "RULES")]
    rules: Vec<PathBuf>,
    /// Drill only this alert, and show its timelines. May repeat
    #[arg(long, value_name = "NAME")]
    alert: Vec<String>,
    /// Try only these: missed-scrape, target-down, target-replaced, target-doubled, counter-reset, first-error,
    /// no-traffic, late-samples, server-restart
    #[arg(long, value_delimiter = ',', value_name = "NAME,...")]
    fault: Vec<FaultKind>,
    /// What gives status 3: fails, misses, resolves_falsely, fires_falsely, fires_again, delayed, cannot_tell
    #[arg(long, value_delimiter = ',', value_name = "OUTCOME,...")]
    fail_on: Vec<DrillOutcome>,
    /// Leave out the findings that this file knows
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record today's findings, for --baseline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "alert", "fault", "emit_test"])]
    write_baseline: Option<PathBuf>,
    /// Write the findings as tests, which fail until the rules are mended [default: to standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    emit_test: Option<PathBuf>,
    /// Count the extra pages and false all-clears that this configuration, or this running Alertmanager, would send
    #[arg(long, value_name = "FILE|URL")]
    alertmanager: Option<PathBuf>,
    /// How often groups without an interval of their own run [default: the server's, or 1m]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    interval: Option<Duration>,
    /// How often targets are scraped [default: as the real series are, or 30s, or less for a short window]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    scrape_interval: Option<Duration>,
    /// List every finding, each with its mend
    #[arg(long)]
    details: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
    #[command(flatten)]
    series: SeriesFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

pub fn run(args: Args, features: &[Feature]) -> Outcome {
    let rules = load_rules(&args.rules, &args.unknown_fields.loading(features))?;
    let mut inputs: Vec<_> = rules.files.iter().map(|file| PathBuf::from(&file.source.name)).collect();
    inputs.extend(args.series.inputs());
    inputs.extend(args.connection.inputs().chain(&args.alertmanager).chain(&args.baseline).cloned());
    let mut outputs = Outputs::new(&args.force, inputs);
    let baseline = outputs.claim(Kind::Baseline, args.write_baseline.as_deref())?;
    let test = outputs.claim(Kind::DrilledTest, args.emit_test.as_deref())?;
    let is_printed = test.iter().chain(&baseline).any(|output| output.is_stdout());
    if is_printed && args.format != Format::Text {
        return Err(InputError::of_options(
            "standard output is taken, so --format has no effect: name a file to write",
        ));
    }

    let options = DrillOptions {
        alerts: args.alert,
        faults: args.fault,
        interval: args.interval,
        scrape_interval: args.scrape_interval,
        series: args.series.source_if_given(args.connection.server()?, args.series.options()?),
        alertmanager: args.alertmanager.as_deref().map(|place| args.connection.load_alertmanager(place)).transpose()?,
        fail_on: args.fail_on,
        baseline: args.write_baseline.map(BaselineUse::Record).or(args.baseline.map(BaselineUse::Excuse)),
        detail: if args.details { Detail::Details } else { Detail::Summary },
        test_path: args.emit_test,
        progress: progress::ON_TERMINAL,
    };
    let report = drill(&rules, &options)?;
    for (output, text) in
        [baseline.zip(report.new_baseline.as_ref()), test.zip(report.test_file.as_ref())].into_iter().flatten()
    {
        output.write_text(text)?;
    }
    match args.format {
        _ if is_printed => {}
        Format::Text => terminal::print(&report.styled(options.detail))?,
        Format::Github => terminal::print(&report.to_github())?,
        Format::Json => terminal::print_json(&report)?,
    }
    Ok(if report.passed { Status::Success } else { Status::LintWarnings })
}
