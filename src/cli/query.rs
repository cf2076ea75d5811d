use std::path::PathBuf;

use super::exit::{Outcome, Status};
use super::flags::Format;
use super::progress::Progress;
use super::series_flags::{EvaluationFlags, SeriesFlags, time_flag};
use super::server_flags::ConnectionFlags;
use super::{rule_files, terminal};
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::time::Timestamp;
use crate::commands::replay::output;
use crate::commands::replay::{ReplayOptions, run_query, unmatched};
use crate::input::server::{Request, fetch_for_query};
use crate::model::rules::LoadOptions;
use crate::syntax::promql::Features;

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

pub fn run(args: Args, features: Features) -> Outcome {
    let reading = args.series.options()?;
    let options = ReplayOptions { zone: reading.zone(), ..args.evaluation.options() };
    let mut at = time_flag("--at", args.at.as_deref(), &reading)?;
    let rules = rule_files::load(&args.rules, &LoadOptions { features, ..LoadOptions::default() })?;
    let expr =
        rules.parse_query(&args.expr, options.counting()).map_err(|error| error.in_text("<expression>", &args.expr))?;
    let series = match args.server.server()? {
        Some(server) => {
            let time = *at.get_or_insert_with(|| Timestamp::from_millis(chrono::Utc::now().timestamp_millis()));
            let progress = Progress::new("fetching");
            let request = Request {
                server: &server,
                from: time,
                to: time,
                options: options.for_engine(time, time),
                scope: options.scope()?,
                zone: options.zone,
                progress: &|share| progress.set(share),
            };
            fetch_for_query(&request, &expr, &rules, &reading)?
        }
        None => args.series.read(&reading, rules.queries().chain([expr.clone()]))?,
    };
    terminal::warn(&series.warnings);

    let time = at.or(series.span.map(|(_, last)| last)).unwrap_or_default();
    let answered = run_query(&expr, time, &rules, &series, &options)?;
    let doubts = series.notes.iter().cloned().chain(unmatched(expr.selectors(), &answered.store));
    terminal::diagnose(&doubts.map(|doubt| Diagnostic::new(Level::Note, doubt)).collect::<Vec<_>>());
    let answer = answered.result.map_err(InputError::new)?;
    terminal::diagnose(&output::query::diagnostics(&answer.annotations));
    match args.format {
        Format::Text => terminal::print(&output::query::text(&answer.result, expr.looks_like_ratio(), options.zone))?,
        Format::Json => terminal::print_json(&output::query::json(&answer, time))?,
    }
    Ok(Status::Success)
}
