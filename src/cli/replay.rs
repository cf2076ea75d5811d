use std::path::PathBuf;

use super::flags::{PolicyFlags, UnknownFieldsFlag};
use super::progress::Progress;
use super::series_flags::{EvaluationFlags, SeriesFlags, time_flag};
use super::server_flags::{ServerFlags, save};
use super::{Outcome, Status, Stop, emit_test, files, terminal};
use crate::diagnostic::{Diagnostic, InputError};
use crate::remote::{Request, fetch, push_down};
use crate::replay::compare::Comparison;
use crate::replay::{NoteKind, Prepared, ReplayOptions, Report, Reset};
use crate::report::replay::{Detail, render};
use crate::report::{compare, explain, html};
use crate::rules::{LoadOptions, RuleSet};
use crate::series::{ReadOptions, SeriesSet};
use crate::time::{Duration, Timestamp};
use crate::unittest::{Pin, TestOptions};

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
    /// A YAML list of resets: {at, alertname, by, labels}
    #[arg(long, value_name = "FILE")]
    resets: Option<PathBuf>,
    /// Also list changes between inactive and unknown, and every quiet instance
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
}

pub fn run(args: Args) -> Outcome {
    if args.format == Format::Markdown && args.against.is_empty() {
        return Err(Stop::Usage("--format markdown goes with --against".to_owned()));
    }
    let reading = args.series.options()?;
    let options = ReplayOptions {
        from: time_flag("--from", args.from.as_deref(), &reading)?,
        to: time_flag("--to", args.to.as_deref(), &reading)?,
        alert: args.alert.clone(),
        resets: args.resets.as_ref().map_or(Ok(Vec::new()), |path| Reset::load(path, &reading))?,
        ..args.evaluation.options()
    };
    let explain_at = time_flag("--explain", args.explain.as_deref(), &reading)?;
    let load = |paths| RuleSet::from_sources(files::read_sources(paths, &["groups"]), &args.loading());
    let (mut rules, mut old_rules) = (load(&args.rules)?, load(&args.against)?);
    args.protect_inputs(&rules, &old_rules)?;
    args.policies.apply(&mut rules);
    let (series, server_names) = args.series(&mut rules, &mut old_rules, &reading, &options)?;

    let run = |prepared: &Prepared<'_>| {
        let progress = Progress::new("evaluating");
        let mut report = prepared.report(Some(&|share| progress.set(share)));
        report.restore_names(&server_names);
        report
    };
    let prepared = Prepared::new(&rules, &series, &options)?;
    let report = run(&prepared);
    let step = rules.groups().map(|group| group.interval.unwrap_or(options.interval)).min().unwrap_or(options.interval);
    if let Some(path) = &args.html {
        let page = html::render(&report, &prepared.charts(&report, step)).map_err(InputError::new)?;
        files::write_atomically(path, |out| out.write_all(page.as_bytes()))?;
    }
    let mut notes = report.notes.clone();
    if !args.against.is_empty() {
        // The old rules may have none of the alerts that were asked for.
        let old =
            Prepared::new(&old_rules, &series, &options).map(|old| run(&old)).or_else(|error| match options.alert {
                Some(_) => Ok(Report { alerts: Vec::new(), ..report.clone() }),
                None => Err(error),
            })?;
        let comparison = Comparison::new(&old, &report);
        match args.format {
            Format::Text => terminal::print(&compare::text(&comparison))?,
            Format::Markdown => terminal::print(&compare::markdown(&comparison))?,
            Format::Json => terminal::print_json(&comparison)?,
        }
        notes = comparison.notes;
    } else if let Some(time) = explain_at {
        args.explain(&prepared, &report, time)?;
    } else if let Some(output) = &args.emit_test {
        emit_test::write(
            &args.pin(output, &series, step, &reading, &options)?,
            &report,
            output,
            &TestOptions { loading: args.loading(), ..TestOptions::default() },
        )?;
    } else if args.format == Format::Json {
        terminal::print_json(&report)?;
    } else {
        terminal::print(&render(&report, step, if args.all { Detail::All } else { Detail::Summary }))?;
    }
    let errors: Vec<_> = notes
        .iter()
        .filter(|note| note.kind == NoteKind::EvaluationError)
        .map(|note| Diagnostic::error(&note.message))
        .collect();
    terminal::diagnose(&errors);
    Ok(if errors.is_empty() { Status::Success } else { Status::Failure })
}

impl Args {
    fn loading(&self) -> LoadOptions {
        LoadOptions { unknown_fields: self.unknown_fields.setting(), ..LoadOptions::default() }
    }

    fn protect_inputs(&self, rules: &RuleSet, old_rules: &RuleSet) -> Result<(), Stop> {
        let rule_files = rules.files.iter().chain(&old_rules.files).map(|file| PathBuf::from(&file.source.name));
        let inputs: Vec<_> = self
            .series
            .series
            .iter()
            .chain(&self.resets)
            .chain(self.server.inputs())
            .cloned()
            .chain(rule_files)
            .collect();
        let outputs = [("--html", &self.html), ("--save", &self.server.save), ("--emit-test", &self.emit_test)];
        let outputs: Vec<_> = outputs.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?))).collect();
        files::keep_apart(&outputs)?;
        outputs.into_iter().try_for_each(|(flag, path)| files::protect_inputs(flag, path, &inputs))
    }

    /// The series, and under --pushdown the query that each of their names stands for.
    fn series(
        &self,
        rules: &mut RuleSet,
        old_rules: &mut RuleSet,
        reading: &ReadOptions,
        options: &ReplayOptions,
    ) -> Result<(SeriesSet, Vec<(String, String)>), Stop> {
        let Some((server, from)) = self.server.server()?.zip(options.from) else {
            return Ok((self.series.read(reading, rules.queries().chain(old_rules.queries()))?, Vec::new()));
        };
        let now = Timestamp::from_millis(chrono::Utc::now().timestamp_millis());
        let (to, progress) = (options.to.unwrap_or(now).min(now), Progress::new("fetching"));
        if from > to {
            return Err(Stop::Usage("--from must come before --to, and not be in the future".to_owned()));
        }
        let request = Request { server: &server, from, to, options, progress: &|share| progress.set(share) };
        if self.server.pushdown {
            return Ok(push_down(&request, &mut [rules, old_rules])?);
        }
        let series = fetch(&request, &[rules, old_rules], reading)?;
        self.server.save.iter().try_for_each(|path| save(&series, path))?;
        Ok((series, Vec::new()))
    }

    fn explain(&self, prepared: &Prepared<'_>, report: &Report, time: Timestamp) -> Result<(), Stop> {
        let explanations = prepared.explain(time);
        if explanations.is_empty() || time > report.to {
            return Err(InputError::new(format!(
                "no alert is evaluated at {time}: the replay runs from {} to {}",
                report.from, report.to
            ))
            .into());
        }
        if self.format == Format::Json {
            terminal::print_json(&explain::json(&explanations))
        } else {
            terminal::print(&explain::text(&explanations))
        }
    }

    fn pin<'a>(
        &self,
        output: &std::path::Path,
        series: &SeriesSet,
        interval: Duration,
        reading: &'a ReadOptions,
        options: &'a ReplayOptions,
    ) -> Result<Pin<'a>, Stop> {
        let series_files: Vec<_> = self.series.series.iter().chain(&self.server.save).collect();
        if series_files.is_empty() || series_files.iter().copied().chain(&self.rules).any(|path| files::is_stdin(path))
        {
            return Err(Stop::Usage(
                "--emit-test needs the rules and series in files; with --prometheus, add --save".to_owned(),
            ));
        }
        let spelled = |path: &PathBuf| emit_test::relative_to(output, path);
        Ok(Pin {
            rule_files: self.rules.iter().map(spelled).collect(),
            series_files: series_files.into_iter().map(spelled).collect(),
            per_interval: &reading.per_interval,
            interval,
            first_sample: series.span.map_or(Timestamp::EPOCH, |(first, _)| first),
            options,
        })
    }
}
