use std::mem::ManuallyDrop;
use std::path::PathBuf;

use super::exit::{Outcome, Status, Stop};
use super::flags::{PolicyFlags, UnknownFieldsFlag, matchers};
use super::incident_flags::{IncidentFlags, take_from_series};
use super::notify_flags::NotifyFlags;
use super::output::{ForceFlag, Kind, Output, Outputs};
use super::progress::Progress;
use super::series_flags::{EvaluationFlags, SeriesFlags, time_flag};
use super::server_flags::{ServerFlags, save};
use super::source::Source;
use super::{emit_test, files, memory, rule_files, terminal};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::time::{Duration, Timestamp};
use crate::commands::replay::compare::Comparison;
use crate::commands::replay::output::replay::render;
use crate::commands::replay::output::score::incident_name;
use crate::commands::replay::output::{Detail, compare, explain, page};
use crate::commands::replay::{Note, NoteKind, Prepared, ReplayOptions, Report, reports};
use crate::commands::test::{Pin, TestOptions};
use crate::input::series::ReadOptions;
use crate::model::rules::{LoadOptions, RuleSet};
use crate::model::series::SeriesSet;
use crate::run::engine::Reset;
use crate::run::score::IncidentOutcome;
use crate::syntax::promql::Features;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// With --against, for a pull request
    Markdown,
}

/// Run rules over recorded series, and report each transition with its cause
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch replay rules.yaml --series incident.csv
  burnlatch replay rules.yaml --series fleet.om --match 'service=\"cart\"' --timezone Europe/Berlin
  burnlatch replay rules.yaml --series week.om --alertmanager alertmanager.yml
  burnlatch replay rules.yaml --series week.om --incidents incidents.yaml --fail-missed
  burnlatch replay rules.yaml --series counts.csv --per-interval requests,errors
  burnlatch replay sloth.yaml --series dump.om.gz --latch --format json
  burnlatch replay rules.yaml --prometheus https://prom.example --from now-7d --html week.html
  burnlatch replay new.yaml --against old.yaml --series week.om --format markdown")]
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
    /// Report only the instances that PromQL matchers select, such as 'service="cart"'. May repeat
    #[arg(long = "match", value_name = "MATCHERS", value_parser = matchers)]
    matchers: Vec<String>,
    /// A YAML list of resets: {at, alertname, by, labels}
    #[arg(long, value_name = "FILE")]
    resets: Option<PathBuf>,
    /// Leave nothing out of a large report: every timeline, transition, episode, gap and budget
    #[arg(long)]
    details: bool,
    /// As --details, and also list changes between inactive and unknown
    #[arg(long)]
    all: bool,
    /// Run these older rules too, without the policy flags, and show only what differs. May repeat
    #[arg(long, value_name = "OLD_RULES", group = "answer")]
    against: Vec<PathBuf>,
    /// Show each alert's expression tree at this time, with every node's verdict and value
    #[arg(long, value_name = "TIME", group = "answer", conflicts_with = "pushdown")]
    explain: Option<String>,
    /// Write a test file whose timelines pin this replay [default: to standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", group = "answer", conflicts_with = "pushdown")]
    emit_test: Option<PathBuf>,
    /// Also write the replay as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
    #[command(flatten)]
    series: SeriesFlags,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    evaluation: EvaluationFlags,
    #[command(flatten)]
    policies: PolicyFlags,
    #[command(flatten)]
    notify: NotifyFlags,
    /// Also notify by this older configuration, and show only what differs
    #[arg(long, value_name = "FILE", requires = "alertmanager", conflicts_with_all = ["explain", "emit_test"])]
    against_alertmanager: Option<PathBuf>,
    #[command(flatten)]
    incidents: IncidentFlags,
    /// Exit with status 1 if an incident is missed
    #[arg(long, requires = "known_incidents")]
    fail_missed: bool,
}

/// Where the run writes, beside its report.
struct Destinations {
    html: Option<Output>,
    save: Option<Output>,
    test: Option<Output>,
}

pub fn run(args: Args, features: Features) -> Outcome {
    if args.format == Format::Markdown && args.against.is_empty() && args.against_alertmanager.is_none() {
        return Err(Stop::Usage("--format markdown goes with --against".to_owned()));
    }
    let reading = args.series.options()?;
    let mut options = args.options(&reading)?;
    let old_alertmanager =
        args.against_alertmanager.as_deref().map(|path| args.notify.load(path, &reading)).transpose()?;
    let explain_at = time_flag("--explain", args.explain.as_deref(), &reading)?;
    let loading = args.unknown_fields.loading(features);
    let mut versions = args.load_rules(&loading)?;
    let outputs = args.claim_outputs(&versions)?;
    let given = versions.len();
    versions.extend(args.incidents.probe(&versions[0])?);
    let source =
        Source { files: &args.series, server: &args.server, reading: &reading, pushes_down: args.server.pushdown };
    // The process is about to end, which is quicker than freeing each series.
    let series = ManuallyDrop::new(source.series(&mut versions, &options)?);
    terminal::warn(&series.warnings);
    if let Some(output) = &outputs.save {
        save(&series, output)?;
    }

    take_from_series(versions.split_off(given).first(), &series, &mut options)?;
    let old_options =
        ReplayOptions { alertmanager: old_alertmanager.or(options.alertmanager.clone()), ..options.clone() };
    let mut replays = vec![Prepared::new(&versions[0], &series, &options)?];
    if versions.len() > 1 || args.against_alertmanager.is_some() {
        replays.push(Prepared::new(versions.get(1).unwrap_or(&versions[0]), &series, &old_options)?);
    }
    // The old rules may have none of the alerts that were asked for.
    Prepared::check_alert_filter(&replays[..1], &options)?;
    let reports = reports(&replays, Some(&Progress::new("evaluating")))?;
    memory::doing("writing the report");
    let report = &reports[0];
    let intervals = versions[0].groups().map(|group| group.interval.unwrap_or(options.interval));
    let step = intervals.min().unwrap_or(options.interval);
    if let Some(output) = &outputs.html {
        write_page(output, &replays[0], report, step)?;
    }
    let comparison = reports.get(1).map(|old| Comparison::new(old, report));
    if let Some(comparison) = &comparison {
        args.compare(comparison)?;
    } else if let Some(time) = explain_at {
        args.explain(&replays[0], report, time)?;
    } else if let Some(output) = &outputs.test {
        let pin = args.pin(output, &series, step, &reading, &options);
        emit_test::write(&pin, report, output, &TestOptions { loading, ..TestOptions::default() })?;
    } else if args.format == Format::Json {
        terminal::print_json(report)?;
    } else {
        terminal::print(&render(report, step, args.detail()))?;
    }
    let notes = comparison.as_ref().map_or(&report.notes, |comparison| &comparison.notes);
    let mut errors = evaluation_errors(notes);
    if args.fail_missed {
        errors.extend(misses(report, &options));
    }
    terminal::diagnose(&errors);
    Ok(if errors.is_empty() { Status::Success } else { Status::Failure })
}

fn write_page(output: &Output, prepared: &Prepared<'_>, report: &Report, step: Duration) -> Result<(), Stop> {
    const MEGABYTES_THAT_OPEN_SLOWLY: usize = 50;
    let page = page::render(report, &prepared.charts(report, step), step).map_err(InputError::new)?;
    let megabytes = page.len() / 1_000_000;
    if megabytes >= MEGABYTES_THAT_OPEN_SLOWLY {
        terminal::warn(&[format!("the page has {megabytes} MB; --match, --alert and --to make it smaller")]);
    }
    Ok(output.write_text(&page)?)
}

fn evaluation_errors(notes: &[Note]) -> Vec<Diagnostic> {
    let errors = notes.iter().filter(|note| note.kind == NoteKind::EvaluationError);
    errors.map(|note| Diagnostic::error(&note.message)).collect()
}

/// What fails `--fail-missed`. So does a list of which no incident could be judged.
fn misses(report: &Report, options: &ReplayOptions) -> Vec<Diagnostic> {
    let Some((score, given)) = report.score.as_ref().zip(options.incidents.as_ref()) else { return Vec::new() };
    if !given.is_empty() && given.iter().all(|it| it.end < report.from || it.start > report.to) {
        return vec![Diagnostic::error("no incident lies within the replay")];
    }
    let missed = score.incidents.iter().filter(|incident| incident.outcome == IncidentOutcome::Missed);
    missed
        .map(|it| Diagnostic::error(format!("missed: {}, at {}", incident_name(it), report.zone.exact(it.start))))
        .collect()
}

impl Args {
    fn detail(&self) -> Detail {
        if self.all {
            Detail::All
        } else if self.details {
            Detail::Details
        } else {
            Detail::Summary
        }
    }

    fn options(&self, reading: &ReadOptions) -> Result<ReplayOptions, Stop> {
        let mut options = self.evaluation.options();
        options.from = time_flag("--from", self.from.as_deref(), reading)?;
        options.to = time_flag("--to", self.to.as_deref(), reading)?;
        options.alert = self.alert.clone();
        options.matchers = Some(self.matchers.join(","));
        options.zone = reading.zone();
        self.notify.apply(reading, &mut options)?;
        self.incidents.apply(reading, &mut options)?;
        options.extrapolate |= self.server.pushdown;
        if let Some(path) = &self.resets {
            options.resets = Reset::load(path, reading)?;
        }
        Ok(options)
    }

    /// The rules, and then the old ones if there are any.
    fn load_rules(&self, loading: &LoadOptions) -> Result<Vec<RuleSet>, Stop> {
        let load = |paths| rule_files::load(paths, loading);
        let mut versions = vec![load(&self.rules)?];
        self.policies.apply(&mut versions[0]);
        if !self.against.is_empty() {
            versions.push(load(&self.against)?);
        }
        Ok(versions)
    }

    fn claim_outputs(&self, versions: &[RuleSet]) -> Result<Destinations, Stop> {
        let mut inputs = self.series.inputs();
        inputs.extend(self.resets.iter().chain(self.server.connection.inputs()).chain(self.notify.inputs()).cloned());
        inputs.extend(self.against_alertmanager.iter().chain(&self.incidents.incidents).cloned());
        inputs.extend(versions.iter().flat_map(|rules| &rules.files).map(|file| PathBuf::from(&file.source.name)));
        let mut outputs = Outputs::new(&self.force, inputs);
        let destinations = Destinations {
            html: outputs.claim(Kind::Html, self.html.as_deref())?,
            save: outputs.claim(Kind::SavedSeries, self.server.save.as_deref())?,
            test: outputs.claim(Kind::EmittedTest, self.emit_test.as_deref())?,
        };
        if destinations.test.is_some() && !self.can_be_read_again(destinations.save.as_ref()) {
            let message = "--emit-test needs the rules and series in files; with --prometheus, add --save";
            return Err(Stop::Usage(message.to_owned()));
        }
        Ok(destinations)
    }

    fn can_be_read_again(&self, save: Option<&Output>) -> bool {
        let has_series_files = !self.series.series.is_empty() || save.and_then(Output::file).is_some();
        has_series_files && !self.series.series.iter().chain(&self.rules).any(|path| files::is_stdin(path))
    }

    fn compare(&self, comparison: &Comparison) -> Result<(), Stop> {
        let length = self.detail().length();
        match self.format {
            Format::Text => terminal::print(&compare::text(comparison, length)),
            Format::Markdown => terminal::print(&compare::markdown(comparison, length)),
            Format::Json => terminal::print_json(comparison),
        }
    }

    fn explain(&self, prepared: &Prepared<'_>, report: &Report, time: Timestamp) -> Result<(), Stop> {
        let explanations = prepared.explain(report, time);
        if explanations.is_empty() || time > report.to {
            let [time, from, to] = [time, report.from, report.to].map(|time| report.zone.exact(time));
            let message = format!("no alert is evaluated at {time}: the replay runs from {from} to {to}");
            return Err(InputError::new(message).into());
        }
        if self.format == Format::Json {
            terminal::print_json(&explain::json(&explanations, report))
        } else {
            terminal::print(&explain::text(&explanations, report))
        }
    }

    fn pin<'a>(
        &self,
        output: &Output,
        series: &SeriesSet,
        interval: Duration,
        reading: &'a ReadOptions,
        options: &'a ReplayOptions,
    ) -> Pin<'a> {
        let spelled = |path: &PathBuf| emit_test::relative_to(output, path);
        Pin {
            rule_files: self.rules.iter().map(spelled).collect(),
            series_files: self.series.series.iter().chain(&self.server.save).map(spelled).collect(),
            reading,
            interval,
            first_sample: series.span.map_or(Timestamp::EPOCH, |(first, _)| first),
            options,
        }
    }
}
