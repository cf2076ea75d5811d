use std::mem::ManuallyDrop;
use std::path::PathBuf;

use super::exit::{Outcome, Status};
use super::flags::{PolicyFlags, load_rules};
use super::output::{Kind, Output};
use super::replay_flags::{ReplayFlags, write_page};
use super::series_flags::time_flag;
use super::{memory, terminal};
use crate::base::diagnostic::InputError;
use crate::commands::compare::{self, CompareOptions, Comparison, compare};
use crate::commands::fetch::server_rules;
use crate::commands::page::{comparison_page, page};
use crate::commands::replay::{Detail, ReplayOptions, Report, explain, output, replay};
use crate::commands::test::{ReplayFiles, emit_test};
use crate::input::paths::is_stdin;
use crate::input::series::SeriesSet;
use crate::model::rules::RuleSet;
use crate::syntax::promql::Feature;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// For a pull request or an incident review
    Markdown,
}

/// Run rules over recorded series, and report each transition with its cause
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch replay --prometheus https://prom.example
  burnlatch replay rules.yaml --series incident.csv
  burnlatch replay rules.yaml --series fleet.om --match 'service=\"cart\"' --timezone Europe/Berlin
  burnlatch replay rules.yaml --series week.om --alertmanager alertmanager.yml
  burnlatch replay --prometheus URL --alertmanager URL --alert FastBurn --explain '2026-03-14 03:10'
  burnlatch replay rules.yaml --series week.om --incidents incidents.yaml --fail-missed
  burnlatch replay rules.yaml --series counts.csv --per-interval requests,errors
  burnlatch replay sloth.yaml --series dump.om.gz --latch --format json
  burnlatch replay rules.yaml --prometheus https://prom.example --from now-7d --html week.html
  burnlatch replay new.yaml --against old.yaml --series week.om --format markdown")]
pub struct Args {
    /// Rule files, or directories of them [default: the rules that the server has loaded]
    #[arg(required_unless_present_any = ["prometheus", "series"])]
    rules: Vec<PathBuf>,
    /// Run only the alerts whose whole name matches, and the rules that they read
    #[arg(long, value_name = "REGEX")]
    alert: Option<String>,
    /// Leave nothing out of a large report: every timeline, transition, episode, gap and budget
    #[arg(long)]
    details: bool,
    /// As --details, and also list changes between inactive and unknown
    #[arg(long)]
    all: bool,
    /// Run these older rules too, without the policy flags, and show only what differs. May repeat
    #[arg(long, value_name = "OLD_RULES", group = "answer")]
    against: Vec<PathBuf>,
    /// Say why each alert was or was not firing at this time, and who was told
    #[arg(long, value_name = "TIME", group = "answer", conflicts_with = "pushdown")]
    explain: Option<String>,
    /// Write a test file whose timelines pin this replay [default: to standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", group = "answer", conflicts_with = "pushdown")]
    emit_test: Option<PathBuf>,
    /// Also write the replay, or the comparison, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    replay: ReplayFlags,
    /// Exit with status 1 if an incident is missed, or nobody is told of it
    #[arg(long, requires = "known_incidents")]
    fail_missed: bool,
    /// Also notify by this older configuration, and show only what differs
    #[arg(long, value_name = "FILE", requires = "alertmanager", conflicts_with_all = ["explain", "emit_test"], help_heading = "Notifications")]
    against_alertmanager: Option<PathBuf>,
    #[command(flatten)]
    policies: PolicyFlags,
}

/// Where the run writes, beside its report.
struct Destinations {
    html: Option<Output>,
    save: Option<Output>,
    test: Option<Output>,
}

pub fn run(args: Args, features: &[Feature]) -> Outcome {
    let compares = !args.against.is_empty() || args.against_alertmanager.is_some();
    if args.format == Format::Markdown && args.emit_test.is_some() {
        return Err(InputError::of_options("--emit-test writes a test file, and takes no --format markdown"));
    }
    let flags = &args.replay;
    let reading = flags.series.options()?;
    let options = ReplayOptions { alert: args.alert.clone(), ..flags.options(&reading)? };
    let old_alertmanager =
        args.against_alertmanager.as_deref().map(|path| flags.alertmanager(path, &reading)).transpose()?;
    let explain_at = time_flag("--explain", args.explain.as_deref(), &reading)?;

    let loading = flags.unknown_fields.loading(features);
    let (mut rules, already_read) = if args.rules.is_empty() {
        args.rules_of_server(&options)?
    } else {
        (load_rules(&args.rules, &loading)?, None)
    };
    rules.apply_default_policy(args.policies.policy())?;
    let old_rules = if args.against.is_empty() { None } else { Some(load_rules(&args.against, &loading)?) };
    let versions: Vec<_> = [&rules].into_iter().chain(&old_rules).cloned().collect();
    let outputs = args.claim_outputs(&versions)?;
    let series = match already_read {
        Some(series) => series,
        None => flags.fetch(&versions, &options, outputs.save.as_ref())?,
    };

    // Writes the page, and returns the missed incidents that fail the run.
    let conclude = |report: &Report, page: &dyn Fn() -> Result<String, InputError>| {
        memory::doing("writing the report");
        if let Some(output) = &outputs.html {
            write_page(output, &page()?)?;
        }
        Ok::<_, InputError>(if args.fail_missed { report.misses() } else { Vec::new() })
    };
    let errors = if compares {
        let comparing = CompareOptions { replay: options.clone(), old_alertmanager };
        let old_rules = old_rules.as_ref().unwrap_or(&rules);
        let comparison = compare(old_rules, &rules, &series, &comparing)?;
        let misses =
            conclude(&comparison.new, &|| comparison_page(&comparison, old_rules, &rules, &series, &comparing))?;
        args.print_comparison(&comparison)?;
        [comparison.errors(), misses].concat()
    } else if let Some(time) = explain_at {
        let explanation = explain(time, &rules, &series, &options)?;
        let misses = conclude(&explanation.report, &|| page(&explanation.report, &rules, &series, &options))?;
        match args.format {
            Format::Json => terminal::print_json(&explanation)?,
            Format::Text => terminal::print(&explanation.styled(args.detail()))?,
            Format::Markdown => terminal::print(&explanation.to_markdown(args.detail()))?,
        }
        [explanation.report.errors(), misses].concat()
    } else {
        let report = ManuallyDrop::new(replay(&rules, &series, &options)?);
        let misses = conclude(&report, &|| page(&report, &rules, &series, &options))?;
        match (&outputs.test, args.format) {
            (Some(output), _) => output.write_text(&emit_test(&report, &args.files(output)?, &options)?)?,
            (None, Format::Json) => terminal::print_json(&*report)?,
            (None, Format::Markdown) => terminal::print(&report.to_markdown(args.detail()))?,
            (None, Format::Text) => terminal::print(&output::replay::render(&report, args.detail()))?,
        }
        [report.errors(), misses].concat()
    };
    terminal::diagnose(&errors);
    Ok(Status::of(errors.is_empty()))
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

    /// The server's own rules. If they come from a saved fetch, so do its series.
    fn rules_of_server(
        &self,
        options: &ReplayOptions,
    ) -> Result<(RuleSet, Option<ManuallyDrop<SeriesSet>>), InputError> {
        let (rules, series) = match self.replay.server.connection.server()? {
            Some(server) => (server_rules(&server, options)?, None),
            None => {
                let series = self.replay.fetch(&[], options, None)?;
                let message = "name a rule file: only a fetch that was saved with a server's own rules holds any";
                (series.server_rules().ok_or_else(|| InputError::of_options(message))?, Some(series))
            }
        };
        terminal::diagnose(&rules.warnings());
        Ok((rules, series))
    }

    fn claim_outputs(&self, versions: &[RuleSet]) -> Result<Destinations, InputError> {
        let mut outputs = self.replay.outputs(versions, Vec::from_iter(self.against_alertmanager.clone()));
        let destinations = Destinations {
            html: outputs.claim(Kind::Html, self.html.as_deref())?,
            save: outputs.claim(Kind::SavedSeries, self.replay.server.save.as_deref())?,
            test: outputs.claim(Kind::EmittedTest, self.emit_test.as_deref())?,
        };
        if destinations.test.is_some() && !self.can_be_read_again(destinations.save.as_ref()) {
            let message = "--emit-test needs the rules and series in files; name the rule files, and with --prometheus add --save";
            return Err(InputError::of_options(message));
        }
        Ok(destinations)
    }

    fn can_be_read_again(&self, save: Option<&Output>) -> bool {
        let series = &self.replay.series.series;
        let has_series_files = !series.is_empty() || save.and_then(Output::file).is_some();
        has_series_files && !self.rules.is_empty() && !series.iter().chain(&self.rules).any(|path| is_stdin(path))
    }

    fn files(&self, test: &Output) -> Result<ReplayFiles, InputError> {
        Ok(ReplayFiles {
            rules: self.rules.clone(),
            series: self.replay.series.series.iter().chain(&self.replay.server.save).cloned().collect(),
            reading: self.replay.series.options()?,
            test: test.file().map(PathBuf::from),
        })
    }

    fn print_comparison(&self, comparison: &Comparison) -> Result<(), InputError> {
        match self.format {
            Format::Text => terminal::print(&compare::output::text(comparison, self.detail().length())),
            Format::Markdown => terminal::print(&comparison.to_markdown(self.detail())),
            Format::Json => terminal::print_json(comparison),
        }
    }
}
