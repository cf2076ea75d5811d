use std::path::PathBuf;

use super::exit::{Outcome, Status};
use super::flags::{Format, load_rules};
use super::output::Kind;
use super::replay_flags::{ReplayFlags, write_page};
use super::terminal;
use crate::base::diagnostic::InputError;
use crate::base::time::Duration;
use crate::commands::tune::{Try, TuneOptions, output, tune};
use crate::syntax::promql::Feature;

/// Find a small change to an alert that makes it quieter, and loses no incident
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("truth").args(["incidents", "incidents_when"]).required(true),
    after_help = "Examples:
  burnlatch tune rules.yaml --alert FastBurn --series week.om --incidents incidents.yaml -o tuned.yaml
  burnlatch tune rules.yaml --alert Slow --series lag.csv --incidents-when 'outage == 1' --stock
  burnlatch tune rules.yaml --alert FastBurn --series week.om --incidents incidents.csv --try for=2m,5m --try window="
)]
pub struct Args {
    /// Rule files, or directories of them
    #[arg(required = true)]
    rules: Vec<PathBuf>,
    /// The alert to tune. Among rules of one name, --match picks
    #[arg(long, value_name = "NAME")]
    alert: String,
    /// How much later than now any incident may be detected
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    max_delay: Duration,
    /// Try these values, or with none keep the present one. KNOB is threshold, window, for, keep_firing_for, latch or
    /// floor; window:1h names one of several. May repeat
    #[arg(long = "try", value_name = "KNOB=VALUE,...")]
    tries: Vec<Try>,
    /// Add nothing that has to be compiled before Prometheus loads it
    #[arg(long)]
    stock: bool,
    /// Write the alert's file here, with the change. The input is never changed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the present rule beside the tuned one as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How to write the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    replay: ReplayFlags,
}

pub fn run(mut args: Args, features: &[Feature]) -> Outcome {
    if std::mem::take(&mut args.replay.server.pushdown) {
        terminal::warn(&["--pushdown does not apply: to try other windows, `tune` fetches raw samples".to_owned()]);
    }
    let flags = &args.replay;
    let mut options = TuneOptions::new(&args.alert, flags.options(&flags.series.options()?)?);
    options.tries = args.tries;
    options.max_delay = args.max_delay;
    options.stock = args.stock;
    let rules = load_rules(&args.rules, &flags.unknown_fields.loading(features))?;
    let versions = options.versions_to_fetch(&rules)?;

    let mut outputs = flags.outputs(std::slice::from_ref(&rules), Vec::new());
    if args.output.as_deref().is_some_and(|path| outputs.is_input(path)) {
        return Err(InputError::of_options("-o names an input, which `tune` never changes: give it another file"));
    }
    let target = options.target(&rules)?;
    let tuned = outputs.claim(Kind::TunedRules(&|text| target.is_tuned_copy(text)), args.output.as_deref())?;
    let html = outputs.claim(Kind::Html, args.html.as_deref())?;
    let saved = outputs.claim(Kind::SavedSeries, flags.server.save.as_deref())?;

    let series = flags.fetch(&versions, &options.replay, saved.as_ref())?;
    let tuning = tune(&rules, &series, &options)?;
    if let Some(output) = &html {
        write_page(output, &tuning.page(&rules, &series)?)?;
    }
    if let Some(output) = &tuned {
        output.write_text(&tuning.tuned_file)?;
        if output.is_stdout() {
            return Ok(Status::Success);
        }
    }
    match args.format {
        Format::Text => terminal::print(&output::text(&tuning))?,
        Format::Json => terminal::print_json(&tuning)?,
    }
    Ok(Status::Success)
}
