//! The flags that set up a replay, for `replay` and `tune`.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use super::flags::{ExternalLabelFlag, UnknownFieldsFlag, matchers};
use super::output::{ForceFlag, Output, Outputs};
use super::series_flags::{EvaluationFlags, SeriesFlags, time_flag};
use super::server_flags::{ServerFlags, save};
use super::terminal;
use crate::base::diagnostic::InputError;
use crate::base::time::Duration;
use crate::commands::fetch::fetch;
use crate::commands::replay::ReplayOptions;
use crate::input::series::{ReadOptions, SeriesSet};
use crate::input::server::Server;
use crate::input::source::SeriesSource;
use crate::model::rules::RuleSet;
use crate::run::engine::Reset;
use crate::run::notify::Alertmanager;
use crate::run::score::Incident;

#[derive(clap::Args)]
pub struct ReplayFlags {
    /// Start here; earlier samples still feed windows and states [default: the first sample, or with --prometheus, 24h before --to]
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// End here
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Take only the instances that PromQL matchers select, such as 'service="cart"'. May repeat
    #[arg(long = "match", value_name = "MATCHERS", value_parser = matchers)]
    matchers: Vec<String>,
    /// A YAML list of resets: {at, alertname, by, labels}
    #[arg(long, value_name = "FILE")]
    resets: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    pub unknown_fields: UnknownFieldsFlag,
    #[command(flatten)]
    pub series: SeriesFlags,
    #[command(flatten)]
    pub server: ServerFlags,
    #[command(flatten)]
    evaluation: EvaluationFlags,
    #[command(flatten)]
    notify: NotifyFlags,
    #[command(flatten)]
    incidents: IncidentFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Notifications")]
struct NotifyFlags {
    /// Work out who is notified, by this configuration, or by that of a running Alertmanager and its silences. No receiver is contacted
    #[arg(long, value_name = "PATH|URL")]
    alertmanager: Option<PathBuf>,
    /// What `amtool silence query -o json` prints, or the same in YAML. May repeat
    #[arg(long, value_name = "FILE", requires = "alertmanager")]
    silences: Vec<PathBuf>,
    /// How long Prometheus waits before it sends an alert again [default: the server's, or 1m]
    #[arg(long, value_name = "DURATION", requires = "alertmanager")]
    resend_delay: Option<Duration>,
    #[command(flatten)]
    external: ExternalLabelFlag,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Incidents")]
struct IncidentFlags {
    /// Score the firings against a YAML list of {name, start, end, labels}, or a CSV file with those columns
    #[arg(long, value_name = "FILE", group = "known_incidents")]
    incidents: Option<PathBuf>,
    /// Take as an incident each stretch in which this expression returns a series, such as 'outage == 1'
    #[arg(long, value_name = "EXPR", group = "known_incidents")]
    incidents_when: Option<String>,
    /// A firing belongs to an incident if it begins no longer than this before its start or after its end [default: 15m]
    #[arg(long, value_name = "DURATION", requires = "known_incidents")]
    grace: Option<Duration>,
}

impl ReplayFlags {
    pub fn options(&self, reading: &ReadOptions) -> Result<ReplayOptions, InputError> {
        let mut options = self.evaluation.options(reading);
        options.from = time_flag("--from", self.from.as_deref(), reading)?;
        options.to = time_flag("--to", self.to.as_deref(), reading)?;
        options.matchers = Some(self.matchers.join(","));
        options.external_labels = self.notify.external.labels();
        options.resend_delay = self.notify.resend_delay;
        if let Some(path) = &self.notify.alertmanager {
            options.alertmanager = Some(self.alertmanager(path, reading)?);
        }
        if let Some(path) = &self.incidents.incidents {
            options.incidents = Some(Incident::load(path, reading)?);
        }
        options.incidents_when = self.incidents.incidents_when.clone();
        options.grace = self.incidents.grace.unwrap_or(options.grace);
        if let Some(path) = &self.resets {
            options.resets = Reset::load(path, reading)?;
        }
        Ok(options)
    }

    /// A configuration, with the silences.
    pub fn alertmanager(&self, path: &Path, reading: &ReadOptions) -> Result<Alertmanager, InputError> {
        let mut alertmanager = self.server.connection.load_alertmanager(path)?;
        for silences in &self.notify.silences {
            alertmanager.load_silences(silences, reading)?;
        }
        Ok(alertmanager)
    }

    /// `inputs` are the command's own, beside the rules and the files that these flags name.
    pub fn outputs(&self, versions: &[RuleSet], mut inputs: Vec<PathBuf>) -> Outputs {
        inputs.extend(self.series.inputs());
        inputs.extend(self.resets.iter().chain(&self.incidents.incidents).cloned());
        inputs.extend(self.notify.alertmanager.iter().chain(&self.notify.silences).cloned());
        inputs.extend(self.server.connection.inputs().cloned());
        inputs.extend(versions.iter().flat_map(|rules| &rules.files).map(|file| PathBuf::from(&file.source.name)));
        Outputs::new(&self.force, inputs)
    }

    pub fn alertmanager_place(&self) -> Option<&Path> {
        self.notify.alertmanager.as_deref()
    }

    /// A flag that is given, and that means nothing without series.
    pub fn needing_series(&self) -> Option<&'static str> {
        let flags = [
            ("--from", self.from.is_some()),
            ("--to", self.to.is_some()),
            ("--match", !self.matchers.is_empty()),
            ("--resets", self.resets.is_some()),
            ("--silences", !self.notify.silences.is_empty()),
            ("--incidents", self.incidents.incidents.is_some()),
            ("--incidents-when", self.incidents.incidents_when.is_some()),
        ];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    fn server(&self) -> Result<Option<Server>, InputError> {
        Ok(self.server.connection.server()?.map(|server| Server { pushdown: self.server.pushdown, ..server }))
    }

    pub fn source_if_given(&self) -> Result<Option<SeriesSource>, InputError> {
        Ok(self.series.source_if_given(self.server()?, self.series.options()?))
    }

    /// Gets the series, and saves them if asked to. The process ends sooner than it would free them.
    pub fn fetch(
        &self,
        versions: &[RuleSet],
        options: &ReplayOptions,
        saved: Option<&Output>,
    ) -> Result<ManuallyDrop<SeriesSet>, InputError> {
        let series = fetch(versions, &self.series.source(self.server()?, self.series.options()?)?, options)?;
        terminal::warn(series.warnings());
        if let Some(output) = saved {
            save(&series, output)?;
        }
        Ok(ManuallyDrop::new(series))
    }
}

pub fn write_page(output: &Output, page: &str) -> Result<(), InputError> {
    const MEGABYTES_THAT_OPEN_SLOWLY: usize = 50;
    let megabytes = page.len() / 1_000_000;
    if megabytes >= MEGABYTES_THAT_OPEN_SLOWLY {
        terminal::warn(&[format!("the page has {megabytes} MB; --match and a shorter span make it smaller")]);
    }
    output.write_text(page)
}
