use std::path::PathBuf;

use super::exit::{Outcome, Status};
use super::flags::{Format, load_rules};
use super::series_flags::{EvaluationFlags, SeriesFlags, time_flag};
use super::server_flags::ConnectionFlags;
use super::terminal;
use crate::commands::query::query_source;
use crate::model::rules::LoadOptions;
use crate::syntax::promql::Feature;

/// Evaluate one expression, false and unknown elements included
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch query 'rate(errors_total[5m]) > 1' --series incident.csv
  burnlatch query 'burn(checkout[1h])' --rules rules.yaml --series incident.csv --at '2026-01-31 14:05'
  burnlatch query 'up == 0' --prometheus https://prom.example --at now-1h")]
pub struct Args {
    /// A PromQL expression
    #[arg(allow_hyphen_values = true)]
    expr: String,
    /// The time to evaluate at [default: the last sample's, or with --prometheus, now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Rule files whose SLOs, recorded series and ALERTS the expression may use. May repeat
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    series: SeriesFlags,
    #[command(flatten)]
    server: ConnectionFlags,
    #[command(flatten)]
    evaluation: EvaluationFlags,
}

pub fn run(args: Args, features: &[Feature]) -> Outcome {
    let reading = args.series.options()?;
    let options = args.evaluation.options(&reading);
    let at = time_flag("--at", args.at.as_deref(), &reading)?;
    let mut loading = LoadOptions::default();
    loading.enable_features(features);
    let rules = load_rules(&args.rules, &loading)?;
    let source = args.series.source(args.server.server()?, reading)?;

    let report = query_source(&args.expr, at, &rules, &source, &options)?;
    terminal::diagnose(&report.remarks);
    match args.format {
        Format::Text => terminal::print(&report.styled())?,
        Format::Json => terminal::print_json(&report)?,
    }
    Ok(Status::Success)
}
