use std::mem::ManuallyDrop;
use std::path::PathBuf;

use super::exit::{Outcome, Status, Stop};
use super::flags::{Format, UnknownFieldsFlag, matchers};
use super::incident_flags::{IncidentFlags, take_from_series};
use super::notify_flags::NotifyFlags;
use super::output::{ForceFlag, Kind, Outputs};
use super::progress::Progress;
use super::series_flags::{EvaluationFlags, SeriesFlags, time_flag};
use super::server_flags::{ServerFlags, save};
use super::source::Source;
use super::{memory, rule_files, terminal};
use crate::base::time::Duration;
use crate::commands::replay::ReplayOptions;
use crate::commands::tune::{Try, TuneOptions, Tuner, output};
use crate::input::series::ReadOptions;
use crate::run::engine::Reset;
use crate::syntax::promql::Features;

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
    /// The alert to tune
    #[arg(long, value_name = "NAME")]
    alert: String,
    /// Judge only these instances, such as 'service="cart"'; it also picks among rules of one name. May repeat
    #[arg(long = "match", value_name = "MATCHERS", value_parser = matchers)]
    matchers: Vec<String>,
    /// Judge from here on; earlier samples still feed windows and states
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Judge until here
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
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
    /// A YAML list of resets: {at, alertname, by, labels}
    #[arg(long, value_name = "FILE")]
    resets: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    /// How to write the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
    #[command(flatten)]
    incidents: IncidentFlags,
    #[command(flatten)]
    series: SeriesFlags,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    evaluation: EvaluationFlags,
    #[command(flatten)]
    notify: NotifyFlags,
}

pub fn run(args: Args, features: Features) -> Outcome {
    let reading = args.series.options()?;
    let mut replay = args.replay_options(&reading)?;
    let loading = args.unknown_fields.loading(features);
    let rules = rule_files::load(&args.rules, &loading)?;
    let options = TuneOptions { tries: args.tries.clone(), max_delay: args.max_delay, is_stock: args.stock };
    let tuner = Tuner::new(&rules, &args.alert, &args.matchers.join(","), &options)?;

    let mut inputs = args.inputs();
    inputs.extend(rules.files.iter().map(|file| PathBuf::from(&file.source.name)));
    let mut outputs = Outputs::new(&args.force, inputs);
    if args.output.as_deref().is_some_and(|path| outputs.is_input(path)) {
        return Err(Stop::Usage("-o names an input, which `tune` never changes: give it another file".to_owned()));
    }
    let tuned = outputs.claim(Kind::TunedRules(&|text| tuner.target.is_tuned_copy(text)), args.output.as_deref())?;
    let saved = outputs.claim(Kind::SavedSeries, args.server.save.as_deref())?;

    let probe = args.incidents.probe(&rules)?;
    let mut versions = tuner.farthest_versions()?;
    versions.extend([rules.clone()].into_iter().chain(probe.clone()));
    if args.server.pushdown {
        terminal::warn(&["--pushdown does not apply: to try other windows, `tune` fetches raw samples".to_owned()]);
    }
    let source = Source { files: &args.series, server: &args.server, reading: &reading, pushes_down: false };
    // The process is about to end, which is quicker than freeing each series.
    let series = ManuallyDrop::new(source.series(&mut versions, &replay)?);
    terminal::warn(&series.warnings);
    if let Some(output) = &saved {
        save(&series, output)?;
    }
    take_from_series(probe.as_ref(), &series, &mut replay)?;

    memory::doing("tuning");
    let progress = Progress::new("tuning");
    let tuning = tuner.tune(&series, &replay, &|tried| progress.set_count(tried))?;
    drop(progress);
    if let Some(output) = &tuned {
        output.write_text(&tuning.text)?;
        if output.is_stdout() {
            return Ok(Status::Success);
        }
    }
    match args.format {
        Format::Text => terminal::print(&output::text(&tuning, replay.zone))?,
        Format::Json => terminal::print_json(&tuning)?,
    }
    Ok(Status::Success)
}

impl Args {
    fn replay_options(&self, reading: &ReadOptions) -> Result<ReplayOptions, Stop> {
        let mut options = self.evaluation.options();
        options.from = time_flag("--from", self.from.as_deref(), reading)?;
        options.to = time_flag("--to", self.to.as_deref(), reading)?;
        options.alert = Some(regex::escape(&self.alert));
        options.matchers = Some(self.matchers.join(","));
        options.zone = reading.zone();
        self.notify.apply(reading, &mut options)?;
        self.incidents.apply(reading, &mut options)?;
        if let Some(path) = &self.resets {
            options.resets = Reset::load(path, reading)?;
        }
        Ok(options)
    }

    /// Besides the rules.
    fn inputs(&self) -> Vec<PathBuf> {
        let others = self.resets.iter().chain(&self.incidents.incidents).chain(self.notify.inputs());
        self.series.inputs().into_iter().chain(others.chain(self.server.connection.inputs()).cloned()).collect()
    }
}
